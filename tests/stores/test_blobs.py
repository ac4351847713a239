import hashlib
import io
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from itertools import groupby

import pytest

from mailyard.errors import NotFound
from mailyard.stores.blobs import Deposit, Pin
from tests.support.yard import on_adapters

pytestmark = on_adapters("sqlite", "s3")


def test_a_blob_is_its_tenants_and_stays_until_its_last_pin_goes(stores):
    blob = stores.blobs.put("t", io.BytesIO(b"content"), pin="a")
    assert (blob.digest, blob.size) == (hashlib.sha256(b"content").hexdigest(), 7)
    assert stores.blobs.put("t", io.BytesIO(b"content"), pin="b") == blob
    with pytest.raises(NotFound):
        stores.blobs.open("other", blob.digest)
    stores.blobs.unpin("t", blob.digest, pin="a")
    stores.blobs.unpin("t", blob.digest, pin="a")
    with stores.blobs.open("t", blob.digest) as file:
        assert file.read() == b"content"
    stores.blobs.unpin("t", blob.digest, pin="b")
    with pytest.raises(NotFound):
        stores.blobs.open("t", blob.digest)


def test_a_new_pin_wins_its_race_with_the_last_unpin(stores):
    def use(pin):
        for _ in range(25):
            digest = stores.blobs.put("t", io.BytesIO(b"content"), pin=pin).digest
            with stores.blobs.open("t", digest) as file:
                assert file.read() == b"content"
            stores.blobs.unpin("t", digest, pin=pin)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(use, "abc"))


def test_drafts_become_blobs_of_several_tenants_in_one_batch(stores):
    with closing(stores.blobs.draft()) as one, closing(stores.blobs.draft()) as same:
        one.write(b"con"), one.write(b"tent"), same.write(b"content")
        batch = [Deposit(one, "t", ["a", "b"]), Deposit(one, "u", ["a"]), Deposit(same, "t", ["c"])]
        stores.blobs.keep(batch)
        stores.blobs.keep(batch)
    pins = {(pin.tenant_id, pin.name) for pin in stores.blobs.pins(one.digest[:2], timedelta())}
    assert pins == {("t", "a"), ("t", "b"), ("t", "c"), ("u", "a")}
    stores.blobs.unpin("u", one.digest, pin="a")
    with stores.blobs.open("t", one.digest) as file:
        assert file.read() == b"content"


def test_a_further_pin_keeps_a_blob_and_cannot_bring_one_back(stores):
    digest = stores.blobs.put("t", io.BytesIO(b"content"), pin="a").digest
    stores.blobs.pin("t", digest, ["a", "b"])
    stores.blobs.unpin("t", digest, pin="a")
    assert list(stores.blobs.pins(digest[:2], timedelta())) == [Pin("t", digest, "b")]
    assert list(stores.blobs.pins(digest[:2], timedelta(hours=1))) == []
    assert list(stores.blobs.pins("00", timedelta())) == []
    stores.blobs.unpin("t", digest, pin="b")
    with pytest.raises(NotFound):
        stores.blobs.pin("t", digest, ["c"])


@pytest.mark.parametrize("size", [0, 1, 2**19, 2**19 + 1, 2**23 + 1])
def test_a_blob_reads_as_a_file_does(stores, size):
    dice = random.Random(size)
    model = io.BytesIO(dice.randbytes(size))
    blob = stores.blobs.put("t", model, pin="a")
    with stores.blobs.open("t", blob.digest) as file:
        assert file.read() == model.getvalue()
        for _ in range(8):
            start, length = dice.randrange(size + 2), dice.choice([1, 1000, 2**20, -1])
            assert file.seek(start) == model.seek(start)
            assert (file.read(length), file.tell()) == (model.read(length), model.tell())
        assert file.seek(0, io.SEEK_END) == size


def test_an_open_blob_can_be_read_to_its_end_after_its_last_pin(stores):
    digest = stores.blobs.put("t", io.BytesIO(bytes(2**20)), pin="a").digest
    with stores.blobs.open("t", digest) as file:
        stores.blobs.unpin("t", digest, pin="a")
        stores.blobs.sweep()
        assert file.read() == bytes(2**20)


def test_every_blob_can_be_listed_with_its_pins_together(stores):
    wanted = {}
    for tenant_id, content, count in (("t", b"one", 1100), ("u", b"one", 2), ("t", b"two", 1)):
        digest = stores.blobs.put(tenant_id, io.BytesIO(content), pin="0").digest
        wanted[tenant_id, digest] = sorted(map(str, range(count)))
        stores.blobs.pin(tenant_id, digest, wanted[tenant_id, digest])
    everything = (pin for part in range(256) for pin in stores.blobs.pins(f"{part:02x}"))
    blobs = groupby(everything, lambda pin: (pin.tenant_id, pin.digest))
    assert sorted((blob, sorted(pin.name for pin in pins)) for blob, pins in blobs) == sorted(wanted.items())


def test_erasing_a_tenant_drops_all_its_blobs_and_none_of_anothers(stores):
    for tenant_id, pin in (("t", "a"), ("t", "b"), ("other", "a")):
        digest = stores.blobs.put(tenant_id, io.BytesIO(b"content"), pin=pin).digest
    for _ in range(2):
        stores.blobs.erase_tenant("t")
    assert list(stores.blobs.pins(digest[:2])) == [Pin("other", digest, "a")]
    with pytest.raises(NotFound):
        stores.blobs.open("t", digest)
    with stores.blobs.open("other", digest) as file:
        assert file.read() == b"content"

import tempfile
from datetime import timedelta

import pytest

from mailyard.errors import Unavailable
from mailyard.stores.disk import deferring_when_full


def test_only_a_want_of_room_is_deferred(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setattr(tempfile, "_candidate_tempdir_list", list)
    with pytest.raises(Unavailable, match="disk is full"), deferring_when_full():
        tempfile.gettempdir()
    with pytest.raises(FileNotFoundError), deferring_when_full():
        (tmp_path / "missing").read_text()


def test_guesses_are_still_counted_while_their_file_cannot_grow(stores, clock):
    with stores.table_groups["signals"].read() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
    key = "guess" * 10_000  # Too long for the pages that it has.

    def count():
        return stores.signals.count(key, timedelta(minutes=1)).count

    assert [count(), count()] == [1, 2]
    with stores.table_groups["signals"].read() as connection:
        assert not connection.exec_driver_sql("SELECT * FROM rate_counters").all()
    stores.signals.reset(key)
    assert [count(), count()] == [1, 2]
    clock.advance(minutes=1)
    assert count() == 1

"""Blobs with their pins, through the port."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import groupby
from operator import attrgetter

from mailyard.batches import batched
from mailyard.errors import Invalid
from mailyard.growth.steps import Cursor, Step, Stride, only_counted
from mailyard.stores.blobs import Blobs, Deposit, Pin
from mailyard.stores.blobs.draft import disk_failures

_PREFIXES = [f"{number:02x}" for number in range(256)]
_AT_ONCE = 32


def blob_steps(source: Blobs, target: Blobs) -> list[Step]:
    def copy(after: Cursor) -> Iterator[Stride]:
        """A blob that the target has is only pinned, so going over a prefix again uploads nothing twice."""
        for prefix in _PREFIXES:
            if (prefix,) > after:
                moved = 0
                for some in batched(_blobs(source, prefix), _AT_ONCE):
                    _move(source, target, some)
                    moved += len(some)
                if moved:
                    yield Stride((prefix,), moved)

    return [
        Step("blobs", "blobs", copy, partial(_count_blobs, source), partial(_count_blobs, target)),
        Step("blobs", "pins", only_counted, partial(_count_pins, source), partial(_count_pins, target)),
    ]


def _move(source: Blobs, target: Blobs, blobs: Sequence[Sequence[Pin]]) -> None:
    with disk_failures(), ExitStack() as drafts:
        deposits = []
        for pins in blobs:
            tenant_id, digest = pins[0].tenant_id, pins[0].digest
            draft = drafts.enter_context(closing(target.draft()))
            with source.open(tenant_id, digest) as content:
                shutil.copyfileobj(content, draft, 1 << 20)
            if draft.digest != digest:
                raise Invalid(
                    f"The blob {tenant_id}/{digest[:2]}/{digest} is damaged in the source. "
                    "Restore it from a backup or delete it, and run this again."
                )
            deposits.append(Deposit(draft, tenant_id, [pin.name for pin in pins]))
        target.keep(deposits)


def _blobs(store: Blobs, prefix: str) -> Iterator[list[Pin]]:
    return (list(pins) for _, pins in groupby(store.pins(prefix), attrgetter("tenant_id", "digest")))


def _count_blobs(store: Blobs) -> int:
    return sum(1 for prefix in _PREFIXES for _ in _blobs(store, prefix))


def _count_pins(store: Blobs) -> int:
    return sum(1 for prefix in _PREFIXES for _ in store.pins(prefix))

"""Exports and deletion, wired together."""

from collections.abc import Callable, Mapping, Sequence

from mailyard.audience.lists import PURGE_JOB
from mailyard.clock import Clock
from mailyard.mailboxes.directory.directory import ERASE_JOB, Directory
from mailyard.mailboxes.moving.moving import Moving
from mailyard.stores.adapters import Stores
from mailyard.stores.jobs.queue import Handler
from mailyard.tenancy.archive import Archiver
from mailyard.tenancy.deletion import DELETE_JOB, Deletion
from mailyard.tenancy.exports import EXPORT_JOB, TenantExports


class Tenancy:
    def __init__(
        self,
        stores: Stores,
        directory: Directory,
        moving: Moving,
        handlers: Mapping[str, Handler],
        suspend: Callable[[str, str], object],
        farewells: Sequence[Callable[[str], None]],
        clock: Clock,
    ) -> None:
        """`handlers` are those of every other feature's jobs."""
        self.archiver = Archiver(stores, directory, moving, clock)
        self.exports = TenantExports(stores, self.archiver, clock)
        tidying = {kind: handlers[kind] for kind in (ERASE_JOB, PURGE_JOB)}
        self.deletion = deletion = Deletion(stores, suspend, farewells, tidying, clock)
        others = {**handlers, EXPORT_JOB: self.exports.run}
        self.handlers = {kind: deletion.stopping(handler) for kind, handler in others.items()}
        self.handlers[DELETE_JOB] = deletion.run

    def sweep(self) -> None:
        self.exports.sweep()
        self.deletion.sweep()

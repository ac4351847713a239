"""Exports that an owner asks for. A job writes the archive to a blob, which is kept for some days."""

import io
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING

from sqlalchemy import ColumnElement, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.tenants import Tenants
from mailyard.clock import Clock
from mailyard.errors import Conflict, NotFound
from mailyard.ids import new_id
from mailyard.stores.adapters import Stores
from mailyard.stores.blobs import Deposit, StoredFile
from mailyard.stores.blobs.draft import Draft
from mailyard.stores.jobs.queue import Job
from mailyard.tenancy.archive import Archiver
from mailyard.tenancy.tables import exports

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

EXPORT_JOB = "export tenant"
KEPT = timedelta(days=7)
_MOST_STARTS = 3


class Status(StrEnum):
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Export:
    id: str
    tenant_id: str
    status: str
    percent: int
    digest: str | None
    size: int | None
    created_at: datetime
    expires_at: datetime | None

    @property
    def filename(self) -> str:
        return f"mailyard-export-{self.created_at:%Y-%m-%d}.zip"


_EXPORTS = select(*(exports.c[one.name] for one in fields(Export))).order_by(exports.c.id.desc())


class TenantExports:
    """A tenant has one running and one finished at most, so they cannot fill the disk."""

    def __init__(self, stores: Stores, archiver: Archiver, clock: Clock) -> None:
        self._stores = stores
        self._database = stores.database
        self._archiver = archiver
        self._clock = clock
        self._tenants = Tenants(stores.database, clock)
        self._audit = AuditLog(stores.database, clock)

    def start(self, tenant_id: str, export_id: str | None = None) -> Export:
        export_id = export_id or new_id("exp")
        self._tenants.get(tenant_id)
        with self._database.write() as connection:
            self._database.lock(connection, f"export {tenant_id}")
            theirs = dict(
                connection.execute(
                    select(exports.c.id, exports.c.status).filter_by(tenant_id=tenant_id)
                ).all()
            )
            if export_id not in theirs:
                if Status.RUNNING in theirs.values():
                    raise Conflict("An export is already being made. Wait until it is ready.")
                new = {"status": Status.RUNNING, "percent": 0, "created_at": self._clock()}
                connection.execute(exports.insert().values(id=export_id, tenant_id=tenant_id, **new))
                self._stores.jobs.add(connection, EXPORT_JOB, export_id, tenant_id)
                self._audit.record(connection, tenant_id, "workspace.export_started", target_id=export_id)
        self._stores.jobs.wake(export_id)
        return self.get(tenant_id, export_id)

    def all(self, tenant_id: str) -> list[Export]:
        """Newest first."""
        alive = exports.c.expires_at.is_(None) | (exports.c.expires_at > self._clock())
        return self._read(exports.c.tenant_id == tenant_id, alive)

    def get(self, tenant_id: str, export_id: str) -> Export:
        if found := next((one for one in self.all(tenant_id) if one.id == export_id), None):
            return found
        raise NotFound("export")

    def download(self, tenant_id: str, export_id: str) -> tuple[str, int, StoredFile]:
        """Its name, its size and the file."""
        export = self.get(tenant_id, export_id)
        if export.status != Status.COMPLETED or not (export.digest and export.size):
            raise Conflict(f"This export has no archive, since it is {export.status}.")
        self._audit.write(tenant_id, "workspace.export_downloaded", target_id=export_id)
        return export.filename, export.size, StoredFile(self._stores.blobs, tenant_id, export.digest)

    def discard(self, tenant_id: str, export_id: str) -> None:
        export = self.get(tenant_id, export_id)
        if export.status == Status.RUNNING:
            raise Conflict("This export is still being made. Delete it when it is ready.")
        self._drop(export)

    def discard_finished(self, tenant_id: str) -> bool:
        """False if one is still being made."""
        found = self._read(exports.c.tenant_id == tenant_id)
        for export in (finished := [one for one in found if one.status != Status.RUNNING]):
            self._drop(export)
        return finished == found

    def run(self, job: Job) -> None:
        for export in self._read(exports.c.id == job.id, exports.c.status == Status.RUNNING):
            self._unpin(export)  # What an earlier start may have stored.
            if job.starts > _MOST_STARTS:
                self._set(job.id, status=Status.FAILED, expires_at=self._clock() + KEPT)
            else:
                self._make(job)
        if self._read(exports.c.id == job.id, exports.c.status == Status.COMPLETED):
            for older in self._read(exports.c.tenant_id == job.tenant_id, exports.c.id < job.id):
                self._drop(older)

    def sweep(self) -> None:
        for export in self._read(exports.c.expires_at <= self._clock()):
            self._drop(export)

    def _make(self, job: Job) -> None:
        blobs = self._stores.blobs
        with closing(blobs.draft()) as draft:
            with io.BufferedWriter(_DraftFile(draft), 1 << 20) as file:
                self._archiver.write(self._tenants.get(job.tenant_id), file, self._reporter(job))
            self._set(job.id, digest=draft.digest, size=draft.size)  # First, so that no pin is unknown.
            blobs.keep([Deposit(draft, job.tenant_id, [job.id])])
        self._set(job.id, status=Status.COMPLETED, percent=100, expires_at=self._clock() + KEPT)

    def _reporter(self, job: Job) -> Callable[[int], None]:
        shown = 0

        def report(percent: int) -> None:
            nonlocal shown
            job.checkpoint()
            if percent >= shown + 5:
                self._set(job.id, percent=(shown := percent))

        return report

    def _drop(self, export: Export) -> None:
        self._unpin(export)
        with self._database.write() as connection:
            connection.execute(exports.delete().filter_by(id=export.id))

    def _unpin(self, export: Export) -> None:
        if export.digest:
            self._stores.blobs.unpin(export.tenant_id, export.digest, pin=export.id)

    def _set(self, export_id: str, **values: object) -> None:
        with self._database.write() as connection:
            connection.execute(exports.update().filter_by(id=export_id).values(values))

    def _read(self, *which: ColumnElement[bool]) -> list[Export]:
        with self._database.read() as connection:
            return [Export(*row) for row in connection.execute(_EXPORTS.where(*which))]


class _DraftFile(io.RawIOBase):
    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    def writable(self) -> bool:
        return True

    def write(self, block: "ReadableBuffer", /) -> int:
        self._draft.write(whole := bytes(block))
        return len(whole)

"""Requests to export or erase a person.

running ─▶ completed ─▶ expired       (only an export expires, with its file)
  ▲ ▼
waiting                               for mail that is on its way. Upkeep starts it again
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import json
from sqlalchemy import ColumnElement, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.clock import Clock
from mailyard.errors import Conflict, NotFound
from mailyard.ids import new_id
from mailyard.paging import Page, Paging
from mailyard.privacy.subjects import Subject, find_subject
from mailyard.privacy.tables import requests
from mailyard.stores.adapters import Stores
from mailyard.stores.blobs import StoredFile

FILES_KEPT = timedelta(days=7)


class Kind(StrEnum):
    EXPORT = "export"
    ERASURE = "erasure"

    @property
    def job(self) -> str:
        return f"person's {self}"


class Status(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"
    COMPLETED = "completed"
    EXPIRED = "expired"


@dataclass(frozen=True, slots=True)
class Request:
    id: str
    tenant_id: str
    kind: Kind
    status: Status
    mailbox: bool
    """It covers their own mailbox."""
    correspondence: bool
    """It covers the mail from or to them in other mailboxes."""
    subject: Subject | None
    percent: int
    done: list[str]
    cursors: dict[str, str]
    waiting_for: str
    file_digest: str | None
    file_size: int | None
    created_at: datetime
    finished_at: datetime | None

    @property
    def expires_at(self) -> datetime | None:
        return self.finished_at + FILES_KEPT if self.file_digest and self.finished_at else None


class Requests:
    def __init__(self, stores: Stores, clock: Clock) -> None:
        self._stores = stores
        self._database = stores.database
        self._audit = AuditLog(stores.database, clock)
        self._clock = clock

    def identify(self, tenant_id: str, email: str = "", phone: str = "", user_id: str = "") -> Subject:
        with self._database.read() as connection:
            return find_subject(connection, tenant_id, email, phone, user_id)

    def start(
        self,
        tenant_id: str,
        kind: Kind,
        subject: Subject,
        *,
        mailbox: bool = False,
        correspondence: bool = False,
        request_id: str | None = None,
    ) -> Request:
        """Safe to repeat with the same id."""
        request_id = request_id or new_id("prv")
        reach = {"mailbox": mailbox, "correspondence": correspondence}
        row = {"id": request_id, "tenant_id": tenant_id, "kind": kind.value, "status": Status.RUNNING.value}
        insert = self._database.insert(requests).values(row | reach)
        insert = insert.values(sealed_subject=self._stores.vault.seal(json.encode(subject)))
        insert = insert.values(done=[], cursors={}, created_at=self._clock())
        with self._database.write() as connection:
            if connection.scalar(insert.on_conflict_do_nothing().returning(requests.c.id)):
                self._stores.jobs.add(connection, kind.job, request_id, tenant_id)
                self._audit.record(
                    connection, tenant_id, f"person.{kind}_requested", target_id=request_id, **reach
                )
        self._stores.jobs.wake(request_id)
        return self.get(tenant_id, request_id)

    def get(self, tenant_id: str, request_id: str) -> Request:
        for found in self._read((requests.c.tenant_id == tenant_id) & (requests.c.id == request_id)):
            return found
        raise NotFound("request")

    def page(self, tenant_id: str, paging: Paging) -> Page[Request]:
        """Newest first."""
        which = requests.c.tenant_id == tenant_id
        if paging.after:
            which &= requests.c.id < paging.after
        return paging.page(list(self._read(which, paging.limit + 1)), lambda one: one.id)

    def download(self, request: Request) -> StoredFile:
        """A ZIP file. The download is recorded."""
        if request.kind is Kind.EXPORT and request.status is Status.RUNNING:
            raise Conflict("The export is not ready yet.")
        if not request.file_digest:
            raise NotFound("file")
        self._audit.write(request.tenant_id, "person.export_downloaded", target_id=request.id)
        return StoredFile(self._stores.blobs, request.tenant_id, request.file_digest)

    def running(self, request_id: str) -> Request | None:
        return next(self._read((requests.c.id == request_id) & (requests.c.status == Status.RUNNING)), None)

    def advance(self, request: Request, **values: object) -> bool:
        """False if it is no longer running."""
        update = requests.update().filter_by(id=request.id, status=Status.RUNNING.value).values(values)
        with self._database.write() as connection:
            changed = bool(connection.execute(update).rowcount)
            if changed and request.kind is Kind.ERASURE and values.get("status") is Status.COMPLETED:
                self._audit.record(connection, request.tenant_id, "person.erased", target_id=request.id)
        return changed

    def complete(self, request: Request, **values: object) -> bool:
        return self.advance(
            request, status=Status.COMPLETED, percent=100, finished_at=self._clock(), **values
        )

    def expire_exports_of(self, tenant_id: str, subject: Subject) -> None:
        kept = (requests.c.kind == Kind.EXPORT) & (requests.c.status != Status.EXPIRED)
        for one in self._read(kept & (requests.c.tenant_id == tenant_id)):
            if one.subject and one.subject.overlaps(subject):
                self._expire(one)

    def sweep(self) -> None:
        """Drop old files, and start again what has been waiting."""
        old = (requests.c.status == Status.COMPLETED) & (requests.c.kind == Kind.EXPORT)
        for one in self._read(old & (requests.c.finished_at < self._clock() - FILES_KEPT)):
            self._expire(one)
        # A running one has its job already, unless that was just ending as the request was started again.
        for one in self._read(requests.c.status.in_([Status.WAITING, Status.RUNNING])):
            again = requests.update().filter_by(id=one.id, status=Status.WAITING.value)
            with self._database.write() as connection:
                connection.execute(again.values(status=Status.RUNNING.value, waiting_for=""))
                self._stores.jobs.add(connection, one.kind.job, one.id, one.tenant_id)
            self._stores.jobs.wake(one.id)

    def _expire(self, request: Request) -> None:
        this = requests.update().filter_by(id=request.id)
        with self._database.write() as connection:  # First, so that a running export can add no file.
            stop = this.filter_by(status=Status.RUNNING.value)
            connection.execute(stop.values(status=Status.COMPLETED.value, finished_at=self._clock()))
        if digest := self.get(request.tenant_id, request.id).file_digest:
            self._stores.blobs.unpin(request.tenant_id, digest, pin=request.id)
        with self._database.write() as connection:
            gone = {"sealed_subject": None, "file_digest": None, "file_size": None}
            connection.execute(this.values(status=Status.EXPIRED.value, **gone))

    def _read(self, which: ColumnElement[bool], limit: int | None = None) -> Iterator[Request]:
        with self._database.read() as connection:
            rows = connection.execute(
                select(requests).where(which).order_by(requests.c.id.desc()).limit(limit)
            ).all()
        for row in rows:
            values: dict[str, Any] = {str(name): value for name, value in row._mapping.items()}
            sealed = values.pop("sealed_subject")
            values["subject"] = sealed and json.decode(self._stores.vault.unseal(sealed))
            yield msgspec.convert(values, Request)

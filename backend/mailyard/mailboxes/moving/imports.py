"""A mailbox's imports: starting one, how it stands, and ending it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import BinaryIO

from msgspec import json
from sqlalchemy import ColumnElement, select

from mailyard.clock import Clock
from mailyard.errors import Conflict, NotFound, TooLarge, Unavailable
from mailyard.ids import new_id
from mailyard.mailboxes.directory.tables import mailboxes
from mailyard.mailboxes.model import Mailbox
from mailyard.mailboxes.moving import files
from mailyard.mailboxes.moving.model import MAX_UPLOAD, Tally
from mailyard.mailboxes.moving.places import printable
from mailyard.mailboxes.moving.remote import Account, vetted
from mailyard.mailboxes.moving.tables import imports
from mailyard.providers.guard import Guard
from mailyard.sizes import GB
from mailyard.stores.adapters import Stores

MAIL_IMPORT_JOB = "mail import"
_KEPT = 20


class Status(StrEnum):
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True, slots=True)
class MailImport:
    id: str
    source: str
    status: Status
    tally: Tally
    error: str | None
    created_at: datetime
    finished_at: datetime | None


class MailImports:
    def __init__(self, stores: Stores, guard: Guard, clock: Clock) -> None:
        self._stores = stores
        self._guard = guard
        self._clock = clock

    def from_file(
        self, mailbox: Mailbox, file: BinaryIO, name: str, import_id: str | None = None
    ) -> MailImport:
        if file.seek(0, 2) > MAX_UPLOAD:
            raise TooLarge(f"An upload can have {MAX_UPLOAD // GB} GB.", field="file")
        file.seek(0)
        files.check(file)
        import_id = import_id or new_id("mim")
        pin = _pin(mailbox.id, import_id)
        digest = self._stores.blobs.put(mailbox.tenant_id, file, pin=pin).digest
        try:
            return self._start(mailbox, import_id, printable(name)[-200:], digest=digest)
        except Conflict:
            self._stores.blobs.unpin(mailbox.tenant_id, digest, pin=pin)
            raise

    def from_account(self, mailbox: Mailbox, account: Account, import_id: str | None = None) -> MailImport:
        account.check()
        vetted(self._guard, account.host)
        sealed = self._stores.vault.seal(json.encode(account))
        return self._start(mailbox, import_id or new_id("mim"), repr(account), sealed_account=sealed)

    def all(self, mailbox: Mailbox) -> list[MailImport]:
        """The last few, newest first."""
        return self._read(imports.c.mailbox_id == mailbox.id)

    def get(self, mailbox: Mailbox, import_id: str) -> MailImport:
        if found := self._read(imports.c.mailbox_id == mailbox.id, imports.c.id == import_id):
            return found[0]
        raise NotFound("import")

    def cancel(self, mailbox: Mailbox, import_id: str) -> MailImport:
        """What it has brought stays."""
        self.end(mailbox, self.get(mailbox, import_id).id, Status.CANCELLED)
        return self.get(mailbox, import_id)

    def end(self, mailbox: Mailbox, import_id: str, status: Status, error: str | None = None) -> None:
        """The secret and the upload go with it."""
        ended = imports.update().where(imports.c.id == import_id, imports.c.status == Status.RUNNING)
        ended = ended.values(status=status, error=error, sealed_account=None, finished_at=self._clock())
        with self._stores.database.write() as connection:
            digest = connection.execute(ended.returning(imports.c.digest)).scalar()
        if digest:
            with suppress(Unavailable):  # Then the collector finds it.
                self._stores.blobs.unpin(mailbox.tenant_id, digest, pin=_pin(mailbox.id, import_id))

    def holds(self, holder_id: str) -> bool:
        return bool(self._read(imports.c.id == holder_id, imports.c.status == Status.RUNNING))

    def _start(self, mailbox: Mailbox, import_id: str, source: str, **where_from: str) -> MailImport:
        own = imports.c.mailbox_id == mailbox.id
        with self._stores.database.write() as connection:
            connection.execute(select(mailboxes.c.id).where(mailboxes.c.id == mailbox.id).with_for_update())
            earlier = connection.execute(select(imports).where(own).order_by(imports.c.created_at)).all()
            if import_id not in [one.id for one in earlier]:
                if any(one.status == Status.RUNNING for one in earlier):
                    raise Conflict("Another import is running. Wait for it, or cancel it.")
                old = [one.id for one in earlier[: 1 - _KEPT]]
                connection.execute(imports.delete().where(imports.c.id.in_(old)))
                row = {
                    "id": import_id,
                    "mailbox_id": mailbox.id,
                    "source": source,
                    "tally": "{}",
                    **where_from,
                }
                connection.execute(
                    imports.insert().values(status=Status.RUNNING, created_at=self._clock(), **row)
                )
                self._stores.jobs.add(connection, MAIL_IMPORT_JOB, import_id, mailbox.tenant_id)
        self._stores.jobs.wake(import_id)
        return self.get(mailbox, import_id)

    def _read(self, *which: ColumnElement[bool]) -> list[MailImport]:
        newest = select(imports).where(*which).order_by(imports.c.created_at.desc(), imports.c.id.desc())
        with self._stores.database.read() as connection:
            rows = connection.execute(newest).all()
        return [
            MailImport(
                row.id,
                row.source,
                Status(row.status),
                json.decode(row.tally, type=Tally),
                row.error,
                row.created_at,
                row.finished_at,
            )
            for row in rows
        ]


def _pin(mailbox_id: str, import_id: str) -> str:
    return f"{mailbox_id}.{import_id}.upload"

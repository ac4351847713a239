"""Imports, from the upload to the result."""

import io
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import BinaryIO

import msgspec
from sqlalchemy import Connection, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.audience import fields, profiles
from mailyard.audience.entries import OptOut
from mailyard.audience.imports import reading
from mailyard.audience.imports.delimited import named_encoding
from mailyard.audience.imports.limits import MAX_UPLOAD
from mailyard.audience.imports.mapping import read_mapping
from mailyard.audience.imports.reading import Options, Part
from mailyard.audience.imports.records import IMPORT_JOB, Import, ImportStatus, as_import, load_import
from mailyard.audience.lists import Lists
from mailyard.audience.tables import imports
from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid, NotFound, TooLarge
from mailyard.ids import new_id
from mailyard.paging import Page, Paging
from mailyard.sizes import MB
from mailyard.stores.blobs import Blobs, StoredFile
from mailyard.stores.database import Database
from mailyard.stores.jobs.queue import JobQueue
from mailyard.stores.ledger.suppressions import Reason

PREVIEWS_KEPT = timedelta(hours=24)
REJECTS_KEPT = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class Preview:
    options: Options
    parts: list[Part]
    fault: Invalid | None
    """Why the import cannot start with these options."""


class Imports:
    """An import goes to a list or, given a Reason in place of the list's id, to the suppression list."""

    def __init__(self, database: Database, blobs: Blobs, jobs: JobQueue, lists: Lists, clock: Clock) -> None:
        self._database = database
        self._blobs = blobs
        self._jobs = jobs
        self._lists = lists
        self._clock = clock
        self._audit = AuditLog(database, clock)
        lists.guards.append(self._guard)

    def start(
        self,
        tenant_id: str,
        list_id: str | Reason,
        file: BinaryIO,
        filename: str,
        *,
        mapping: object = None,
        encoding: str | None = None,
        import_id: str | None = None,
    ) -> Import:
        """Start at once. What the first rows show to be wrong is refused here; the rest fails the job."""
        options = self._admit(tenant_id, list_id, file)
        preview = self._preview(tenant_id, file, _filename(filename), options, mapping, encoding)
        if preview.fault:
            raise preview.fault
        return self._create(
            tenant_id, list_id, file, filename, preview.options, ImportStatus.RUNNING, import_id
        )

    def upload(self, tenant_id: str, list_id: str | Reason, file: BinaryIO, filename: str) -> Import:
        """Keep a file for `preview` and `confirm`."""
        options = self._admit(tenant_id, list_id, file)
        self.check(file, filename)
        return self._create(tenant_id, list_id, file, filename, options, ImportStatus.PREVIEW, None)

    @staticmethod
    def check(file: BinaryIO, filename: str) -> None:
        """Refuse a file whose start is so wrong that no mapping or encoding could help."""
        try:
            for _ in reading.tables(file, filename, None):
                pass
        except Invalid as fault:
            if fault.field != "encoding":
                raise

    def preview(
        self, tenant_id: str, import_id: str, *, mapping: object = None, encoding: str | None = None
    ) -> Preview:
        record = self.get(tenant_id, import_id)
        if record.status is not ImportStatus.PREVIEW:
            raise Conflict("This import has already started.")
        with self._blobs.open(tenant_id, record.digest) as file:
            try:
                return self._preview(tenant_id, file, record.filename, record.options, mapping, encoding)
            except Invalid as fault:
                return Preview(record.options, [], fault)

    def confirm(
        self, tenant_id: str, import_id: str, *, mapping: object = None, encoding: str | None = None
    ) -> Import:
        preview = self.preview(tenant_id, import_id, mapping=mapping, encoding=encoding)
        if preview.fault:
            raise preview.fault
        waiting = imports.update().where(imports.c.id == import_id, imports.c.status == ImportStatus.PREVIEW)
        begin = waiting.values(status=ImportStatus.RUNNING, options=msgspec.to_builtins(preview.options))
        with self._database.write() as connection:
            if connection.execute(begin).rowcount:
                self._begin(connection, tenant_id, import_id)
        self._jobs.wake(import_id)
        return self.get(tenant_id, import_id)

    def discard(self, tenant_id: str, import_id: str) -> None:
        record = self.get(tenant_id, import_id)
        waiting = imports.delete().where(imports.c.id == import_id, imports.c.status == ImportStatus.PREVIEW)
        with self._database.write() as connection:
            if not connection.execute(waiting).rowcount:
                raise Conflict("This import has already started.")
        self._blobs.unpin(tenant_id, record.digest, pin=import_id)

    def get(self, tenant_id: str, import_id: str) -> Import:
        with self._database.read() as connection:
            return load_import(connection, tenant_id, import_id)

    def page(self, tenant_id: str, paging: Paging, list_id: str | None = None) -> Page[Import]:
        """Newest first."""
        query = select(imports).where(imports.c.tenant_id == tenant_id)
        if list_id:
            query = query.where(imports.c.list_id == list_id)
        if paging.after:
            query = query.where(imports.c.id < paging.after)
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(imports.c.id.desc()).limit(paging.limit + 1))
            return paging.page([as_import(row) for row in rows.mappings()], lambda one: one.id)

    def running(self, tenant_id: str, list_ids: Collection[str] | None) -> bool:
        """None means any list. Also while the suppression list is importing, which bears on every list."""
        query = select(imports.c.id).filter_by(status=ImportStatus.RUNNING, tenant_id=tenant_id)
        if list_ids is not None:
            query = query.where(imports.c.list_id.in_(list_ids) | imports.c.list_id.is_(None))
        with self._database.read() as connection:
            return connection.scalar(query.limit(1)) is not None

    def rejected_rows(self, tenant_id: str, import_id: str) -> StoredFile:
        """CSV."""
        record = self.get(tenant_id, import_id)
        if record.rejects_digest is None:
            raise NotFound("file of rejected rows")
        return StoredFile(self._blobs, tenant_id, record.rejects_digest)

    def sweep(self) -> None:
        """Drop previews that nobody confirmed, and old files of rejected rows."""
        now = self._clock()
        abandoned = (imports.c.status == ImportStatus.PREVIEW) & (imports.c.created_at < now - PREVIEWS_KEPT)
        old = imports.c.rejects_digest.is_not(None) & (imports.c.finished_at < now - REJECTS_KEPT)
        with self._database.read() as connection:
            due = [
                as_import(row)
                for row in connection.execute(select(imports).where(abandoned | old)).mappings()
            ]
        for record in due:
            if record.rejects_digest:
                self._blobs.unpin(record.tenant_id, record.rejects_digest, pin=record.rejects_pin)
                with self._database.write() as connection:
                    connection.execute(
                        imports.update().where(imports.c.id == record.id).values(rejects_digest=None)
                    )
            else:
                with suppress(Conflict, NotFound):
                    self.discard(record.tenant_id, record.id)

    def _begin(self, connection: Connection, tenant_id: str, import_id: str) -> None:
        self._jobs.add(connection, IMPORT_JOB, import_id, tenant_id)
        record = load_import(connection, tenant_id, import_id)
        if reason := record.options.suppress_as:
            action = "suppression.import_started"
            self._audit.record(
                connection, tenant_id, action, record.filename, target_id=import_id, reason=reason
            )

    def _guard(self, tenant_id: str, list_id: str) -> None:
        if self.running(tenant_id, [list_id]):
            raise Conflict("An import is running. Delete the list when it has finished.")

    def _admit(self, tenant_id: str, target: str | Reason, file: BinaryIO) -> Options:
        if not isinstance(target, Reason):
            self._lists.get(tenant_id, target)
        if file.seek(0, io.SEEK_END) > MAX_UPLOAD:
            raise TooLarge(
                f"The file is larger than {MAX_UPLOAD // MB} MB. Zip it or split it.", field="file"
            )
        return Options(suppress_as=OptOut(target.value) if isinstance(target, Reason) else None)

    def _preview(
        self,
        tenant_id: str,
        file: BinaryIO,
        filename: str,
        options: Options,
        mapping: object,
        encoding: str | None,
    ) -> Preview:
        options = replace(options, encoding=named_encoding(encoding) if encoding else None)
        tables = list(reading.tables(file, filename, options.encoding))
        if mapping is not None:
            options = replace(
                options, choices=tuple(read_mapping(mapping, [one.headers for _, one in tables]))
            )
        with self._database.read() as connection:
            attributes = set(profiles.names_in_use(connection, tenant_id, profiles.ATTRIBUTE))
        parts = [reading.part(sheet, table, options, attributes) for sheet, table in tables]
        return Preview(options, parts, reading.first_fault(parts))

    def _create(
        self,
        tenant_id: str,
        target: str | Reason,
        file: BinaryIO,
        filename: str,
        options: Options,
        status: ImportStatus,
        import_id: str | None,
    ) -> Import:
        import_id = import_id or new_id("imp")
        with suppress(NotFound):
            return self.get(tenant_id, import_id)
        file.seek(0)
        insert = self._database.insert(imports).values(
            id=import_id,
            tenant_id=tenant_id,
            list_id=None if options.suppress_as else target,
            filename=_filename(filename),
            digest=self._blobs.put(tenant_id, file, pin=import_id).digest,
            options=msgspec.to_builtins(options),
            status=status,
            notes=[],
            created_at=self._clock(),
        )
        with self._database.write() as connection:
            connection.execute(insert.on_conflict_do_nothing())
            if status is ImportStatus.RUNNING:
                self._begin(connection, tenant_id, import_id)
        if status is ImportStatus.RUNNING:
            self._jobs.wake(import_id)
        return self.get(tenant_id, import_id)


def _filename(given: str) -> str:
    return fields.line(given.replace("\\", "/").rpartition("/")[2][-200:], "file") or "upload"

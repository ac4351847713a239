"""The contact, with its lists, consent, engagement and sequences, and what imports have left of it."""

import csv
import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO

from msgspec import json
from sqlalchemy import select

from mailyard.audience import profiles
from mailyard.audience.changes import erase
from mailyard.audience.consent_tables import sign_ups
from mailyard.audience.imports.imports import Imports
from mailyard.audience.imports.records import Import, ImportStatus, as_import
from mailyard.audience.intake import Intake
from mailyard.audience.tables import bulk_edits, contacts, engagement, imports, lists, memberships
from mailyard.errors import Conflict, NotFound
from mailyard.privacy.case import Case, Records, Wait, pages, read
from mailyard.privacy.subjects import Subject
from mailyard.sequences.tables import enrolments, sequences
from mailyard.stores.adapters import Stores

_BLOCK = 2**20
_OVERLAP = 2048
_MOST_UNPACKED = 2**31


@dataclass(frozen=True, eq=False)
class Audience:
    stores: Stores
    intake: Intake
    imports: Imports

    def contacts(self, case: Case) -> Records:
        shown = (one for one in contacts.c if one.name not in ("tenant_id", "search_text", "first_list_id"))
        query = select(*shown).filter_by(tenant_id=case.tenant_id)
        return read(self.stores.database, query.where(contacts.c.address.in_(case.subject.emails)))

    def memberships(self, case: Case) -> Records:
        query = select(lists.c.name.label("list"), memberships).where(lists.c.tenant_id == case.tenant_id)
        theirs = (memberships.c.list_id == lists.c.id) & memberships.c.address.in_(case.subject.emails)
        return read(self.stores.database, query.where(theirs))

    def sign_ups(self, case: Case) -> Records:
        query = select(sign_ups).filter_by(tenant_id=case.tenant_id)
        return read(self.stores.database, query.where(sign_ups.c.address.in_(case.subject.emails)))

    def engagement(self, case: Case) -> Records:
        query = select(engagement).filter_by(tenant_id=case.tenant_id)
        return read(self.stores.database, query.where(engagement.c.address.in_(case.subject.emails)))

    def enrolments(self, case: Case) -> Records:
        ours = enrolments.c.sequence_id.in_(select(sequences.c.id).filter_by(tenant_id=case.tenant_id))
        query = select(enrolments).where(ours, enrolments.c.address.in_(case.subject.emails))
        return read(self.stores.database, query)

    def rejected_rows(self, case: Case) -> Records:
        """By their address alone: a row that only has their name may be a namesake's."""
        for record in self._imports(case):
            if record.rejects_digest:
                rows = self._rejects(record, record.rejects_digest)
                header = next(rows, [])
                for row in rows:
                    if case.subject.is_in(" ".join(row)):
                        yield {"file": record.filename, "row": dict(zip(header, row, strict=False))}

    def erase_contact(self, case: Case) -> None:
        """The intake's observers see to sequences, reports and the frequency cap."""
        if case.subject.emails:
            with self.stores.database.write() as connection:
                profiles.lock(self.stores.database, connection, case.tenant_id)
                self.intake.tell(connection, erase(connection, case.tenant_id, case.subject.emails))

    def erase_imports(self, case: Case) -> None:
        """An import that is under way may yet store them, so the contact is erased again after it."""
        busy = False
        for record in self._imports(case):
            if record.status in (ImportStatus.PREVIEW, ImportStatus.RUNNING):
                busy |= self._is_in_upload(case.subject, record) and not self._discard(record)
                continue
            if record.rejects_digest:
                self._cut_rejects(case.subject, record, record.rejects_digest)
            notes = list(map(case.subject.blanked, record.notes))
            error = record.error and case.subject.blanked(record.error)
            if (notes, error) != (record.notes, record.error) or record.stored_through in case.subject.emails:
                with self.stores.database.write() as connection:
                    this = imports.update().filter_by(id=record.id)
                    connection.execute(this.values(notes=notes, error=error, stored_through=""))
        busy |= not self._erase_edits(case)
        if busy:
            raise Wait("an import or a bulk edit")
        self.erase_contact(case)

    def _erase_edits(self, case: Case) -> bool:
        """False if one that names them is still running."""
        database, done = self.stores.database, True
        query = select(bulk_edits).filter_by(tenant_id=case.tenant_id)
        for rows in pages(database, query, bulk_edits.c.id, case.checkpoint):
            for row in rows:
                if not case.subject.is_in(json.encode([row.selection, row.done_through])):
                    continue
                if row.finished_at is None:
                    done = False
                    continue
                selection = json.decode(case.subject.blanked(json.encode(row.selection).decode()))
                with database.write() as connection:
                    this = bulk_edits.update().filter_by(id=row.id)
                    connection.execute(this.values(selection=selection, done_through=""))
        return done

    def _imports(self, case: Case) -> Iterator[Import]:
        query = select(imports).filter_by(tenant_id=case.tenant_id)
        for rows in pages(self.stores.database, query, imports.c.id, case.checkpoint):
            yield from (as_import(row._mapping) for row in rows)

    def _discard(self, record: Import) -> bool:
        with suppress(Conflict, NotFound):
            self.imports.discard(record.tenant_id, record.id)
            return True
        return False

    def _is_in_upload(self, subject: Subject, record: Import) -> bool:
        try:
            file = self.stores.blobs.open(record.tenant_id, record.digest)
        except NotFound:
            return True  # Its import is just ending.
        with file:
            try:
                with zipfile.ZipFile(file) as workbook:
                    if sum(one.file_size for one in workbook.infolist()) > _MOST_UNPACKED:
                        return True
                    return any(_holds(subject, workbook.open(part)) for part in workbook.infolist())
            except zipfile.BadZipFile:
                file.seek(0)
                return _holds(subject, file)

    def _rejects(self, record: Import, digest: str) -> Iterator[list[str]]:
        with suppress(NotFound), self.stores.blobs.open(record.tenant_id, digest) as file:
            yield from csv.reader(io.TextIOWrapper(file, "utf-8-sig", newline=""))

    def _cut_rejects(self, subject: Subject, record: Import, digest: str) -> None:
        if not any(_is_about(subject, row) for row in self._rejects(record, digest)):
            return
        with io.TextIOWrapper(TemporaryFile(), "utf-8-sig", newline="") as text:
            csv.writer(text).writerows(
                row for row in self._rejects(record, digest) if not _is_about(subject, row)
            )
            text.seek(0)
            new = self.stores.blobs.put(record.tenant_id, text.buffer, pin=record.rejects_pin)
        # The old file goes first: once the record has the new one, nothing leads to it.
        self.stores.blobs.unpin(record.tenant_id, digest, pin=record.rejects_pin)
        with self.stores.database.write() as connection:
            connection.execute(imports.update().filter_by(id=record.id).values(rejects_digest=new.digest))


def _is_about(subject: Subject, row: list[str]) -> bool:
    """Its address may be what was wrong with it, so a full name counts too."""
    words = f" {' '.join(row).casefold()} "
    named = any(all(f" {part.casefold()} " in words for part in name) for name in subject.names)
    return named or subject.is_in(words)


def _holds(subject: Subject, file: IO[bytes]) -> bool:
    """Dropping the zero bytes lets it read UTF-16 too."""
    tail = b""
    while block := file.read(_BLOCK):
        if subject.is_in(tail := tail[-_OVERLAP:] + block.replace(b"\0", b"")):
            return True
    return False

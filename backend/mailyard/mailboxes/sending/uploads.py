"""Files that wait to be attached. One that no draft or waiting message needs is kept for a day."""

import io
import mimetypes
import re
from collections.abc import Sequence
from datetime import timedelta
from typing import BinaryIO, cast

from sqlalchemy import ColumnElement, Connection, func, select

from mailyard.clock import Clock
from mailyard.errors import Conflict, NotFound, TooLarge
from mailyard.ids import new_id
from mailyard.mail.characters import CONTROLS
from mailyard.mail.compose import OCTETS
from mailyard.mail.mime.attachments import MAX_FILENAME
from mailyard.mail.mime.words import undisguised
from mailyard.mailboxes.contents import new_pin
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.model import MAX_ATTACHMENT_BYTES, Mailbox
from mailyard.mailboxes.reader import Reader
from mailyard.mailboxes.sending.model import Stage, Upload
from mailyard.mailboxes.sending.tables import drafts, outgoing, uploads
from mailyard.stores.blobs import Blobs, StoredFile
from mailyard.stores.database import Database

KEPT = timedelta(days=1)
MAX_UNUSED_BYTES = 250 * 2**20
MAX_UNUSED = 1000
TOO_LARGE = f"A message can carry {MAX_ATTACHMENT_BYTES // 2**20} MB of attachments."
FULL = "The mailbox is full. Delete some mail and empty the trash."

_ID = re.compile(r"upl_\w{1,60}", re.ASCII)
_CONTENT_TYPE = re.compile(r"[a-z0-9][\w.+-]{0,126}/[a-z0-9][\w.+-]{0,126}", re.ASCII)  # RFC 6838 4.2
_TYPES = mimetypes.MimeTypes()
_UPLOADS = select(*(uploads.c[name] for name in ("id", "filename", "content_type", "size", "content_id")))


class Uploads:
    def __init__(
        self, database: Database, blobs: Blobs, directory: Directory, reader: Reader, clock: Clock
    ) -> None:
        self._database = database
        self._blobs = blobs
        self._directory = directory
        self._reader = reader
        self._clock = clock

    def add(
        self,
        mailbox: Mailbox,
        content: BinaryIO,
        filename: str,
        content_type: str,
        *,
        inline: bool = False,
        upload_id: str | None = None,
    ) -> Upload:
        """Safe to repeat with one `upload_id`."""
        if upload_id and self._renew(mailbox, uploads.c.id == upload_id, spent=False):
            return self.get(mailbox, [upload_id])[0]
        upload_id, filename = upload_id or new_id("upl"), _file_name(filename)
        pin = new_pin(mailbox.id, upload_id)
        blob = self._blobs.put(mailbox.tenant_id, cast(BinaryIO, _Bounded(content)), pin=pin)
        row = {
            "id": upload_id,
            "mailbox_id": mailbox.id,
            "filename": filename,
            "content_type": _content_type(content_type, filename),
            "size": blob.size,
            "content_id": f"{upload_id}@{mailbox.named_address.domain}" if inline else None,
            "digest": blob.digest,
            "pin": pin,
            "spent": False,
            "expires_at": self._clock() + KEPT,
        }
        try:
            stored = self._insert(mailbox, row, blob.size)
        except Conflict:
            self._blobs.unpin(mailbox.tenant_id, blob.digest, pin=pin)
            raise
        if not stored:
            self._blobs.unpin(mailbox.tenant_id, blob.digest, pin=pin)
        return self.get(mailbox, [upload_id])[0]

    def get(self, mailbox: Mailbox, ids: Sequence[str]) -> list[Upload]:
        """In that order, each once."""
        query = _UPLOADS.filter_by(mailbox_id=mailbox.id).where(
            uploads.c.id.in_(list(filter(_ID.fullmatch, ids)))
        )
        with self._database.read() as connection:
            found = {row.id: Upload(*row) for row in connection.execute(query)} if ids else {}
        if len(found) < len(set(ids)):
            raise NotFound("attachment", field="attachment_ids")
        return [found[one] for one in dict.fromkeys(ids)]

    def open(self, mailbox: Mailbox, upload_id: str) -> BinaryIO:
        return self.file(mailbox, upload_id).open()

    def file(self, mailbox: Mailbox, upload_id: str) -> StoredFile:
        query = select(uploads.c.digest).filter_by(mailbox_id=mailbox.id, id=upload_id)
        with self._database.read() as connection:
            digest = connection.scalar(query) if _ID.fullmatch(upload_id) else None
        if digest is None:
            raise NotFound("attachment")
        return StoredFile(self._blobs, mailbox.tenant_id, digest)

    def note_use(self, connection: Connection, ids: Sequence[str], *, spent: bool) -> None:
        """In the transaction that stores their user, so that the sweep cannot take them from under it."""
        used = (
            uploads.update().where(uploads.c.id.in_(ids)).values(expires_at=self._clock() + KEPT, spent=spent)
        )
        if ids and connection.execute(used).rowcount < len(set(ids)):
            raise NotFound("attachment", field="attachment_ids")

    def holds(self, upload_id: str) -> bool:
        with self._database.read() as connection:
            return connection.scalar(select(uploads.c.id).filter_by(id=upload_id)) is not None

    def sweep(self) -> None:
        expired = uploads.c.expires_at <= self._clock()
        with self._database.read() as connection:
            mailbox_ids = connection.scalars(select(uploads.c.mailbox_id).where(expired).distinct()).all()
        for mailbox in filter(None, map(self._directory.find, mailbox_ids)):
            self._renew(mailbox, expired & uploads.c.id.in_(self._needed(mailbox)))
            self._drop(mailbox, expired)

    def _insert(self, mailbox: Mailbox, row: dict[str, object], size: int) -> bool:
        """Those that are needed count towards the quota, as part of their message, and not here."""
        if not self._reader.has_room(mailbox, size):
            raise Conflict(FULL)
        self._reader.require_storage(mailbox, size)
        needed: set[str] = set()
        with self._database.read() as connection:
            crowded = not _fits(connection, mailbox, size, needed)
        if crowded:
            needed = self._needed(mailbox)
            self._drop(mailbox, uploads.c.spent & uploads.c.id.not_in(needed))
        with self._database.write() as connection:
            self._database.lock(connection, f"uploads {mailbox.id}")
            if not _fits(connection, mailbox, size, needed):
                raise Conflict(
                    f"A mailbox can hold {MAX_UNUSED:,} files or {MAX_UNUSED_BYTES // 2**20} MB that are not"
                    " yet in a message. Each is dropped after a day."
                )
            insert = self._database.insert(uploads).values(row).on_conflict_do_nothing()
            return connection.scalar(insert.returning(uploads.c.id)) is not None

    def _needed(self, mailbox: Mailbox) -> set[str]:
        in_drafts = select(drafts.c.id, drafts.c.attachment_ids).filter_by(mailbox_id=mailbox.id)
        unsent = select(outgoing.c.attachment_ids).filter_by(
            tenant_id=mailbox.tenant_id, mailbox_id=mailbox.id
        )
        returning = (outgoing.c.stage == Stage.CANCELLED) & ~outgoing.c.finished
        with self._database.read() as connection:
            lists = list(
                connection.scalars(
                    unsent.where(outgoing.c.stage.in_([Stage.WAITING, Stage.HELD]) | returning)
                )
            )
            drafted = {draft_id: ids for draft_id, ids in connection.execute(in_drafts) if ids}
        lists += [drafted[draft_id] for draft_id in self._reader.find(mailbox, drafted)]
        return {one for ids in lists for one in ids}

    def _renew(self, mailbox: Mailbox, which: ColumnElement[bool], **values: object) -> int:
        update = uploads.update().filter_by(mailbox_id=mailbox.id).where(which)
        with self._database.write() as connection:
            return connection.execute(update.values(expires_at=self._clock() + KEPT, **values)).rowcount

    def _drop(self, mailbox: Mailbox, which: ColumnElement[bool]) -> None:
        delete = uploads.delete().filter_by(mailbox_id=mailbox.id).where(which)
        with self._database.write() as connection:
            dropped = connection.execute(delete.returning(uploads.c.digest, uploads.c.pin)).all()
        for digest, pin in dropped:
            self._blobs.unpin(mailbox.tenant_id, digest, pin=pin)


class _Bounded(io.RawIOBase):
    def __init__(self, content: BinaryIO) -> None:
        self._content = content
        self._left = MAX_ATTACHMENT_BYTES

    def read(self, size: int = -1) -> bytes:
        block = self._content.read(self._left + 1 if size < 0 else size)
        self._left -= len(block)
        if self._left < 0:
            raise TooLarge(f"The file is too large. {TOO_LARGE}", field="file")
        return block


def _fits(connection: Connection, mailbox: Mailbox, size: int, needed: set[str]) -> bool:
    totals = select(func.count(), func.coalesce(func.sum(uploads.c.size), 0))
    unused = totals.where(uploads.c.mailbox_id == mailbox.id, uploads.c.id.not_in(needed))
    count, total = connection.execute(unused).one()
    return bool(count < MAX_UNUSED and total + size <= MAX_UNUSED_BYTES)


def _file_name(given: str) -> str:
    name = undisguised(CONTROLS.sub(" ", given).replace("\\", "/").rpartition("/")[2]).strip()
    if len(name) > MAX_FILENAME:
        name = name[: MAX_FILENAME - 20] + name[-20:]
    return name if name.strip(".") else "attachment"


def _content_type(given: str, filename: str) -> str:
    given = given.partition(";")[0].strip().lower()
    if given != OCTETS and _CONTENT_TYPE.fullmatch(given):
        return given
    guess, packing = _TYPES.guess_type(f"/{filename}", strict=False)
    return guess if guess and not packing else OCTETS

"""Expiring URLs for the parts of a message. They need no sign-in, so a sandboxed frame can load them."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from msgspec import Struct, msgpack

from mailyard.clock import Clock
from mailyard.errors import NotFound, Refusal
from mailyard.mail.mime import Attachment, ParsedMessage
from mailyard.mailboxes.contents import Contents
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.model import Mailbox
from mailyard.mailboxes.reader import Reader
from mailyard.stores.blobs import StoredFile
from mailyard.stores.ciphers import Cipher
from mailyard.stores.mailboxes.records import Source, StoredMessage
from mailyard.stores.vault import Vault

PERIOD = timedelta(hours=4)
"""A URL stays the same for a period, so that browsers can cache it, and works until the next one ends."""
_DIGEST_LENGTH = 12
_LARGE = 2**20
_LONGEST_PLACE = 600
"""Bytes. A sender chooses the names in it, and a URL must stay short."""


class ExpiredDownload(Refusal):
    def __init__(self) -> None:
        super().__init__("This link has expired. Open the message again for a new one.")


class _Place(Struct, array_like=True):
    """All that it takes to serve one attachment of a large message without fetching the others."""

    filename: str
    content_type: str
    span: tuple[int, int, str]


class _Ticket(Struct, array_like=True):
    mailbox_id: str
    epoch: int
    message_id: str
    digest: str
    """A draft keeps its id when its parts change."""
    part: str | _Place | None
    period: int


@dataclass(frozen=True, slots=True)
class Download:
    filename: str
    content_type: str
    """As its sender gave it."""
    size: int
    file: BinaryIO | StoredFile


class Downloads:
    def __init__(
        self, vault: Vault, directory: Directory, reader: Reader, contents: Contents, clock: Clock
    ) -> None:
        self._cipher = Cipher(vault, "downloads", "download")
        self._directory = directory
        self._reader = reader
        self._contents = contents
        self._clock = clock
        self._turns = [threading.Lock() for _ in range(8)]
        self._last_large: tuple[str, ParsedMessage] | None = None

    def path(self, mailbox: Mailbox, message_id: str, part: str | None) -> str:
        """`/downloads/…`: an attachment by its `part`, or for None the whole message."""
        return self._path(mailbox, self._reader.message(mailbox, message_id), part)

    def path_in(self, mailbox: Mailbox, message: StoredMessage, one: Attachment | None) -> str:
        """The same, for a message that is at hand and parsed."""
        if one and message.source.blob_size > _LARGE:
            place = _Place(one.filename, one.content_type, one.span)
            if len(msgpack.encode(place)) <= _LONGEST_PLACE:
                return self._path(mailbox, message, place)
        return self._path(mailbox, message, one.part if one else None)

    def _path(self, mailbox: Mailbox, message: StoredMessage, part: str | _Place | None) -> str:
        digest = message.source.digest[:_DIGEST_LENGTH]
        ticket = _Ticket(mailbox.id, mailbox.epoch, message.id, digest, part, self._period())
        return "/downloads/" + self._cipher.token(msgpack.encode(ticket))

    def open(self, token: str) -> Download:
        ticket = self._ticket(token)
        mailbox = self._directory.find(ticket.mailbox_id)
        if mailbox is None or mailbox.disabled or mailbox.epoch != ticket.epoch:
            raise NotFound("download")
        message = self._reader.message(mailbox, ticket.message_id)
        if not message.source.digest.startswith(ticket.digest):
            raise NotFound("download")
        if ticket.part is None:
            name = f"{message.summary.subject[:60].strip() or 'message'}.eml"
            if stored := self._contents.as_stored(mailbox.tenant_id, message.source):
                return Download(name, "message/rfc822", message.source.blob_size, stored)
            blocks = self._contents.blocks(mailbox.tenant_id, message.source)
            return _spooled(name, "message/rfc822", blocks)
        # A browser asks for all of a message's images at once. The first request parses it for the others.
        with self._turns[hash(message.source.digest) % len(self._turns)]:
            if isinstance(place := ticket.part, _Place):
                content = self._contents.part(mailbox.tenant_id, message.source, *place.span)
                return _spooled(place.filename, place.content_type, [content])
            for attachment in self._parsed(mailbox, message.source).attachments:
                if attachment.part == ticket.part:
                    return _spooled(attachment.filename, attachment.content_type, [attachment.read()])
        raise NotFound("attachment")

    def _ticket(self, token: str) -> _Ticket:
        ticket = msgpack.decode(self._cipher.read(token), type=_Ticket)
        if self._period() > ticket.period + 1:
            raise ExpiredDownload
        return ticket

    def _parsed(self, mailbox: Mailbox, source: Source) -> ParsedMessage:
        if (last := self._last_large) and last[0] == source.digest:
            return last[1]
        message = self._contents.parsed(mailbox.tenant_id, source)
        if source.blob_size > _LARGE:  # Contents may find it too large to remember.
            self._last_large = (source.digest, message)
        return message

    def _period(self) -> int:
        return int(self._clock().timestamp() // PERIOD.total_seconds())


def _spooled(filename: str, content_type: str, blocks: Iterable[bytes]) -> Download:
    """A large one waits on disk, so that slow readers hold no memory."""
    file = SpooledTemporaryFile(_LARGE)  # noqa: SIM115
    size = sum(map(file.write, blocks))
    file.seek(0)
    return Download(filename, content_type, size, cast(BinaryIO, file))

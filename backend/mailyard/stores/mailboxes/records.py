"""What a mailbox holds. These are stored as JSON, so a new field needs a default."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from mailyard.mail.addresses import NamedAddress
from mailyard.mail.authentication.results import Authentication

# Flags have their IMAP names (RFC 3501 2.3.2).
SEEN = "\\Seen"
FLAGGED = "\\Flagged"
ANSWERED = "\\Answered"
DRAFT = "\\Draft"
DELETED = "\\Deleted"
FORWARDED = "$Forwarded"


class Role(StrEnum):
    INBOX = "inbox"
    DRAFTS = "drafts"
    SCHEDULED = "scheduled"
    SNOOZED = "snoozed"
    SENT = "sent"
    ARCHIVE = "archive"
    JUNK = "junk"
    TRASH = "trash"

    @property
    def standard(self) -> bool:
        """Every mailbox has it, and clients know it (RFC 6154). The others are made when first needed."""
        return self not in (Role.SCHEDULED, Role.SNOOZED)


OUTGOING = (Role.DRAFTS, Role.SCHEDULED, Role.SENT)
"""The folders that hold a mailbox's own writing."""


class Folder(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    """Its whole path, with a slash between the levels."""
    role: Role | None
    uid_validity: int
    uid_next: int = 1
    total: int = 0
    unread: int = 0
    change_seq: int = 0
    """Of the latest change to it, or to a message in it."""
    keywords: tuple[tuple[str, int], ...] = ()
    """The flags without a backslash that its messages have, and how many have each."""
    unsubscribed: frozenset[str] = frozenset()
    """The ids of the users whose mail clients are not to show it."""
    lapsed: tuple[tuple[str, str], ...] = ()
    """On the inbox alone: a user's id, and the name of a deleted folder that they still subscribe to."""


class Source(Struct, frozen=True, omit_defaults=True):
    """A message's bytes: `trace`, and then a blob without its `cuts`. The blob is DATA as it was received."""

    digest: str
    blob_size: int
    pin: str
    trace: str = ""
    """The fields that we put in front, each with its CRLF."""
    cuts: tuple[tuple[int, int], ...] = ()
    """The start and end of each field that was forged in our name, in order."""

    @property
    def size(self) -> int:
        return len(self.trace.encode()) + self.blob_size - sum(end - start for start, end in self.cuts)


class Summary(Struct, frozen=True, omit_defaults=True):
    """Enough to list and to thread a message without reading it."""

    subject: str = ""
    snippet: str = ""
    sender: NamedAddress | None = None
    to: tuple[NamedAddress, ...] = ()
    cc: tuple[NamedAddress, ...] = ()
    has_attachments: bool = False
    thread_keys: tuple[str, ...] = ()
    """Digests of its Message-ID and of those that it refers to."""
    indexed_whole: bool = False
    """The search index takes every word of its body."""
    listing: str = ""
    """The fields that mail clients list it by, from its blob, as Latin-1. Empty if not kept."""


class Notes(Struct, frozen=True, omit_defaults=True):
    """What we know of a message that it does not say itself."""

    delivered_to: str = ""
    """The envelope's recipient, which may be an alias or a plus-address."""
    authentication: Authentication | None = None
    spam_reasons: tuple[str, ...] = ()
    written_by: NamedAddress | None = None
    """The member who wrote it, in a shared mailbox."""
    answered_by: NamedAddress | None = None
    snoozed_until: datetime | None = None
    stand_in: bool = False
    """Our Sent copy of what a mail client submitted. It gives way to the client's own."""
    import_id: str = ""
    """The round of importing that brought it, and to which folder. Such mail is not news."""


class StoredMessage(Struct, frozen=True):
    id: str
    thread_id: str
    folder_id: str
    uid: int
    change_seq: int
    flags: frozenset[str]
    received_at: datetime
    listed_at: datetime
    """Its place in a listing: when it was received, or came back from a snooze."""
    source: Source
    summary: Summary
    notes: Notes

    @property
    def is_read(self) -> bool:
        return SEEN in self.flags

    @property
    def is_flagged(self) -> bool:
        return FLAGGED in self.flags

    @property
    def is_draft(self) -> bool:
        return DRAFT in self.flags

    @property
    def position(self) -> tuple[datetime, str]:
        return self.listed_at, self.id


class Mark(Struct, frozen=True, gc=False):
    """The little of a message that a mail client keeps in step with. It decodes from the message's JSON."""

    id: str
    uid: int
    change_seq: int
    flags: frozenset[str]

    @classmethod
    def of(cls, message: StoredMessage) -> "Mark":
        return cls(message.id, message.uid, message.change_seq, message.flags)


class Kind(StrEnum):
    MESSAGE_ADDED = "message_added"
    MESSAGE_CHANGED = "message_changed"
    MESSAGE_REMOVED = "message_removed"
    FOLDER_ADDED = "folder_added"
    FOLDER_CHANGED = "folder_changed"
    FOLDER_REMOVED = "folder_removed"


class Change(Struct, frozen=True, omit_defaults=True):
    """An entry of the log. Its values are absolute: how the message or folder `id` stood after it."""

    seq: int
    kind: Kind
    id: str
    folder_id: str = ""
    thread_id: str = ""
    flags: frozenset[str] = frozenset()
    name: str = ""
    role: Role | None = None

"""What a source of mail gives, and what has come of it."""

from dataclasses import dataclass
from datetime import datetime

from msgspec import Struct

from mailyard.mailboxes.model import MAX_MESSAGE_BYTES
from mailyard.sizes import GB
from mailyard.stores.mailboxes.records import Role

MAX_UPLOAD = 2 * GB
MAX_UNPACKED = 20 * GB
TOO_LARGE = f"It is larger than {MAX_MESSAGE_BYTES // 2**20} MB."


@dataclass(frozen=True, slots=True)
class Found:
    where: str
    """Its place in the source, in words for the user."""
    raw: bytes
    folder: str | Role
    """A name, not an id."""
    flags: frozenset[str] = frozenset()
    received_at: datetime | None = None
    """None leaves it to the Date field."""
    known_as: str = ""
    """Its id in the mailbox that it was exported from."""
    if_nowhere_else: bool = False
    """It is from a view of all mail, so a copy in any other folder stands for it."""


@dataclass(frozen=True, slots=True)
class Skipped:
    where: str
    reason: str


@dataclass(frozen=True, slots=True)
class Reached:
    """All of a remote folder up to this UID has been given."""

    folder_key: str
    uid: int


Item = Found | Skipped | Reached


class Tally(Struct):
    position: int = 0
    """How many items of the source have been dealt with."""
    percent: int = 0
    added: int = 0
    duplicates: int = 0
    skipped: int = 0
    skips: tuple[Skipped, ...] = ()
    """The first few."""

"""The mailboxes port: folders, messages, threads and the change log. Each call names its mailbox."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from mailyard.stores.mailboxes.records import Change, Folder, Mark, Role, StoredMessage

KEEP_CHANGES = timedelta(days=30)
KEEP_RECEIPTS = timedelta(days=7)

Position = tuple[datetime, str]
Revision = tuple[StoredMessage | None, StoredMessage | None]
"""A message before and after a commit."""


@dataclass(frozen=True, slots=True)
class State:
    """All as of one change. A mailbox that nothing was committed to is at change 0."""

    change_seq: int
    used_bytes: int
    folders: Mapping[str, Folder]

    def folder(self, which: str | Role) -> Folder | None:
        """By id or by role."""
        if isinstance(which, Role):
            return next((folder for folder in self.folders.values() if folder.role is which), None)
        return self.folders.get(which)


@dataclass(frozen=True, slots=True)
class Commit:
    """The next entries of the log, with the absolute values of all that follows from them."""

    after_seq: int
    changes: Sequence[Change]
    """Numbered on from `after_seq`, with a gap only after a restore. With none, it holds only receipts."""
    used_bytes: int
    folders: Mapping[str, Folder | None]
    messages: Sequence[Revision]
    links: Mapping[str, str | None]
    """The thread of each thread key."""
    receipts: Mapping[str, str]
    """The id of the message that came with each receipt."""

    @property
    def change_seq(self) -> int:
        return self.changes[-1].seq if self.changes else self.after_seq

    @property
    def outcomes(self) -> dict[str, StoredMessage | None]:
        """What has become of each message, by its id."""
        return {either.id: new for old, new in self.messages if (either := old or new)}

    @property
    def expunges(self) -> list["Expunge"]:
        return [
            Expunge(old.folder_id, self.change_seq, old.uid)
            for old, new in self.messages
            if old and (new is None or (new.folder_id, new.uid) != (old.folder_id, old.uid))
        ]


class Expunge(NamedTuple):
    folder_id: str
    seq: int
    uid: int


class Logged(NamedTuple):
    change: Change
    at: datetime


class Receipt(NamedTuple):
    key: str
    message_id: str
    at: datetime


@dataclass(frozen=True, slots=True)
class Extract:
    """A page of a mailbox, on its way from one store to another."""

    messages: Sequence[StoredMessage] = ()
    log: Sequence[Logged] = ()
    expunges: Sequence[Expunge] = ()
    links: Mapping[str, str] = field(default_factory=dict)
    receipts: Sequence[Receipt] = ()


class MailStore(Protocol):
    """A read shows a commit whole or not at all, and shows every commit that an earlier read showed."""

    def state(self, mailbox_id: str) -> State: ...

    def commit(self, mailbox_id: str, commit: Commit) -> bool:
        """Durably, and only if the mailbox is still at `after_seq`. After Unavailable it may stand or not."""

    def changes(self, mailbox_id: str, after_seq: int, limit: int) -> list[Change]:
        """Those numbered up to `after_seq + limit`, in order. Any older than KEEP_CHANGES may be missing."""

    def messages(self, mailbox_id: str, ids: Collection[str]) -> dict[str, StoredMessage]: ...

    def newest(
        self, mailbox_id: str, folder_id: str, before: Position | None, limit: int, *, unread: bool = False
    ) -> list[StoredMessage]: ...

    def by_uid(self, mailbox_id: str, folder_id: str, after_uid: int, limit: int) -> list[StoredMessage]: ...

    def marks(self, mailbox_id: str, folder_id: str, after_uid: int, limit: int) -> list[Mark]:
        """Like `by_uid`, for reading a whole folder."""

    def expunged(self, mailbox_id: str, folder_id: str, after_seq: int) -> list[int]:
        """The UIDs that have left the folder since that change, in order."""

    def threads(self, mailbox_id: str, thread_ids: Collection[str]) -> dict[str, list[StoredMessage]]:
        """Each oldest first."""

    def links(self, mailbox_id: str, keys: Collection[str]) -> dict[str, str]: ...

    def receipts(self, mailbox_id: str, receipts: Collection[str]) -> dict[str, str]:
        """Those of the last KEEP_RECEIPTS."""

    def history(self, mailbox_id: str) -> Iterator[Extract]:
        """All that it keeps besides folders and messages, in pages."""

    def load(self, mailbox_id: str, source: "MailStore") -> None:
        """Copy a mailbox exactly, a page at a time, while nothing else uses it. Safe to repeat.

        It stays at change 0 here until it is whole. Raises Conflict if it is here already in another state,
        or if it changes in `source` meanwhile.
        """

    def erase(self, mailbox_id: str) -> None:
        """Forget all that is left of a mailbox, which is then at change 0 again. Safe to repeat."""

    def sweep(self) -> None:
        """Drop old changes and receipts, where the store does not do so itself."""

"""One commit in the making. It numbers the changes, and keeps UIDs, counts and the size right."""

import random
from collections import Counter
from collections.abc import Collection
from datetime import datetime

from msgspec.structs import replace

from mailyard.errors import NotFound
from mailyard.ids import new_id
from mailyard.stores.mailboxes import Commit, MailStore, State
from mailyard.stores.mailboxes.records import Change, Folder, Kind, Role, StoredMessage

_GAP = range(1_000_000, 2_000_000)
"""Drawn by lot, so that two restores of one backup do not give out the same numbers either."""


class Stale(Exception):
    """The mailbox has moved on since the revision began."""


class Revision:
    def __init__(self, store: MailStore, mailbox_id: str, now: datetime) -> None:
        self.store = store
        self.mailbox_id = mailbox_id
        self.now = now
        self.links: dict[str, str | None] = {}
        self.receipts: dict[str, str] = {}
        self._base = store.state(mailbox_id)
        self._folders = dict(self._base.folders)
        self._used_bytes = self._base.used_bytes
        self._changes: list[Change] = []
        self._gap = 0
        self._before: dict[str, StoredMessage | None] = {}
        self._after: dict[str, StoredMessage | None] = {}

    @property
    def state(self) -> State:
        return State(self._next_seq - 1, self._used_bytes, self._folders)

    def check(self, messages: Collection[StoredMessage]) -> None:
        """Call with whatever is read from the store: a newer message may be in a folder that is unknown."""
        if any(message.change_seq > self._base.change_seq for message in messages):
            raise Stale

    def messages(self, ids: Collection[str]) -> dict[str, StoredMessage]:
        found = self.store.messages(self.mailbox_id, ids)
        self.check(found.values())
        return found

    def folder(self, which: str | Role) -> Folder:
        """By id, or by role. One with a role is made if it is missing."""
        if found := self.state.folder(which):
            return found
        if not isinstance(which, Role):
            raise NotFound("folder", field="folder_id")
        return self.add_folder(which.capitalize(), which)

    def add_folder(self, name: str, role: Role | None = None, folder_id: str | None = None) -> Folder:
        return self.put_folder(Folder(folder_id or new_id("fld"), name, role, self._next_validity))

    def break_with_the_past(self) -> None:
        """After a restore, as a revision's only change. Clients may have seen UIDs and numbers now lost.

        A new UIDVALIDITY makes mail clients start afresh, and a gap in the log all who follow that.
        """
        self._gap = random.choice(_GAP)
        for folder in list(self._folders.values()):
            self.put_folder(replace(folder, uid_validity=self._next_validity))

    def put_folder(self, folder: Folder) -> Folder:
        kind = Kind.FOLDER_CHANGED if folder.id in self._folders else Kind.FOLDER_ADDED
        self._folders[folder.id] = folder = replace(folder, change_seq=self._next_seq)
        self._changes.append(Change(self._next_seq, kind, folder.id, name=folder.name, role=folder.role))
        return folder

    def remove_folder(self, folder: Folder) -> None:
        del self._folders[folder.id]
        self._changes.append(Change(self._next_seq, Kind.FOLDER_REMOVED, folder.id))

    def put(self, old: StoredMessage | None, new: StoredMessage, *, anew: bool = False) -> StoredMessage:
        """A message that is new to its folder, has new bytes or is put `anew` takes the folder's next UID."""
        if new == old and not anew:
            return new
        folder = self._folders[new.folder_id]
        if anew or old is None or (old.folder_id, old.source) != (new.folder_id, new.source):
            new = replace(new, uid=folder.uid_next)
            self._folders[folder.id] = replace(folder, uid_next=folder.uid_next + 1)
        new = replace(new, change_seq=self._next_seq)
        if old:
            self._count(old, -1)
        self._count(new, +1)
        self._record(Kind.MESSAGE_CHANGED if old else Kind.MESSAGE_ADDED, new, old, new)
        return new

    def remove(self, message: StoredMessage) -> None:
        self._count(message, -1)
        self._record(Kind.MESSAGE_REMOVED, message, message, None)

    def commit(self) -> Commit:
        old, new = self._base.folders, self._folders
        return Commit(
            self._base.change_seq,
            self._changes,
            self._used_bytes,
            {key: new.get(key) for key in old.keys() | new.keys() if new.get(key) is not old.get(key)},
            [(before, self._after[key]) for key, before in self._before.items()],
            self.links,
            self.receipts,
        )

    @property
    def _next_seq(self) -> int:
        return self._base.change_seq + self._gap + len(self._changes) + 1

    @property
    def _next_validity(self) -> int:
        """It must grow when a name is used again (RFC 3501 2.3.1.1), which can be within a second."""
        return int(self.now.timestamp()) + self._next_seq

    def _count(self, message: StoredMessage, sign: int) -> None:
        folder = self._folders[message.folder_id]
        self._used_bytes += sign * message.source.size
        keywords = folder.keywords
        if own := {flag: sign for flag in message.flags if not flag.startswith("\\")}:
            keywords = tuple(sorted((Counter(dict(keywords)) + Counter(own)).items()))
        self._folders[folder.id] = replace(
            folder,
            keywords=keywords,
            total=folder.total + sign,
            unread=folder.unread + sign * (not message.is_read),
            change_seq=self._next_seq,
        )

    def _record(
        self, kind: Kind, shown: StoredMessage, old: StoredMessage | None, new: StoredMessage | None
    ) -> None:
        self._before.setdefault(shown.id, old)
        self._after[shown.id] = new
        self._changes.append(
            Change(self._next_seq, kind, shown.id, shown.folder_id, shown.thread_id, shown.flags)
        )

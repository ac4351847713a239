"""Reading a mailbox. A listing costs the same however many messages lie beyond it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from mailyard.accounts.allowance import Allowance
from mailyard.errors import NotFound, Refusal
from mailyard.mailboxes.model import Mailbox
from mailyard.paging import Page, Paging, bad_cursor
from mailyard.stores.mailboxes import MailStore, Position, State
from mailyard.stores.mailboxes.records import Change, Folder, Role, StoredMessage
from mailyard.stores.schema import from_microseconds, to_microseconds

_ROLES = list(Role)
_SET_ASIDE = (Role.JUNK, Role.TRASH)


class Resync(Refusal):
    """The log cannot bring this client up to date. It must list the mailbox again, from `change_seq`."""

    def __init__(self, change_seq: int) -> None:
        super().__init__("The changes since then are not kept, so resync: list the mailbox again.")
        self.change_seq = change_seq


@dataclass(frozen=True, slots=True)
class Delta:
    changes: Sequence[Change]
    change_seq: int
    """Where the client stands once it has applied them."""
    state: State
    """The counts in it are those at `change_seq` when there is no more."""

    @property
    def has_more(self) -> bool:
        return self.change_seq < self.state.change_seq


@dataclass(frozen=True, slots=True)
class Conversation:
    latest: StoredMessage
    """The newest of its messages in the folder that is listed."""
    messages: Sequence[StoredMessage]
    """Oldest first, from every folder. Junk and Trash show their own messages alone, and only there."""


class Reader:
    def __init__(self, store: MailStore, allowance: Allowance) -> None:
        self._store = store
        self._allowance = allowance

    def state(self, mailbox: Mailbox) -> State:
        return self._store.state(mailbox.id)

    def folders(self, mailbox: Mailbox) -> list[Folder]:
        return in_order(self.state(mailbox))

    def folder(self, mailbox: Mailbox, which: str | Role) -> Folder:
        return _folder(self.state(mailbox), which)

    def has_room(self, mailbox: Mailbox, size: int = 1) -> bool:
        return mailbox.quota_bytes is None or self.state(mailbox).used_bytes + size <= mailbox.quota_bytes

    def require_storage(self, mailbox: Mailbox, size: int) -> None:
        """The workspace's limit, for what a person puts in. Incoming mail is never asked."""
        self._allowance.require_storage(mailbox.tenant_id, size)

    def message(self, mailbox: Mailbox, message_id: str) -> StoredMessage:
        if found := self.find(mailbox, [message_id]):
            return found[message_id]
        raise NotFound("message")

    def find(self, mailbox: Mailbox, ids: Collection[str]) -> dict[str, StoredMessage]:
        return self._store.messages(mailbox.id, ids)

    def from_uid(self, mailbox: Mailbox, folder_id: str, uid: int, limit: int) -> list[StoredMessage]:
        return self._store.by_uid(mailbox.id, folder_id, uid - 1, limit)

    def threads(self, mailbox: Mailbox, thread_ids: Collection[str]) -> dict[str, list[StoredMessage]]:
        return self._store.threads(mailbox.id, thread_ids)

    def thread(self, mailbox: Mailbox, thread_id: str) -> list[StoredMessage]:
        """Oldest first."""
        if found := self.threads(mailbox, [thread_id]):
            return found[thread_id]
        raise NotFound("thread")

    def messages(
        self, mailbox: Mailbox, folder_id: str, paging: Paging, *, unread: bool = False
    ) -> Page[StoredMessage]:
        folder = self.folder(mailbox, folder_id)
        found = self._store.newest(mailbox.id, folder.id, position(paging), paging.limit + 1, unread=unread)
        return paging.page(found, cursor_key)

    def conversations(
        self, mailbox: Mailbox, folder_id: str, paging: Paging, *, unread: bool = False
    ) -> Page[Conversation]:
        """Each thread stands where its newest message in the folder does, so it needs no row of its own."""
        state, before = self.state(mailbox), position(paging)
        folder = _folder(state, folder_id)
        found: list[Conversation] = []
        met: set[str] = set()
        while len(found) <= paging.limit:
            page = self._store.newest(mailbox.id, folder.id, before, 2 * paging.limit, unread=unread)
            fresh: dict[str, StoredMessage] = {}
            for message in page:
                if len(found) + len(fresh) > paging.limit:
                    break
                before = message.position
                if message.thread_id not in met:
                    fresh.setdefault(message.thread_id, message)
            met.update(fresh)
            threads = self.threads(mailbox, fresh)
            for thread_id, latest in fresh.items():
                thread = threads.get(thread_id, [latest])
                listed = [
                    one for one in thread if one.folder_id == folder.id and not (unread and one.is_read)
                ]
                if all(one.position <= latest.position for one in listed):  # Else an earlier page had it.
                    found.append(Conversation(latest, seen_from(folder, thread, state) or [latest]))
            if not page:
                break
        return paging.page(found, lambda conversation: cursor_key(conversation.latest))

    def since(self, mailbox: Mailbox, change_seq: int, limit: int) -> Delta:
        state = self.state(mailbox)
        wanted = range(change_seq + 1, min(state.change_seq, change_seq + limit) + 1)
        changes = self._store.changes(mailbox.id, change_seq, len(wanted)) if wanted else []
        if change_seq > state.change_seq or [change.seq for change in changes] != list(wanted):
            raise Resync(state.change_seq)
        return Delta(changes, change_seq + len(changes), state)


def in_order(state: State) -> list[Folder]:
    """The system folders, then the others by name."""
    return sorted(
        state.folders.values(),
        key=lambda one: (_ROLES.index(one.role) if one.role else len(_ROLES), one.name.casefold().split("/")),
    )


def seen_from(folder: Folder | None, thread: Sequence[StoredMessage], state: State) -> list[StoredMessage]:
    """The part of a thread that shows when it is opened from this folder, or from a search."""
    if folder and folder.role in _SET_ASIDE:
        return [message for message in thread if message.folder_id == folder.id]
    aside = {one.id for one in state.folders.values() if one.role in _SET_ASIDE}
    return [message for message in thread if message.folder_id not in aside]


def cursor_key(message: StoredMessage) -> str:
    return f"{to_microseconds(message.listed_at)} {message.id}"


def position(paging: Paging) -> Position | None:
    if paging.after is None:
        return None
    time, _, message_id = paging.after.partition(" ")
    try:
        return from_microseconds(int(time)), message_id
    except (ValueError, OverflowError):
        raise bad_cursor() from None


def _folder(state: State, which: str | Role) -> Folder:
    if found := state.folder(which):
        return found
    raise NotFound("folder")

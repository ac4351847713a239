"""The one writer. Every change to a mailbox, from anywhere, takes the next `change_seq` here.

A change is worked out from what the store holds, and committed only if no other came first. Long
lists of messages take several commits, so that each stays short.
"""

import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import TypeVar

from msgspec import Struct, json
from msgspec.structs import replace

from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.errors import NotFound, Unavailable
from mailyard.mailboxes.contents import Contents
from mailyard.mailboxes.model import Mailbox
from mailyard.mailboxes.revision import Revision, Stale
from mailyard.mailboxes.threads import Threads
from mailyard.stores.bus import Bus, Message
from mailyard.stores.mailboxes import Commit, MailStore, State
from mailyard.stores.mailboxes.records import DELETED, Notes, Role, Source, StoredMessage, Summary
from mailyard.stores.signals import Signals

VERDICTS = "mailbox.verdicts"
PER_COMMIT = 200
_PATIENCE_SECONDS = 10

T = TypeVar("T")


class Verdict(Struct, frozen=True):
    """Someone has moved a message into Junk, or out of it to keep it."""

    tenant_id: str
    mailbox_id: str
    message_id: str
    spam: bool


@dataclass(frozen=True, slots=True)
class NewMessage:
    id: str
    source: Source
    summary: Summary
    received_at: datetime
    folder: str | Role | None
    """A folder that is gone means the inbox. None keeps nothing but the receipt."""
    flags: frozenset[str] = frozenset()
    notes: Notes = field(default_factory=Notes)
    receipt: str | None = None
    """A second message with the same one is dropped for a week, whatever has become of the first."""
    sent_once: bool = False
    """In Sent, a stand-in and a mail client's own copy become one message, whichever comes first."""


@dataclass(frozen=True, slots=True)
class Edit:
    set_flags: frozenset[str] = frozenset()
    clear_flags: frozenset[str] = frozenset()
    folder: str | Role | None = None
    amend: Callable[[StoredMessage], StoredMessage] = lambda message: message
    """For its notes, or its place in the listing."""
    only_in: str | Role | None = None
    """Leave a message alone that is no longer in this folder."""


class Writer:
    def __init__(
        self, store: MailStore, contents: Contents, signals: Signals, bus: Bus, clock: Clock
    ) -> None:
        self._store = store
        self._contents = contents
        self._signals = signals
        self._bus = bus
        self._clock = clock
        self._turns = [threading.Lock() for _ in range(64)]  # Only to spare this process's threads a retry.

    def add(self, mailbox: Mailbox, messages: Sequence[NewMessage]) -> list[StoredMessage]:
        """Gives those that were new. Safe to repeat. The pin of each source is the writer's from here on."""
        added = []
        for some in in_commits(messages):
            stored, unwanted = self.revise(mailbox, partial(_add, some))
            added += stored
            self._release(mailbox, unwanted)
        return added

    def change(self, mailbox: Mailbox, ids: Sequence[str], edit: Edit) -> list[StoredMessage]:
        """Gives those that exist, as they now are."""
        return [one for some in in_commits(ids) for one in self.revise(mailbox, partial(_edit, some, edit))]

    def rewrite(self, mailbox: Mailbox, draft_id: str, source: Source, summary: Summary) -> StoredMessage:
        """Give a draft new bytes. It keeps its id and its thread."""

        def plan(revision: Revision) -> StoredMessage:
            old = revision.messages([draft_id]).get(draft_id)
            if old is None or not old.is_draft:
                raise NotFound("draft")
            summary_now = replace(summary, thread_keys=old.summary.thread_keys)
            new = replace(
                old, source=source, summary=summary_now, received_at=revision.now, listed_at=revision.now
            )
            return revision.put(old, new)

        return self.revise(mailbox, plan)

    def remove(self, mailbox: Mailbox, ids: Sequence[str], *, only_in: str | Role | None = None) -> int:
        """For good. Says how many there were."""
        return sum(self.revise(mailbox, partial(_remove, some, only_in)) for some in in_commits(ids))

    def revise(self, mailbox: Mailbox, plan: Callable[[Revision], T]) -> T:
        """Commit what `plan` does. It may be called several times, so it must do nothing else."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with self._turns[hash(mailbox.id) % len(self._turns)], suppress(Stale):
                revision = Revision(self._store, mailbox.id, self._clock())
                result = plan(revision)
                commit = revision.commit()
                if not (commit.changes or commit.receipts) or self._store.commit(mailbox.id, commit):
                    break
            time.sleep(random.uniform(0, 0.01))
        else:
            raise Unavailable("The mailbox is busy. Try again in a moment.")
        self._follow(mailbox, commit, revision.state)
        return result

    def _follow(self, mailbox: Mailbox, commit: Commit, state: State) -> None:
        """Nothing here is needed for the change to stand."""
        if commit.changes:
            with suppress(Unavailable):
                self._signals.wake(mailbox.id, state.change_seq)
        with suppress(Unavailable):
            self._bus.publish(
                [Message(VERDICTS, mailbox.id, json.encode(one)) for one in _verdicts(mailbox, commit, state)]
            )
        dropped = [
            old.source for old, new in commit.messages if old and (not new or new.source != old.source)
        ]
        self._release(mailbox, dropped)

    def _release(self, mailbox: Mailbox, sources: Sequence[Source]) -> None:
        with suppress(Unavailable):  # Then the collector finds them.
            for source in sources:
                self._contents.release(mailbox.tenant_id, source)


def moved(message: StoredMessage, folder_id: str) -> StoredMessage:
    """A move ends a snooze. It also clears \\Deleted, or a mail client would expunge what was rescued."""
    notes = replace(message.notes, snoozed_until=None)
    return replace(message, folder_id=folder_id, flags=message.flags - {DELETED}, notes=notes)


def _add(messages: Sequence[NewMessage], revision: Revision) -> tuple[list[StoredMessage], list[Source]]:
    # In this order: a receipt that is newer than `present` would unpin the message that it came with.
    seen = set(revision.store.receipts(revision.mailbox_id, [one.receipt for one in messages if one.receipt]))
    present = revision.messages([one.id for one in messages])
    threads = Threads(revision, {key for one in messages for key in one.summary.thread_keys})
    stored, unwanted = [], []
    for new in messages:
        first = new.id not in present and new.receipt not in seen
        if first and new.receipt:
            seen.add(new.receipt)
            revision.receipts[new.receipt] = new.id
        if first and new.folder:
            known = isinstance(new.folder, Role) or revision.state.folder(new.folder)
            folder, at = revision.folder(new.folder if known else Role.INBOX), new.received_at
            message = StoredMessage(
                new.id, "", folder.id, 0, 0, new.flags, at, at, new.source, new.summary, new.notes
            )
            twins = threads.twins(message) if new.sent_once and folder.role is Role.SENT else []
            if twins and new.notes.stand_in:
                unwanted.append(new.source)
            elif stand_in := next((one for one in twins if one.notes.stand_in), None):
                stored.append(threads.supersede(stand_in, message))
            else:
                present[new.id] = threads.add(message)
                stored.append(present[new.id])
        elif new.id not in present or present[new.id].source.pin != new.source.pin:
            unwanted.append(new.source)
    return stored, unwanted


def _edit(ids: Sequence[str], edit: Edit, revision: Revision) -> list[StoredMessage]:
    target = revision.folder(edit.folder) if edit.folder else None
    edited = []
    for old in _found(revision, ids, edit.only_in):
        new = replace(old, flags=(old.flags | edit.set_flags) - edit.clear_flags)
        if target and target.id != old.folder_id:
            new = moved(new, target.id)
        edited.append(revision.put(old, edit.amend(new)))
    return edited


def _remove(ids: Sequence[str], only_in: str | Role | None, revision: Revision) -> int:
    return len(discard(revision, _found(revision, ids, only_in)))


def discard(revision: Revision, found: Sequence[StoredMessage]) -> Sequence[StoredMessage]:
    keys = {key for message in found for key in message.summary.thread_keys}
    threads = Threads(revision, keys, {message.thread_id for message in found})
    for message in found:
        threads.remove(message)
    return found


def _found(revision: Revision, ids: Sequence[str], only_in: str | Role | None) -> list[StoredMessage]:
    found, folder = revision.messages(ids), only_in and revision.state.folder(only_in)
    messages = [found[one] for one in dict.fromkeys(ids) if one in found]
    return [one for one in messages if not only_in or (folder and one.folder_id == folder.id)]


def _verdicts(mailbox: Mailbox, commit: Commit, state: State) -> Iterator[Verdict]:
    roles = {folder.id: folder.role for folder in state.folders.values()}
    for old, new in commit.messages:
        if old and new and old.folder_id != new.folder_id:
            was, now = roles.get(old.folder_id), roles[new.folder_id]
            if now is Role.JUNK or (was is Role.JUNK and now is not Role.TRASH):
                yield Verdict(mailbox.tenant_id, mailbox.id, new.id, spam=now is Role.JUNK)


def in_commits(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return batched(items, PER_COMMIT)

"""Telling open sessions that their mailbox has changed.

One thread listens for all the sessions of a process, and only while there are any. A mailbox is
read once for each wake-up, however many sessions it has.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice

import structlog

from mailyard.accounts.limits import TooMany
from mailyard.mailboxes.model import Mailbox
from mailyard.stores.mailboxes import MailStore, State
from mailyard.stores.mailboxes.records import DRAFT, OUTGOING, Change, Kind
from mailyard.stores.signals import Listener, Signals

MAX_SESSIONS = 2000
"""Of one mailbox, in one process."""
LOOK_SECONDS = 15
"""A wake-up can be lost, so a mailbox is read this often without one."""
SHOWN = "shown "
"""With a mailbox's id, the key of a wake-up: an open session has heard of new mail, so it needs no push."""
_LOOKS_AT_ONCE = 50
_POLL_SECONDS = 0.2
_PAGE = 500
_FURTHEST_BACK = 10_000

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class News:
    change_seq: int
    arrival_seq: int
    """Of the latest change that brought new mail, or 0 if none is known."""


@dataclass(eq=False, slots=True)
class Subscription:
    mailbox_id: str
    news: News
    """Always the latest, so a slow session skips what lies between."""
    ring: Callable[[], object]
    """Called in the watch's thread when there is news. It must not block."""


@dataclass(slots=True)
class _Watched:
    subscriptions: set[Subscription] = field(default_factory=set)
    looked_at: float = 0


class Watch:
    def __init__(self, store: MailStore, signals: Signals, *, spares_pushes: bool = True) -> None:
        """A mail client stays connected while nobody is there, so its sessions spare no one a push."""
        self._spares_pushes = spares_pushes
        self._store = store
        self._signals = signals
        self._lock = threading.Lock()
        self._watched: dict[str, _Watched] = {}
        self._due: set[str] = set()
        self._running = False
        self.sessions = 0

    def news(self, mailbox: Mailbox, since: int | None) -> News:
        """Where the mailbox stands now."""
        state = self._store.state(mailbox.id)
        return self._news(mailbox.id, state, state.change_seq if since is None else since)

    def subscribe(self, mailbox: Mailbox, known: News, ring: Callable[[], object]) -> Subscription:
        """To all that follows `known`, even if it has already happened."""
        subscription = Subscription(mailbox.id, known, ring)
        with self._lock:
            watched = self._watched.setdefault(mailbox.id, _Watched())
            if len(watched.subscriptions) >= MAX_SESSIONS:
                raise TooMany(f"A mailbox can have {MAX_SESSIONS:,} open sockets.", 30)
            watched.subscriptions.add(subscription)
            self._due.add(mailbox.id)
            self.sessions += 1
            if not self._running:
                self._running = True
                threading.Thread(target=self._run, name="watch", daemon=True).start()
        return subscription

    def unsubscribe(self, subscription: Subscription) -> None:
        with self._lock:
            watched = self._watched[subscription.mailbox_id]
            watched.subscriptions.remove(subscription)
            self.sessions -= 1
            if not watched.subscriptions:
                del self._watched[subscription.mailbox_id]

    def _run(self) -> None:
        listener: Listener | None = None
        while self._is_needed():
            try:
                listener = listener or self._signals.listen()
                woken = listener.poll(_POLL_SECONDS)
                for mailbox_id in dict.fromkeys([*woken, *self._take_due()]):
                    self._look(mailbox_id)
            except Exception as error:
                log.warning("open sessions may hear of changes late", cause=repr(error))
                time.sleep(1)
                with self._lock:
                    self._due.update(self._watched)

    def _is_needed(self) -> bool:
        with self._lock:
            self._running = bool(self._watched)
            return self._running

    def _take_due(self) -> set[str]:
        long_ago = time.monotonic() - LOOK_SECONDS
        with self._lock:
            due, self._due = self._due, set()
            overdue = (key for key, watched in self._watched.items() if watched.looked_at <= long_ago)
            return due.union(islice(overdue, _LOOKS_AT_ONCE))

    def _look(self, mailbox_id: str) -> None:
        with self._lock:
            if (watched := self._watched.get(mailbox_id)) is None:
                return
            shown = not watched.looked_at  # A session that has just opened reads what came before it.
            subscriptions, watched.looked_at = list(watched.subscriptions), time.monotonic()
        state = self._store.state(mailbox_id)
        behind = [one for one in subscriptions if one.news.change_seq < state.change_seq]
        if behind:
            news = self._news(mailbox_id, state, min(one.news.change_seq for one in behind))
            for one in behind:
                one.news = News(news.change_seq, max(news.arrival_seq, one.news.arrival_seq))
            for one in behind:  # Only now, so that no session is told of more than another can know.
                one.ring()
            shown = shown or bool(news.arrival_seq)
        if shown and self._spares_pushes:
            self._signals.wake(SHOWN + mailbox_id, state.change_seq)

    def _news(self, mailbox_id: str, state: State, since: int) -> News:
        since = max(since, state.change_seq - _FURTHEST_BACK)
        for end in range(state.change_seq, since, -_PAGE):
            start = max(since, end - _PAGE)
            for change in reversed(self._store.changes(mailbox_id, start, end - start)):
                if change.seq <= end and _is_arrival(change, state):
                    return News(state.change_seq, change.seq)
        return News(state.change_seq, 0)


def _is_arrival(change: Change, state: State) -> bool:
    if change.kind is not Kind.MESSAGE_ADDED or DRAFT in change.flags:
        return False
    folder = state.folder(change.folder_id)
    return not (folder and folder.role in OUTGOING)

"""Searching a mailbox, and keeping its index."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, tzinfo

from mailyard.errors import Unavailable
from mailyard.mail.addresses import NamedAddress
from mailyard.mailboxes.contents import Contents
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.model import Mailbox
from mailyard.mailboxes.reader import Reader, cursor_key, position
from mailyard.mailboxes.search.completion import Completion
from mailyard.mailboxes.search.follower import FOLLOWERS, Follower
from mailyard.mailboxes.search.indexer import Indexer, backlog
from mailyard.mailboxes.search.query import Asker, may_match, read_query
from mailyard.mailboxes.search.sieve import Sieve, sieve
from mailyard.paging import Page, Paging
from mailyard.stores.adapters import Stores
from mailyard.stores.leases.roster import Roster
from mailyard.stores.mailboxes import State
from mailyard.stores.mailboxes.records import StoredMessage

SHORT_LAG = 2000
"""A reader catches up this many changes itself. Beyond it, it is answered from the index as it is."""
_PATIENCE_SECONDS = 5


class MailSearch:
    def __init__(self, stores: Stores, directory: Directory, reader: Reader, contents: Contents) -> None:
        self._index = stores.search
        self._signals = stores.signals
        self._leases = stores.leases
        self._directory = directory
        self._reader = reader
        self._indexer = Indexer(stores.search, stores.mail, reader, contents)
        self._completion = Completion(stores.search, directory)

    def find(self, mailbox: Mailbox, query: str, paging: Paging, zone: tzinfo = UTC) -> Page[StoredMessage]:
        """Newest first. Any text is a valid query. `zone` is where its dates begin."""
        state, before = self._reader.state(mailbox), position(paging)
        asked = read_query(query, Asker(state, mailbox.address, zone))
        if not asked:
            return Page([], None)
        self._catch_up(mailbox, state)
        found: list[StoredMessage] = []
        wanted = paging.limit + 1
        while len(found) <= paging.limit:
            hits = self._index.find(mailbox.id, asked, before, wanted)
            messages = self._reader.find(mailbox, [message_id for _, message_id in hits])
            for hit in hits:
                if (
                    (message := messages.get(hit[1]))
                    and message.position == hit
                    and may_match(asked, message)
                ):
                    found.append(message)
            if len(hits) < wanted:
                break
            before, wanted = hits[-1], 2 * wanted
        return paging.page(found, cursor_key)

    def sieve(self, mailbox: Mailbox, text: str) -> Sieve:
        """For a search of bodies for a substring. It does not wait for the index to catch up."""
        return sieve(self._index, mailbox.id, self._reader.state(mailbox).change_seq, text)

    def is_complete(self, mailbox: Mailbox) -> bool:
        """False while so much is yet to be indexed that a search may miss some."""
        return backlog(self._index.progress(mailbox.id), self._reader.state(mailbox)) <= SHORT_LAG

    def people(self, mailbox: Mailbox, typed: str, limit: int = 8) -> list[NamedAddress]:
        """Correspondents and colleagues whose name or address starts like this, the likeliest first.

        While the index is down, only colleagues.
        """
        try:
            self._catch_up(mailbox, self._reader.state(mailbox))
            return self._completion.complete(mailbox, typed, limit)
        except Unavailable:
            return self._completion.complete(mailbox, typed, limit, correspondents=False)

    def follow(self, stop: threading.Event, kind: str = FOLLOWERS) -> None:
        """Keep the index up to date, until `stop`. The followers of a `kind` share out the mailboxes."""
        Follower(self._indexer, self._directory, self._signals, Roster(self._leases, kind)).run(stop)

    def rebuild(self, mailbox: Mailbox) -> int:
        """Read every message again, and say how many there are. If this is cut short, `follow` ends it."""
        self._indexer.start_over(mailbox)
        while self._indexer.step(mailbox):
            progress = self._index.progress(mailbox.id)
            if progress and not progress.rebuilding:
                break
        return sum(folder.total for folder in self._reader.folders(mailbox))

    def rebuild_all(self) -> Iterator[tuple[Mailbox, int]]:
        """Each mailbox as it is done, with its count."""
        for mailbox in self._directory.everyone():
            yield mailbox, self.rebuild(mailbox)
        self._index.drop_earlier_versions()

    def settle(self, mailbox: Mailbox) -> None:
        """Bring the index wholly up to date here, however far behind it is."""
        while self._indexer.step(mailbox):
            pass

    def forget(self, mailbox_id: str) -> None:
        self._index.forget(mailbox_id)

    def _catch_up(self, mailbox: Mailbox, state: State) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            progress = self._index.progress(mailbox.id)
            if progress and progress.change_seq > state.change_seq:
                state = self._reader.state(mailbox)  # A follower got further, or a backup was restored.
            lag = backlog(progress, state)
            # In a long rebuild too, what has just changed is worth the wait.
            if lag > SHORT_LAG and not (progress and 0 < state.change_seq - progress.change_seq <= SHORT_LAG):
                break
            if not lag or not self._indexer.step(mailbox):
                return
        with suppress(Unavailable):  # The followers may not know, if the index was lost.
            self._signals.wake(mailbox.id, state.change_seq)

"""Reading a page of a folder from as few of its shelves as will do."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, takewhile

from msgspec import json

from mailyard.batches import batched
from mailyard.stores.cassandra.keyspace import Keyspace
from mailyard.stores.cassandra.requests import Rows, Statement
from mailyard.stores.mailboxes import Position
from mailyard.stores.mailboxes.cassandra import shelves
from mailyard.stores.mailboxes.cassandra.head import Head
from mailyard.stores.mailboxes.cassandra.journal import Journal, outcomes
from mailyard.stores.mailboxes.cassandra.shelves import Listing, Shelf, Stock
from mailyard.stores.mailboxes.cassandra.tables import BY_UID
from mailyard.stores.mailboxes.records import StoredMessage
from mailyard.stores.schema import to_microseconds

_AT_ONCE = 16
_FROM_UID = BY_UID.select + " AND uid >= ? LIMIT ?"
decode_message = json.Decoder(StoredMessage).decode


@dataclass(frozen=True, slots=True)
class Newest:
    folder_id: str
    before: Position | None
    unread: bool

    def holds(self, one: StoredMessage) -> bool:
        shown = one.folder_id == self.folder_id and not (self.unread and one.is_read)
        return shown and (self.before is None or one.position < self.before)

    def in_order(self, messages: Iterable[StoredMessage]) -> list[StoredMessage]:
        return sorted(messages, key=lambda one: one.position, reverse=True)

    def scan(self, keyspace: Keyspace, limit: int, head: Head) -> list[StoredMessage]:
        folder = head.state.folders.get(self.folder_id)
        if not (folder and (folder.unread if self.unread else folder.total)):
            return []
        edge = (to_microseconds(self.before[0]), self.before[1]) if self.before else None
        listing = Listing.UNREAD if self.unread else Listing.ALL
        month = edge[0] // shelves.MONTH if edge else None
        directory = shelves.directory(keyspace, head.life, folder.id, listing, month)
        stocks = _newest_first(one for one in directory if not edge or one.oldest <= edge[0])
        rows: Rows = []

        def merge(some: list[Stock]) -> None:
            rows.extend(chain(*keyspace.run_all(_before(head.life, one.shelf, edge, limit) for one in some)))
            rows.sort(key=lambda row: (row.listed_at, row.email_id), reverse=True)
            del rows[limit:]

        while len(rows) < limit and (some := _enough(stocks, limit - len(rows))):
            merge(some)
        # Mail that was moved in makes the shelves of a month overlap in time.
        overlapping = takewhile(lambda one: one.newest >= rows[-1].listed_at, stocks)
        for some in batched(overlapping, _AT_ONCE):
            merge(some)
        return [decode_message(row.record) for row in rows]


@dataclass(frozen=True, slots=True)
class ByUid:
    folder_id: str
    after_uid: int

    def holds(self, one: StoredMessage) -> bool:
        return one.folder_id == self.folder_id and one.uid > self.after_uid

    def in_order(self, messages: Iterable[StoredMessage]) -> list[StoredMessage]:
        return sorted(messages, key=lambda one: one.uid)

    def scan(self, keyspace: Keyspace, limit: int, head: Head) -> list[StoredMessage]:
        folder, first = head.state.folders.get(self.folder_id), self.after_uid + 1
        if not (folder and folder.total and first < folder.uid_next):
            return []
        stocks = shelves.directory(keyspace, head.life, folder.id, Listing.UID, first // shelves.BLOCK)
        rows: Rows = []
        while (wanted := limit - len(rows)) > 0 and (some := _enough(stocks, wanted)):
            asked = (Statement(_FROM_UID, [*one.shelf.partition(head.life), first, wanted]) for one in some)
            rows.extend(chain(*keyspace.run_all(asked)))
        return [decode_message(row.record) for row in rows[:limit]]


def page(
    keyspace: Keyspace, journal: Journal, mailbox_id: str, view: Newest | ByUid, limit: int
) -> list[StoredMessage]:
    """If commits made meanwhile take messages off the page, it looks again, and further."""
    count = limit
    while count > 0:
        found, commits = journal.read(mailbox_id, partial(view.scan, keyspace, count), list[StoredMessage]())
        touched = outcomes(commits)
        listed = [one for one in found if one.id not in touched]
        listed = view.in_order(listed + [one for one in touched.values() if one and view.holds(one)])[:limit]
        # Nothing is known of what lies beyond the last that was found.
        known = len(listed) == limit and found and view.in_order([listed[-1], found[-1]])[0] is listed[-1]
        if known or len(found) < count:
            return listed
        count = 2 * count + len(touched)
    return []


def _newest_first(stocks: Iterable[Stock]) -> Iterator[Stock]:
    for _, month in groupby(stocks, lambda one: one.shelf.month):
        yield from sorted(month, key=lambda one: one.newest, reverse=True)


def _enough(stocks: Iterator[Stock], wanted: int) -> list[Stock]:
    """The next ones, until they hold that many messages."""
    taken = []
    while wanted > 0 and (stock := next(stocks, None)):
        taken.append(stock)
        wanted -= stock.messages
    return taken


def _before(life: str, shelf: Shelf, edge: tuple[int, str] | None, limit: int) -> Statement:
    cql = shelf.table.select + (" AND (listed_at, email_id) < (?, ?) LIMIT ?" if edge else " LIMIT ?")
    return Statement(cql, [*shelf.partition(life), *(edge or ()), limit])

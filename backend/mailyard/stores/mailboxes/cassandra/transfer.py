"""A whole mailbox on its way in or out."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain

from msgspec import json

from mailyard.batches import batched
from mailyard.stores.cassandra.keyspace import Keyspace
from mailyard.stores.cassandra.requests import Rows, Statement
from mailyard.stores.mailboxes import Expunge, Extract, Logged, Receipt
from mailyard.stores.mailboxes.cassandra import projections, tables
from mailyard.stores.mailboxes.cassandra.head import Head, standing
from mailyard.stores.mailboxes.cassandra.shelves import restock
from mailyard.stores.mailboxes.cassandra.tables import Table, batches
from mailyard.stores.mailboxes.loading import PAGE
from mailyard.stores.mailboxes.records import Change
from mailyard.stores.schema import from_microseconds

decode_change = json.Decoder(Change).decode


def history(keyspace: Keyspace, head: Head) -> Iterator[Extract]:
    def pages(table: Table, partitions: int) -> Iterator[Rows]:
        asked = (Statement(table.select, [head.life, number]) for number in range(partitions))
        rows = chain.from_iterable(keyspace.stream(one, PAGE) for one in asked)
        return batched(rows, PAGE)

    for rows in pages(tables.CHANGES, head.seq // tables.LOG_BUCKET + 1):
        yield Extract(log=[Logged(decode_change(row.record), from_microseconds(row.at)) for row in rows])
    for rows in pages(tables.EXPUNGES, head.seq // tables.EXPUNGE_BUCKET + 1):
        yield Extract(expunges=[Expunge(*row) for row in rows])
    for rows in pages(tables.LINKS, tables.SHARDS):
        yield Extract(links=dict(rows))
    for rows in pages(tables.RECEIPTS, tables.SHARDS):
        yield Extract(receipts=[Receipt(row.name, row.email_id, from_microseconds(row.at)) for row in rows])


def fill(keyspace: Keyspace, head: Head, pages: Iterable[Extract], now: datetime) -> None:
    """A life that is not open yet. Whatever leads to a row goes in first, so that an erasure finds it."""
    life, seq = head.life, head.seq
    keyspace.run_all(batches(standing(life, seq, head.state.used_bytes, head.state.folders)))
    for number, page in enumerate(pages, 1):
        added = [(None, message) for message in page.messages]
        # A later page may add to a shelf, and must win. Each took a change, so `number` stays within `seq`.
        keyspace.run_all(batches(stock.write(life, number) for stock in restock(keyspace, life, added)))
        rows = list(projections.of_messages(life, added, seq))
        keyspace.run_all(batches(row for row in rows if row.partition[0] == tables.BY_UID.name))
        rest = chain(
            (row for row in rows if row.partition[0] != tables.BY_UID.name),
            projections.of_log(life, page.log, now),
            projections.of_expunges(life, page.expunges),
            projections.of_links(life, page.links, seq),
            projections.of_receipts(life, page.receipts, now),
        )
        keyspace.run_all(batches(rest))

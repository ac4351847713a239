"""A tenant's rows, read a page at a time by key. No read is long, and rows may be deleted meanwhile."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Column, LargeBinary, Row, Table, UniqueConstraint, literal, select, tuple_

from mailyard.batches import batched
from mailyard.campaigns.chunks import batch_id
from mailyard.campaigns.tables import runs
from mailyard.delivery.chores import chores
from mailyard.delivery.tables import letters
from mailyard.events.tables import posts
from mailyard.mailboxes.sending.tables import outgoing
from mailyard.notifications.tables import notices
from mailyard.stores.database import Database
from mailyard.tenancy.holdings import BATCHES, holdings

PAGE = 500
_HEAVY_PAGE = 50

Columns = Sequence[Column[Any]]
Rows = Iterator[Row[*tuple[Any, ...]]]


class TenantRows:
    def __init__(self, database: Database, tenant_id: str) -> None:
        self.tenant_id = tenant_id
        self._database = database

    def of(self, table: Table, columns: Columns = ()) -> Rows:
        """With these columns first, and the primary key among them."""
        holding = holdings()[table.name]
        order = _order(table, holding.column)
        wanted = list(dict.fromkeys([*columns, *table.primary_key, *order]))
        size = _HEAVY_PAGE if any(isinstance(one.type, LargeBinary) for one in wanted) else PAGE
        for parent in holding.parents or ("tenants",):
            for ids in batched(self.ids(parent), PAGE):
                # Most parents have few rows, and one query then serves them all.
                with self._database.read() as connection:
                    few = connection.execute(select(*wanted).where(holding.column.in_(ids)).limit(size)).all()
                if len(few) < size:
                    yield from few
                    continue
                for one in ids:
                    yield from self._walk(wanted, holding.column, one, order, size)

    def ids(self, name: str) -> Iterator[str]:
        """Of its rows in the table of that name."""
        if name == "tenants":
            return iter([self.tenant_id])
        if name == BATCHES:
            return self.batches()
        return (row.id for row in self.of(holdings()[name].table))

    def batches(self) -> Iterator[str]:
        """All that may have entries in the ledger, which knows nothing of tenants."""
        for run in self.of(runs, [runs.c.chunk_count]):
            yield from (batch_id(run.id, number) for number in range(run.chunk_count))
        for table in (letters, outgoing, notices):
            yield from self.ids(table.name)
        yield from {post.batch: None for post in self.of(posts, [posts.c.batch]) if post.batch}
        yield from (
            one.batch for one in self.of(chores, [chores.c.batch, chores.c.address]) if not one.address
        )

    def _walk(self, wanted: Columns, column: Column[str], value: str, order: Columns, size: int) -> Rows:
        query = first = select(*wanted).where(column == value).order_by(*order).limit(size)
        while True:
            with self._database.read() as connection:
                page = connection.execute(query).all()
            yield from page
            if len(page) < size:
                return
            last = [literal(page[-1]._mapping[one], one.type) for one in order]
            query = first.where(tuple_(*order) > tuple_(*last))


def _order(table: Table, column: Column[str]) -> Columns:
    """That of an index which starts with the column, so that no page needs all the rows sorted again."""
    key = list(table.primary_key)
    others = [list(one.columns) for one in table.indexes if one.dialect_options["sqlite"]["where"] is None]
    others += [list(one.columns) for one in table.constraints if isinstance(one, UniqueConstraint)]
    others.sort(key=lambda one: [other.name for other in one])
    usable = [
        one[1:]
        for one in (key, *others)
        if len(one) > 1 and one[0] is column and not any(other.nullable for other in one[1:])
    ]
    best = min(usable, key=lambda one: len({*one} - {*key}), default=[])
    return [one for one in dict.fromkeys([*best, *key]) if one is not column]

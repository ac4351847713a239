"""Deleting from the ledger on behalf of a record in the database.

A batch's rows can be found only through its record, and a missing row means queued. So the record changes
first, and notes in the same commit what the ledger has yet to do.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import Column, ColumnElement, Connection, Table, select

from mailyard.clock import Clock
from mailyard.ids import new_id
from mailyard.stores.database import Database
from mailyard.stores.ledger.deliveries import Deliveries
from mailyard.stores.schema import Instant, Key, from_microseconds, metadata

IN_FLIGHT = timedelta(minutes=1)
"""A dispatcher that had the batch in hand has let go of it by then."""
_NOW = from_microseconds(0)
_AT_ONCE = 20
_ROUNDS_A_SWEEP = 250

chores = Table(
    "ledger_chores",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, nullable=False, index=True),
    Column("batch", Key, nullable=False),
    Column("address", Key),  # With none, the whole batch goes.
    Column("alias", Key),
    Column("due_at", Instant, nullable=False),
)


def forget_batches(
    connection: Connection, tenant_id: str, batches: Collection[str], due_at: datetime = _NOW
) -> None:
    if batches:
        rows = [{"id": new_id("cho"), "batch": batch} for batch in batches]
        connection.execute(chores.insert().values(tenant_id=tenant_id, due_at=due_at), rows)


def anonymise(connection: Connection, tenant_id: str, batch: str, address: str, alias: str) -> None:
    row = {"id": new_id("cho"), "batch": batch, "address": address, "alias": alias}
    connection.execute(chores.insert().values(tenant_id=tenant_id, due_at=_NOW), row)


@dataclass(frozen=True, eq=False)
class Chores:
    database: Database
    deliveries: Deliveries
    clock: Clock
    moved: list[Callable[[str, str], None]] = field(default_factory=list)
    """Each is called with the tenant and the batch once a delivery has its alias, perhaps more than once."""

    def finish(self, tenant_id: str) -> None:
        """All of the tenant's that are due."""
        while self._do_some(chores.c.tenant_id == tenant_id):
            pass

    def are_left(self, tenant_id: str) -> bool:
        with self.database.read() as connection:
            return bool(connection.scalar(select(chores.c.id).filter_by(tenant_id=tenant_id).limit(1)))

    def sweep(self) -> None:
        for _ in range(_ROUNDS_A_SWEEP):
            if not self._do_some():
                return

    def _do_some(self, *which: ColumnElement[bool]) -> bool:
        due = select(chores).where(chores.c.due_at <= self.clock(), *which).limit(_AT_ONCE)
        with self.database.read() as connection:
            rows = connection.execute(due).all()
        if not rows:
            return False
        for row in rows:
            if row.address:
                self.deliveries.anonymise(row.batch, row.address, row.alias)
                for observer in self.moved:
                    observer(row.tenant_id, row.batch)
        self.deliveries.forget({row.batch for row in rows if not row.address})
        with self.database.write() as connection:
            connection.execute(chores.delete().where(chores.c.id.in_([row.id for row in rows])))
        return True

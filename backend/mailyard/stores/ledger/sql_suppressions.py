"""Suppressions as tables."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Column, Index, Row, Table, Text, bindparam, select, tuple_

from mailyard.ids import new_id
from mailyard.stores.database import Database
from mailyard.stores.ledger.suppressions import Reason, Removal, Suppression
from mailyard.stores.schema import Instant, Key, from_microseconds, ledger_metadata
from mailyard.stores.sweeping import delete_in_batches

_ENTRY = ("tenant_id", "channel", "address", "scope", "reason")

suppressions = Table(
    "suppressions",
    ledger_metadata,
    *(Column(name, Key, primary_key=True) for name in _ENTRY),
    Column("created_at", Instant, nullable=False),
    Column("source", Text, nullable=False),
    sqlite_with_rowid=False,
)

removals = Table(
    "suppression_removals",
    ledger_metadata,
    Column("id", Key, primary_key=True),
    *(Column(name, Key, nullable=False) for name in _ENTRY),
    Column("created_at", Instant, nullable=False),
    Column("source", Text, nullable=False),
    Column("removed_at", Instant, nullable=False),
    Column("removed_by", Text, nullable=False),
    Column("note", Text, nullable=False),
    Index(None, "tenant_id", "channel", "removed_at"),
)

_OF_TENANT = select(suppressions).where(
    suppressions.c.tenant_id == bindparam("tenant_id"), suppressions.c.channel == bindparam("channel")
)
# Plain SQL, since the dispatcher asks before each round and SQLAlchemy would expand the IN each time.
_FIND = """
    SELECT address, scope, reason, created_at, source FROM suppressions
    WHERE tenant_id = ? AND channel = ? AND address IN ({})"""


class SqlSuppressions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, tenant_id: str, channel: str, entries: Sequence[Suppression]) -> int:
        if not entries:
            return 0
        # In key order, so that two writers cannot deadlock.
        ordered = sorted(entries, key=lambda entry: (entry.address, entry.scope, entry.reason))
        insert = self._database.insert(suppressions).on_conflict_do_nothing().returning(suppressions.c.reason)
        with self._database.write() as connection:
            return len(connection.execute(insert, [_row(tenant_id, channel, one) for one in ordered]).all())

    def erase_tenant(self, tenant_id: str, channel: str) -> None:
        for table in (suppressions, removals):
            theirs = (table.c.tenant_id == tenant_id) & (table.c.channel == channel)
            delete_in_batches(self._database, table, theirs)

    def find(self, tenant_id: str, channel: str, addresses: Collection[str]) -> dict[str, list[Suppression]]:
        found: dict[str, list[Suppression]] = {}
        if not addresses:
            return found
        query = self._database.native(_FIND.format(", ".join("?" * len(addresses))))
        with self._database.read() as connection:
            rows = connection.exec_driver_sql(query, (tenant_id, channel, *addresses)).all()
        for address, scope, reason, created_at, source in rows:
            entry = Suppression(address, scope, Reason(reason), from_microseconds(created_at), source)
            found.setdefault(address, []).append(entry)
        return found

    def scan(
        self,
        tenant_id: str,
        channel: str,
        *,
        after: tuple[str, str, str] | None = None,
        prefix: str = "",
        reason: Reason | None = None,
        limit: int,
    ) -> list[Suppression]:
        order = (suppressions.c.address, suppressions.c.scope, suppressions.c.reason)
        query = _OF_TENANT.order_by(*order).limit(limit)
        if after:
            query = query.where(tuple_(*order) > after)
        if prefix:
            query = query.where(suppressions.c.address.between(prefix, prefix + "\U0010ffff"))
        if reason:
            query = query.where(suppressions.c.reason == reason.value)
        with self._database.read() as connection:
            rows = connection.execute(query, {"tenant_id": tenant_id, "channel": channel})
            return [_suppression(row) for row in rows]

    def remove(self, tenant_id: str, channel: str, removal: Removal) -> bool:
        entry = _row(tenant_id, channel, removal.suppression)
        delete = suppressions.delete().where(*(suppressions.c[name] == entry[name] for name in _ENTRY))
        record = {"removed_at": removal.removed_at, "removed_by": removal.removed_by, "note": removal.note}
        with self._database.write() as connection:
            if not connection.execute(delete).rowcount:
                return False
            connection.execute(removals.insert().values(id=new_id("rem"), **entry, **record))
            return True

    def forget(self, tenant_id: str, channel: str, address: str) -> None:
        with self._database.write() as connection:
            for table in (suppressions, removals):
                connection.execute(
                    table.delete().filter_by(tenant_id=tenant_id, channel=channel, address=address)
                )

    def removals(
        self,
        tenant_id: str,
        channel: str,
        *,
        address: str | None = None,
        before: datetime | None = None,
        limit: int,
    ) -> list[Removal]:
        query = select(removals).where(removals.c.tenant_id == tenant_id, removals.c.channel == channel)
        if address:
            query = query.where(removals.c.address == address)
        if before:
            query = query.where(removals.c.removed_at < before)
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(removals.c.removed_at.desc()).limit(limit))
            return [Removal(_suppression(row), row.removed_at, row.removed_by, row.note) for row in rows]


def _row(tenant_id: str, channel: str, entry: Suppression) -> dict[str, object]:
    return {
        "tenant_id": tenant_id,
        "channel": channel,
        "address": entry.address,
        "scope": entry.scope,
        "reason": entry.reason.value,
        "created_at": entry.created_at,
        "source": entry.source,
    }


def _suppression(row: Row[*tuple[Any, ...]]) -> Suppression:
    return Suppression(row.address, row.scope, Reason(row.reason), row.created_at, row.source)

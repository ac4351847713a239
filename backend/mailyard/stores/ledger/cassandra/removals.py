"""The record of suppressions that were removed. Each is on two shelves: its day's and its address's."""

from datetime import datetime

from msgspec import json

from mailyard.ids import new_id
from mailyard.stores.cassandra.keyspace import Keyspace
from mailyard.stores.cassandra.requests import Statement
from mailyard.stores.ledger.suppressions import Removal
from mailyard.stores.schema import to_microseconds

_DAY = 86_400_000_000
_NEVER = 2**63 - 1
_SHELF = "tenant_id = ? AND channel = ? AND shelf = ?"
_ADD = """
    INSERT INTO suppression_removals (tenant_id, channel, shelf, removed_at, id, body)
    VALUES (?, ?, ?, ?, ?, ?)"""
_RETRACT = f"DELETE FROM suppression_removals WHERE {_SHELF} AND removed_at = ? AND id = ?"
_NEWEST = f"SELECT body FROM suppression_removals WHERE {_SHELF} AND removed_at < ? LIMIT ?"
_WHOLE = f"SELECT body FROM suppression_removals WHERE {_SHELF}"
_CLEAR = f"DELETE FROM suppression_removals WHERE {_SHELF}"
_CLEAR_DAYS = "DELETE FROM removal_days WHERE tenant_id = ? AND channel = ?"
_RECORDS = f"SELECT removed_at, id FROM suppression_removals WHERE {_SHELF}"
_ADD_DAY = "INSERT INTO removal_days (tenant_id, channel, day) VALUES (?, ?, ?)"
_DAYS = "SELECT day FROM removal_days WHERE tenant_id = ? AND channel = ? AND day <= ?"


class RemovalLog:
    def __init__(self, keyspace: Keyspace) -> None:
        self._keyspace = keyspace

    def add(self, tenant_id: str, channel: str, removal: Removal, record: str = "") -> str:
        """Gives the record's id, which is new unless one is given."""
        record = record or new_id("rem")
        at, body = to_microseconds(removal.removed_at), json.encode(removal).decode()
        copies = [Statement(_ADD, (tenant_id, channel, one, at, record, body)) for one in _shelves(removal)]
        self._keyspace.run_all([Statement(_ADD_DAY, (tenant_id, channel, at // _DAY)), *copies])
        return record

    def retract(self, tenant_id: str, channel: str, removal: Removal, record: str) -> None:
        at = to_microseconds(removal.removed_at)
        self._keyspace.run_all(
            Statement(_RETRACT, (tenant_id, channel, shelf, at, record)) for shelf in _shelves(removal)
        )

    def erase(self, tenant_id: str, channel: str) -> None:
        """A day's shelf names its addresses' shelves, so it goes after them."""
        for day in self._keyspace.run(Statement(_DAYS, (tenant_id, channel, _NEVER))):
            shelf = (tenant_id, channel, f"day {day.day}")
            self._keyspace.run_all(
                Statement(_CLEAR, (tenant_id, channel, _shelves(json.decode(row.body, type=Removal))[1]))
                for row in self._keyspace.stream(Statement(_WHOLE, shelf))
            )
            self._keyspace.run(Statement(_CLEAR, shelf))
        self._keyspace.run(Statement(_CLEAR_DAYS, (tenant_id, channel)))

    def forget(self, tenant_id: str, channel: str, address: str) -> None:
        """The address's own shelf goes last, since the others are found by it."""
        own = f"address {address}"
        for at, record in self._keyspace.run(Statement(_RECORDS, (tenant_id, channel, own))):
            for shelf in (f"day {at // _DAY}", own):
                self._keyspace.run(Statement(_RETRACT, (tenant_id, channel, shelf, at, record)))

    def newest(
        self, tenant_id: str, channel: str, address: str | None, before: datetime | None, limit: int
    ) -> list[Removal]:
        end = to_microseconds(before) if before else _NEVER
        if address:
            shelves = [f"address {address}"]
        else:
            days = self._keyspace.run(Statement(_DAYS, (tenant_id, channel, end // _DAY)))
            shelves = [f"day {row.day}" for row in days]
        found: list[Removal] = []
        for shelf in shelves:
            if len(found) >= limit:
                break
            rows = self._keyspace.run(
                Statement(_NEWEST, (tenant_id, channel, shelf, end, limit - len(found)))
            )
            found += [json.decode(row.body, type=Removal) for row in rows]
        return found


def _shelves(removal: Removal) -> tuple[str, str]:
    return f"day {to_microseconds(removal.removed_at) // _DAY}", f"address {removal.suppression.address}"

"""Suppressions, with a partition for each address. The send path reads nothing else."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial
from itertools import islice

from msgspec import Struct

from mailyard.batches import batched
from mailyard.stores.cassandra.keyspace import Keyspace
from mailyard.stores.cassandra.requests import Statement
from mailyard.stores.ledger.cassandra.address_index import AddressIndex
from mailyard.stores.ledger.cassandra.registers import Change, Register, Registers
from mailyard.stores.ledger.cassandra.removals import RemovalLog
from mailyard.stores.ledger.suppressions import Reason, Removal, Suppression

# One request names many partitions: a request each would cost us more than signing the message does.
_FIND = "SELECT address, body FROM suppressions WHERE tenant_id = ? AND channel = ? AND address IN ?"
_FIND_AT_ONCE = 100
_ERASE_AT_ONCE = 500


class _Stop(Struct, frozen=True):
    scope: str
    reason: Reason
    created_at: datetime
    source: str

    def matches(self, entry: Suppression) -> bool:
        return (self.scope, self.reason) == (entry.scope, entry.reason)


_Stops = tuple[_Stop, ...]


class CassandraSuppressions:
    def __init__(self, keyspace: Keyspace) -> None:
        self._keyspace = keyspace
        self._rows = Registers[_Stops](keyspace, _Stops, "suppressions", ("tenant_id", "channel", "address"))
        self._index = AddressIndex(keyspace)
        self._removals = RemovalLog(keyspace)

    def add(self, tenant_id: str, channel: str, entries: Sequence[Suppression]) -> int:
        self._index.add(tenant_id, channel, entries)  # First, so that no crash hides an entry from a scan.
        by_address = defaultdict(list)
        for entry in entries:
            by_address[entry.address].append(entry)
        changes = [
            Change[_Stops]((tenant_id, channel, address), partial(_with, new), Register())
            for address, new in by_address.items()
        ]
        self._rows.change(changes)
        olds = [(one.edit, one.before.value) for one in changes if one.written and one.before]
        return sum(len(edit(old) or ()) - len(old or ()) for edit, old in olds)

    def erase_tenant(self, tenant_id: str, channel: str) -> None:
        """The index goes last, since it is the only list of the rows."""
        addresses = self._index.between(tenant_id, channel, "", "\U0010ffff", None, expected=_ERASE_AT_ONCE)
        for some in batched(addresses, _ERASE_AT_ONCE):
            self._rows.change(Change[_Stops]((tenant_id, channel, one), lambda _: None) for one in some)
        self._removals.erase(tenant_id, channel)
        self._index.erase(tenant_id, channel)

    def find(self, tenant_id: str, channel: str, addresses: Collection[str]) -> dict[str, list[Suppression]]:
        answers = self._keyspace.run_all(
            Statement(_FIND, (tenant_id, channel, some)) for some in batched(set(addresses), _FIND_AT_ONCE)
        )
        return {
            address: [
                Suppression(address, one.scope, one.reason, one.created_at, one.source) for one in stops
            ]
            for rows in answers
            for address, body in rows
            if (stops := self._rows.decode(body))
        }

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
        first, last = max(prefix, after[0] if after else ""), prefix + "\U0010ffff"
        addresses = self._index.between(tenant_id, channel, first, last, reason, expected=limit)
        entries: list[Suppression] = []
        while len(entries) < limit and (some := list(islice(addresses, limit - len(entries) + 10))):
            found = self.find(tenant_id, channel, some)
            entries += [
                entry
                for address in some
                for entry in found.get(address, ())
                if reason in (None, entry.reason)
                and not (after and (address, entry.scope, entry.reason) <= after)
            ]
        return entries[:limit]

    def remove(self, tenant_id: str, channel: str, removal: Removal) -> bool:
        """The record comes first, so an outage may leave one too many but never a removal without one."""
        entry = removal.suppression
        stored = self.find(tenant_id, channel, [entry.address]).get(entry.address, [])
        if not any((one.scope, one.reason) == (entry.scope, entry.reason) for one in stored):
            return False
        record = self._removals.add(tenant_id, channel, removal)
        change = Change[_Stops]((tenant_id, channel, entry.address), partial(_without, entry))
        self._rows.change([change])
        if not change.written:
            self._removals.retract(tenant_id, channel, removal, record)
        return change.written

    def forget(self, tenant_id: str, channel: str, address: str) -> None:
        self._rows.change([Change[_Stops]((tenant_id, channel, address), lambda _: None)])
        self._removals.forget(tenant_id, channel, address)
        self._index.remove(tenant_id, channel, address)
        if made_meanwhile := self.find(tenant_id, channel, [address]).get(address):
            self._index.add(tenant_id, channel, made_meanwhile)

    def removals(
        self,
        tenant_id: str,
        channel: str,
        *,
        address: str | None = None,
        before: datetime | None = None,
        limit: int,
    ) -> list[Removal]:
        return self._removals.newest(tenant_id, channel, address, before, limit)


def _with(entries: Sequence[Suppression], stops: _Stops | None) -> _Stops | None:
    for entry in entries:
        if not any(stop.matches(entry) for stop in stops or ()):
            new = _Stop(entry.scope, entry.reason, entry.created_at, entry.source)
            stops = tuple(sorted((*(stops or ()), new), key=lambda stop: (stop.scope, stop.reason)))
    return stops


def _without(entry: Suppression, stops: _Stops | None) -> _Stops | None:
    """An emptied row stays, with the stamps that say who emptied it."""
    rest = tuple(stop for stop in stops or () if not stop.matches(entry))
    return rest if len(rest) < len(stops or ()) else stops

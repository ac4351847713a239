"""Counting who becomes a subscriber of a list, and who ceases to be one.

That depends on two stores: the membership, and the suppressions. So the database keeps a copy of each
address's suppressions, and what is counted is the change to the membership or to the copy, in its commit.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from sqlalchemy import Connection

from mailyard.audience import keyed, profiles
from mailyard.audience.happenings import Happenings
from mailyard.audience.intake import BATCH
from mailyard.audience.lists import list_ids_of
from mailyard.audience.tables import memberships
from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.deliverability.insight.rollups import slot_of
from mailyard.reports.sums import Sums
from mailyard.reports.tables import growth, stops
from mailyard.stores.database import Database
from mailyard.stores.ledger.suppressions import (
    EMAIL,
    EVERYTHING,
    MARKETING,
    Reason,
    Removal,
    Suppression,
    Suppressions,
)
from mailyard.stores.ledger.suppressions_layer import SuppressionsLayer


class CountedSuppressions(SuppressionsLayer):
    """The port, with each change to email's entries counted after it is durable. A repeat mends a crash."""

    def __init__(self, port: Suppressions, database: Database, clock: Clock) -> None:
        super().__init__(port)
        self._database = database
        self._clock = clock

    def add(self, tenant_id: str, channel: str, entries: Sequence[Suppression]) -> int:
        added = self._port.add(tenant_id, channel, entries)
        addresses = sorted({one.address for one in entries}) if channel == EMAIL else []
        for some in batched(addresses, BATCH):
            self._follow(tenant_id, some)
        return added

    def remove(self, tenant_id: str, channel: str, removal: Removal) -> bool:
        removed = self._port.remove(tenant_id, channel, removal)
        if channel == EMAIL:
            self._follow(tenant_id, [removal.suppression.address])
        return removed

    def forget(self, tenant_id: str, channel: str, address: str) -> None:
        self._port.forget(tenant_id, channel, address)
        if channel == EMAIL:
            self._follow(tenant_id, [address])

    def _follow(self, tenant_id: str, addresses: Sequence[str]) -> None:
        """It reads again after writing, since a slower writer may have copied an older state over a newer."""
        copied = None
        while True:
            found = self.find(tenant_id, EMAIL, addresses)
            now = {address: _lines(found.get(address, ())) for address in addresses}
            if now == copied:
                return
            self._copy(tenant_id, copied := now)

    def _copy(self, tenant_id: str, now: Mapping[str, str]) -> None:
        slot, sums = slot_of(self._clock()), Sums(growth)
        with self._database.write() as connection:
            profiles.lock(self._database, connection, tenant_id)
            before = _copies(connection, tenant_id, now)
            if not (changed := [one for one in now if now[one] != before.get(one, "")]):
                return
            keyed.put(connection, stops, [(tenant_id, one, now[one]) for one in changed if now[one]])
            keyed.drop(connection, stops, tenant_id, [one for one in changed if not now[one]])
            for list_id, move in _moves(connection, tenant_id, changed, before, now):
                sums.add((tenant_id, slot, list_id), move)
            sums.write(self._database, connection)


def count_members(database: Database, clock: Clock, connection: Connection, news: Happenings) -> None:
    """An observer of the intake."""
    tenant_id, slot, sums = news.tenant_id, slot_of(clock()), Sums(growth)
    changes = [(list_id, "removed", addresses) for list_id, addresses in news.lapsed.items()]
    for list_id, move, addresses in [*changes, (news.list_id or "", "joined", news.joined)]:
        stopped = sum(bool(_stop(one, list_id)) for one in _copies(connection, tenant_id, addresses).values())
        if count := len(addresses) - stopped:
            sums.add((tenant_id, slot, list_id), move, count)
    if news.moved:  # A bounce stays with the old address, and the new one may have a past of its own.
        (old, new), copies = news.moved, _copies(connection, tenant_id, news.moved)
        for list_id, move in _moves(connection, tenant_id, [new], {new: copies.get(old, "")}, copies):
            sums.add((tenant_id, slot, list_id), move)
    sums.write(database, connection)


def _moves(
    connection: Connection,
    tenant_id: str,
    addresses: Sequence[str],
    before: Mapping[str, str],
    now: Mapping[str, str],
) -> Iterator[tuple[str, str]]:
    """A list and a counter, for each confirmed member who has been stopped or let through again."""
    for list_id in list_ids_of(connection, tenant_id):
        members = keyed.fetch(connection, memberships, list_id, addresses, "address", "confirmed")
        for address in (address for address, confirmed in members if confirmed):
            was, is_now = (_stop(copies.get(address, ""), list_id) for copies in (before, now))
            if bool(was) != bool(is_now):
                yield list_id, is_now or "joined"


def _copies(connection: Connection, tenant_id: str, addresses: Collection[str]) -> dict[str, str]:
    rows = keyed.fetch(connection, stops, tenant_id, addresses) if addresses else ()
    return {address: entries for _, address, entries in rows}


def _lines(entries: Iterable[Suppression]) -> str:
    return "\n".join(sorted(f"{one.reason} {one.scope}" for one in entries))


def _stop(lines: str, list_id: str) -> str:
    """The counter for what keeps the list's campaigns from this address, if anything does."""
    for reason, _, scope in (line.partition(" ") for line in lines.split("\n")):
        if scope in (EVERYTHING, MARKETING, list_id):
            return "removed" if reason == Reason.MANUAL else reason
    return ""

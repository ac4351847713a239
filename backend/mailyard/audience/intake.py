"""The one door by which entries become contacts on a list. Appends and imports both use it."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec
from sqlalchemy import Connection, func, select

from mailyard.accounts.allowance import Allowance, Measure
from mailyard.audience import fields, keyed, profiles
from mailyard.audience.entries import Entry, OptOut
from mailyard.audience.happenings import Happenings, Observer, gained
from mailyard.audience.lists import resize
from mailyard.audience.profiles import Profile
from mailyard.audience.tables import contacts, memberships
from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.errors import Invalid
from mailyard.ids import new_id
from mailyard.stores.database import Database
from mailyard.stores.ledger.suppressions import EMAIL, Suppressions
from mailyard.stores.schema import to_microseconds

BATCH = 1000
"""Entries in one transaction."""
_LOADED_AT_ONCE = 250
"""Even a small entry can merge into a stored contact of 64 KB."""


class Intake:
    """Each call takes up to BATCH entries, in order of address, each address once."""

    def __init__(
        self, database: Database, suppressions: Suppressions, allowance: Allowance, clock: Clock
    ) -> None:
        self._database = database
        self._suppressions = suppressions
        self._allowance = allowance
        self._clock = clock
        self.observers: list[Observer] = []
        self.greeters: list[Callable[[str, Sequence[str]], None]] = []

    def greet(self, tenant_id: str, addresses: Sequence[str]) -> None:
        """After the commit that may have made them contacts, for what lies in other stores."""
        for greet in self.greeters if addresses else ():
            greet(tenant_id, addresses)

    def tell(self, connection: Connection, news: Happenings) -> None:
        if news.joined or news.left or news.lapsed or news.tagged or news.moved:
            for observe in self.observers:
                observe(connection, news)

    def record_opt_outs(
        self, tenant_id: str, list_id: str | None, entries: Sequence[Entry], source: str
    ) -> int:
        """Comes before `store`, so that nobody who said no is ever a subscriber, even for a moment."""
        now = self._clock()
        wanted = [
            opt_out.suppression(entry.address, list_id, entry.opted_out_at or now, source)
            for entry in entries
            for opt_out in entry.opt_outs
        ]
        wanted += [
            OptOut.THIS_LIST.suppression(entry.address, left, entry.opted_out_at or now, source)
            for entry in entries
            for left in entry.left_lists
        ]
        return self._suppressions.add(tenant_id, EMAIL, wanted)

    def require_room(self, tenant_id: str, entries: Sequence[Entry]) -> None:
        """For more than a batch, so that a limit refuses all of them and not only the last."""
        addresses = [entry.address for entry in entries]
        with self._database.read() as connection:
            if self._allowance.limit(connection, tenant_id, Measure.CONTACTS) is None:
                return
            new = len(addresses) - len(keyed.fetch(connection, contacts, tenant_id, addresses, "address"))
            if new:
                held = connection.scalar(select(func.count()).where(contacts.c.tenant_id == tenant_id)) or 0
                self._allowance.require(connection, tenant_id, Measure.CONTACTS, held + new)

    def store(
        self,
        connection: Connection,
        tenant_id: str,
        list_id: str,
        entries: Sequence[Entry],
        source: str,
        *,
        bulk: bool = False,
    ) -> int:
        """Merge with what is stored, in the caller's transaction. Gives the number new to the list."""
        profiles.lock(self._database, connection, tenant_id)
        now = to_microseconds(self._clock())
        stored, tagged = self._store_profiles(connection, tenant_id, list_id, entries, now)
        members = {row[1]: tuple(row) for row in keyed.fetch(connection, memberships, list_id, stored)}
        rows, joined, lapsed = [], [], dict[str, list[str]]()
        for entry in entries:
            before = members.get(entry.address)
            if (row := _membership(before, list_id, entry, source, now)) != before:
                rows.append(row)
                if row[2] and not (before and before[2]) and not entry.opt_outs:
                    joined.append(entry.address)
                elif before and before[2] and not row[2]:
                    lapsed.setdefault(list_id, []).append(entry.address)
        keyed.put(connection, memberships, rows)
        profiles.lapse(connection, tenant_id, list_id, lapsed.get(list_id, []))
        added = len(entries) - len(members)
        resize(connection, tenant_id, list_id, added)
        self.tell(connection, Happenings(tenant_id, list_id, joined, bulk, lapsed=lapsed, tagged=tagged))
        return added

    def _store_profiles(
        self, connection: Connection, tenant_id: str, list_id: str, entries: Sequence[Entry], now: int
    ) -> tuple[list[str], dict[str, list[str]]]:
        """Gives the addresses that were contacts already, and the tags that each address has gained."""
        known: list[str] = []
        tagged = {}
        new = []
        for some in batched(entries, _LOADED_AT_ONCE):
            stored = profiles.load(connection, tenant_id, [entry.address for entry in some])
            known += stored
            changed = []
            for entry in some:
                if (old := stored.pop(entry.address, None)) is None:
                    new.append(_new_profile(entry, list_id, now))
                elif (merged := _merged(old, entry)) != old:
                    merged.updated_at = now
                    changed.append(merged)
                    if merged.tags != old.tags:
                        tagged[entry.address] = gained(old.tags, merged.tags)
            profiles.save(self._database, connection, tenant_id, changed)
        self._allowance.add_contacts(connection, tenant_id, len(new))
        profiles.save(self._database, connection, tenant_id, new)
        return known, tagged | {one.address: one.tags for one in new if one.tags}


def _new_profile(entry: Entry, list_id: str, now: int) -> Profile:
    names = entry.first_name, entry.last_name
    came_by = "" if entry.confirmed is False else list_id
    return Profile(
        entry.address, new_id("con"), *names, entry.timezone, entry.tags, entry.attributes, now, now, came_by
    )


def _merged(old: Profile, entry: Entry) -> Profile:
    """A blank never erases a value. A contact that is at a limit keeps the tags or attributes that it has."""
    merged = msgspec.structs.replace(
        old,
        first_name=entry.first_name or old.first_name,
        last_name=entry.last_name or old.last_name,
        timezone=entry.timezone or old.timezone,
    )
    if entry.tags and entry.tags != old.tags:
        with suppress(Invalid):
            merged.tags = fields.unite_tags(old.tags, entry.tags)
    if entry.attributes and entry.attributes != old.attributes:
        with suppress(Invalid):
            merged.attributes = fields.within_limits(old.attributes | entry.attributes)
    return merged


def _membership(
    before: keyed.StoredRow | None, list_id: str, entry: Entry, source: str, now: int
) -> keyed.StoredRow:
    at = to_microseconds(entry.consent_at) if entry.consent_at else None
    source, ip = entry.consent_source or source, entry.consent_ip
    if before is None:
        return list_id, entry.address, entry.confirmed is not False, now, source, at, ip
    _, _, confirmed, added_at, old_source, old_at, old_ip = before
    confirmed = confirmed if entry.confirmed is None else entry.confirmed
    # The first record of consent that has a time stands.
    if old_at is not None or at is None:
        source, at, ip = old_source, old_at, old_ip or (ip if old_at in (None, at) else "")
    return list_id, entry.address, confirmed, added_at, source, at, ip

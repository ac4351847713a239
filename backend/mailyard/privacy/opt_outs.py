"""The suppressions port, with erased people's entries kept under a hash.

A hashed entry lies among the others, under a key that starts with a space, as no address or id does. So
does a mark, which says that the tenant has some. A look-up asks for the mark along with its addresses, and
hashes them only if it is there. A tenant that has erased nobody thus pays for one more key in a query, and
nothing is cached that could hide an opt-out.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import select

from mailyard.audience.tables import contacts
from mailyard.clock import Clock
from mailyard.notifications.people.tables import users
from mailyard.privacy.pseudonyms import Pseudonyms
from mailyard.stores.database import Database
from mailyard.stores.ledger.erased import BLANK, ERASED_SOURCE, is_alias
from mailyard.stores.ledger.suppressions import EMAIL, EVERYTHING, Reason, Removal, Suppression, Suppressions
from mailyard.stores.ledger.suppressions_layer import SuppressionsLayer
from mailyard.stores.vault import Vault

_MARK = " erased"
_TOMBSTONE = "erased"
"""The scope of an entry that stops nothing, and says only that its address was erased."""
_PAST_THE_HASHES = ("!", "", "")


class HashedSuppressions(SuppressionsLayer):
    def __init__(self, port: Suppressions, vault: Vault, database: Database, clock: Clock) -> None:
        super().__init__(port)
        self.pseudonyms = Pseudonyms(vault)
        self._database = database
        self._clock = clock

    def find(self, tenant_id: str, channel: str, addresses: Collection[str]) -> dict[str, list[Suppression]]:
        """The plain entries are read first, since `hide` drops them only once they are hashed."""
        if not addresses:
            return {}
        found = self._port.find(tenant_id, channel, [*addresses, _MARK])
        if not found.pop(_MARK, None):
            return found
        for address, entries in self._hashed(tenant_id, channel, addresses).items():
            known = {
                (_TOMBSTONE, Reason.MANUAL),
                *((one.scope, one.reason) for one in found.get(address, ())),
            }
            if more := [
                replace(one, address=address) for one in entries if (one.scope, one.reason) not in known
            ]:
                found[address] = [*found.get(address, ()), *more]
        for alias in filter(is_alias, addresses):
            found[alias] = [Suppression(alias, EVERYTHING, Reason.MANUAL, self._clock(), ERASED_SOURCE)]
        return found

    def add(self, tenant_id: str, channel: str, entries: Sequence[Suppression]) -> int:
        """An old link or a late complaint must not bring an erased address back."""
        if entries and self._port.find(tenant_id, channel, [_MARK]):
            erased = set(self._hashed(tenant_id, channel, {one.address for one in entries}))
            erased -= self._returned(tenant_id, erased)
            plain = [one for one in entries if one.address not in erased]
            entries = plain + self._hidden(tenant_id, [one for one in entries if one.address in erased])
        return self._port.add(tenant_id, channel, entries)

    def remove(self, tenant_id: str, channel: str, removal: Removal) -> bool:
        removed, entry = self._port.remove(tenant_id, channel, removal), removal.suppression
        if not self._port.find(tenant_id, channel, [_MARK]):
            return removed
        hidden = replace(entry, address=self._key(tenant_id, entry.address), source=ERASED_SOURCE)
        # On the preference page, people lift their own entries under their own address or id.
        record = Removal(hidden, removal.removed_at, BLANK, ERASED_SOURCE)
        return self._port.remove(tenant_id, channel, record) or removed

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
        """Hashed entries show only where `prefix` is their whole address."""
        after = max(after or _PAST_THE_HASHES, _PAST_THE_HASHES)
        found = self._port.scan(tenant_id, channel, after=after, prefix=prefix, reason=reason, limit=limit)
        if not prefix:
            return found
        whole = self.find(tenant_id, channel, [prefix]).get(prefix, [])
        more = [one for one in whole if reason in (None, one.reason) and _place(one) > after]
        return sorted({*found, *more}, key=_place)[:limit]

    def removals(
        self,
        tenant_id: str,
        channel: str,
        *,
        address: str | None = None,
        before: datetime | None = None,
        limit: int,
    ) -> list[Removal]:
        return [
            replace(one, suppression=replace(one.suppression, address=BLANK))
            if one.suppression.address.startswith(_MARK)
            else one
            for one in self._port.removals(tenant_id, channel, address=address, before=before, limit=limit)
        ]

    def shield(self, tenant_id: str, channel: str, address: str) -> None:
        """Copy the address's entries under its hash. Safe to repeat."""
        marks = [
            Suppression(key, _TOMBSTONE, Reason.MANUAL, self._clock())
            for key in (_MARK, self._key(tenant_id, address))
        ]
        entries = self._port.find(tenant_id, channel, [address]).get(address, [])
        self._port.add(tenant_id, channel, marks + self._hidden(tenant_id, entries))

    def hide(self, tenant_id: str, channel: str, address: str) -> None:
        """Keep its entries under its hash alone."""
        self.shield(tenant_id, channel, address)
        self.forget(tenant_id, channel, address)

    def reveal(self, tenant_id: str, addresses: Collection[str]) -> None:
        """For contacts that were just stored. Counts, filters and exports read only the plain entries."""
        if self._port.find(tenant_id, EMAIL, [_MARK]):
            entries = [
                replace(one, address=address)
                for address, hashed in self._hashed(tenant_id, EMAIL, addresses).items()
                for one in hashed
                if one.scope != _TOMBSTONE
            ]
            self.add(tenant_id, EMAIL, entries)

    def _hashed(
        self, tenant_id: str, channel: str, addresses: Collection[str]
    ) -> dict[str, list[Suppression]]:
        keys = {address: self._key(tenant_id, address) for address in addresses}
        found = self._port.find(tenant_id, channel, set(keys.values()))
        return {address: found[key] for address, key in keys.items() if key in found}

    def _hidden(self, tenant_id: str, entries: Sequence[Suppression]) -> list[Suppression]:
        """A rest is left out, as no timer could end it. An SMS opt-out's scopes name a number or a user."""
        return [
            replace(
                one,
                address=self._key(tenant_id, one.address),
                scope=EVERYTHING if one.scope.startswith("user:") else one.scope,
                source=ERASED_SOURCE,
            )
            for one in entries
            if not (one.is_rest or one.scope.startswith("number:"))
        ]

    def _key(self, tenant_id: str, address: str) -> str:
        behind = self.pseudonyms.hash_behind(address) if is_alias(address) else None
        return f"{_MARK} {behind or self.pseudonyms.hash(tenant_id, address)}"

    def _returned(self, tenant_id: str, keys: Collection[str]) -> set[str]:
        """Those whom the tenant has stored again, and whose new entries it should therefore see."""
        if not keys:
            return set()
        columns = (contacts.c.address, users.c.email, users.c.id)
        with self._database.read() as connection:
            return {
                key
                for column in columns
                for key in connection.scalars(
                    select(column).filter_by(tenant_id=tenant_id).where(column.in_(keys))
                )
            }


def _place(entry: Suppression) -> tuple[str, str, str]:
    return entry.address, entry.scope, entry.reason.value

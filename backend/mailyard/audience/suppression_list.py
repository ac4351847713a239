"""Who must not be written to. Only `remove` ever lifts an entry, and it leaves a record."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

import msgspec

from mailyard.accounts.audit.log import AuditLog
from mailyard.audience import fields
from mailyard.audience.lists import Lists
from mailyard.audience.spreadsheet import Row, csv_file
from mailyard.clock import Clock
from mailyard.delivery.events import Announcer, of_suppressions
from mailyard.errors import Invalid, NotFound
from mailyard.mail.addresses import readable
from mailyard.paging import Page, Paging, bad_cursor
from mailyard.stores.ledger.suppressions import EMAIL, Reason, Removal, Suppression, Suppressions

MAX_NOTE = 1000
_Key = tuple[str, str, str]


class SuppressionList:
    def __init__(
        self, suppressions: Suppressions, lists: Lists, events: Announcer, audit: AuditLog, clock: Clock
    ) -> None:
        self._suppressions = suppressions
        self._lists = lists
        self._events = events
        self._audit = audit
        self._clock = clock

    def add(
        self, tenant_id: str, address: str, reason: Reason, *, list_id: str | None = None, source: str = "API"
    ) -> Suppression:
        """As widely as the reason allows or, for an unsubscribe, from one list. Gives the entry as stored."""
        address = _normalised(address)
        if list_id and reason is not Reason.UNSUBSCRIBED:
            raise Invalid("Only an unsubscribe can be limited to one list.", field="list_id")
        scope = self._lists.get(tenant_id, list_id).id if list_id else reason.widest_scope
        entry = Suppression(address, scope, reason, self._clock(), source)
        if self._suppressions.add(tenant_id, EMAIL, [entry]):
            self._audit.write(tenant_id, "suppression.added", address, reason=reason, scope=scope)
        stored = next((one for one in self.of(tenant_id, address) if _key(one) == _key(entry)), entry)
        self._events.announce(tenant_id, of_suppressions(EMAIL, [stored]))
        return stored

    def of(self, tenant_id: str, address: str) -> list[Suppression]:
        address = _normalised(address)
        return sorted(self._suppressions.find(tenant_id, EMAIL, [address]).get(address, []), key=_key)

    def page(
        self, tenant_id: str, paging: Paging, *, prefix: str = "", reason: Reason | None = None
    ) -> Page[Suppression]:
        """In order of address. `prefix` is an address, or the start of one."""
        prefix = fields.line(prefix, "search", 320).lower()
        with suppress(Invalid):
            prefix = fields.named_address(prefix).address
        try:
            after = msgspec.json.decode(paging.after, type=_Key) if paging.after else None
        except msgspec.DecodeError:
            raise bad_cursor() from None
        if after and "\0" in "".join(after):
            raise bad_cursor()
        found = self._suppressions.scan(
            tenant_id, EMAIL, after=after, prefix=prefix, reason=reason, limit=paging.limit + 1
        )
        return paging.page(found, lambda one: msgspec.json.encode(_key(one)).decode())

    def remove(
        self,
        tenant_id: str,
        address: str,
        *,
        by: str,
        note: str,
        reason: Reason | None = None,
        scope: str | None = None,
    ) -> list[Removal]:
        """Lift the address's entries: all of them, or those with the reason and scope given."""
        if not (note := fields.line(note, "note", MAX_NOTE)):
            raise Invalid("Say why this address may be written to again.", field="note")
        now = self._clock()
        # The record is paged by time, so no two share one.
        wanted = [
            Removal(one, now + timedelta(microseconds=index), by, note)
            for index, one in enumerate(self.of(tenant_id, address))
            if reason in (None, one.reason) and scope in (None, one.scope)
        ]
        if done := [one for one in wanted if self._suppressions.remove(tenant_id, EMAIL, one)]:
            reasons = sorted({one.suppression.reason for one in done})
            self._audit.write(tenant_id, "suppression.removed", done[0].suppression.address, reasons=reasons)
            return done
        raise NotFound("suppression")

    def removals(self, tenant_id: str, paging: Paging, address: str | None = None) -> Page[Removal]:
        """Newest first."""
        try:
            before = datetime.fromisoformat(paging.after) if paging.after else None
        except ValueError:
            raise bad_cursor() from None
        if before and not before.tzinfo:
            raise bad_cursor()
        address = _normalised(address) if address else None
        found = self._suppressions.removals(
            tenant_id, EMAIL, address=address, before=before, limit=paging.limit + 1
        )
        return paging.page(found, lambda one: one.removed_at.isoformat())

    def export(self, tenant_id: str) -> Iterator[bytes]:
        """CSV that an import into the suppression list reads back."""
        return csv_file(["email", "reason", "scope", "created_at", "source"], self._rows(tenant_id))

    def _rows(self, tenant_id: str) -> Iterator[list[Row]]:
        after = None
        while found := self._suppressions.scan(tenant_id, EMAIL, after=after, limit=2000):
            yield [
                [readable(one.address), one.reason, one.scope, one.created_at.isoformat(), one.source]
                for one in found
                if not one.is_rest
            ]
            after = _key(found[-1])


def _key(entry: Suppression) -> _Key:
    return entry.address, entry.scope, entry.reason.value


def _normalised(address: str) -> str:
    try:
        return fields.named_address(address).address
    except Invalid as fault:
        raise Invalid(fault.cause, field="address") from None

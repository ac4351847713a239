"""Numbers that get no SMS, as their owner sees and changes them."""

import re
import unicodedata
from datetime import timedelta

from mailyard.accounts.audit.log import AuditLog
from mailyard.audience import fields
from mailyard.audience.suppression_list import MAX_NOTE
from mailyard.clock import Clock
from mailyard.delivery.events import Announcer, of_suppressions
from mailyard.errors import Invalid, NotFound
from mailyard.paging import Page, Paging
from mailyard.providers.model import Channel
from mailyard.providers.sms.numbers import e164
from mailyard.stores.ledger.suppressions import EVERYTHING, Reason, Removal, Suppression, Suppressions

SMS = Channel.SMS.value
REASONS = (Reason.MANUAL, Reason.UNSUBSCRIBED, Reason.BOUNCED)


class SuppressedNumbers:
    def __init__(self, suppressions: Suppressions, events: Announcer, audit: AuditLog, clock: Clock) -> None:
        self._suppressions = suppressions
        self._events = events
        self._audit = audit
        self._clock = clock

    def add(self, tenant_id: str, number: str, reason: str, source: str) -> Suppression:
        """Gives the entry as stored."""
        entry = Suppression(e164(number), EVERYTHING, _reason(reason), self._clock(), source)
        if self._suppressions.add(tenant_id, SMS, [entry]):
            self._audit.write(tenant_id, "suppression.added", entry.address, reason=entry.reason, channel=SMS)
        stored = next(iter(self.removable(tenant_id, entry.address, reason)), entry)
        self._events.announce(tenant_id, of_suppressions(SMS, [stored]))
        return stored

    def of(self, tenant_id: str, number: str) -> list[Suppression]:
        number = e164(number)
        return self._suppressions.find(tenant_id, SMS, [number]).get(number, [])

    def removable(self, tenant_id: str, number: str, reason: str | None = None) -> list[Suppression]:
        """A user's opt-out stops their number too, under a scope of its own. It is lifted with the user."""
        wanted = _reason(reason) if reason else None
        entries = self.of(tenant_id, number)
        return [entry for entry in entries if entry.scope == EVERYTHING and wanted in (None, entry.reason)]

    def page(
        self, tenant_id: str, paging: Paging, *, start: str = "", reason: str | None = None
    ) -> Page[Suppression]:
        """In order of number. `start` is a number or its start, with or without the +."""
        digits = re.sub(r"[\s+().-]", "", unicodedata.normalize("NFKC", start[:64])).removeprefix("00")
        number, _, rest = (paging.after or "").partition(" ")
        scope, _, last_reason = rest.partition(" ")
        found = self._suppressions.scan(
            tenant_id,
            SMS,
            after=(number, scope, last_reason) if number else None,
            prefix=f"+{digits}",
            reason=_reason(reason) if reason else None,
            limit=paging.limit + 1,
        )
        return paging.page(found, lambda entry: f"{entry.address} {entry.scope} {entry.reason}")

    def remove(self, tenant_id: str, number: str, *, by: str, note: str, reason: str | None = None) -> None:
        """Lift the number's entries, or the one with this reason, and record it."""
        if not (note := fields.line(note, "note", MAX_NOTE)):
            raise Invalid("Say why this number may be texted again.", field="note")
        now = self._clock()
        removed = [
            self._suppressions.remove(
                tenant_id, SMS, Removal(entry, now + timedelta(microseconds=n), by, note)
            )
            for n, entry in enumerate(self.removable(tenant_id, number, reason))
        ]
        if not any(removed):
            raise NotFound("suppression")
        self._audit.write(tenant_id, "suppression.removed", e164(number), channel=SMS)


def _reason(text: str) -> Reason:
    if text not in REASONS:
        raise Invalid(f"The reason must be one of: {', '.join(REASONS)}.", field="reason")
    return Reason(text)

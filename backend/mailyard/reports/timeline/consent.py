"""What a person has agreed to and withdrawn: sign-ups, lists and suppressions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from mailyard.audience.lists import Lists
from mailyard.audience.views import Contact
from mailyard.reports.timeline.merging import Entry, Kind
from mailyard.signup.consents import Consents
from mailyard.stores.ledger.suppressions import EMAIL, EVERYTHING, MARKETING, Suppression, Suppressions

_MOST = 1000


@dataclass(frozen=True, eq=False)
class Consent:
    lists: Lists
    suppressions: Suppressions
    sign_ups: Consents

    def entries(self, tenant_id: str, contact: Contact) -> Iterator[Entry]:
        """Of those at one instant, the cause comes first."""
        names = self.lists.names(tenant_id)
        for asked in self.sign_ups.of(tenant_id, contact.id, _MOST):
            yield Entry(
                asked.requested_at, Kind.SIGNED_UP, asked.form_name, asked.page, form_id=asked.form_id
            )
            if asked.confirmed_at:
                yield Entry(asked.confirmed_at, Kind.CONFIRMED, asked.form_name, form_id=asked.form_id)
        for on in contact.memberships:
            name = names.get(on.list_id, "")
            yield Entry(on.added_at, Kind.JOINED, name, on.consent.source, list_id=on.list_id)
        for one in self.suppressions.removals(tenant_id, EMAIL, address=contact.address, limit=_MOST):
            yield (was := _of_suppression(one.suppression, names))
            note = f"{one.removed_by}: {one.note}"
            yield Entry(one.removed_at, Kind.LIFTED, was.title, note, list_id=was.list_id)
        for entry in contact.suppressions:
            yield _of_suppression(entry, names)


def _of_suppression(entry: Suppression, names: Mapping[str, str]) -> Entry:
    wide = {EVERYTHING: "All automated mail", MARKETING: "All marketing"}
    title = wide.get(entry.scope) or names.get(entry.scope, "A deleted list")
    list_id = entry.scope if entry.scope in names else None
    return Entry(entry.created_at, Kind.SUPPRESSED, title, entry.source, entry.reason.value, list_id=list_id)

"""Contacts as CSV that an import reads back to the same contacts, with their statuses."""

from collections.abc import Iterator
from dataclasses import replace

from mailyard.audience.entries import OptOut
from mailyard.audience.imports.cells import tags_cell
from mailyard.audience.imports.columns import plain_header
from mailyard.audience.keyed import as_json
from mailyard.audience.members import Members
from mailyard.audience.search import Search, Selection
from mailyard.audience.spreadsheet import csv_file
from mailyard.audience.views import Contact, Membership, Status
from mailyard.stores.ledger.suppressions import EVERYTHING, MARKETING

_HEADER = "email first_name last_name status opt_outs tags timezone consent_at consent_source consent_ip"
_ATTRIBUTE_COLUMNS = 300
_BEST_FIRST = (Status.SUBSCRIBED, Status.UNSUBSCRIBED, Status.UNCONFIRMED)
"""Which of a contact's lists speaks for them in an export of every contact."""


class Exports:
    def __init__(self, search: Search, members: Members) -> None:
        self._search = search
        self._members = members

    def contacts(self, tenant_id: str, selection: Selection) -> Iterator[bytes]:
        """Refuses at once, and reads the contacts as the result is consumed."""
        self._search.check(tenant_id, selection)
        names = sorted(self._members.attribute_names(tenant_id))[:_ATTRIBUTE_COLUMNS]
        header = [*_HEADER.split(), *map(plain_header, names), "attributes"]
        found = self._search.everyone(tenant_id, selection)
        return csv_file(header, ([_row(contact, names) for contact in some] for some in found))


def _row(contact: Contact, names: list[str]) -> list[str]:
    contact = replace(contact, suppressions=[one for one in contact.suppressions if not one.is_rest])
    membership = min(
        contact.memberships, key=lambda one: _BEST_FIRST.index(_status(contact, one)), default=None
    )
    stops = contact.stopped_by(membership.list_id) if membership else contact.suppressions
    opt_outs = {one.reason if one.scope in (EVERYTHING, MARKETING) else OptOut.THIS_LIST for one in stops}
    status, consent = Status.UNSUBSCRIBED if opt_outs else "", ["", "", ""]
    if membership:
        status, given = _status(contact, membership), membership.consent
        consent = [given.at.isoformat() if given.at else "", given.source, given.ip]
    # Text has a column for each name. What a cell would change (numbers, lists, outer spaces) stays JSON.
    rest = dict(contact.attributes)
    texts = [rest.pop(name) if _fits_a_cell(rest.get(name)) else "" for name in names]
    return [
        contact.email,
        contact.first_name,
        contact.last_name,
        status,
        ", ".join(sorted(opt_outs)),
        tags_cell(contact.tags),
        contact.timezone,
        *consent,
        *texts,
        as_json(rest) if rest else "",
    ]


def _status(contact: Contact, membership: Membership) -> Status:
    if contact.stopped_by(membership.list_id):
        return Status.UNSUBSCRIBED
    return Status.SUBSCRIBED if membership.confirmed else Status.UNCONFIRMED


def _fits_a_cell(value: object) -> bool:
    return isinstance(value, str) and value == value.strip() and "\n" not in value and "\r" not in value

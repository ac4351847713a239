"""Contacts as the owner sees them, with what the suppression list says of each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from mailyard.audience import keyed, profiles
from mailyard.audience.tables import memberships
from mailyard.mail.addresses import readable
from mailyard.stores.database import Database
from mailyard.stores.ledger.suppressions import EMAIL, Suppression, Suppressions
from mailyard.stores.schema import from_microseconds


class Status(StrEnum):
    SUBSCRIBED = "subscribed"
    UNCONFIRMED = "unconfirmed"
    UNSUBSCRIBED = "unsubscribed"
    """Any suppression that stops the list's campaigns, a bounce too."""


@dataclass(frozen=True, slots=True)
class Consent:
    source: str
    at: datetime | None
    ip: str


@dataclass(frozen=True, slots=True)
class Membership:
    list_id: str
    status: Status
    added_at: datetime
    consent: Consent
    confirmed: bool


@dataclass(frozen=True, slots=True)
class Contact:
    id: str
    address: str
    first_name: str
    last_name: str
    timezone: str
    tags: list[str]
    attributes: dict[str, Any]
    created_at: datetime
    updated_at: datetime
    memberships: list[Membership]
    """On the lists that were asked about."""
    suppressions: list[Suppression]

    @property
    def email(self) -> str:
        return readable(self.address)

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()

    def stopped_by(self, list_id: str | None) -> list[Suppression]:
        """What keeps this list's campaigns from the contact or, with no list, every campaign."""
        return [one for one in self.suppressions if one.stops_campaign_to([list_id] if list_id else [])]


def view(
    database: Database,
    suppressions: Suppressions,
    tenant_id: str,
    addresses: Sequence[str],
    list_ids: Collection[str],
) -> list[Contact]:
    """The contacts that exist, in the order of `addresses`."""
    stops = suppressions.find(tenant_id, EMAIL, addresses)
    on_lists: dict[str, list[Membership]] = {}
    with database.read() as connection:
        stored = profiles.load(connection, tenant_id, addresses)
        rows = [row for list_id in list_ids for row in keyed.fetch(connection, memberships, list_id, stored)]
    for list_id, address, confirmed, added_at, source, at, ip in rows:
        status = Status.SUBSCRIBED if confirmed else Status.UNCONFIRMED
        if any(one.stops_campaign_to([list_id]) for one in stops.get(address, ())):
            status = Status.UNSUBSCRIBED
        consent = Consent(source, None if at is None else from_microseconds(at), ip)
        membership = Membership(list_id, status, from_microseconds(added_at), consent, bool(confirmed))
        on_lists.setdefault(address, []).append(membership)
    return [
        Contact(
            one.id,
            address,
            one.first_name,
            one.last_name,
            one.timezone,
            one.tags,
            one.attributes,
            from_microseconds(one.created_at),
            from_microseconds(one.updated_at),
            on_lists.get(address, []),
            stops.get(address, []),
        )
        for address in addresses
        if (one := stored.get(address))
    ]

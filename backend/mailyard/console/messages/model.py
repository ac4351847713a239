from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from mailyard.notifications.history.reports import Step
from mailyard.stores.ledger.deliveries import Event

_QUOTING = ("replied", "auto_replied")
"""The detail of these events is about a person's own mail."""


class Product(StrEnum):
    CAMPAIGN = "campaign"
    NOTIFICATION = "notification"
    LETTER = "letter"
    """A test, a confirmation or an alert."""
    OUTGOING = "outgoing"
    INCOMING = "incoming"


@dataclass(frozen=True, slots=True)
class Sighting:
    key: str
    """It finds this message again: an id and, after a space, what tells it from others under that id."""
    tenant_id: str
    product: Product
    sender: str
    recipients: Sequence[str]
    at: datetime
    state: str
    facts: Mapping[str, str | None]
    """Ids and other metadata, by their labels."""
    timeline: Callable[[], Sequence[Step]] = field(compare=False)
    """Oldest first. It is read only when it is shown."""
    channel: str = "email"


def step_of(event: Event, address: str | None = None) -> Step:
    return Step(event.at, event.kind, "" if event.kind in _QUOTING else event.detail, address)

"""What has happened to mail, for whoever subscribes. Features tell of it, and know no subscriber."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from msgspec import Struct

from mailyard.stores.ledger.deliveries import Delivery, State
from mailyard.stores.ledger.erased import ERASED_SOURCE, is_alias
from mailyard.stores.ledger.suppressions import EMAIL, Reason, Suppression


class EventType(StrEnum):
    SENT = "delivery.sent"
    """The relay or the provider has taken it."""
    DELIVERED = "delivery.delivered"
    FAILED = "delivery.failed"
    BOUNCED = "delivery.bounced"
    COMPLAINED = "recipient.complained"
    SUBSCRIBED = "recipient.subscribed"
    UNSUBSCRIBED = "recipient.unsubscribed"
    OPENED = "recipient.opened"
    CLICKED = "recipient.clicked"
    RECEIVED = "mail.received"


class TenantEvent(Struct, frozen=True):
    key: str
    """The same each time that this is told, so that a repeat counts once."""
    type: EventType
    at: datetime
    data: Mapping[str, str | None]
    """`product` (such as campaign or mailbox), `channel`, `address`, `reply`, and the ids involved."""


class Announcer(Protocol):
    def wanted(self, tenant_id: str) -> bool:
        """Whether anyone listens. Cheap."""

    def announce(self, tenant_id: str, events: Sequence[TenantEvent]) -> None:
        """Durable on return, if anyone listens. Not within a transaction. May raise Unavailable."""


_REFUSAL = re.compile(r"(?:^|: )5\d\d\b")
_REASONS = {
    Reason.BOUNCED: EventType.BOUNCED,
    Reason.COMPLAINED: EventType.COMPLAINED,
    Reason.UNSUBSCRIBED: EventType.UNSUBSCRIBED,
}


def is_bounce(reply: str) -> bool:
    """Whether a failure is the other side's refusal for good, and not a fault or a time limit of ours."""
    return bool(_REFUSAL.search(reply)) and not reply.startswith("Given up")


def of_emails(batch: str, deliveries: Iterable[Delivery], **data: str | None) -> list[TenantEvent]:
    """One for each that was sent or has failed. A server's permanent refusal is a bounce."""
    events = []
    for one in deliveries:
        if one.state in (State.SENT, State.FAILED) and one.updated_at and not is_alias(one.address):
            failure = EventType.BOUNCED if is_bounce(one.reply) else EventType.FAILED
            kind = EventType.SENT if one.state is State.SENT else failure
            told = data | {"channel": EMAIL, "address": one.address, "reply": one.reply}
            events.append(
                TenantEvent(f"{batch} {one.address} {kind} {one.attempts}", kind, one.updated_at, told)
            )
    return events


def of_suppressions(channel: str, stored: Iterable[Suppression], **data: str | None) -> list[TenantEvent]:
    """Not for a manual entry, nor an erased person's. They must be as stored: their time is in the key."""
    return [
        TenantEvent(
            f"{channel} {one.address} {one.scope} {one.reason} {one.created_at.isoformat()}",
            _REASONS[one.reason],
            one.created_at,
            {"product": None, **data}
            | {"channel": channel, "address": one.address, "scope": one.scope, "reply": one.source},
        )
        for one in stored
        if one.reason in _REASONS and one.source != ERASED_SOURCE
    ]

"""What we read of Stripe's objects."""

from dataclasses import dataclass
from datetime import datetime

from mailyard.errors import Refusal, Unavailable

PAID = ("active", "trialing")
OVERDUE = ("past_due", "unpaid")
ENDED = ("canceled", "incomplete_expired")


class StripeDown(Unavailable):
    """No answer came, or one that leaves open whether the call took effect."""


class StripeRefused(Refusal):
    """The call had no effect, and repeating it will not help until something changes."""


class Missing(StripeRefused):
    """Stripe has no object of that id."""


class Forged(Refusal):
    """A webhook's signature is wrong or old."""


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    price: str
    meter: str | None
    """Only a metered price has one."""
    period_end: datetime


@dataclass(frozen=True, slots=True)
class Subscription:
    id: str
    status: str
    items: tuple[Item, ...]
    created_at: datetime
    cancel_at: datetime | None
    cancels_at_period_end: bool
    """Our own page sets this, while the portal may set only a date."""
    ended_at: datetime | None

    @property
    def live(self) -> bool:
        return self.status not in ENDED

    @property
    def period_end(self) -> datetime:
        return min(item.period_end for item in self.items)

    @property
    def meter(self) -> str | None:
        return next((item.meter for item in self.items if item.meter), None)


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    type: str
    customer: str | None

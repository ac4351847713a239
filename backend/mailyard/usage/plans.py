"""The plans on offer. They are configuration, so a tenant's row holds only a plan's key."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from mailyard.accounts.allowance import Measure
from mailyard.errors import Invalid, Misconfigured
from mailyard.settings import Settings
from mailyard.sizes import GB

FREE = "free"
MAX_LIMIT = 2**53


@dataclass(frozen=True, slots=True)
class Limits:
    """None is no limit."""

    sends: int | None = None
    contacts: int | None = None
    mailboxes: int | None = None
    storage: int | None = None
    seats: int | None = None

    def __post_init__(self) -> None:
        for measure in Measure:
            if not 0 <= (self.of(measure) or 0) <= MAX_LIMIT:
                raise Invalid(f"A limit is from 0 to {MAX_LIMIT:,}.", field=measure.value)

    def of(self, measure: Measure) -> int | None:
        limit: int | None = getattr(self, measure)
        return limit

    def over(self, others: "Limits") -> "Limits":
        """These, and the others' where these have none."""
        return Limits(*(others.of(one) if self.of(one) is None else self.of(one) for one in Measure))


@dataclass(frozen=True, slots=True)
class Plan:
    key: str
    name: str
    price: str
    """For a month, as it is shown. Stripe's price is what is charged."""
    limits: Limits
    stripe_price: str | None = None
    """Without one it is not for sale."""
    overage_price: str | None = None
    """Stripe's metered price for each send beyond the limit."""
    overage_rate: str = ""
    """As it is shown."""


DEFAULTS = (
    Plan(FREE, "Free", "$0", Limits(1000, 1000, 2, GB, 2)),
    Plan("starter", "Starter", "$20", Limits(50_000, 10_000, 10, 25 * GB, 5), overage_rate="$1 per 1,000"),
    Plan("pro", "Pro", "$90", Limits(500_000, 100_000, 50, 250 * GB, 25), overage_rate="$0.50 per 1,000"),
)


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    """A table of the plans file."""

    name: str
    price: str = ""
    sends: int | None = None
    contacts: int | None = None
    mailboxes: int | None = None
    storage_gb: float | None = None
    seats: int | None = None
    stripe_price: str | None = None
    overage_price: str | None = None
    overage_rate: str = ""

    def plan(self, key: str) -> Plan:
        if not re.fullmatch(r"[a-z0-9_-]{1,40}", key):
            raise ValueError("a plan's key has up to 40 lower-case letters, digits, hyphens and underscores")
        storage = None if self.storage_gb is None else round(self.storage_gb * GB)
        limits = Limits(self.sends, self.contacts, self.mailboxes, storage, self.seats)
        return Plan(
            key, self.name, self.price, limits, self.stripe_price, self.overage_price, self.overage_rate
        )


class Plans:
    """In the order that they are shown. There are none without Stripe."""

    def __init__(self, plans: Sequence[Plan] = ()) -> None:
        self._plans = {plan.key: plan for plan in plans}
        self.free = self.find(FREE)

    def __iter__(self) -> Iterator[Plan]:
        return iter(self._plans.values())

    def __len__(self) -> int:
        return len(self._plans)

    def find(self, key: str | None) -> Plan | None:
        return self._plans.get(key or "")


def load_plans(settings: Settings) -> Plans:
    if not settings.stripe_key:
        return Plans()
    plans = {one.key: one for one in (_read(settings.plans_file) if settings.plans_file else DEFAULTS)}
    for entry in settings.plan_prices:
        found = re.fullmatch(r"([^.=]+)(\.overage)?=(\S+)", entry)
        if not found or found[1] not in plans:
            raise Misconfigured(
                f"MAILYARD_PLAN_PRICES is wrong: “{entry}” must look like PLAN=price_… or "
                f"PLAN.overage=price_…, and the plans are {', '.join(plans)}."
            )
        plan, price = plans[found[1]], found[3]
        plans[plan.key] = (
            replace(plan, overage_price=price) if found[2] else replace(plan, stripe_price=price)
        )
    if fault := _fault(list(plans.values())):
        raise Misconfigured(f"The plans are wrong: {fault}.")
    return Plans(list(plans.values()))


def _read(path: Path) -> list[Plan]:
    plans, place = [], ""
    try:
        for key, table in tomllib.loads(path.read_text("utf-8-sig")).items():
            place = f" in [{key}]"
            plans.append(msgspec.convert(table, _Entry).plan(key))
    except (OSError, ValueError, OverflowError, msgspec.ValidationError, Invalid) as error:
        raise Misconfigured(f"MAILYARD_PLANS_FILE is wrong{place}: {str(error).rstrip('.')}.") from None
    return plans


def _fault(plans: Sequence[Plan]) -> str | None:
    if not any(plan.key == FREE and not plan.stripe_price for plan in plans):
        return f"new workspaces need a plan [{FREE}], with no Stripe price"
    prices = [plan.stripe_price for plan in plans if plan.stripe_price]
    if len(set(prices)) < len(prices):
        return "two have the same Stripe price"
    for plan in plans:
        if plan.overage_price and (not plan.stripe_price or plan.limits.sends is None):
            return f"{plan.key} has an overage price, so it needs a Stripe price and a limit of sends"
    return None

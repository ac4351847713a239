"""What a workspace may use, and whether it may send."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from mailyard.usage.plans import Limits, Plan, Plans
from mailyard.usage.tables import standings

_SOME = select(standings).where(standings.c.tenant_id.in_(bindparam("ids", expanding=True)))


class Review(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REFUSED = "refused"


@dataclass(frozen=True, slots=True)
class Standing:
    tenant_id: str
    plan: Plan | None = None
    """The one in force: the operator's choice, else what is paid for, else a self-serve tenant's free one."""
    assigned_plan: str | None = None
    paid_plan: str | None = None
    quotas: Limits = field(default_factory=Limits)
    """The operator's. Each takes the place of the plan's limit."""
    overage: bool = False
    """Sends beyond the limit go, and are billed."""
    self_serve: bool = False
    suspended_at: datetime | None = None
    suspension: str = ""
    review: Review | None = None
    review_asked_at: datetime | None = None
    """When it first tried to send more than a new sender may."""
    further: bool = False
    """Its founder had an account already, and so has had a new sender's allowance."""

    @property
    def limits(self) -> Limits:
        return self.quotas.over(self.plan.limits) if self.plan else self.quotas

    @property
    def most_sends(self) -> int | None:
        """Where a month's sending stops."""
        return None if self.overage else self.limits.sends


def read_standings(connection: Connection, plans: Plans, ids: Collection[str]) -> dict[str, Standing]:
    found = {row.tenant_id: standing_of(row, plans) for row in connection.execute(_SOME, {"ids": list(ids)})}
    return {one: found.get(one) or Standing(one) for one in ids}


def standing_of(row: Row[*tuple[Any, ...]], plans: Plans) -> Standing:
    assigned, paid, quotas = (
        plans.find(row.assigned_plan),
        plans.find(row.paid_plan),
        Limits(**row.quotas or {}),
    )
    # A plan that has left the configuration must not leave its tenants with no limit at all.
    plan = assigned or paid or (plans.free if row.self_serve or row.assigned_plan or row.paid_plan else None)
    metered = paid is not None and paid is plan and paid.overage_price is not None
    return Standing(
        tenant_id=row.tenant_id,
        plan=plan,
        assigned_plan=row.assigned_plan,
        paid_plan=row.paid_plan,
        quotas=quotas,
        overage=metered and row.pays_overage and quotas.sends is None,
        self_serve=row.self_serve,
        suspended_at=row.suspended_at,
        suspension=row.suspension,
        review=Review(row.review) if row.review else None,
        review_asked_at=row.review_asked_at,
        further=row.further,
    )

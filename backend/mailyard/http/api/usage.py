"""What the workspace has used, beside its limits."""

from datetime import date, timedelta
from typing import Annotated

from litestar import Router
from litestar.params import QueryParameter
from pydantic import Field

from mailyard.accounts.allowance import Measure
from mailyard.http.rest import ApiRequest, Out, Scope, get
from mailyard.usage.meter import Product, month_after, read_month
from mailyard.usage.standing import Review


class GaugeOut(Out):
    used: int
    limit: int | None = Field(description="Null if there is none.")


class SendsOut(GaugeOut):
    reserved: int = Field(description="On their way, and set aside from the limit.")
    overage: int = Field(description="Of those used: how many are billed beyond the plan.")
    overage_allowed: bool = Field(description="Whether sending goes on past the limit.")


class DayOut(Out):
    day: date
    product: Product
    sends: int


class UsageOut(Out):
    plan: str | None = Field(description="The plan's key.")
    suspended: bool
    suspension_reason: str | None
    review: Review | None = Field(description="Null for a workspace that needs none.")
    period_start: date
    period_end: date = Field(description="The first day of the next month.")
    sends: SendsOut
    contacts: GaugeOut
    mailboxes: GaugeOut
    storage: GaugeOut = Field(description="In bytes.")
    seats: GaugeOut = Field(description="Members and open invitations.")
    days: list[DayOut] = Field(description="Those of the month that had sends, in UTC.")


@get("/", scope=Scope.USAGE_READ)
def get_usage(
    request: ApiRequest,
    month: Annotated[str | None, QueryParameter(description="Such as 2027-01. By default this one.")] = None,
) -> UsageOut:
    """Sends are those of a calendar month in UTC. The limits and all else are as they are now."""
    usage = request.yard.usage
    statement = usage.statements.of(request.tenant_id, read_month(month))
    standing, end = statement.standing, month_after(statement.month)
    gauges = {measure: GaugeOut.of(gauge) for measure, gauge in statement.gauges.items()}
    days = usage.meter.days(request.tenant_id, statement.month, end - timedelta(days=1))
    return UsageOut(
        plan=standing.plan.key if standing.plan else None,
        suspended=standing.suspended_at is not None,
        suspension_reason=standing.suspension or None,
        review=standing.review,
        period_start=statement.month,
        period_end=end,
        sends=SendsOut(
            used=gauges[Measure.SENDS].used,
            limit=gauges[Measure.SENDS].limit,
            reserved=statement.reserved,
            overage=statement.overage,
            overage_allowed=standing.overage,
        ),
        contacts=gauges[Measure.CONTACTS],
        mailboxes=gauges[Measure.MAILBOXES],
        storage=gauges[Measure.STORAGE],
        seats=gauges[Measure.SEATS],
        days=[DayOut.of(day) for day in days],
    )


ROUTES = [Router("/usage", tags=["Usage"], route_handlers=[get_usage])]

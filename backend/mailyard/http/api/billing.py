"""The workspace's subscription. Paying takes a browser, so it is changed in the dashboard."""

from datetime import datetime

from litestar import Router
from pydantic import Field

from mailyard.http.rest import ApiRequest, Out, Scope, get
from mailyard.http.selling import only_with_stripe, payments_of


class SubscriptionOut(Out):
    plan: str | None = Field(description="The key of the plan subscribed to.")
    status: str = Field(description="Stripe's word, such as `active` or `past_due`.")
    period_end: datetime
    cancel_at: datetime | None
    grace_until: datetime | None = Field(description="Set while a payment is overdue.")
    lapsed: bool = Field(description="The grace period is over, and the free plan's limits apply.")


class BillingOut(Out):
    subscription: SubscriptionOut | None


@get("/", scope=Scope.BILLING_READ)
def get_billing(request: ApiRequest) -> BillingOut:
    """On an install that takes no payments, this answers 404."""
    account = payments_of(request).accounts.find(request.tenant_id)
    return BillingOut(subscription=SubscriptionOut.of(account) if account and account.status else None)


ROUTES = [Router("/billing", tags=["Workspace"], route_handlers=[get_billing], guards=[only_with_stripe])]

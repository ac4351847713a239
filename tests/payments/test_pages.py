from contextlib import closing

import pytest

from mailyard.accounts.scopes import Scope
from mailyard.settings import Settings
from mailyard.yard import Yard
from tests.support.web import text_of


def destination(response):
    return response.headers["Refresh"].removeprefix("0; url=")


def test_the_return_page_shows_the_plan_before_any_webhook(customer, stripe, dashboard):
    assert "Choose Pro" in text_of(dashboard.get("/billing"))
    leaving = dashboard.post("/billing/checkout", data={"plan": "pro"})
    [session] = stripe.books.sessions.values()
    assert destination(leaving) == session["url"]
    stripe.books.pay(session["id"])
    page = text_of(dashboard.get(session["success_url"].removeprefix(customer.yard.settings.public_url)))
    assert "Pro Current plan" in page
    assert "Change to Starter" in page
    again = dashboard.post("/billing/checkout", data={"plan": "starter"})
    assert (again.status_code, "already has a subscription" in again.text) == (409, True)


def test_the_owner_changes_cancels_and_keeps_a_plan_in_their_own_name(customer, stripe, dashboard):
    customer.subscribe("starter")
    assert "You are now on Pro." in dashboard.post("/billing/plan", data={"plan": "pro"}).text
    assert "Keep subscription" in dashboard.post("/billing/cancel").text
    assert "Renews" in dashboard.post("/billing/resume").text
    customer.hear()
    actions = ["plan.changed", "subscription.cancelled", "subscription.resumed"]
    assert customer.audit[1:] == [(action, "person") for action in actions]
    assert destination(dashboard.post("/billing/portal")).startswith(f"{stripe.url}/portal/")


def test_pages_open_while_stripe_is_down_and_say_why_nothing_changed(customer, stripe, dashboard):
    customer.subscribe()
    stripe.down = True
    assert "will show here shortly" in dashboard.get("/billing/return").text
    refused = dashboard.post("/billing/cancel")
    assert refused.status_code == 503
    assert "Stripe cannot be reached" in refused.text
    assert "Pro Current plan" in text_of(refused)


def test_a_failed_payment_shows_on_every_page_of_that_workspace(customer, stripe, dashboard, other_dashboard):
    customer.subscribe()
    customer.subscription["status"] = "past_due"
    customer.wait(hours=6)
    assert "A payment failed. The plan stays until 2027-01-11" in text_of(dashboard.get("/lists"))
    assert "payment failed" not in text_of(other_dashboard.get("/lists"))
    assert "Pay the open invoice" in text_of(dashboard.get("/billing"))
    customer.wait(days=7)
    assert "An invoice is unpaid" in text_of(dashboard.get("/lists"))


def test_a_workspace_whose_plan_the_operator_has_set_is_sold_nothing(customer, yard, dashboard):
    yard.usage.standings.assign_plan(customer.id, "starter")
    assert dashboard.post("/billing/checkout", data={"plan": "pro"}).status_code == 409
    page = text_of(dashboard.get("/billing"))
    assert "needs no subscription" in page
    assert "Choose Pro" not in page


def test_the_api_gives_a_tenant_its_own_subscription(customer, api_for, other_api):
    customer.subscribe()
    assert api_for(customer.id, [Scope.BILLING_READ]).get("/v1/billing").json()["subscription"] == {
        "plan": "pro",
        "status": "active",
        "period_end": "2027-02-03T09:00:00Z",
        "cancel_at": None,
        "grace_until": None,
        "lapsed": False,
    }
    assert other_api.get("/v1/billing").json() == {"subscription": None}


def test_without_a_key_there_is_no_billing(app, yard, dashboard, api, visitor):
    assert 'href="/billing"' in dashboard.get("/lists").text
    private = Settings(data_dir=yard.settings.data_dir, database_url=yard.settings.database_url)
    with closing(Yard(private, yard.clock, yard.resolver)) as app.state.yard:
        assert "/billing" not in dashboard.get("/lists").text
        answers = [
            dashboard.get("/billing"),
            dashboard.post("/billing/checkout"),
            visitor.get("/billing"),
            visitor.post("/webhooks/stripe"),
            api.get("/v1/billing"),
        ]
    assert [answer.status_code for answer in answers] == [404] * 5


@pytest.mark.parametrize(
    "wrong", [{"stripe_key": "pk_test_1"}, {"stripe_webhook_secret": "sk_test_1"}, {"grace_days": -1}]
)
def test_settings_that_cannot_work_are_refused(stripe, wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Settings(**stripe.settings | wrong)

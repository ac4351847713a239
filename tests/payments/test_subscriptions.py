import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from mailyard.accounts.limits import TooMany
from mailyard.errors import Conflict, Invalid, Unavailable
from mailyard.payments.payments import ACTS_A_MINUTE
from mailyard.providers.billing.model import StripeRefused
from tests.support.stripe.forms import Refused
from tests.support.stripe.stand_in import signed
from tests.support.system_mail import system_mail
from tests.support.yard import on_both_databases


def prices(subscription):
    return [item["price"]["id"] for item in subscription["items"]["data"]]


def test_paying_brings_the_plan_and_nothing_else_does(customer, stripe, clock):
    session = customer.check_out()
    customer.hear()
    assert customer.plan == "free"
    subscription = stripe.books.pay(session)
    customer.hear()
    assert (customer.plan, prices(subscription)) == ("pro", ["price_pro", "price_pro_overage"])
    assert customer.account.period_end == clock() + timedelta(days=30)
    assert customer.audit == [("subscription.started", "stripe")]
    for request in stripe.endpoint.requests:
        assert "telemetry" not in json.dumps(request.headers).lower()


@on_both_databases
def test_tabs_that_check_out_at_once_leave_one_customer_and_one_page_that_works(customer, stripe):
    with ThreadPoolExecutor(2) as tabs:
        sessions = list(tabs.map(customer.check_out, ["starter", "pro"]))
    assert len(stripe.books.customers) == 1
    assert sorted(stripe.books.sessions[one]["status"] for one in sessions) == ["expired", "open"]


@pytest.mark.parametrize("moment", ["before", "as it is expired"])
def test_a_payment_that_we_have_not_heard_of_stops_a_second_checkout(customer, stripe, moment):
    first = customer.check_out("starter")
    if moment == "before":
        stripe.books.pay(first)
    else:
        stripe.before("expire", lambda: stripe.books.pay(first))
    with pytest.raises(Conflict, match="already has a subscription"):
        customer.check_out("pro")
    assert (list(stripe.books.sessions), customer.plan) == ([first], "starter")


def test_no_second_page_opens_while_the_first_cannot_be_closed(customer, stripe):
    def refuse():
        raise Refused("Try later.")

    first = customer.check_out()
    stripe.before("expire", refuse)
    with pytest.raises(StripeRefused):
        customer.check_out()
    assert list(stripe.books.sessions) == [first]


def test_only_plans_with_a_price_are_sold_and_not_too_often(customer, yard):
    for plan in ("free", "", "gold"):
        with pytest.raises(Invalid, match="not for sale"):
            customer.check_out(plan)
    for _ in range(ACTS_A_MINUTE):
        with pytest.raises(Conflict, match="no subscription"):
            yard.payments.cancel(customer.id)
    with pytest.raises(TooMany):
        customer.check_out()


def test_events_that_come_twice_late_and_at_once_change_nothing(customer, stripe):
    customer.subscription = stripe.books.pay(customer.check_out())
    started = list(stripe.books.events)
    stripe.deliver(customer.hooks)
    with ThreadPoolExecutor(2) as workers:
        for done in [workers.submit(customer.work) for _ in range(2)]:
            done.result()
    stripe.books.cancel_subscription({}, customer.subscription["id"])
    customer.hear()
    customer.hear(started[::-1] * 2)
    assert customer.plan == "free"
    assert [action for action, _ in customer.audit] == ["subscription.started", "subscription.ended"]


def test_an_event_is_stored_and_answered_while_stripe_is_down(customer, stripe):
    stripe.books.pay(customer.check_out())
    stripe.down = True
    stripe.deliver(customer.hooks)
    assert len(customer.jobs()) == 2
    customer.work()
    assert customer.plan == "free"
    stripe.down = False
    customer.wait(minutes=1)
    assert customer.plan == "pro"


def test_an_event_needs_a_right_and_recent_signature(customer, stripe):
    stripe.books.pay(customer.check_out())
    body = json.dumps(stripe.books.events[-1]).encode()
    for content, headers in [
        (body, {}),
        (body, signed(body, "whsec_other")),
        (body, signed(body, age=600)),
        (body + b" ", signed(body)),
        (b"\xff", signed(b"\xff")),
    ]:
        assert customer.hooks.post("/webhooks/stripe", content=content, headers=headers).status_code == 403
    assert customer.jobs() == []


def test_lost_events_are_caught_up_on_and_an_idle_sweep_calls_no_one(customer, stripe):
    subscription = stripe.books.pay(customer.check_out())
    customer.wait(minutes=10)
    assert customer.plan == "pro"
    stripe.books.cancel_subscription({}, subscription["id"])
    calls = len(stripe.endpoint.requests)
    customer.wait(hours=5)
    assert len(stripe.endpoint.requests) == calls
    customer.wait(hours=1)
    assert customer.plan == "free"


@on_both_databases
def test_a_failed_payment_gives_grace_then_the_free_plan_and_paying_restores(customer, stripe, yard):
    customer.subscribe()
    stripe.books.card_works = False
    customer.end_period()
    customer.hear()
    assert (customer.plan, yard.usage.standings.get(customer.id).overage) == ("pro", False)
    customer.wait(days=6, hours=23, minutes=59)
    stripe.books.collect(customer.subscription)  # A retry that fails does not renew the grace.
    customer.hear()
    assert customer.plan == "pro"
    customer.wait(minutes=1)
    assert customer.plan == "free"
    customer.wait(days=1)
    failed, lapsed = system_mail(yard, "owner@example.com")
    assert (failed.subject, failed.path) == ("Acme: A payment failed", "/billing")
    assert "10 February 2027" in " ".join(failed.text.split())
    assert lapsed.subject == "Acme: The free plan's limits now apply"
    with pytest.raises(Conflict, match="Pay the open invoice"):
        yard.payments.change_plan(customer.id, "starter")
    stripe.books.card_works = True
    stripe.books.collect(customer.subscription)
    customer.hear()
    assert (customer.plan, customer.account.grace_until) == ("pro", None)
    actions = [action for action, _ in customer.audit]
    assert actions[1:] == ["payment.failed", "grace_period.ended", "payment.recovered"]


def test_no_one_loses_a_plan_while_stripe_cannot_be_asked(customer, stripe):
    customer.subscribe()
    stripe.books.card_works = False
    customer.end_period()
    customer.hear()
    stripe.down = True
    customer.wait(days=30)
    assert customer.plan == "pro"


def test_an_unpaid_subscription_is_cancelled_at_once(customer, stripe, yard):
    customer.subscribe()
    stripe.books.card_works = False
    customer.end_period()
    yard.payments.cancel(customer.id)
    assert (customer.subscription["status"], customer.plan) == ("canceled", "free")
    assert system_mail(yard)[-1].subject == "Acme: Your subscription has ended"


def test_a_plan_changes_on_the_same_subscription_unless_the_card_is_declined(customer, stripe, yard):
    customer.subscribe("starter")
    stripe.books.card_works = False
    with pytest.raises(StripeRefused, match="Your card was declined"):
        yard.payments.change_plan(customer.id, "pro")
    assert customer.plan == "starter"
    stripe.books.card_works = True
    yard.payments.change_plan(customer.id, "pro")
    assert (customer.plan, prices(customer.subscription)) == ("pro", ["price_pro", "price_pro_overage"])
    stripe.lose_answer(customer.subscription["id"])
    with pytest.raises(Unavailable):
        yard.payments.change_plan(customer.id, "starter")
    customer.wait(minutes=1)
    assert (customer.plan, prices(customer.subscription)) == ("starter", ["price_starter"])


def test_a_cancelled_plan_lasts_to_the_end_of_its_period(customer, stripe, yard):
    customer.subscribe()
    end = customer.subscription["items"]["data"][0]["current_period_end"]
    stripe.books.update_subscription({"cancel_at": end}, customer.subscription["id"])  # As the portal does.
    yard.payments.resume(customer.id)
    assert customer.subscription["cancel_at"] is None
    yard.payments.cancel(customer.id)
    assert (customer.plan, customer.account.cancel_at) == ("pro", customer.account.period_end)
    customer.end_period()
    customer.wait(minutes=1)
    assert customer.plan == "free"
    customer.subscribe("starter")
    assert (customer.plan, len(stripe.books.customers)) == ("starter", 1)


def test_a_subscriber_keeps_the_plan_when_its_price_is_replaced(customer):
    customer.subscribe("starter")
    item = customer.subscription["items"]["data"][0]
    item["price"] = item["price"] | {"id": "price_of_last_year"}
    customer.wait(days=1)
    assert customer.plan == "starter"


def test_a_customer_that_was_deleted_at_stripe_is_made_again(customer, stripe):
    customer.subscribe()
    stripe.books.delete_customer(customer.account.customer_id)
    customer.hear()
    assert customer.plan == "free"
    customer.subscribe()
    assert (customer.plan, len(stripe.books.customers)) == ("pro", 2)


def test_deleting_a_workspace_ends_its_subscription_and_later_events_are_ignored(customer, stripe, yard):
    customer.subscribe()
    stripe.lose_answer(customer.subscription["id"])
    yard.tenancy.deletion.begin(customer.id, "Acme")
    for _ in range(3):
        customer.work()
    waiting = customer.jobs()
    stripe.deliver(customer.hooks)
    assert (customer.subscription["status"], customer.account, customer.jobs()) == ("canceled", None, waiting)

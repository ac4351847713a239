import random

import pytest

from mailyard.deliverability.feedback.facts import Fact
from mailyard.deliverability.feedback.origins import Origin
from mailyard.errors import Conflict
from mailyard.mail.trail import Stream
from mailyard.stores.ledger.deliveries import State
from tests.support.stripe.forms import Refused
from tests.support.yard import on_both_databases

INCLUDED = 100
PLANS = f"""
free = {{ name = "Free", sends = 10 }}
starter = {{ name = "Starter", sends = 50 }}
pro = {{ name = "Pro", sends = {INCLUDED} }}
"""


@pytest.fixture
def settings(settings, tmp_path):
    (tmp_path / "plans.toml").write_text(PLANS)
    return settings.model_copy(update={"plans_file": tmp_path / "plans.toml"})


def fail():
    raise Refused("Something went wrong on Stripe's end.", 500, "api_error")


def values(stripe):
    return [int(event["payload"]["value"]) for event in stripe.books.meter_events]


@pytest.fixture
def send(customer, yard):
    """On Pro, with this month's included sends used up."""
    customer.subscribe()

    def send(count):
        origin = Origin("batch", customer.id, Stream.BULK, None, [], {"product": "campaign"})
        with yard.stores.database.write() as connection:
            yard.usage.meter.count(
                connection, [Fact(origin, "a@example.org", yard.clock(), State.SENT)] * count
            )

    send(INCLUDED)
    return send


@on_both_databases
def test_only_the_sends_beyond_the_plan_are_reported_and_each_once(customer, stripe, send):
    customer.wait(minutes=10)
    assert values(stripe) == []
    for count in (7, 0, 5, 0):
        send(count)
        customer.wait(minutes=10)
    assert (values(stripe), stripe.books.billed) == ([7, 5], 12)


@pytest.mark.parametrize("hours", [22, 25, 40 * 24])
@pytest.mark.parametrize("arrived", [True, False])
def test_a_report_in_doubt_is_billed_once_however_late_we_return(customer, stripe, send, arrived, hours):
    send(3)
    customer.wait(minutes=10)
    send(7)
    stripe.lose_answer("meter_events") if arrived else stripe.before("meter_events", fail)
    customer.wait(minutes=10)
    send(5)
    customer.yard.clock.advance(hours=hours)
    if hours > 30 * 24:
        stripe.books.end_period(customer.subscription)
    customer.wait(minutes=10)
    assert (values(stripe), stripe.books.billed) == ([3, 7, 5], 15)


def test_the_meter_is_not_asked_until_it_has_summed_the_last_attempt(customer, stripe, send):
    send(7)
    stripe.before("meter_events", fail)
    customer.wait(minutes=10)
    stripe.lose_answer("meter_events")
    customer.wait(hours=22, minutes=59)
    for _ in range(2):
        customer.wait(minutes=2)
    assert not any("event_summaries" in request.path for request in stripe.endpoint.requests)
    send(5)
    customer.wait(days=1, hours=1)
    assert values(stripe) == [7, 5]


def test_a_neighbour_in_the_same_minute_is_not_taken_for_a_lost_report(customer, stripe, send, yard, clock):
    send(7)
    customer.wait(minutes=10)
    send(7)
    stripe.before("meter_events", fail)
    yard.payments.accounts.read_again(customer.id)
    customer.wait(seconds=1)
    customer.wait(days=2)
    assert values(stripe) == [7, 7]


def test_any_run_of_failures_bills_exactly_what_was_sent(customer, stripe, send, yard):
    dice = random.Random(9)
    for _ in range(25):
        send(dice.randrange(9))
        mishap = dice.choice(["none", "lost", "lost", "failed", "down"])
        stripe.down = mishap == "down"
        if mishap == "lost":
            stripe.lose_answer("meter_events")
        elif mishap == "failed":
            stripe.before("meter_events", fail)
        customer.wait(minutes=dice.choice([1, 11, 22 * 60, 25 * 60]))
    stripe.down = False
    for _ in range(4):
        customer.wait(hours=3)
    [month] = yard.usage.meter.overages(yard.clock().date().replace(month=1, day=1))
    assert stripe.books.billed == month.overage > 50


def test_last_months_overage_is_reported_after_the_month_has_ended(customer, stripe, send):
    send(7)
    customer.wait(days=28)
    send(5)  # These are within the new month's allowance.
    customer.wait(minutes=10)
    assert values(stripe) == [7]


@pytest.mark.parametrize(("minutes", "billed"), [(10, 7), (120, 0)])
def test_the_last_sends_reach_the_last_invoice_or_are_waived(customer, stripe, send, yard, minutes, billed):
    yard.payments.cancel(customer.id)
    send(7)
    customer.end_period()
    customer.wait(minutes=minutes)
    customer.subscribe()
    customer.wait(days=1)
    assert (sum(values(stripe)), stripe.books.billed) == (billed, billed)


def test_a_closing_account_pays_for_its_overage(customer, stripe, send, yard):
    send(7)
    yard.payments.close_account(customer.id)
    assert stripe.books.billed == 7
    assert "invoice_now=true" in stripe.endpoint.requests[-1].path


def test_a_meter_that_would_miscount_gets_nothing_until_it_is_mended(customer, stripe, send):
    [meter] = stripe.books.meters.values()
    meter["event_time_window"] = "hour"
    send(7)
    customer.wait(minutes=10)
    assert values(stripe) == []
    meter["event_time_window"] = None
    customer.wait(minutes=10)
    assert values(stripe) == [7]


def test_a_month_that_is_used_up_cannot_be_handed_back_for_a_smaller_plan(customer, stripe, send, yard):
    send(7)
    with pytest.raises(Conflict, match="when the next month begins"):
        yard.payments.change_plan(customer.id, "starter")
    yard.clock.advance(days=28)
    yard.payments.change_plan(customer.id, "starter")
    assert (customer.plan, stripe.books.billed) == ("starter", 7)


def test_nothing_is_reported_after_a_restore_and_what_is_in_doubt_is_waived(customer, stripe, send, yard):
    send(7)
    yard.recovery.begin()
    customer.wait(minutes=10)
    assert values(stripe) == []
    yard.recovery.release()
    send(5)
    customer.wait(minutes=10)
    assert values(stripe) == [5]

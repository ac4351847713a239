"""Providers that fail, hang or have a rate."""

import asyncio
import threading
from datetime import timedelta

import pytest

from mailyard.delivery.providers import tables
from mailyard.delivery.providers.breakers import after_failure
from mailyard.delivery.providers.model import Failover, Health
from mailyard.errors import Unavailable
from mailyard.notifications.channels.room import CALLS_PER_ACCOUNT, Room, Seat
from mailyard.notifications.model import Person, Stage
from mailyard.notifications.sms.tables import pauses
from mailyard.providers.outcome import Outcome, Result
from tests.notifications.channels.conftest import NUMBER, TAKEN, number, texts
from tests.support.endpoint import HANG, Answer
from tests.support.push import ANDROID, fcm_values, google
from tests.support.web import text_of
from tests.support.yard import on_both_databases


@pytest.fixture
def patient(monkeypatch):
    """A call that hangs does so until the test ends."""
    monkeypatch.setattr("mailyard.providers.http.DEADLINE_SECONDS", 600)


def test_texts_pushes_and_webhooks_wait_out_a_suspension_and_go_once(lanes, yard, clock):
    twilio, fcm, hook = lanes.twilio(), lanes.endpoint(google), lanes.endpoint()
    yard.providers.accounts.create(lanes.tenant_id, "fcm", fcm_values(fcm.url))
    yard.providers.accounts.create(lanes.tenant_id, "webhook", {})
    ada = yard.people.put(lanes.tenant_id, Person(id="ada"))
    held = [
        lanes.release("sms", NUMBER),
        lanes.release("push", yard.devices.register(lanes.tenant_id, "ada", ANDROID).id, person=ada),
        lanes.release("webhook", hook.url, person=Person(webhook_url=hook.url)),
    ]
    yard.usage.standings.suspend(lanes.tenant_id, "Complaints")
    lanes.start("sms", "push", "webhook")
    for notice in held:
        lanes.waiting(notice, "suspended")
    assert twilio.requests + fcm.requests + hook.requests == []

    yard.usage.standings.restore(lanes.tenant_id)
    clock.advance(minutes=5)
    assert [(lanes.ended(one).stage, lanes.delivery(one).attempts) for one in held] == [(Stage.SENT, 1)] * 3


def test_a_hanging_provider_starves_no_other_tenant_or_channel(lanes, yard, sink, other_tenant_id, patient):
    hanging, others = lanes.twilio(HANG), lanes.twilio(tenant_id=other_tenant_id)
    yard.domains.add(lanes.tenant_id, "example.com", verified=True)
    lanes.relay(sink)
    yard.providers.accounts.create(lanes.tenant_id, "fcm", fcm_values(lanes.endpoint(google).url))
    ada = yard.people.put(lanes.tenant_id, Person(id="ada"))
    phone = yard.devices.register(lanes.tenant_id, "ada", ANDROID).id
    stuck = [lanes.release("sms", number(n)) for n in range(40)]
    lanes.start("sms", "email", "push")
    hanging.wait_for(CALLS_PER_ACCOUNT)
    free = [
        lanes.release("sms", NUMBER, tenant_id=other_tenant_id),
        *(lanes.release("email", f"reader{n}@example.org") for n in range(5)),
        *(lanes.release("push", phone, person=ada) for _ in range(5)),
    ]
    assert [lanes.ended(one).stage for one in free] == [Stage.SENT] * 11
    assert (len(hanging.requests), len(others.requests), len(sink.arrivals)) == (CALLS_PER_ACCOUNT, 1, 5)
    assert {lanes.read(one).stage for one in stuck} == {Stage.RELEASED}
    assert sum(lanes.delivery(one) is not None for one in stuck) == CALLS_PER_ACCOUNT


def test_a_second_provider_takes_over_and_the_first_is_probed_and_comes_back(lanes, yard, clock):
    first, second = lanes.twilio(Answer(503), name="First"), lanes.twilio(name="Second")
    lanes.start("sms")
    for n in range(5):
        assert lanes.delivery(lanes.ended(lanes.release("sms", number(n)))).reply.startswith("Second: ")
        clock.advance(seconds=0.1)
    assert (len(first.requests), len(second.requests)) == (3, 5)
    [trouble] = yard.providers.troubles(lanes.tenant_id)
    assert ("First is failing" in trouble, "Second has taken over" in trouble) == (True, True)
    first.default = TAKEN
    clock.advance(seconds=2)
    assert lanes.delivery(lanes.ended(lanes.release("sms", NUMBER))).reply.startswith("First: ")
    assert (lanes.health(first), yard.providers.troubles(lanes.tenant_id)) == (Health(), [])


def test_what_may_have_been_handed_over_is_not_given_to_the_second(lanes):
    lanes.twilio(Answer(500))
    second, notice = lanes.twilio(), lanes.release("sms", NUMBER)
    lanes.start("sms")
    assert (lanes.ended(notice).stage, second.requests) == (Stage.UNKNOWN, [])


def test_a_switch_on_approval_waits_for_it_and_ends_when_the_first_recovers(lanes, api, dashboard, clock):
    first = lanes.twilio(Answer(429, headers={"Retry-After": "300"}))
    second = lanes.twilio(name="Spare", failover=Failover.APPROVAL)
    path = f"/v1/providers/{second.account.id}"
    assert api.post(f"{path}/switch").status_code == 409
    lanes.start("sms")
    notices = []
    for n in range(2):
        notices.append(lanes.release("sms", number(n)))
        lanes.waiting(notices[-1], "A switch to Spare waits for approval.")
    assert (len(first.requests), second.requests, api.get(path).json()["switch"]) == (1, [], "offered")
    assert "Switch to it" in text_of(dashboard.get("/providers"))
    assert api.post(f"{path}/switch").json()["switch"] == "approved"
    assert [lanes.delivery(lanes.ended(one, step=0.01)).attempts for one in notices] == [1, 1]
    first.default = TAKEN
    clock.advance(seconds=300)
    lanes.ended(lanes.release("sms", NUMBER))
    assert (len(texts(first)), len(second.requests), api.get(path).json()["switch"]) == (2, 2, None)


def test_a_senders_rate_holds_over_all_dispatchers_and_burns_no_attempt(lanes, clock):
    times = []
    lanes.twilio(lambda request: times.append(clock()) or TAKEN, rate=0.1)
    notices = [lanes.release("sms", number(n)) for n in range(4)]
    lanes.start("sms")
    lanes.start("sms")
    for count in range(1, 5):
        lanes.until(lambda: len(times) >= count)  # noqa: B023
        clock.advance(seconds=11)
    assert [lanes.delivery(lanes.ended(one)).attempts for one in notices] == [1] * 4
    assert len(set(times)) == 4


@pytest.mark.parametrize(("down_for", "pause"), [(0, 2), (16, 16), (3600, 60)])
def test_probes_grow_rarer_while_a_provider_stays_down(clock, down_for, pause):
    health = Health(3, "", clock() - timedelta(seconds=down_for), clock())
    assert after_failure(health, Outcome(Result.BLOCKED), clock()).probe_at == clock() + timedelta(
        seconds=pause
    )


def test_nothing_is_sent_while_consent_cannot_be_read_and_others_go_on(lanes, yard, monkeypatch):
    find, twilio = yard.stores.suppressions.find, lanes.twilio()

    def unreadable(tenant_id, channel, addresses):
        if NUMBER in addresses:
            raise Unavailable("The ledger is down.")
        return find(tenant_id, channel, addresses)

    monkeypatch.setattr(yard.stores.suppressions, "find", unreadable)
    held, other = lanes.release("sms", NUMBER), lanes.release("sms", number(1))
    lanes.start("sms")
    lanes.waiting(held, "could not check")
    lanes.ended(other, step=0.01)
    assert [one.form["To"] for one in twilio.requests] == [number(1)]
    monkeypatch.undo()
    assert lanes.ended(held, step=1).stage is Stage.SENT


def test_one_recipients_hanging_server_holds_up_no_other_recipients_webhook(lanes, yard, patient):
    yard.providers.accounts.create(lanes.tenant_id, "webhook", {})
    hanging, working = lanes.endpoint(HANG), lanes.endpoint()
    for n in range(CALLS_PER_ACCOUNT + 4):
        lanes.release("webhook", f"shop{n}", person=Person(webhook_url=f"{hanging.url}/{n}"))
    lanes.start("webhook")
    hanging.wait_for(CALLS_PER_ACCOUNT)
    notice = lanes.release("webhook", "ada", person=Person(webhook_url=working.url))
    assert (lanes.ended(notice).stage, len(hanging.requests)) == (Stage.SENT, CALLS_PER_ACCOUNT)


@on_both_databases
def test_no_text_is_spent_on_finding_that_a_provider_still_fails(lanes, clock):
    first, second = lanes.twilio(Answer(502)), lanes.twilio()
    lanes.start("sms")
    assert {lanes.ended(lanes.release("sms", number(n))).stage for n in range(3)} == {Stage.UNKNOWN}
    for n in range(3):
        clock.advance(seconds=61)
        assert lanes.ended(lanes.release("sms", number(n))).stage is Stage.SENT
    assert (len(first.requests), len(texts(first)), len(second.requests)) == (6, 3, 3)
    first.default = TAKEN
    clock.advance(seconds=61)
    lanes.ended(lanes.release("sms", NUMBER))
    assert (len(texts(first)), lanes.health(first)) == (4, Health())


def test_one_countrys_bad_sender_stops_no_other_countrys_texts(lanes, yard):
    def answer(request):
        return Answer(400, {"code": 21606}) if request.form["From"] == "Acme" else TAKEN

    twilio = lanes.twilio(answer, senders="GB Acme 10000")
    british = [lanes.release("sms", f"+44770090012{n}") for n in range(4)]
    lanes.start("sms")
    for notice in british:
        lanes.waiting(notice, "the sender does not belong")
    assert lanes.health(twilio) == Health()
    assert lanes.ended(lanes.release("sms", NUMBER)).stage is Stage.SENT
    yard.providers.accounts.update(lanes.tenant_id, twilio.account.id, {"senders": "* +14155559999 10000"})
    assert {lanes.ended(one, step=0.01).stage for one in british} == {Stage.SENT}


def test_a_text_that_waited_for_its_rate_obeys_a_retry_after_that_came_meanwhile(lanes, clock):
    twilio = lanes.twilio(Answer(429, headers={"Retry-After": "300"}), rate=1)
    both = threading.Event()
    refusal, twilio.default = twilio.default, lambda request: both.wait(20) and refusal
    lanes.release("sms", number(1))
    lanes.start("sms")
    twilio.wait_for(1)
    count, counted = lanes.yard.stores.signals.count, threading.Event()
    lanes.yard.stores.signals.count = lambda *arguments: counted.set() or count(*arguments)
    second = lanes.release("sms", number(2))
    assert counted.wait(20)
    both.set()
    lanes.until(lambda: lanes.health(twilio).down_since)
    clock.advance(seconds=1)
    lanes.waiting(second, "too many requests")
    assert len(twilio.requests) == 1


def test_a_call_that_was_in_flight_does_not_cut_a_retry_after_short(clock):
    asked = after_failure(Health(), Outcome(Result.BLOCKED, retry_after=20), clock())
    assert after_failure(asked, Outcome(Result.BLOCKED), clock()).probe_at == clock() + timedelta(seconds=20)


def test_a_webhook_waits_rather_than_go_to_an_account_with_no_url(lanes, yard):
    accounts = yard.providers.accounts
    first = accounts.create(lanes.tenant_id, "webhook", {"url": (gone := lanes.endpoint()).url})
    accounts.create(lanes.tenant_id, "webhook", {})
    gone.close()
    notice = lanes.release("webhook", "ada")
    lanes.start("webhook")
    lanes.waiting(notice, "is failing")
    accounts.update(lanes.tenant_id, first.id, {"url": lanes.endpoint().url})
    assert lanes.ended(notice).stage is Stage.SENT


def test_an_approval_does_not_outlast_the_order_that_it_was_given_for(lanes, yard):
    first, spare = lanes.twilio(), lanes.twilio(failover=Failover.APPROVAL).account
    with yard.stores.database.write() as connection:
        connection.execute(tables.accounts.update().filter_by(id=first.account.id).values(failures=1))
    assert yard.providers.switch(lanes.tenant_id, spare.id).approved
    yard.providers.accounts.delete(lanes.tenant_id, first.account.id)
    lanes.twilio(first=True)
    assert not yard.providers.accounts.get(lanes.tenant_id, spare.id).may_take_over


def test_resuming_a_template_calls_its_texts_at_once(lanes, yard, clock):
    row = {"tenant_id": lanes.tenant_id, "template_id": "tpl_offer", "filtered": 10, "reported": 10}
    with yard.stores.database.write() as connection:
        connection.execute(pauses.insert(), row | {"paused_at": clock()})
    lanes.twilio()
    notice = lanes.release("sms", NUMBER, template_id="tpl_offer")
    lanes.start("sms")
    lanes.waiting(notice, "is paused")
    yard.sms_pauses.resume(lanes.tenant_id, "tpl_offer")
    assert lanes.ended(notice).stage is Stage.SENT


def test_the_room_forgets_a_server_that_no_call_is_open_to(stores, clock):
    async def visit():
        room, seat = Room(stores.signals, clock), Seat("prv_1", "shop.example")
        assert await room.enter(seat, "ntc_1") is None
        held = len(room._calls)
        room.leave(seat)
        return held, len(room._calls)

    assert asyncio.run(visit()) == (2, 0)

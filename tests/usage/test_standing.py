from datetime import timedelta

import pytest

from mailyard.accounts.allowance import IN_REVIEW, SUSPENDED
from mailyard.delivery.events import EventType, TenantEvent
from mailyard.errors import Barred, Invalid
from mailyard.notifications import topics
from mailyard.paging import Paging
from mailyard.providers.model import Channel
from mailyard_workers import events
from tests.support.dispatching import EVERYONE, once_half_are_sent
from tests.support.feedback import answer
from tests.support.mailboxes import deliver, raw_message
from tests.support.notifications import notices_of, notify, route
from tests.support.outbox import GRACE, post, post_outside, send, states, subjects
from tests.support.sending import SENDER, people
from tests.support.server import eventually
from tests.support.system_mail import system_mail
from tests.support.yard import on_both_databases, tenant_id_of
from tests.usage.conftest import Books
from tests.usage.lanes import notices_running, running

LANE = topics.LANES[Channel.EMAIL]


def test_a_running_campaign_stops_and_carries_on_with_nobody_twice(yard, sink, sending, books, visitor):
    campaign_id = sending.schedule(sending.make_list(EVERYONE))
    once_half_are_sent(sink, lambda: books.do("suspend", "Complaints"))
    with sending.dispatching(1):
        sending.drain()
        assert len(sink.arrivals) <= len(EVERYONE) // 2 + 2
        assert sending.run(campaign_id).notice == SUSPENDED
        leaving = visitor.post(sink.arrivals[0].unsubscribe_url, data={"List-Unsubscribe": "One-Click"})
        assert leaving.status_code == 200
        sink.on_data = lambda address: None
        yard.clock.advance(days=5)
        books.do("restore")
        sending.drain()
    assert sorted(one for one in sink.recipients if one in EVERYONE) == EVERYONE
    assert (sending.campaign(campaign_id).status, books.sends()) == ("completed", len(EVERYONE))


def test_single_mail_outlasts_a_long_suspension_while_incoming_mail_goes_on(yard, books, ada, bob, tenant_id):
    outside = send(yard, ada, GRACE)
    post(yard)
    inside = send(yard, ada, bob.address)
    letter = yard.letters.send(
        tenant_id, sender=ada.named_address, to=SENDER, subject="Hi", html="a", text="a"
    )
    books.do("suspend", "Complaints")
    with pytest.raises(Barred):
        send(yard, ada, bob.address)
    deliver(yard, bob, raw_message("Incoming"))
    yard.clock.advance(days=5)
    post_outside(yard)
    assert (states(yard, ada, outside), subjects(yard, bob)) == ({GRACE: "queued"}, ["Incoming"])
    assert yard.letters.get(tenant_id, letter.id).reply == SUSPENDED

    books.do("restore")
    yard.clock.advance(minutes=5)
    post_outside(yard)
    assert states(yard, ada, outside) | states(yard, ada, inside) == {GRACE: "sent", bob.address: "sent"}
    assert yard.letters.get(tenant_id, letter.id).state == "sent"


def test_a_notification_waits_and_expires_only_if_its_sender_said_when(yard, sending, books, tenant_id):
    kept = notify(yard, tenant_id)
    code = notify(yard, tenant_id, expires_at=yard.clock() + timedelta(minutes=5))
    route(yard)
    books.do("suspend", "Complaints")

    def settle():
        yard.stores.timers.fire_due()
        eventually(lambda: not yard.stores.bus.backlog().get(LANE), every=0.01)
        return [notices_of(yard, one)[Channel.EMAIL].stage for one in (kept, code)]

    with notices_running(yard, Channel.EMAIL):
        assert settle() == ["released", "released"]
        for _ in range(2):
            yard.clock.advance(hours=20)
            yard.usage.sweep()
            assert settle() == ["released", "failed"]
        books.do("restore")
        yard.clock.advance(minutes=5)
        assert settle() == ["sent", "failed"]


def test_events_wait_too(yard, sending, books, tenant_id, endpoint):
    yard.events.endpoints.create(tenant_id, endpoint.url, [EventType.SENT])
    yard.events.announce(tenant_id, [TenantEvent("one", EventType.SENT, yard.clock(), {})])
    books.do("suspend", "Complaints")
    with running(events, yard):
        eventually(lambda: "events" not in yard.stores.bus.backlog(), every=0.01)
        assert not endpoint.requests
        books.do("restore")
        yard.clock.advance(minutes=1)
        yard.stores.timers.fire_due()
        assert len(eventually(lambda: endpoint.requests, every=0.01)) == 1


def test_a_campaign_that_falls_due_while_suspended_starts_on_restore(yard, sending, books, api, dashboard):
    campaign_id = sending.schedule(sending.make_list(people(2)))
    with pytest.raises(Invalid):
        books.do("suspend", " ")
    books.do("suspend", "<b>Spam</b>")
    assert not answer(sending)
    assert sending.campaign(campaign_id).notice == SUSPENDED
    assert api.post(f"/v1/campaigns/{campaign_id}/resume").status_code == 403
    assert "&lt;b&gt;Spam" in dashboard.get("/campaigns").text
    books.do("restore")
    assert len(answer(sending)) == 2
    assert [one.subject for one in system_mail(yard)] == [
        "Acme: Sending is suspended",
        "Acme: Sending has been restored",
    ]


@on_both_databases
def test_a_new_senders_campaign_waits_for_approval(yard, sending, other_tenant_id, tenant_id, books):
    first, second = sorted([tenant_id, other_tenant_id])
    Books(yard, other_tenant_id).enrol()
    books.enrol()
    sending.schedule(sending.make_list(people(2)))
    assert (len(answer(sending)), books.sends()) == (2, 2)
    yard.clock.advance(days=31)
    campaign_id = sending.schedule(sending.make_list(people(2)))
    assert not answer(sending)
    assert sending.campaign(campaign_id).notice == IN_REVIEW

    with pytest.raises(Barred):
        yard.allowance.require_sends(other_tenant_id, 4)
    page = yard.usage.standings.awaiting_review(Paging(1))
    rest = yard.usage.standings.awaiting_review(Paging(1, page.next_cursor))
    assert [(one.tenant_id, one.review_asked_at) for one in (*page.items, *rest.items)] == [
        (first, yard.clock()),
        (second, yard.clock()),
    ]
    books.do("refuse", "Bought list")
    assert books.left == 0
    books.do("approve")
    assert (len(answer(sending)), books.left) == (2, None)


def test_a_further_workspace_brings_no_new_allowance(yard, dashboard):
    yard.team.workspaces.most_owned = 2
    dashboard.post("/workspaces", data={"name": "Side"})
    assert "can send once the operator has approved it" in dashboard.get("/usage").text
    side = Books(yard, tenant_id_of(yard, "Side"))
    with pytest.raises(Barred):
        yard.allowance.require_sends(side.tenant_id, 1)
    side.do("approve")
    assert side.left is None

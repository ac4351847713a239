from datetime import timedelta

from mailyard.campaigns.schedule import Once
from mailyard.delivery.events import EventType, TenantEvent
from mailyard.notifications import topics
from mailyard.providers.model import Channel
from mailyard.recovery.doubts import CAMPAIGN_IN_DOUBT, SEQUENCE_IN_DOUBT
from mailyard.recovery.hold import HELD
from mailyard.sequences.pauses import Overdue
from mailyard.stores.mailboxes.records import Role
from mailyard_workers import events
from tests.support.factors import logged
from tests.support.mailboxes import deliver, raw_message
from tests.support.notifications import notify, route
from tests.support.outbox import GRACE, post, send, subjects
from tests.support.sending import SENDER, people
from tests.support.sequences import ADA
from tests.support.server import eventually
from tests.support.web import text_of
from tests.support.yard import on_both_databases
from tests.usage.lanes import notices_running, running


def test_no_lane_sends_until_the_release(yard, sending, tenant_id, sink, endpoint, ada):
    yard.recovery.begin()
    campaign_id = sending.schedule(sending.make_list(people(2)))
    notify(yard, tenant_id)
    send(yard, ada, GRACE)
    yard.letters.send(tenant_id, sender=ada.named_address, to=SENDER, subject="Hi", html="a", text="a")
    yard.events.endpoints.create(tenant_id, endpoint.url, [EventType.BOUNCED])
    yard.events.announce(tenant_id, [TenantEvent("one", EventType.BOUNCED, yard.clock(), {})])
    deliver(yard, ada, raw_message("Incoming"))

    def settle():
        def is_quiet():
            post(yard)
            lanes = (topic for topic in yard.stores.bus.backlog() if topic.startswith(("email.", "events")))
            return not any(lanes) and topics.LANES[Channel.EMAIL] not in yard.stores.bus.backlog()

        route(yard)
        sending.tick()
        sending.tick()  # The first ends the chunk's wait, and the second releases it.
        eventually(is_quiet, every=0.01)

    with sending.dispatching(1), notices_running(yard, Channel.EMAIL), running(events, yard):
        settle()
        assert sending.run(campaign_id).notice == HELD
        yard.clock.advance(minutes=100)  # Longer than a letter is otherwise tried for.
        settle()
        assert (sink.recipients, endpoint.requests, subjects(yard, ada)) == ([], [], ["Incoming"])
        waiting = {one.key: one.waiting for one in yard.recovery.release().queues}
        assert waiting == {
            "campaign_mail": 2,
            "notifications": 1,
            "mailbox_mail": 1,
            "letters": 1,
            "webhooks": 1,
        }
        yard.clock.advance(minutes=5)
        settle()
    assert sorted(sink.recipients) == sorted([*people(2), "ada@example.org", GRACE, SENDER.address])
    assert len(endpoint.requests) == 1


@on_both_databases
def test_what_may_have_gone_since_the_backup_stays_paused(yard, sending, series, sink):
    list_id, now = sending.make_list(people(2), "Others"), yard.clock()
    series.begin()
    series.append({"email": ADA})
    under_way = sending.schedule(list_id)
    sending.tick()
    since, later = (sending.schedule(list_id, when=Once(now + timedelta(hours=one))) for one in (1, 9))
    yard.clock.advance(hours=2)
    yard.recovery.begin(now)
    assert {one.id for one in yard.recovery.release().paused} == {under_way, since, series.id}

    sending.send_all(1)
    assert sink.recipients == []
    assert [sending.campaign(one).status for one in (under_way, since, later)] == [
        "paused",
        "paused",
        "scheduled",
    ]
    assert (sending.campaign(since).notice, series.sequence.notice) == (CAMPAIGN_IN_DOUBT, SEQUENCE_IN_DOUBT)
    series.do("resume", Overdue.SKIP)
    yard.campaigns.resume(sending.tenant_id, under_way)
    sending.send_all(1)
    assert sorted(sink.recipients) == people(2)
    assert [one.id for one in yard.recovery.waiting().paused] == [since]


def test_the_console_releases_and_resumes_if_nothing_was_lost(yard, sending, dashboard, other_dashboard):
    list_id = sending.make_list(people(2))
    ours, theirs = sending.schedule(list_id), sending.schedule(list_id)
    yard.campaigns.pause(sending.tenant_id, theirs)
    yard.console.operators.grant("owner@example.com")
    yard.recovery.begin()
    assert "Sending is held" in text_of(other_dashboard.get("/campaigns"))
    assert other_dashboard.post("/operator/recovery/release").status_code == 404
    page = text_of(dashboard.get(f"/campaigns/{ours}"))
    assert (f"Paused. {CAMPAIGN_IN_DOUBT}" in page, "rate doubles" in page) == (True, False)
    assert "Review and release" in text_of(dashboard.get("/operator"))
    assert "News Campaign Acme" in text_of(dashboard.get("/operator/recovery"))

    assert (
        "Sending is released"
        in dashboard.post("/operator/recovery/release", data={"nothing_lost": "on"}).text
    )
    assert [sending.campaign(one).status for one in (ours, theirs)] == ["scheduled", "paused"]
    assert "Sending is held" not in text_of(other_dashboard.get("/campaigns"))
    assert [one.actor.name for one in logged(yard, None, "sending.released")] == ["owner@example.com"]


def test_commands_hold_and_release(yard, commands):
    assert commands.refusal("recovery", "release") == "Error: Sending is not held."
    assert "mailyard recovery release" in commands.run("recovery", "begin").stdout
    assert commands.json("recovery", "status")["held"]
    assert not commands.json("recovery", "release")["held"]
    assert yard.recovery.hold.read() is None


def test_clients_that_saw_later_changes_start_afresh(yard, ada, ada_api):
    deliver(yard, ada, raw_message("Kept"))
    before = yard.reader.state(ada)
    yard.recovery.begin()
    for number in range(3):  # They take the UIDs of lost mail.
        deliver(yard, ada, raw_message(f"New {number}"))
    now = yard.reader.state(ada)
    assert all(now.folders[key].uid_validity > one.uid_validity for key, one in before.folders.items())
    assert now.folder(Role.INBOX).total == 4
    for seen in (before.change_seq, before.change_seq + 2):
        assert ada_api.get("/v1/sync", params={"since": seen}).status_code == 410
    assert len(ada_api.get("/v1/sync", params={"since": now.change_seq - 3}).json()["changes"]) == 3

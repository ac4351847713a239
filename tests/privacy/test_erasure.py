import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from mailyard.accounts.audit.log import Filter
from mailyard.campaigns import fanout
from mailyard.campaigns.ab.design import AbTest, Variant
from mailyard.campaigns.chunks import batch_id
from mailyard.campaigns.schedule import Once
from mailyard.errors import Invalid, NotFound, Unavailable
from mailyard.notifications.model import Content, Envelope, Person
from mailyard.paging import Paging
from mailyard.privacy.requests import Status
from mailyard.providers.model import Channel
from mailyard.stores.ledger.deliveries import Decision, State
from mailyard.stores.ledger.erased import is_alias
from mailyard.stores.mailboxes.records import Role
from mailyard_workers import notices
from tests.support import outbox
from tests.support.feedback import DEAD, answer, learn
from tests.support.mailboxes import deliver, raw_message
from tests.support.notifications import SENDER, notices_of, notify, route
from tests.support.privacy import (
    EMAIL,
    FORMER,
    PHONE,
    USER_ID,
    erase,
    export,
    places_naming,
    upkeep,
    work,
)
from tests.support.sending import people
from tests.support.server import eventually
from tests.support.yard import on_both_databases


def status(yard, request):
    return yard.privacy.requests.get(request.tenant_id, request.id).status


def totals(sending, campaign_id):
    return sending.counts(campaign_id), sending.yard.runs.reactions(sending.run(campaign_id).id)


@on_both_databases
def test_an_export_has_all_of_a_person_and_after_erasure_no_store_names_them(
    yard, tenant_id, life, sending, ada
):
    files = export(yard, tenant_id, email=FORMER)
    listed = {name[:-5]: json.loads(content) for name, content in files.items() if name.endswith(".json")}
    assert listed["person"] == {"emails": [EMAIL, FORMER], "phones": [PHONE], "user_ids": [USER_ID]}
    assert [name for name, records in listed.items() if not records] == ["mailboxes"]
    assert [(one["address"], one["state"]) for one in listed["campaigns"]] == [
        (FORMER, "failed"),
        (EMAIL, "sent"),
        (EMAIL, "sent"),
    ]
    assert len(listed["notifications"]) == 5
    everything = b"".join(content for name, content in files.items() if name.endswith(".json"))
    assert b"ann@example.org" not in everything
    assert b"token-of-a-phone" not in everything
    assert b"at nowhere" not in everything
    assert not any(b"Blind copy" in content for content in files.values())

    yard.tenancy.exports.start(tenant_id)
    work(yard)
    before = [totals(sending, one) for one in life.campaigns]
    assert len(places_naming(yard)) > 35

    request = erase(yard, tenant_id, phone="+1 (415) 555-0177", correspondence=True)
    upkeep(yard, minutes=2)

    assert status(yard, request) is Status.COMPLETED
    assert places_naming(yard) == set()
    assert yard.mail_search.find(ada, "zebulon", Paging()).items == []
    assert [totals(sending, one) for one in life.campaigns] == before
    assert outbox.subjects(yard, ada) == ["Unrelated"]
    assert sending.deliveries(life.campaigns[1])["ann@example.org"].state is State.SENT
    with yard.imports.rejected_rows(tenant_id, life.import_id).open() as file:
        assert b"not an address" in file.read()
    notice = notices_of(yard, life.shared)["email"]
    assert {one: yard.stores.deliveries.find(notice.id, one).state for one in notice.addresses} == {
        "ann@example.org": State.SENT,
        next(filter(is_alias, notice.addresses)): State.SENT,
    }

    yard.unsubscribes.leave(life.token, everything=True)
    assert yard.unsubscribes.look_up(life.token).left_everything
    assert places_naming(yard) == set()


@on_both_databases
def test_the_operators_searches_lose_the_address_unless_they_were_in_another_workspace(
    yard, tenant_id, other_tenant_id
):
    for within in (None, tenant_id, other_tenant_id):
        yard.console.finder.search(EMAIL.title(), within)
    erase(yard, tenant_id)
    searches = yard.audit.walk(None, Filter(action="message.looked_up"))
    assert {one.details.get("workspace"): one.target.lower() for one in searches} == {
        None: "(erased)",
        tenant_id: "(erased)",
        other_tenant_id: EMAIL,
    }


def test_an_archive_that_was_being_made_meanwhile_does_not_outlast_the_erasure(yard, tenant_id):
    archive = yard.tenancy.exports.start(tenant_id)
    yard.stores.leases.acquire(f"job {archive.id}", "another process", timedelta(minutes=1))
    request = erase(yard, tenant_id)
    assert request.status is Status.WAITING
    for _ in range(2):
        upkeep(yard, minutes=2)
    assert (status(yard, request), yard.tenancy.exports.all(tenant_id)) == (Status.COMPLETED, [])


def test_mail_stays_unless_it_is_chosen(yard, tenant_id, ada, bob):
    outbox.send(yard, bob, ada.address, subject="From Bob")
    sent = outbox.send(yard, ada, bob.address, subject="To Bob")
    yard.clock.advance(minutes=1)
    outbox.post(yard)

    assert erase(yard, tenant_id, email=bob.address).status is Status.COMPLETED
    assert outbox.subjects(yard, bob) == ["To Bob"]
    assert list(outbox.states(yard, ada, sent).values()) == [State.SENT]

    erase(yard, tenant_id, email=bob.address, mailbox=True)
    assert yard.directory.at(bob.address) is None
    assert (outbox.subjects(yard, ada), outbox.subjects(yard, ada, Role.SENT)) == (["From Bob"], ["To Bob"])

    request = erase(yard, tenant_id, email=bob.address, correspondence=True)
    upkeep(yard, minutes=2)
    assert status(yard, request) is Status.COMPLETED
    assert places_naming(yard, ["bob@", "kahn"]) == set()


def test_scheduled_mail_to_them_is_not_sent_and_a_similar_address_is_left_alone(yard, tenant_id, ada):
    outbox.send(yard, ada, EMAIL, send_at=yard.clock().replace(hour=15))
    deliver(yard, ada, raw_message("Another person", sender=f"mr.{EMAIL}"))
    outbox.post(yard)
    assert erase(yard, tenant_id, correspondence=True).status is Status.COMPLETED
    yard.clock.advance(days=1)
    outbox.post(yard)
    assert outbox.subjects(yard, ada, Role.SCHEDULED) == outbox.subjects(yard, ada, Role.SENT) == []
    assert outbox.subjects(yard, ada) == ["Another person"]


def test_another_workspace_keeps_the_same_person(yard, tenant_id, other_tenant_id):
    list_id = yard.lists.create(other_tenant_id, "Theirs").id
    yard.contacts.append(other_tenant_id, list_id, [{"email": EMAIL}])
    yard.people.users.put(other_tenant_id, Person(USER_ID, EMAIL))
    kept = notify(yard, other_tenant_id, USER_ID, ["in_app"], content=Content("Hi", "Hi"))
    erase(yard, tenant_id)
    erase(yard, tenant_id, user_id=USER_ID)
    assert yard.lists.get(other_tenant_id, list_id).size == 1
    assert yard.people.users.get(other_tenant_id, USER_ID).person.email == EMAIL
    assert yard.history.summary(other_tenant_id, kept.id).notification.id == kept.id


def test_a_number_that_another_user_shares_is_not_taken_along(yard, tenant_id):
    yard.people.users.put(tenant_id, Person(USER_ID, EMAIL, PHONE))
    yard.people.users.put(tenant_id, Person("spouse", "spouse@example.net", PHONE))
    identify = yard.privacy.requests.identify
    subject = identify(tenant_id, EMAIL.upper())
    assert (subject.emails, subject.phones, subject.user_ids) == ((EMAIL,), (), (USER_ID,))
    assert identify(tenant_id, phone=PHONE).user_ids == ("spouse", USER_ID)
    with pytest.raises(Invalid):
        identify(tenant_id, EMAIL, PHONE)


@pytest.mark.parametrize("erased", [(0, 8), (3, 4, 5, 2), (2, 1, 0)])
def test_a_run_still_lists_each_place_once_and_finds_everyone_else(
    yard, tenant_id, sending, monkeypatch, erased
):
    monkeypatch.setattr(fanout, "CHUNK_SIZE", 3)
    everyone = people(9)
    campaign_id = sending.schedule(sending.make_list(everyone))
    answer(sending)
    for place in erased:
        erase(yard, tenant_id, email=everyone[place])

    run, listed, cursor = sending.run(campaign_id), [], None
    while not listed or cursor:
        page = yard.recipients.page(run, Paging(2, cursor))
        listed, cursor = [*listed, *page.items], page.next_cursor
    expected = [None if place in erased else one for place, one in enumerate(everyone)]
    assert [None if is_alias(one.address) else one.address for one in listed] == expected
    assert {one.state for one in listed} == {State.SENT}
    stay = list(filter(None, expected))
    assert [yard.recipients.get(run, one).delivery.state for one in stay] == [State.SENT] * len(stay)
    assert [one.address for one in yard.recipients.page(run, Paging(), prefix="reader").items] == stay
    assert places_naming(yard, [everyone[place] for place in erased]) == set()


def test_a_running_campaign_mails_neither_them_nor_anyone_twice(yard, tenant_id, sending, monkeypatch):
    monkeypatch.setattr(fanout, "CHUNK_SIZE", 3)
    everyone = people(6)
    list_id = sending.make_list(everyone)
    campaign_id = sending.schedule(list_id)
    sending.tick()
    sent, queued = everyone[0], everyone[4]
    yard.stores.deliveries.decide(
        batch_id(sending.run(campaign_id).id, 0), {sent: Decision(State.SENT, "250 Ok")}
    )

    requests = [erase(yard, tenant_id, email=one) for one in (sent, queued)]
    assert [(one.status, one.waiting_for) for one in requests] == [
        (Status.WAITING, "a campaign that is being sent")
    ] * 2
    yard.campaigns.pause(tenant_id, campaign_id)
    answer(sending)
    upkeep(yard, minutes=1)
    assert [status(yard, one) for one in requests] == [Status.COMPLETED] * 2

    yard.contacts.append(tenant_id, list_id, [{"email": sent}, {"email": queued}])
    yard.campaigns.resume(tenant_id, campaign_id)
    sending.send_all(1)
    mailed = [one.recipient for one in yard.outbox.page(tenant_id, Paging()).items]
    assert sorted(mailed) == [everyone[place] for place in (1, 2, 3, 5)]
    counts = sending.counts(campaign_id)
    assert (counts.total, counts.sent, counts.cancelled, counts.queued) == (6, 5, 1, 0)


def test_a_bounce_counts_once_and_asking_to_send_again_reaches_nobody(yard, tenant_id, sending):
    campaign_id = sending.schedule(sending.make_list([EMAIL, *people(2)]))
    answer(sending, {EMAIL: DEAD}.get)
    learn(yard)
    erase(yard, tenant_id)
    learn(yard)
    assert totals(sending, campaign_id)[1]["bounced"] == 1
    assert yard.campaigns.retry(tenant_id, campaign_id, [State.FAILED]) == 1
    sending.send_all(1)
    assert yard.outbox.page(tenant_id, Paging()).items == []
    assert (sending.counts(campaign_id).sent, sending.counts(campaign_id).queued) == (2, 0)


def test_an_alias_has_the_variant_that_the_person_had(yard, tenant_id, sending):
    test = AbTest((Variant("A"), Variant("B"), Variant("C")), sample_percent=100)
    definition = sending.define(sending.make_list(everyone := people(4)))
    definition = replace(definition, content=replace(definition.content, ab_test=test))
    campaign_id = yard.campaigns.create(tenant_id, definition, Once(yard.clock())).id
    answer(sending)
    for one in everyone:
        erase(yard, tenant_id, email=one)
    run_id, aliases = sending.run(campaign_id).id, list(sending.deliveries(campaign_id))
    assert all(map(is_alias, aliases))
    assert [test.variant_of(run_id, one) for one in aliases] == [
        test.variant_of(run_id, one) for one in everyone
    ]


@pytest.mark.parametrize("operation", ["deliveries.anonymise", "suppressions.forget"])
def test_an_erasure_that_an_outage_stops_goes_on_later(yard, tenant_id, sending, monkeypatch, operation):
    def down(*_):
        raise Unavailable("The ledger is down.")

    campaign_id = sending.schedule(sending.make_list([EMAIL, FORMER.replace("zq", "ann")]))
    answer(sending)
    port, name = operation.split(".")
    with monkeypatch.context() as patch:
        patch.setattr(getattr(yard.stores, port), name, down)
        request = erase(yard, tenant_id)
    assert request.status is Status.RUNNING
    assert 0 < request.percent < 100
    work(yard)
    assert status(yard, request) is Status.COMPLETED
    assert places_naming(yard) == set()
    assert [one.state for one in sending.deliveries(campaign_id).values()] == [State.SENT] * 2


def test_notifications_on_their_way_are_stopped_and_others_still_get_theirs(yard, tenant_id, sending):
    hello = Content("Hello", "Hello")
    own = notify(yard, tenant_id, Person(email=EMAIL), content=hello)
    later = yard.clock().replace(hour=15)
    both = Envelope(SENDER, to=(EMAIL, "ann@example.org"))
    shared = notify(yard, tenant_id, Person(email=EMAIL), content=hello, envelope=both, send_at=later)
    route(yard)

    request = erase(yard, tenant_id)
    assert request.status is Status.WAITING
    upkeep(yard, days=0.3)
    assert status(yard, request) is Status.COMPLETED
    with pytest.raises(NotFound):
        yard.history.summary(tenant_id, own.id)
    route(yard)
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(notices.run, yard, stop, [Channel.EMAIL])
        try:
            eventually(lambda: notices_of(yard, shared)["email"].stage.final)
        finally:
            stop.set()
    notice = notices_of(yard, shared)["email"]
    states = [yard.stores.deliveries.find(notice.id, one).state for one in notice.addresses]
    assert states == [State.SUPPRESSED, State.SENT]
    assert places_naming(yard) == set()


def test_the_audit_log_records_it_without_the_address_and_keeps_a_members_trail(yard, tenant_id):
    yard.audit.write(tenant_id, "suppression.added", EMAIL)
    yard.audit.write(tenant_id, "member.role_changed", "owner@example.com")
    request = erase(yard, tenant_id)
    erase(yard, tenant_id, email="owner@example.com")
    assert yard.audit.about(tenant_id, EMAIL) == []
    assert "member.role_changed" in [one.action for one in yard.audit.about(tenant_id, "owner@example.com")]
    entries = yard.audit.walk(tenant_id, Filter())
    assert {one.action for one in entries if one.target_id == request.id} == {
        "person.erasure_requested",
        "person.erased",
    }

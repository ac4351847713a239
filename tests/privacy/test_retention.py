import pytest

from mailyard.accounts.audit.log import Filter
from mailyard.campaigns.chunks import batch_id
from mailyard.errors import Conflict, NotFound, Unavailable
from mailyard.notifications.model import Content, Person
from mailyard.privacy.retention.policies import FOUR_YEARS, Policy
from mailyard.stores.ledger.deliveries import State
from mailyard.stores.ledger.suppressions import Reason
from tests.support import outbox
from tests.support.feedback import DEAD, answer, suppressed
from tests.support.history import attempt
from tests.support.mailboxes import deliver, raw_message
from tests.support.notifications import notify
from tests.support.privacy import EMAIL, places_naming, upkeep, work
from tests.support.sending import people

DELIVERY_RECORDS = {
    "chunk_contacts",
    "chunk_recipients",
    "deliveries",
    "delivery_events",
    "feed_items",
    "feedback_evidence",
    "letters",
    "notices",
    "notification_addresses",
    "notifications",
    "outgoing_messages",
    "report_deeds",
    "run_reactions",
}


def test_by_default_delivery_records_and_the_log_last_four_years_and_totals_stay(
    yard, tenant_id, life, sending
):
    def totals():
        return [(sending.counts(one), yard.runs.reactions(sending.run(one).id)) for one in life.campaigns]

    before, held = totals(), places_naming(yard)
    assert held >= DELIVERY_RECORDS
    upkeep(yard, days=FOUR_YEARS - 1)
    assert places_naming(yard) == held

    upkeep(yard, days=2)
    assert places_naming(yard) == held - DELIVERY_RECORDS - {"audit_entries"}
    assert list(yard.audit.walk(tenant_id, Filter())) == []
    assert totals() == before


def test_an_expired_run_is_never_queued_counted_or_sent_again(yard, tenant_id, sending, monkeypatch):
    def down(_):
        raise Unavailable("The ledger is down.")

    campaign_id = sending.schedule(sending.make_list(everyone := people(3)))
    answer(sending, {everyone[0]: DEAD}.get)
    counts, run_id = sending.counts(campaign_id), sending.run(campaign_id).id
    yard.privacy.retention.put(tenant_id, Policy(delivery_days=30))
    with monkeypatch.context() as patch:
        patch.setattr(yard.stores.deliveries, "forget", down)
        upkeep(yard, days=31)
    assert sending.deliveries(campaign_id) == {}
    work(yard)

    assert yard.stores.deliveries.read(batch_id(run_id, 0)) == {}
    with pytest.raises(Conflict, match="expired"):
        yard.campaigns.retry(tenant_id, campaign_id, [State.FAILED])
    with pytest.raises(NotFound):
        yard.recipients.get(sending.run(campaign_id), everyone[1])
    yard.privacy.chores.moved[0](tenant_id, batch_id(run_id, 0))
    assert answer(sending) == {}
    assert sending.counts(campaign_id) == counts
    assert sending.campaign(campaign_id).status == "completed"


def test_what_is_unfinished_or_young_or_another_workspaces_stays(yard, tenant_id, other_tenant_id, sending):
    hello = {"content": Content("Hello", "Hello")}
    paused = sending.schedule(sending.make_list(everyone := people(2)))
    answer(sending, {everyone[0]: State.DEFERRED}.get)
    deferred = notify(yard, tenant_id, Person(email=EMAIL), **hello)
    attempt(yard, deferred, state="deferred")
    theirs = notify(yard, other_tenant_id, Person(email=EMAIL), **hello)
    attempt(yard, theirs)
    yard.clock.advance(days=20)
    young = notify(yard, tenant_id, Person(email=EMAIL), **hello)
    attempt(yard, young)
    yard.privacy.retention.put(tenant_id, Policy(delivery_days=30))
    upkeep(yard, days=11)
    assert yard.privacy.retention.applied_at(tenant_id) == yard.clock()
    assert [one.state for one in sending.deliveries(paused).values()] == [State.DEFERRED, State.SENT]
    assert all(yard.history.summary(one.tenant_id, one.id) for one in (deferred, theirs, young))


def test_mail_consent_and_bounces_expire_when_asked_but_an_opt_out_never(yard, tenant_id, ada, joining):
    deliver(yard, ada, raw_message("Old", "quackenbush"))
    joining.join(joining.form())
    contact = joining.contact()
    for reason in Reason:
        yard.suppression_list.add(tenant_id, f"{reason}@example.org", reason)
    yard.clock.advance(days=80)
    deliver(yard, ada, raw_message("New"))
    yard.suppression_list.add(tenant_id, "lately@example.org", Reason.BOUNCED)
    yard.privacy.retention.put(tenant_id, Policy(mail_days=90, consent_days=90, suppression_days=90))
    upkeep(yard)
    assert len(outbox.subjects(yard, ada)) == 2

    upkeep(yard, days=11)
    assert outbox.subjects(yard, ada) == ["New"]
    assert joining.sign_ups() == []
    assert places_naming(yard, ["quackenbush", "203.0.113."]) <= {"rate_counters"}
    assert [one.status for one in yard.contacts.get(tenant_id, contact.id).memberships] == ["subscribed"]
    assert [one.partition("@")[0] for one in suppressed(yard, tenant_id)] == [
        "complained",
        "lately",
        "unsubscribed",
    ]

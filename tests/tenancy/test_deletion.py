import io
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

import pytest
from sqlalchemy import select

from mailyard.accounts.audit.entries import Filter
from mailyard.accounts.operators import Operators
from mailyard.delivery.chores import forget_batches
from mailyard.errors import Unavailable
from mailyard.mailboxes import returns
from mailyard.paging import Paging
from mailyard.regions.atlas import Atlas
from mailyard.regions.placement import DEFAULT, Placement
from mailyard.stores.bus import DeadLetter, Message
from mailyard.stores.jobs.queue import Interrupted, Job
from mailyard.stores.ledger.deliveries import Decision, State
from mailyard.stores.schema import TABLE_GROUPS
from mailyard.tenancy.deletion import LAST_LOOK, SETTLING
from mailyard_workers import dispatcher, events, fanout, feedback, ingest, notices, outbox, router
from tests.support.feedback import learn
from tests.support.mailboxes import arrival, deliver, raw_message
from tests.support.sending import people
from tests.support.server import eventually
from tests.support.tracking import BROWSER, count_hits, links_of
from tests.support.web import Dashboard, text_of
from tests.support.workspace import Workspace, run_jobs
from tests.support.yard import on_both_databases

PASSING = {
    "bus_messages",
    "hits",
    "idempotency_keys",
    "leases",
    "rate_counters",
    "system_letters",
    "wake_ups",
}
"""These expire by themselves."""
CONSUMERS = (
    *(ingest.file, ingest.learn, ingest.wake_snoozed, outbox.run, fanout.run, router.run, events.run),
    *(feedback.read_mail, feedback.read_events, feedback.end_rests, notices.run),
    partial(dispatcher.run, connections=1),
)


def everything(yard):
    """Each row of each store as (table, text), and each blob's pins."""
    found = {("pins", str(pin)) for part in range(256) for pin in yard.stores.blobs.pins(f"{part:02x}")}
    for group, database in yard.stores.table_groups.items():
        with database.read() as connection:
            for name, table in TABLE_GROUPS[group].tables.items():
                found |= {(name, repr(tuple(row))) for row in connection.execute(select(table))}
    return found


def erase(yard):
    yard.clock.now += SETTLING
    run_jobs(yard)


def consume_the_bus(yard):
    stop = threading.Event()
    with ThreadPoolExecutor(len(CONSUMERS)) as threads:
        running = [threads.submit(role, yard, stop) for role in CONSUMERS]
        try:
            eventually(lambda: not yard.stores.bus.backlog().keys() - {"jobs"}, every=0.02)
        finally:
            stop.set()
    assert [one.result() for one in running] == [None] * len(running)


def leave_work_undone(yard, doomed):
    """On the bus, among the dead letters, in jobs and in the leases."""
    waiting, dead = (arrival(yard, doomed.mailbox, raw_message(doomed.mark)).message() for _ in range(2))
    yard.stores.bus.publish([waiting])
    yard.stores.bus.dead_topic.put(DeadLetter("1", dead.topic, dead.key, "Oops", yard.clock()), dead)
    returned = Message(returns.TOPIC, "msg_1", f"for {doomed.id}".encode())
    yard.stores.bus.dead_topic.put(DeadLetter("2", returned.topic, "msg_1", "Oops", yard.clock()), returned)
    doomed.call("POST", "/campaigns/{draft_campaign}/schedule", {"scheduled_at": yard.clock().isoformat()})
    yard.firing.fire_due(fence=1)
    yard.stores.timers.fire_due()
    doomed.make("old_list", "/lists", {"name": "Old"})
    doomed.call("PUT", "/lists/{old_list}/append", {"contacts": [{"email": doomed.reader}]})
    doomed.call("DELETE", "/lists/{old_list}")
    deliver(yard, yard.directory.find(doomed.ids["shared_mailbox"]), raw_message(doomed.mark))
    doomed.call("DELETE", "/mailboxes/{shared_mailbox}")
    with yard.stores.database.write() as connection:
        forget_batches(connection, doomed.id, ["out_gone"])
    yard.stores.deliveries.decide("out_gone", {doomed.reader: Decision(State.SENT, "250 Ok")})
    doomed.call("POST", "/workspace/exports")
    atlas = Atlas(yard.stores.leases, yard.stores.database, "east")
    atlas.place(doomed.id, Placement("west"), atlas.read().seat(DEFAULT))


@on_both_databases
def test_a_deleted_tenant_leaves_no_trace_and_the_other_is_unchanged(yard, visitor, clock):
    kept = Workspace(yard, visitor, "wombat")
    Atlas(yard.stores.leases, yard.stores.database, "east").read()
    before = everything(yard)
    doomed = Workspace(yard, visitor, "quokka")
    leave_work_undone(yard, doomed)
    full = everything(yard)
    assert len({table for table, _ in full - before}) > 85

    doomed.call("POST", "/workspace/deletion", {"name": "Quokka"})
    clock.now += SETTLING
    for steps in range(1, 200, 23):  # It dies again and again, each time further on.
        left = count(steps, -1)

        def checkpoint(left=left):
            if not next(left):
                raise Interrupted

        try:
            yard.tenancy.deletion.run(Job(doomed.id, doomed.id, 1, checkpoint))
            break
        except Interrupted:
            assert yard.tenants.exists(doomed.id)
    run_jobs(yard)
    after = everything(yard)
    theirs = (doomed.mark, doomed.mark.title(), *doomed.ids.values())

    def traces(rows):
        return sorted(row for row in rows if any(one in row[1] for one in theirs))

    assert steps > 1
    assert [row for row in (before & full) - after if row[0] not in PASSING] == []
    assert {table for table, _ in after - before} - PASSING == {"audit_entries", "tenant_deletions"}

    # What comes late: work on the bus, and readers of mail that was sent.
    email = doomed.emails[doomed.reader]
    visitor.get(links_of(email.html)[0], headers=BROWSER, follow_redirects=False)
    assert visitor.post(email.unsubscribe_url, data={"List-Unsubscribe": "One-Click"}).status_code < 500
    assert visitor.get(email.unsubscribe_url).status_code == 404
    count_hits(yard)
    consume_the_bus(yard)
    learn(yard)
    assert yard.stores.bus.dead_topic.letters() == []
    late = [row for row in traces(everything(yard)) if "'sys_" not in row[1]]
    assert {table for table, _ in late} - PASSING == {"audit_entries", "tenant_deletions"}

    yard.stores.blobs.put(doomed.id, io.BytesIO(b"From a client that was slow."), pin="late")
    clock.now += LAST_LOOK
    yard.tenancy.sweep()
    run_jobs(yard)
    clock.advance(days=7)
    yard.stores.idempotency_keys.sweep()
    yard.stores.signals.sweep()
    yard.tracking.counter.sweep()
    yard.system_letters.sweep()
    yard.stores.leases.acquire("anything", "test", SETTLING)
    [(table, record)] = [row for row in traces(everything(yard)) if "'jobs'" not in row[1]]
    assert (table, "workspace.deleted" in record) == ("audit_entries", True)
    assert not (yard.settings.data_dir / "blobs" / doomed.id).exists()
    token = yard.mail_sessions.open_in_app(kept.mailbox).access_token
    assert len(kept.call("GET", "/search", params={"q": "marmalade"}, token=token)["data"]) == 1


def test_access_and_sending_end_at_once_and_the_domain_is_free(
    yard, sending, dashboard, api, ada, ada_api, other_tenant_id
):
    campaign_id = sending.schedule(sending.make_list(people(3)))
    sending.tick()
    refused = dashboard.post("/workspace/deletion", data={"name": "acme"})
    assert (refused.status_code, "exactly: Acme" in text_of(refused)) == (422, True)
    assert api.get("/v1/lists").status_code == 200

    assert "“Acme” is deleted." in text_of(dashboard.post("/workspace/deletion", data={"name": "Acme"}))
    assert dashboard.get("/lists").url.path == "/sign-in"
    assert (api.get("/v1/lists").status_code, ada_api.get("/v1/folders").status_code) == (401, 401)
    with sending.dispatching(1):
        sending.drain()
    assert sending.counts(campaign_id).sent == 0
    assert yard.outbox.page(sending.tenant_id, Paging()).items == []
    assert yard.domains.add(other_tenant_id, "example.com", verified=True).verified_at
    [entry] = yard.audit.page(None, Filter(action="workspace.deleted"), Paging()).items
    assert (entry.target, entry.actor.name) == ("Acme", "owner@example.com")


@pytest.mark.parametrize("tie", ["workspace", "operator"])
def test_a_person_with_another_tie_keeps_their_account(yard, app, open_client, tenant_id, tie):
    dashboard = open_client(Dashboard(app)).sign_in(yard, "owner@example.com")
    if tie == "workspace":
        yard.tenants.create("Initech", "owner@example.com")
    else:
        Operators(yard.stores.database, yard.clock).grant("owner@example.com")
    yard.tenancy.deletion.begin(tenant_id, "Acme")
    erase(yard)
    assert not yard.tenants.exists(tenant_id)
    page = dashboard.get("/account")
    assert (page.url.path, "Initech" in page.text) == ("/account", tie == "workspace")


def test_nothing_is_erased_while_work_that_had_begun_may_go_on(yard, tenant_id, clock):
    export = yard.tenancy.exports.start(tenant_id)
    yard.tenancy.deletion.begin(tenant_id, "Acme")
    run_jobs(yard)
    assert yard.tenancy.exports.get(tenant_id, export.id).status == "running"
    yard.stores.leases.acquire(f"job {export.id}", "another process", 2 * SETTLING)
    erase(yard)
    assert yard.tenants.exists(tenant_id)
    erase(yard)
    assert not yard.tenants.exists(tenant_id)


def test_the_rows_stay_until_what_they_name_outside_has_been_ended(yard, tenant_id):
    outages = [Unavailable("Down.")]

    def farewell(tenant_id):
        if outages:
            raise outages.pop()

    yard.tenancy.deletion.farewells.append(farewell)
    yard.tenancy.deletion.begin(tenant_id, "Acme")
    erase(yard)
    assert yard.tenants.exists(tenant_id)
    erase(yard)
    assert not yard.tenants.exists(tenant_id)

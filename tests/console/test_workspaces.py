import threading

import pytest
from sqlalchemy import event

from mailyard.accounts.allowance import Measure
from mailyard.accounts.audit.entries import Filter
from mailyard.console import audit_trail
from mailyard.console.quotas import quota_text, read_quota
from mailyard.console.roll import Group
from mailyard.deliverability.insight.rollups import slot_of
from mailyard.deliverability.insight.tables import COUNTED, rollups
from mailyard.errors import Barred, Invalid
from mailyard.paging import Paging
from tests.support.sending import people
from tests.support.web import text_of
from tests.support.yard import on_both_databases


def count(yard, tenant_id, **counts):
    names = dict.fromkeys(("domain", "stream", "provider", "cause", "unplaced", "reply"), "")
    row = {"tenant_id": tenant_id, "slot": slot_of(yard.clock()), **names, **dict.fromkeys(COUNTED, 0)}
    with yard.stores.database.write() as connection:
        connection.execute(rollups.insert(), row | counts)


def names(yard, search="", group=None):
    return [one.tenant.name for one in yard.console.roll.walk(search, group)]


@on_both_databases
def test_workspaces_are_found_by_name_domain_member_and_reputation(yard, tenant_id, other_tenant_id, clock):
    yard.domains.add(tenant_id, "roast.example.com")
    small = yard.tenants.create("100% Small", "small@example.net").id
    count(yard, tenant_id, accepted=950, refused=50)
    clock.advance(days=31)
    count(yard, tenant_id, accepted=990, refused=10, returned=10)
    count(yard, other_tenant_id, accepted=1000, complained=2)
    count(yard, small, accepted=1, refused=1)

    assert names(yard, "ACM") == names(yard, "roast") == names(yard, tenant_id) == ["Acme"]
    assert names(yard, "owner@example.org") == names(yard, group=Group.AT_RISK) == ["Globex"]
    assert names(yard, "%") == ["100% Small"]
    acme = yard.console.roll.get(tenant_id)
    assert (acme.reputation.bounce_rate, acme.at_risk) == (0.02, False)
    first = yard.console.roll.page(Paging(2))
    assert [one.tenant.id for one in yard.console.roll.page(Paging(2, first.next_cursor)).items] == [
        tenant_id
    ]


def test_a_page_of_workspaces_takes_no_query_for_each(yard, tenant_id, ada):
    def queries():
        made = []
        with yard.stores.database.read() as connection:
            engine_class = type(connection.engine)
        event.listen(engine_class, "before_cursor_execute", note := lambda *call: made.append(call[2]))
        yard.console.roll.page(Paging())
        event.remove(engine_class, "before_cursor_execute", note)
        return len(made)

    few = queries()
    for number in range(5):
        made = yard.tenants.create(f"Shop {number}", f"shop{number}@example.net")
        yard.console.decisions.change_quotas(made.id, {Measure.SENDS: "10"})

    assert 0 < few == queries()


def test_a_suspension_needs_a_reason_stops_sending_and_is_undone(yard, operator, tenant_id, recorded):
    here = f"/operator/tenants/{tenant_id}"
    assert "Give a reason" in text_of(operator.post(f"{here}/suspend", data={"reason": " "}))

    assert "Suspended. <b>Phishing" in text_of(
        operator.post(f"{here}/suspend", data={"reason": "<b>Phishing"})
    )
    with pytest.raises(Barred):
        yard.allowance.require_sends(tenant_id, 1)

    operator.post(f"{here}/restore")
    yard.allowance.require_sends(tenant_id, 1)
    assert recorded() == [("workspace.suspended", tenant_id), ("workspace.restored", tenant_id)]
    assert "root@example.net" in text_of(operator.get("/operator/audit-log?actor=operator&q=acme"))


def test_quotas_and_ramps_are_set_and_a_mistake_keeps_the_typing(yard, operator, sending, tenant_id):
    here = f"/operator/tenants/{tenant_id}"
    refused = operator.post(f"{here}/quotas", data={"sends": "1,200", "storage": "5"})
    assert "must have a unit" in text_of(refused)
    assert 'value="1,200"' in refused.text

    assert 'value="5 GB"' in operator.post(f"{here}/quotas", data={"sends": "1,200", "storage": "5gb"}).text
    assert yard.allowance.sends_left(tenant_id) == 1200

    assert "0 of 50 today" in text_of(operator.post(f"{here}/warm-up", data={"domain": "example.com"}))
    assert yard.warm_up.domains(tenant_id)[0].imposed
    assert "no plans" in text_of(operator.post(f"{here}/plan", data={"plan": "pro"}))


@pytest.mark.parametrize("size", [0, 1, 1025, 3 * 2**29, 10**9, 2**53])
def test_a_shown_quota_reads_back_as_it_was(size):
    assert all(read_quota(measure, quota_text(measure, size)) == size for measure in Measure)


@pytest.mark.parametrize("typed", ["-1", "1,5", "1.5", "1e3", "٣", "9" * 19])
def test_a_count_that_could_be_misread_is_refused(typed):
    with pytest.raises(Invalid):
        read_quota(Measure.SENDS, typed)


def test_a_new_sender_is_judged_by_its_waiting_campaign_which_goes_once_approved(
    yard, operator, dashboard, sending, tenant_id, other_tenant_id, recorded
):
    with yard.stores.database.write() as connection:
        yard.allowance.enrol(connection, tenant_id)
        yard.allowance.enrol(connection, other_tenant_id)
    bought = [{"email": one} for one in people(yard.settings.review_allowance + 1)]
    campaign_id = sending.schedule(sending.make_list(bought, "Leads"), html="<p>You have won</p>")
    sending.tick()
    assert sending.campaign(campaign_id).status == "held"
    waiting = dashboard.get(f"/campaigns/{campaign_id}").text
    assert "It goes out by itself" in waiting
    assert "this late" not in waiting

    assert "Acme" in text_of(operator.get("/operator/review"))
    dossier = operator.get(here := f"/operator/review/{tenant_id}")
    assert all(fact in text_of(dossier) for fact in ("Leads", "201 people", "example.com Verified"))
    frame = operator.get(f"{here}/campaigns/{campaign_id}/0")
    assert "You have won" in frame.text
    assert "You have won" not in dossier.text
    assert frame.headers["Content-Security-Policy"].startswith("sandbox")
    loads = f"img-src data: {yard.settings.public_url}/i/; font-src data:"
    assert frame.headers["Content-Security-Policy"].endswith(loads)
    assert operator.get(f"{here}/campaigns/{campaign_id}/1").status_code == 404
    assert operator.get(f"/operator/review/{other_tenant_id}/campaigns/{campaign_id}/0").status_code == 404

    operator.post(f"{here}/approve")
    queue = operator.post(f"/operator/review/{other_tenant_id}/refuse", data={"reason": "A bought list"})
    sending.tick()

    assert sending.campaign(campaign_id).status == "sending"
    assert "No one is waiting" in text_of(queue)
    assert names(yard, group=Group.SUSPENDED) == ["Globex"]
    assert [action for action, _ in recorded()] == [
        "campaign.previewed",
        "workspace.approved",
        "workspace.refused",
    ]


def test_a_workspace_is_exported_and_deleted_and_then_cannot_be_restored(yard, operator, tenant_id):
    here = f"/operator/tenants/{tenant_id}"
    operator.post(f"{here}/exports")
    [export] = yard.tenancy.exports.all(tenant_id)
    yard.stores.jobs.run(export.id, yard.job_handlers, threading.Event())
    assert f"{here}/exports/{export.id}" in operator.get(here).text
    assert operator.get(f"{here}/exports/{export.id}").content.startswith(b"PK")

    assert "Type the name" in text_of(operator.post(f"{here}/deletion", data={"name": "Globex"}))
    assert "Deleting" in text_of(operator.post(f"{here}/deletion", data={"name": "Acme"}))

    assert operator.post(f"{here}/restore").status_code == 409
    assert yard.usage.standings.get(tenant_id).suspended_at


@on_both_databases
def test_a_search_of_the_audit_log_examines_a_bounded_stretch_and_goes_on(yard, tenant_id, monkeypatch):
    monkeypatch.setattr(audit_trail, "MAX_EXAMINED", 3)
    for number in range(12):
        yard.audit.write(
            tenant_id if number % 2 else None, "thing.done", f"{'hit' if number % 5 == 0 else 'x'}{number}"
        )

    pages = [yard.console.audit_trail.page(Filter(text="hit"), Paging())]
    while pages[-1].next_cursor:
        pages.append(yard.console.audit_trail.page(Filter(text="hit"), Paging(50, pages[-1].next_cursor)))

    assert len(pages) >= 3
    found = [(line.entry.target, line.tenant_name) for page in pages for line in page.items]
    assert found == [("hit10", None), ("hit5", "Acme"), ("hit0", None)]
    assert {
        line.tenant_id for line in yard.console.audit_trail.page(Filter(), Paging(), "install").items
    } == {None}

import csv
import io
import re
from html import unescape

from mailyard.accounts.audit.actors import ActorKind
from tests.support.factors import logged
from tests.support.web import Dashboard, text_of


def test_each_gate_names_its_actor_and_address(app, open_client, yard, tenant_id, api, ada, ada_api, webmail):
    def from_afar(scope, receive, send):
        return app({**scope, "client": ("::ffff:192.0.2.7", 1)}, receive, send)

    person = open_client(Dashboard(app))
    person.app = from_afar
    person.sign_in(yard, "owner@example.com").post(
        "/suppressions", data={"address": "a@example.net", "reason": "manual"}
    )
    api.post("/v1/suppressions", json={"address": "b@example.net"})
    ada_api.post("/v1/app-passwords", json={"name": "Phone"})
    webmail.post(f"{webmail.root}/settings/clients/passwords", data={"name": "Laptop"})
    assert [(one.actor.kind, one.actor.name, one.ip) for one in logged(yard, tenant_id)[-4:]] == [
        (ActorKind.PERSON, "owner@example.com", "192.0.2.7"),
        (ActorKind.API_KEY, "Tests", None),
        (ActorKind.MAILBOX, ada.address, None),
        (ActorKind.MAILBOX, ada.address, None),
    ]


def test_a_failed_sign_in_reaches_the_persons_workspaces_and_an_unknown_name_is_not_kept(
    visitor, yard, tenant_id, other_tenant_id
):
    second = yard.tenants.create("Second", "owner@example.com").id
    visitor.get("/sign-in")
    for email in ("owner@example.com", "secret@example.com"):
        visitor.post("/sign-in", data={"email": email, "password": "wrong"})
    for tenant, targets in {
        tenant_id: ["owner@example.com"],
        second: ["owner@example.com"],
        other_tenant_id: [],
        None: [None],
    }.items():
        assert [one.target for one in logged(yard, tenant, "sign_in.failed")] == targets


def test_the_api_filters_pages_and_exports_the_tenants_own(api, other_api, api_for, yard, tenant_id, clock):
    clock.advance(days=1)
    for name in ("=1+1", "b"):
        yard.audit.write(tenant_id, "plan.changed", name, was="free")
    first = api.get("/v1/audit-log", params={"since": "2027-01-05T10:00:00+01:00", "limit": 1}).json()
    assert first["data"][0] | {"id": ""} == {
        "id": "",
        "at": "2027-01-05T09:00:00Z",
        "action": "plan.changed",
        "actor": {"kind": "system", "id": None, "name": None},
        "ip": None,
        "target_id": None,
        "target": "b",
        "details": {"was": "free"},
    }
    rest = api.get("/v1/audit-log", params={"action": "plan", "cursor": first["next_cursor"]}).json()
    assert [one["target"] for one in rest["data"]] == ["=1+1"]
    assert other_api.get("/v1/audit-log?action=plan").json()["data"] == []
    exported = api.get("/v1/audit-log/export?action=plan").content.decode("utf-8-sig")
    assert [row["target"] for row in csv.DictReader(io.StringIO(exported))] == ["b", "'=1+1"]
    for query in ("since=2027-01-05T10:00:00", "until=soon", "cursor=YWJj", "actor_kind=robot"):
        refused = api.get(f"/v1/audit-log?{query}")
        assert refused.status_code == 422
        assert query.partition("=")[0] in refused.text
    assert api_for(tenant_id, ["audience:write"]).get("/v1/audit-log").status_code == 403


def test_the_page_and_its_export_follow_the_filters_in_the_readers_zone(dashboard, yard, tenant_id, clock):
    clock.advance(hours=14, minutes=30)
    yard.api_keys.issue(tenant_id, "<b>Shop</b>")
    assert "API key created Scopes: * <b>Shop</b> System" in text_of(dashboard.get("/audit-log"))
    assert "Sign-in succeeded Dashboard, by link" in text_of(dashboard.get("/audit-log?action=sign_in"))
    assert "No match" in dashboard.get("/audit-log?from=2027-01-05").text
    dashboard.cookies["mailyard_zone"] = "Europe/Berlin"
    page = dashboard.get("/audit-log?from=2027-01-05&to=2027-01-05")
    assert "Shop" in page.text
    assert "by link" not in text_of(page)
    export = unescape(re.search(r'href="(/audit-log/export[^"]*)"', page.text)[1])
    assert [row[1] for row in csv.reader(io.StringIO(dashboard.get(export).text))] == [
        "action",
        "api_key.created",
    ]
    assert dashboard.get("/audit-log?to=9999-12-31").status_code == 422

from mailyard.accounts.scopes import Scope
from tests.support.feedback import answer
from tests.support.privacy import EMAIL, places_naming, unzipped, upkeep, work
from tests.support.web import text_of


def test_a_script_exports_and_then_erases_a_person(yard, api, other_api, sending):
    sending.make_list([EMAIL])
    started = api.post("/v1/privacy/exports", json={"email": EMAIL})
    url = f"/v1/privacy/requests/{started.json()['id']}"
    assert (started.status_code, started.json()["status"]) == (202, "running")
    assert api.get(f"{url}/file").status_code == 409
    work(yard)
    assert api.get(url).json()["percent"] == 100
    assert EMAIL.encode() in unzipped(api.get(f"{url}/file").content)["contacts.json"]
    assert [other_api.get(one).status_code for one in (url, f"{url}/file")] == [404, 404]

    once = {"Idempotency-Key": "ticket-7"}
    ids = {
        api.post("/v1/privacy/erasures", json={"email": EMAIL}, headers=once).json()["id"] for _ in range(2)
    }
    work(yard)
    first = api.get("/v1/privacy/requests?limit=1").json()
    second = api.get(f"/v1/privacy/requests?cursor={first['next_cursor']}").json()
    assert [(one["id"], one["status"]) for one in first["data"]] == [(*ids, "completed")]
    assert [one["status"] for one in second["data"]] == ["expired"]
    assert api.get(f"{url}/file").status_code == 404
    assert places_naming(yard) == set()


def test_a_bad_request_names_its_field(api):
    for field, body in (
        ("email", {}),
        ("email", {"email": "x"}),
        ("phone", {"phone": "1"}),
        ("user_id", {"user_id": "a b"}),
    ):
        refused = api.post("/v1/privacy/erasures", json=body)
        assert (refused.status_code, refused.json()["errors"][0]["field"]) == (422, field)


def test_hosted_mail_needs_its_own_scope(api, api_for, tenant_id):
    narrow = api_for(tenant_id, [Scope.PRIVACY_WRITE])
    with_mail = {"email": EMAIL, "correspondence": True}
    export_id = api.post("/v1/privacy/exports", json=with_mail).json()["id"]
    assert narrow.post("/v1/privacy/erasures", json=with_mail).status_code == 403
    assert narrow.get(f"/v1/privacy/requests/{export_id}/file").status_code == 403
    assert narrow.put("/v1/retention", json={"mail_days": 30}).status_code == 403
    assert narrow.post("/v1/privacy/erasures", json={"email": EMAIL}).status_code == 202


def test_retention_changes_only_what_is_given(api, other_api):
    defaults = other_api.get("/v1/retention").json()
    assert list(defaults.values()) == [1461, 1461, None, None, None, None]
    api.put("/v1/retention", json={"mail_days": 365})
    changed = api.put("/v1/retention", json={"audit_days": None}).json()
    assert changed == defaults | {"mail_days": 365, "audit_days": None}
    refused = api.put("/v1/retention", json={"delivery_days": 0})
    assert (refused.status_code, refused.json()["errors"][0]["field"]) == (422, "delivery_days")
    assert other_api.get("/v1/retention").json() == defaults


def test_the_pages_find_export_and_erase_a_person(yard, dashboard, sending):
    campaign_id = sending.schedule(sending.make_list([{"email": EMAIL, "first_name": "Z", "last_name": "Q"}]))
    answer(sending)
    dashboard.get("/privacy")
    refused = dashboard.post("/privacy", data={"by": "phone", "who": "<b>12"})
    assert (refused.status_code, 'value="&lt;b&gt;12"' in refused.text) == (422, True)
    who = {"by": "email", "who": EMAIL}
    assert "Name Z Q" in text_of(dashboard.post("/privacy", data=who))

    export = dashboard.post("/privacy/exports", data=who).url.path
    work(yard)
    assert "Download" in text_of(dashboard.get(export))
    assert "contacts.json" in unzipped(dashboard.get(f"{export}/file").content)
    erasure = dashboard.post("/privacy/erasures", data=who).url.path
    work(yard)
    assert "The person is erased" in text_of(dashboard.get(erasure))
    for url in ("/privacy", f"/campaigns/{campaign_id}/recipients"):
        shown = text_of(dashboard.get(url))
        assert ("An erased person" in shown, EMAIL in shown) == (True, False)


def test_the_retention_page_saves_and_an_expired_campaign_says_so(yard, tenant_id, dashboard, sending):
    campaign_id = sending.schedule(sending.make_list([EMAIL]))
    answer(sending)
    dashboard.get("/privacy/retention")
    assert dashboard.post("/privacy/retention", data={"delivery_days": "3"}).status_code == 422
    saved = dashboard.post("/privacy/retention", data={"delivery_days": "45", "audit_days": ""})
    assert "45 days" in text_of(saved)
    assert yard.privacy.retention.get(tenant_id).audit_days is None
    upkeep(yard, days=46)
    dashboard.sign_in(yard, "owner@example.com")
    assert "The records have expired" in text_of(dashboard.get(f"/campaigns/{campaign_id}/recipients"))
    assert [dashboard.get(f"/campaigns/{campaign_id}{page}").status_code for page in ("", "/report")] == [
        200,
        200,
    ]

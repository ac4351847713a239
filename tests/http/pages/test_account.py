from tests.support.web import text_of


def test_a_password_is_set_freely_once_and_then_needs_the_current_one(dashboard):
    assert "Password saved." in dashboard.post("/account/password", data={"password": "correct horse"}).text
    refused = dashboard.post("/account/password", data={"password": "battery staple"})
    assert (refused.status_code, "not your current password" in refused.text) == (422, True)


def test_someone_with_two_workspaces_can_switch_and_an_old_form_then_does_nothing(dashboard, yard):
    assert dashboard.get("/keys").text.count("/account/switch") == 1
    second = yard.tenants.create("Second <b>", "owner@example.com")
    yard.api_keys.issue(second.id, "Only in the second")
    assert "Second &lt;b&gt;" in dashboard.get("/keys").text
    old_token = {"X-CSRF-Token": dashboard.headers["X-CSRF-Token"]}
    dashboard.post("/account/switch", data={"tenant_id": second.id})
    assert "Only in the second" in text_of(dashboard.get("/keys"))
    assert dashboard.post("/account/workspace", data={"name": "X"}, headers=old_token).status_code == 403


def test_no_one_can_switch_to_a_workspace_that_is_not_theirs(dashboard, other_tenant_id):
    assert dashboard.post("/account/switch", data={"tenant_id": other_tenant_id}).status_code == 404

import re
from itertools import pairwise

import pytest

from mailyard.accounts.roles import Role
from mailyard.accounts.scopes import Scope, within
from mailyard.http.site import Html, get
from mailyard.http.site.gate import page_routers


def test_each_role_has_all_that_the_next_has_and_more():
    for higher, lower in pairwise(Role):
        assert within(lower.scopes, higher.scopes)
        assert not within(higher.scopes, lower.scopes)
    assert all(scope.endswith(":read") for scope in Role.ANALYST.scopes)


def test_a_page_that_declares_no_scope_keeps_the_app_from_starting():
    @get("/forgotten")
    def forgotten() -> Html: ...

    with pytest.raises(TypeError, match="forgotten"):
        page_routers([forgotten], [], [])


def test_an_analyst_reads_and_is_offered_nothing_else(yard, tenant_id, join, dashboard):
    analyst = join("analyst")
    assert "Create" in dashboard.get("/lists").text
    page = analyst.get("/lists")
    assert page.status_code == 200
    assert re.findall(r"data-opens|<dialog id=\"new", page.text) == []
    links = set(re.findall(r'<a href="(/[^"]*)"', page.text))
    assert {"/campaigns", "/members"} <= links
    assert not links & {"/keys", "/mailboxes", "/providers", "/outbox"}
    assert '<fieldset class="read-only" disabled>' in analyst.get("/brand").text
    assert analyst.post("/lists", data={"name": "Mine"}).status_code == 403
    assert "Mine" not in dashboard.get("/lists").text


def test_a_refused_page_names_those_who_can_help(join):
    editor, admin = join("editor"), join("admin")
    assert "Ask owner@example.com or admin@example.net for help." in editor.get("/keys").text
    assert "Ask owner@example.com for help." in admin.get("/workspace").text


def test_an_admins_key_has_no_more_than_the_admin(yard, tenant_id, join):
    admin = join("admin")
    for scope in ("*", "owner", "billing:write"):
        assert (
            admin.post("/keys", data={"name": "Up", "access": "custom", "scopes": scope}).status_code == 403
        )
    admin.post("/keys", data={"name": "Full", "access": "full"})
    [key] = yard.api_keys.all(tenant_id)
    assert (set(key.scopes), key.made_by) == (Role.ADMIN.scopes, admin.id)


def test_no_one_grants_or_changes_a_role_above_their_own(join, owner, api_for, tenant_id):
    admin = join("admin")
    assert admin.post(f"/members/{admin.id}", data={"role": "owner"}).status_code == 403
    assert admin.post(f"/members/{owner.id}", data={"role": "editor"}).status_code == 403
    assert admin.post(f"/members/{owner.id}/remove").status_code == 403
    invited = {"email": "new@example.net", "role": "owner"}
    assert admin.post("/members/invitations", data=invited).status_code == 403
    narrow = api_for(tenant_id, [Scope.TEAM_WRITE])
    assert narrow.post("/v1/invitations", json=invited | {"role": "analyst"}).status_code == 403
    assert narrow.delete(f"/v1/members/{admin.id}").status_code == 403


def test_the_last_owner_stays_until_there_is_another(api, dashboard, owner, join):
    admin, path = join("admin"), f"/v1/members/{owner.id}"
    refusals = [
        api.patch(path, json={"role": "admin"}),
        api.delete(path),
        dashboard.post("/workspaces/leave"),
    ]
    assert [(one.status_code, "needs an owner" in one.text) for one in refusals] == [(409, True)] * 3
    api.patch(f"/v1/members/{admin.id}", json={"role": "owner"})
    assert "You are in no workspace" in dashboard.post("/workspaces/leave").text
    assert dashboard.get("/campaigns").url.path == "/workspaces"
    assert [one["id"] for one in api.get("/v1/members").json()["data"]] == [admin.id]


def test_a_lower_role_holds_at_once_and_narrows_what_was_set_up(yard, tenant_id, api, join):
    admin = join("admin")
    for name, scopes in {"Shop": ["audience:write", "domains:write"], "Hosting": ["mailboxes:read"]}.items():
        admin.post("/keys", data={"name": name, "access": "custom", "scopes": scopes})
    admin.post("/members/invitations", data={"email": "friend@example.net", "role": "analyst"})
    assert len(api.get("/v1/invitations").json()["data"]) == 1

    assert api.patch(f"/v1/members/{admin.id}", json={"role": "editor"}).json()["role"] == "editor"

    assert admin.get("/keys").status_code == 403
    keys = {key.name: key for key in yard.api_keys.all(tenant_id)}
    assert keys["Shop"].scopes == ["audience:read", "audience:write", "domains:read"]
    assert [name for name, key in keys.items() if key.revoked_at] == ["Hosting"]
    assert api.get("/v1/invitations").json()["data"] == []


def test_an_analyst_is_shown_a_template_in_place_of_its_editor(api, join):
    template = api.post("/v1/templates", json={"name": "News", "subject": "Hi", "html": "<p>Hi</p>"}).json()
    page = join("analyst").get(f"/templates/{template['id']}")
    assert (page.status_code, page.url.path) == (200, f"/templates/{template['id']}/versions/1")


def test_an_analyst_is_not_given_the_link_that_changes_a_users_choices(api, join, dashboard):
    api.put("/v1/users/u1", json={"email": "ann@example.net"})
    pages = [one.get("/users/id/u1") for one in (dashboard, join("analyst"))]
    assert [(one.status_code, "link to their page" in one.text) for one in pages] == [
        (200, True),
        (200, False),
    ]

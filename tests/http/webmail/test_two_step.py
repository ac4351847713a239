import re

import pytest
from websockets.exceptions import ConnectionClosedError

from mailyard.accounts.tables import memberships
from mailyard.http import live
from mailyard.mailboxes.access.guards import holder_of
from tests.support.factors import Authenticator, guard, logged
from tests.support.mail_api import frame, grant
from tests.support.mailboxes import PASSWORD
from tests.support.web import text_of
from tests.support.yard import on_both_databases


def is_in(client):
    return "/sign-in" not in client.get("/mail").url.path


@pytest.fixture
def member(yard, ada):
    """The person whose mailbox is Ada's."""
    with yard.stores.database.write() as connection:
        connection.execute(memberships.update().filter_by(tenant_id=ada.tenant_id).values(mailbox_id=ada.id))
    return yard.factors.person("owner@example.com")


@pytest.fixture(params=["its own", "its member's"])
def holder(request, ada):
    return holder_of(ada) if request.param == "its own" else request.getfixturevalue("member")


def test_a_guarded_mailbox_asks_browsers_for_a_code_and_programs_for_an_app_password(
    holder, yard, ada, visitor
):
    secret, sessions = yard.app_passwords.create(ada, "Phone")[1], yard.mail_sessions
    browser = sessions.open_in_browser(ada)
    by_own, by_app = (
        visitor.post("/v1/auth/token", data=grant(ada.address, one)).json() for one in (PASSWORD, secret)
    )
    connected = [yard.credentials.sign_in(ada.address, one, None) for one in (PASSWORD, secret)]
    app = guard(yard, holder)

    assert list(yard.credentials.lapsed(connected)) == connected[:1]
    assert sessions.find_in_browser(browser) is None
    assert sessions.find_in_app(by_own["access_token"]) is None
    assert sessions.find_in_app(sessions.refresh(by_app["refresh_token"]).access_token) == ada
    assert sessions.find_in_app(sessions.open_in_app(ada).access_token) is None
    refused = visitor.post("/v1/auth/token", data=grant(ada.address)).json()
    assert refused["error"] == "invalid_grant"
    assert "app password" in refused["detail"]

    visitor.get("/mail/sign-in")
    asked = visitor.post("/mail/sign-in", data={"address": ada.address, "password": PASSWORD})
    assert asked.url.path == "/mail/sign-in/code"
    assert holder.address in asked.text
    assert not is_in(visitor)
    assert "codes left: 9" in visitor.post("/mail/sign-in/code", data={"code": app.recovery_codes[0]}).text
    assert is_in(visitor)
    yard.factors.reset(holder)
    assert not is_in(visitor)
    assert sessions.find_in_app(by_own["access_token"]) is None


def test_a_members_session_opens_their_mailbox_with_no_second_code_and_ends_with_it(yard, ada, member):
    token, sessions = yard.sessions.open(member.id, way="link"), yard.mail_sessions
    guard(yard, holder_of(ada))
    assert sessions.awaiting(sessions.open_in_browser(ada, "dashboard", yard.sessions.find(token)))
    guard(yard, member)
    token = yard.sessions.admit(yard.sessions.open(member.id, way="link"), "app")
    opened = sessions.open_in_browser(ada, "dashboard", yard.sessions.find(token))
    assert sessions.find_in_browser(opened) == ada
    yard.sessions.end(token)
    assert sessions.find_in_browser(opened) is None


@on_both_databases
def test_revoking_a_members_webmail_ends_the_dashboard_session_that_would_reopen_it(yard, ada, member):
    sessions, dashboards = yard.mail_sessions, [yard.sessions.open(member.id, way="link") for _ in range(3)]
    own, lost, _ = (
        sessions.sign_in_of(sessions.open_in_browser(ada, "dashboard", yard.sessions.find(one)))
        for one in dashboards
    )
    sessions.listed.revoke(ada, lost)
    assert [bool(yard.sessions.find(one)) for one in dashboards] == [True, False, True]
    sessions.listed.revoke_others(ada, own)
    assert [bool(yard.sessions.find(one)) for one in dashboards] == [True, False, False]
    assert [one.id for one in sessions.listed.all(ada, own)] == [own]


def test_it_is_turned_on_in_webmail_outlives_a_new_password_and_is_reset_by_the_workspace(
    webmail, yard, ada, clock, api, other_api, dashboard
):
    app, path = Authenticator(clock), f"{webmail.root}/settings/security/two-step"
    form = {"secret": app.secret, "code": app.code(), "current_password": PASSWORD}
    assert webmail.post(path, data=form | {"current_password": "wrong"}).status_code == 422
    assert "Save your recovery codes" in webmail.post(path, data=form).text
    webmail.post(f"{webmail.root}/settings/password", data=form | {"password": "another one"})
    assert is_in(webmail)
    assert api.get(f"/v1/mailboxes/{ada.id}").json()["two_step"]

    reset = f"/v1/mailboxes/{ada.id}/two-step"
    assert [one.delete(reset).status_code for one in (other_api, api, api)] == [404, 204, 409]
    guard(yard, holder_of(ada))
    assert f"/mailboxes/{ada.id}/two-step/reset" in dashboard.get(f"/mailboxes/{ada.id}").text
    dashboard.post(f"/mailboxes/{ada.id}/two-step/reset")
    assert yard.factors.of(ada.id) is None


def test_a_workspace_cannot_reset_its_members_own_factor(api, yard, ada, member):
    guard(yard, member)
    assert api.delete(f"/v1/mailboxes/{ada.id}/two-step").status_code == 409
    assert yard.factors.of(member.id)


def test_a_token_is_listed_once_through_refreshes_and_its_socket_closes_when_it_is_revoked(
    webmail, open_socket, yard, ada, monkeypatch
):
    monkeypatch.setattr(live, "CHECK_SECONDS", (0.05, 0.05))
    made, _ = yard.app_passwords.create(ada, "Phone")
    pair = yard.mail_sessions.refresh(yard.mail_sessions.open_in_app(ada, made.id).refresh_token)
    socket, page = open_socket(token=pair.access_token), webmail.get(f"{webmail.root}/settings/security")
    [revoke] = re.findall(r'action="([^"]*/revoke)"', page.text)
    assert "API token by “ Phone ”" in text_of(page)
    webmail.post(revoke)
    with pytest.raises(ConnectionClosedError, match="1008"):
        frame(socket)
    assert is_in(webmail)


def test_the_api_lists_and_ends_only_the_users_own_sessions(
    ada_api, mail_api_for, webmail, yard, ada, bob, clock
):
    clock.advance(minutes=6)
    browser, own = sorted(ada_api.get("/v1/sessions").json()["data"], key=lambda one: one["current"])
    assert (browser["kind"], own["kind"], own["seen_at"]) == ("browser", "api", "2027-01-04T09:06:00Z")
    bobs = mail_api_for(bob)
    assert bobs.delete(f"/v1/sessions/{browser['id']}").status_code == 404
    assert is_in(webmail)
    by_app = yard.mail_sessions.open_in_app(ada, yard.app_passwords.create(ada, "Phone")[0].id).access_token
    assert bobs.delete("/v1/sessions", headers={"Authorization": f"Bearer {by_app}"}).status_code == 403
    assert ada_api.delete("/v1/sessions").status_code == 204
    assert not is_in(webmail)
    assert ada_api.get("/v1/sessions").json()["data"] == [own]
    assert bobs.get("/v1/folders").is_success
    assert logged(yard, ada.tenant_id, "session")[0].details == {"count": 2}

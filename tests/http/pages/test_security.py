import re

import pytest

from tests.support.factors import Authenticator, guard, logged
from tests.support.web import Dashboard, text_of

PATH, EMAIL, PASSWORD = "/account/security", "owner@example.com", "correct horse"


@pytest.fixture
def elsewhere(app, yard, tenant_id, open_client):
    client = open_client(Dashboard(app))
    client.headers["User-Agent"] = "curl/8"
    return client.sign_in(yard, EMAIL)


def is_in(client):
    return client.get("/account", follow_redirects=False).status_code == 200


def test_turning_it_on_and_off_takes_the_password_and_a_code(dashboard, yard, clock):
    dashboard.post("/account/password", data={"password": PASSWORD})
    other = yard.sessions.open(yard.factors.person(EMAIL).id, way="link")
    page = dashboard.get(f"{PATH}/two-step")
    app = Authenticator(clock, re.search(r'name="secret" value="(\w+)"', page.text)[1])
    assert f"otpauth://totp/Mailyard:owner%40example.com?secret={app.secret}" in page.text
    form = {"secret": app.secret, "current_password": PASSWORD, "code": app.code()}
    for wrong, cause in (("current_password", "not your current password"), ("code", "code is wrong")):
        refused = dashboard.post(f"{PATH}/two-step", data=form | {wrong: "123456"})
        assert refused.status_code == 422
        assert cause in refused.text
        assert app.secret in refused.text
    assert dashboard.post(f"{PATH}/two-step", data=form | {"secret": "!"}).status_code == 422
    shown = re.findall(r"<code>([\w-]{19})</code>", dashboard.post(f"{PATH}/two-step", data=form).text)
    assert len(shown) == 10
    assert shown[0] not in dashboard.get(PATH).text
    assert is_in(dashboard)
    assert yard.sessions.find(other) is None

    assert dashboard.post(f"{PATH}/two-step/off", data={"code": shown[0]}).status_code == 422
    done = dashboard.post(f"{PATH}/two-step/off", data=form | {"code": shown[0]})
    assert "Two-step sign-in is off." in done.text
    assert is_in(dashboard)


def test_without_a_password_only_a_recent_sign_in_can_turn_it_on(dashboard, clock):
    app = Authenticator(clock)
    clock.advance(hours=1)
    assert "sign out and in again" in dashboard.get(f"{PATH}/two-step").text
    refused = dashboard.post(f"{PATH}/two-step", data={"secret": app.secret, "code": app.code()})
    assert refused.status_code == 422
    assert "sign out and in again" in refused.text


@pytest.mark.parametrize("way", ["password", "link"])
def test_a_sign_in_goes_on_only_after_its_code(way, visitor, yard):
    tenant = yard.tenants.create("Acme", EMAIL, PASSWORD)
    app = guard(yard, yard.factors.person(EMAIL))
    start = "/sign-in" if way == "password" else yard.sign_in_links.for_user(EMAIL)
    visitor.get(start)
    asked = visitor.post(start, data={"email": EMAIL, "password": PASSWORD, "next": "/keys"})
    first_step = visitor.cookies["mailyard_session"]
    assert asked.url.path == "/sign-in/code"
    assert 'name="next" value="/keys"' in asked.text
    assert visitor.post("/sign-in/code", data={"code": "123456"}).status_code == 422
    assert not is_in(visitor)
    assert logged(yard, tenant.id, "sign_in") == []
    assert visitor.post("/sign-in/code", data={"code": app.next_code(), "next": "/keys"}).url.path == "/keys"
    assert yard.sessions.find(first_step) is None
    [entry] = logged(yard, tenant.id, "sign_in")
    assert (entry.actor.name, entry.details) == (
        EMAIL,
        {"to": "dashboard", "way": way, "second_factor": "app"},
    )


def test_a_late_code_leads_back_to_the_start_and_is_not_spent(visitor, yard, tenant_id, clock):
    app = guard(yard, owner := yard.factors.person(EMAIL))
    visitor.sign_in(yard, EMAIL)
    clock.advance(minutes=10)
    assert "took too long" in visitor.post("/sign-in/code", data={"code": app.recovery_codes[0]}).text
    assert yard.factors.of(owner.id).recovery_codes_left == 10


def test_sessions_are_listed_and_only_their_owner_ends_them(
    dashboard, elsewhere, other_dashboard, yard, clock
):
    clock.advance(minutes=7)
    assert is_in(elsewhere)
    page = dashboard.get(PATH)
    assert "curl Signed in 2027-01-04 09:00 UTC — 2027-01-04 09:07 UTC Sign out" in text_of(page)
    [revoke] = re.findall(r'action="([^"]*/revoke)"', page.text)
    assert other_dashboard.post(revoke).status_code == 404
    assert is_in(elsewhere)
    dashboard.post(revoke)
    assert not is_in(elsewhere)
    assert is_in(elsewhere.sign_in(yard, EMAIL))
    dashboard.post(f"{PATH}/sessions/revoke-others")
    assert [is_in(one) for one in (dashboard, elsewhere, other_dashboard)] == [True, False, True]

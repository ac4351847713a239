import pytest

from mailyard.errors import Invalid
from tests.support.entry import PASSWORD, actions, signed_in_as
from tests.support.factors import guard
from tests.support.system_mail import system_mail
from tests.support.web import text_of
from tests.support.yard import on_both_databases

OWNER = "owner@example.com"
NEW = {"password": "a new password"}


@pytest.fixture
def tenant_id(yard):
    return yard.tenants.create("Acme", OWNER, PASSWORD).id


def link(yard, client):
    client.post("/reset", data={"email": OWNER})
    return system_mail(yard, OWNER)[-1].path


@on_both_databases
def test_a_reset_sets_the_password_and_ends_every_session_and_link(yard, tenant_id, dashboard, browser):
    client = browser()
    printed, earlier, path = yard.sign_in_links.for_user(OWNER), link(yard, client), link(yard, client)
    assert OWNER in text_of(client.get(path))
    assert client.post(path, data={"password": "short"}).status_code == 422
    client.post(path, data=NEW)

    assert (signed_in_as(client), signed_in_as(dashboard)) == (OWNER, None)
    assert [client.get(one).status_code for one in (printed, earlier, path)] == [410] * 3
    assert yard.users.sign_in(OWNER, NEW["password"])
    with pytest.raises(Invalid):
        yard.users.sign_in(OWNER, PASSWORD)
    assert system_mail(yard)[-1].subject == "Your password was changed"
    assert "password.reset" in actions(yard, tenant_id)


def test_a_reset_does_not_pass_the_second_factor(yard, tenant_id, browser):
    app, client = guard(yard, yard.factors.person(OWNER)), browser()
    answer = client.post(link(yard, client), data=NEW, follow_redirects=False)
    assert answer.headers["Location"].startswith("/sign-in/code")
    assert signed_in_as(client) is None
    client.get("/sign-in/code")
    client.post("/sign-in/code", data={"code": app.next_code()})
    assert signed_in_as(client) == OWNER


def test_an_unknown_address_gets_the_same_answers_and_no_mail(yard, tenant_id, browser):
    client = browser()
    for status in (200, 200, 200, 429):
        known, unknown = (client.post("/reset", data={"email": one}) for one in (OWNER, "x@example.com"))
        assert known.status_code == unknown.status_code == status
        assert known.text.replace(OWNER, "x@example.com") == unknown.text
    assert [one.to for one in system_mail(yard)] == [OWNER] * 3


def test_a_link_dies_after_an_hour_or_with_a_change_of_password(yard, dashboard, browser, clock):
    client = browser()
    old = link(yard, client)
    clock.advance(hours=1)
    path = link(yard, client)
    assert (client.get(old).status_code, client.get(path).status_code) == (410, 200)
    dashboard.post("/account/password", data={"current_password": PASSWORD, **NEW})
    assert client.post(path, data=NEW).status_code == 410


def test_without_a_provider_there_is_no_sign_on(tenant_id, visitor):
    assert "/sign-on" not in visitor.get("/sign-in").text
    assert [visitor.get(one).status_code for one in ("/sign-on", "/sign-on/callback")] == [404, 404]

from ipaddress import ip_address

import pytest

from mailyard.accounts.limits import TooMany
from mailyard.entry import limits
from tests.support.entry import NO_SENDER, PASSWORD, actions, people, signed_in_as, with_settings
from tests.support.system_mail import system_mail
from tests.support.web import text_of
from tests.support.yard import on_both_databases, tenant_id_of

ADA = "ada@example.net"
FORM = {"name": "Analytical", "password": PASSWORD}


@pytest.fixture
def changes():
    return {"sign_up": "open"}


def ask(client, email=ADA):
    return client.post("/sign-up", data={"email": email})


@on_both_databases
def test_nothing_exists_until_the_link_is_used_and_then_a_self_serve_workspace_does(yard, tenant_id, browser):
    ada = browser()
    assert "Create a workspace" in text_of(ada.get("/sign-in"))
    assert "Check your mail" in text_of(ask(ada, "Ada@Example.net"))
    [message] = system_mail(yard, ADA)
    assert ADA in text_of(ada.get(message.path))
    assert ADA not in people(yard)

    refused = ada.post(message.path, data=FORM | {"password": "short"})
    assert (refused.status_code, 'value="Analytical"' in refused.text) == (422, True)
    ada.post(message.path, data=FORM)

    assert signed_in_as(ada) == ADA
    made = tenant_id_of(yard, "Analytical")
    assert yard.usage.standings.get(made).self_serve
    assert yard.warm_up.limits(made, "example.net", ()).via(None)
    assert {"account.signed_up", "sign_in.succeeded"} <= set(actions(yard, made))
    assert yard.users.sign_in(ADA, PASSWORD)
    assert browser().post(message.path, data=FORM).status_code == 410


def test_the_page_does_not_tell_who_has_an_account(yard, tenant_id, browser):
    client = browser()
    known, unknown = ask(client, "owner@example.com"), ask(client, ADA)
    assert known.text.replace("owner@example.com", ADA) == unknown.text
    assert [(one.subject, one.path) for one in system_mail(yard, "owner@example.com")] == [
        ("You already have an account", "/sign-in")
    ]


def test_a_link_cannot_enter_an_account_that_was_made_meanwhile(yard, tenant_id, browser):
    client = browser()
    ask(client)
    yard.tenants.create("Other", ADA)
    assert client.post(system_mail(yard)[0].path, data=FORM).status_code == 409
    assert (signed_in_as(client), people(yard)[ADA].password_hash) == (None, None)


def test_a_link_lasts_a_day_and_resets_nothing(yard, tenant_id, browser, clock):
    client = browser()
    ask(client)
    path = system_mail(yard)[0].path
    assert client.get(path.replace("sign-up", "reset")).status_code == 410
    clock.advance(hours=24)
    assert client.post(path, data=FORM).status_code == 410


def test_one_inbox_cannot_be_flooded_under_many_spellings(yard, tenant_id, browser):
    client = browser()
    spellings = ["ada@gmail.com", "a.da@gmail.com", "ada+1@googlemail.com", "ADA+2@gmail.com"]
    assert [ask(client, one).status_code for one in spellings] == [200, 200, 200, 429]
    assert len(system_mail(yard)) == 3


def test_neither_one_network_nor_many_can_mail_many_strangers(yard, tenant_id, monkeypatch):
    monkeypatch.setattr(limits, "PER_CLIENT", 2)
    monkeypatch.setattr(limits, "SIGN_UPS", 3)
    ask = yard.entry.sign_ups.ask
    ask("a@example.net", ip_address("2001:db8::1"))
    ask("b@example.net", ip_address("2001:db8::2"))
    with pytest.raises(TooMany, match="your network"):
        ask("c@example.net", ip_address("2001:db8::3"))
    ask("d@example.net", ip_address("192.0.2.1"))
    with pytest.raises(TooMany, match="just now"):
        ask("e@example.net", ip_address("192.0.2.2"))
    assert len(system_mail(yard)) == 3


def test_a_stranger_cannot_come_before_the_first_owner(yard, browser):
    assert ask(browser()).status_code == 409


@with_settings()
def test_it_is_closed_by_default(yard, tenant_id, browser):
    client = browser()
    assert "/sign-up" not in client.get("/sign-in").text
    assert "Sign-up is closed" in text_of(client.get("/sign-up"))
    assert (ask(client).status_code, system_mail(yard)) == (409, [])


@with_settings(sign_up="open", **NO_SENDER)
def test_without_a_sender_each_page_says_what_to_do(dashboard, browser):
    client = browser()
    assert "MAILYARD_SYSTEM_FROM" in text_of(client.get("/sign-up"))
    assert "mailyard user link" in text_of(client.get("/reset"))
    assert "mailyard user address" in text_of(dashboard.get("/account/address"))
    for one, path in ((client, "/sign-up"), (client, "/reset"), (dashboard, "/account/address")):
        assert one.post(path, data={"email": ADA}).status_code == 409

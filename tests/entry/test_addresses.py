import pytest

from tests.support.entry import PASSWORD, actions, people, signed_in_as
from tests.support.system_mail import system_mail
from tests.support.web import text_of
from tests.support.yard import on_both_databases

OLD, NEW = "owner@example.com", "ada@example.net"


@pytest.fixture
def tenant_id(yard):
    return yard.tenants.create("Acme", OLD, PASSWORD).id


@pytest.fixture
def ada(tenant_id, browser):
    client = browser()
    client.post("/sign-in", data={"email": OLD, "password": PASSWORD})
    return client


def ask(client, email=NEW, password=PASSWORD):
    return client.post("/account/address", data={"email": email, "current_password": password})


@on_both_databases
def test_the_address_changes_once_its_link_is_used(yard, tenant_id, ada, dashboard):
    yard.entry.resets.ask(OLD, None)
    assert ask(ada, password="wrong").status_code == 422
    assert NEW in text_of(ask(ada))
    reset, confirm = system_mail(yard)
    assert (confirm.to, ada.get(confirm.path).status_code, signed_in_as(ada)) == (NEW, 200, OLD)
    ada.post(confirm.path)

    assert (signed_in_as(ada), signed_in_as(dashboard)) == (NEW, None)
    assert ada.get(reset.path).status_code == 410
    assert NEW in system_mail(yard, OLD)[-1].text
    assert "address.changed" in actions(yard, tenant_id)


def test_only_the_account_that_asked_can_use_the_link(yard, ada, other_dashboard, browser):
    ask(ada)
    path = system_mail(yard)[0].path
    assert other_dashboard.post(path).status_code == 404
    assert browser().post(path).url.path == "/sign-in"
    assert NEW not in people(yard)


def test_a_taken_address_looks_like_a_free_one_and_is_never_given(yard, ada, other_tenant_id):
    taken = "owner@example.org"
    assert text_of(ask(ada, taken)).replace(taken, NEW) == text_of(ask(ada))
    assert system_mail(yard, taken)[0].path == "/sign-in"
    yard.tenants.create("Meanwhile", NEW)
    assert ada.post(system_mail(yard, NEW)[0].path).status_code == 409


def test_cancelling_a_newer_request_or_a_new_password_voids_the_link(yard, ada):
    for void in (
        lambda: ada.post("/account/address/cancel"),
        lambda: ask(ada, "other@example.net"),
        lambda: ada.post("/account/password", data={"current_password": PASSWORD, "password": "another one"}),
    ):
        ask(ada)
        path = system_mail(yard, NEW)[-1].path
        void()
        assert ada.post(path).status_code == 410


def test_the_operator_can_change_an_address(yard, ada):
    yard.entry.addresses.impose(OLD, NEW)
    assert signed_in_as(ada) is None
    assert yard.users.sign_in(NEW, PASSWORD)

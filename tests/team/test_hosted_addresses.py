"""Managing mailboxes is no way to a higher role."""

import pytest

from mailyard.accounts.scopes import Scope
from tests.support.factors import guard
from tests.support.system_mail import system_mail
from tests.support.yard import on_both_databases

OWNER = "owner@example.com"


@pytest.fixture
def reset_link(yard, ada):
    """Ada's mailbox makes example.com a hosted domain."""

    def ask(email):
        yard.entry.resets.ask(email, None)
        return system_mail(yard, email)[-1].path

    return ask


def test_an_admin_cannot_catch_the_owners_reset(yard, join, reset_link, visitor):
    earlier = reset_link(OWNER)
    assert visitor.get(earlier).status_code == 200
    join("admin")
    assert (reset_link(OWNER), visitor.get(earlier).status_code) == ("", 410)
    guard(yard, yard.factors.person(OWNER))
    assert visitor.get(reset_link(OWNER)).status_code == 200


@on_both_databases
def test_a_reset_is_withheld_only_if_a_keeper_would_gain(yard, tenant_id, join, reset_link):
    editor, operator, founder = (f"{name}@example.com" for name in ("editor", "operator", "founder"))
    join("admin")
    join("editor", email=editor)
    yard.console.operators.grant(operator)
    yard.tenants.create("Another", founder)
    assert [bool(reset_link(one)) for one in (editor, operator, founder)] == [True, False, False]
    yard.api_keys.issue(tenant_id, "Hosting", [Scope.MAILBOXES_WRITE])
    assert [bool(reset_link(one)) for one in (editor, "admin@example.net")] == [False, True]


def test_an_admin_cannot_catch_an_owners_invitation(yard, ada, join, dashboard, api):
    join("admin")
    yard.system_mail.captured = False
    page = dashboard.post("/members/invitations", data={"email": ada.address, "role": "owner"})
    assert ("so it was not mailed" in page.text, system_mail(yard, ada.address)) == (True, [])
    api.post("/v1/invitations", json={"email": "bo@example.com", "role": "admin"})
    assert [one["mailed"] for one in api.get("/v1/invitations").json()["data"]] == [False, True]

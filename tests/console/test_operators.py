import json
import re

import pytest
from click.testing import CliRunner

from mailyard.cli import main
from tests.support.web import text_of


@pytest.fixture
def run(yard, settings):
    def run(*words):
        result = CliRunner().invoke(
            main, [*words, "--json"], env={"MAILYARD_DATA_DIR": str(settings.data_dir)}
        )
        return json.loads(result.stdout) if result.exit_code == 0 else result.stderr

    return run


def test_the_console_is_not_there_for_a_visitor_or_an_owner(app, visitor, dashboard, tenant_id):
    calls = [
        (method, re.sub(r"\{[^}]*\}", tenant_id, route.path.replace("{variant:int}", "0")))
        for route in app.routes
        if route.path.startswith("/operator")
        for method in route.methods
    ]
    assert len(calls) > 40
    for client in (visitor, dashboard):
        assert {client.request(method, path).status_code for method, path in calls} == {404}
    assert "/operator" not in dashboard.get("/account").text


def test_an_operator_needs_no_workspace_and_is_shut_out_as_soon_as_revoked(yard, operator):
    assert 'href="/operator"' in operator.get("/").text
    for page in re.findall(r'href="(/operator[^"]*)"', operator.get("/operator").text):
        assert operator.get(page).status_code == 200
    assert "Find a message" in text_of(operator.get("/operator/tenants/ten_unknown"))

    yard.console.operators.revoke("Root@example.net")

    assert operator.get("/operator").status_code == 404


def test_a_form_from_another_site_changes_nothing(yard, operator, tenant_id):
    forged = operator.post(
        f"/operator/tenants/{tenant_id}/suspend", data={"reason": "Spam"}, headers={"X-CSRF-Token": "0"}
    )
    assert forged.status_code == 403
    assert yard.console.roll.get(tenant_id).status == "active"
    assert "You are signed out" in text_of(operator.post("/sign-out"))


def test_the_first_set_up_link_makes_an_operator_and_a_later_workspace_does_not(yard, visitor):
    visitor.get(link := yard.sign_in_links.first_owner())
    visitor.post(link, data={"name": "Acme", "email": "first@example.com", "password": "correct horse"})
    yard.tenants.create("Globex", "second@example.com")

    assert yard.console.operators.emails() == ["first@example.com"]
    assert visitor.get("/operator").status_code == 200


def test_commands_grant_and_revoke(run, recorded):
    assert "/sign-in/" in run("operator", "grant", "Ada@example.com")["sign_in_url"]
    assert run("operator", "list") == [{"email": "ada@example.com"}]
    assert run("operator", "revoke", "ada@example.com") == {"email": "ada@example.com"}
    assert "no such operator" in run("operator", "revoke", "ada@example.com")
    assert [one for one in recorded("command_line") if one[0].startswith("operator.")] == [
        ("operator.granted", None),
        ("operator.revoked", None),
    ]


def test_commands_decide_about_a_workspace(run, tenant_id, other_tenant_id, recorded):
    assert run("tenant", "suspend", tenant_id, "--reason", "Phishing")["reason"] == "Phishing"
    assert run("tenant", "list", "--status", "suspended") == [{"id": tenant_id, "name": "Acme"}]
    assert [one["status"] for one in run("tenant", "list", "--details")] == ["suspended", "active"]
    assert run("tenant", "restore", tenant_id)["status"] == "active"
    run("tenant", "quota", tenant_id, "--sends", "5,000", "--seats", "3")
    limits = run("tenant", "quota", tenant_id, "--storage", "1.5GB", "--seats", "none")["limits"]
    assert limits == {"sends": 5000, "contacts": None, "mailboxes": None, "storage": 3 * 2**29, "seats": None}
    assert "not under review" in run("tenant", "approve", tenant_id)
    assert "no such workspace" in run("tenant", "quota", "ten_unknown", "--sends", "1")
    assert [action for action, _ in recorded("command_line")] == [
        "workspace.suspended",
        "workspace.restored",
        *["quotas.changed"] * 2,
    ]


def test_a_command_finds_a_message(run, sending):
    sending.schedule(sending.make_list(["ada@example.org"]))
    sending.tick()

    [found] = run("operator", "find", "ada@example.org")

    assert (found["product"], found["recipients"]) == ("campaign", ["ada@example.org"])
    assert [step["kind"] for step in found["timeline"]] == ["queued"]

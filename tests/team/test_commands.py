import json
from contextlib import nullcontext

from click.testing import CliRunner

from mailyard.cli import team
from tests.support.mailboxes import PASSWORD


def test_the_operator_can_replace_an_owner(yard, tenant_id, monkeypatch):
    monkeypatch.setattr(team, "migrated_yard", lambda: nullcontext(yard))

    def run(*words):
        arguments = [*words, "--tenant", tenant_id, "--json"]
        return json.loads(CliRunner().invoke(team.member, arguments, catch_exceptions=False).stdout)

    url = run("invite", "ann@example.net", "--role", "analyst")["url"]
    yard.team.joining.accept_as_new(url.rpartition("/")[2], PASSWORD)
    run("role", "ann@example.net", "owner")
    run("remove", "owner@example.com")
    assert [(one["email"], one["role"]) for one in run("list")] == [("ann@example.net", "owner")]

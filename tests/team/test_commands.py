import json
from contextlib import nullcontext

import pytest
from click.testing import CliRunner

from mailyard.accounts.links import SpentLink
from mailyard.accounts.roles import Role
from mailyard.cli import admin, operators, team
from mailyard.errors import Invalid
from tests.support.factors import guard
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


@pytest.mark.parametrize(
    ("module", "command", "words"),
    [(operators, operators.grant, []), (admin, admin.create_tenant, ["Globex", "--owner"])],
    ids=["grant", "create"],
)
def test_whoever_prepared_an_account_gains_nothing_that_is_given_to_its_address(
    yard, operator, monkeypatch, module, command, words
):
    monkeypatch.setattr(module, "migrated_yard", lambda: nullcontext(yard))
    email = "boss@example.net"
    shown = yard.team.invitations.invite(operator, email, Role.ANALYST, None).url
    theirs = yard.team.joining.accept_as_new(shown.rpartition("/")[2], PASSWORD)
    guard(yard, yard.factors.person(email))
    earlier = yard.sign_in_links.for_user(email).rpartition("/")[2]

    def run():
        return CliRunner().invoke(command, [*words, email], catch_exceptions=False).stdout

    printed = run()
    assert (operators.VOUCHED in printed, yard.sessions.find(theirs)) == (True, None)
    with pytest.raises(Invalid):
        yard.users.sign_in(email, PASSWORD)
    with pytest.raises(SpentLink):
        yard.sign_in_links.redeem(earlier)
    owners = yard.sign_in_links.redeem(printed.partition("/sign-in/")[2].split()[0])
    assert operators.VOUCHED not in run()
    assert yard.sessions.find(owners).may_reset_password

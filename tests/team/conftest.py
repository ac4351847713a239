from functools import cache

import pytest

from mailyard.accounts.passwords import hash_password
from mailyard.accounts.roles import Role
from mailyard.accounts.scopes import ALL_SCOPES
from mailyard.team import joining
from mailyard.team.authority import Authority
from tests.support.mailboxes import PASSWORD
from tests.support.web import Dashboard

_hash_once = cache(hash_password)


@pytest.fixture
def operator(tenant_id):
    return Authority(tenant_id, ALL_SCOPES)


@pytest.fixture
def owner(yard, tenant_id):
    return yard.team.members.at(tenant_id, "owner@example.com")


@pytest.fixture
def join(app, yard, operator, open_client, monkeypatch):
    """Gives a new member's browser. Its `id` is theirs."""
    monkeypatch.setattr(joining, "hash_password", _hash_once)

    def join(role, mailbox=None, email=None):
        email = email or f"{role}@example.net"
        sent = yard.team.invitations.invite(operator, email, Role(role), mailbox and mailbox.id)
        client, path = open_client(Dashboard(app)), sent.url.removeprefix(yard.settings.public_url)
        client.get(path)
        client.post(path, data={"password": PASSWORD}, follow_redirects=False)
        client.get("/workspaces")
        client.id = yard.team.members.at(operator.tenant_id, email).id
        return client

    return join

import pytest

from mailyard.accounts.audit.entries import Filter
from mailyard.paging import Paging
from tests.support.web import Dashboard

OPERATOR = "root@example.net"


@pytest.fixture
def operator(app, yard, open_client):
    """Signed in, with no workspace."""
    yard.console.operators.grant(OPERATOR)
    client = open_client(Dashboard(app)).sign_in(yard, OPERATOR)
    client.get("/operator")
    return client


@pytest.fixture
def recorded(yard):
    """What one kind of actor did in the whole install, oldest first."""

    def recorded(kind="operator"):
        lines = yard.console.audit_trail.page(Filter(actor_kind=kind), Paging(1000)).items
        return [(line.entry.action, line.tenant_id) for line in reversed(lines)]

    return recorded

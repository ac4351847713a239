"""What the tests of sign-up, resets and sign-on ask of an install."""

import re

import pytest

from mailyard.accounts.audit.entries import Filter
from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.tables import users
from mailyard.paging import Paging
from tests.support.web import text_of

PASSWORD = "correct horse battery"
NO_SENDER = {"delivery_url": "smtp://127.0.0.1:9?tls=off"}
"""Mail is not captured. No dispatcher runs, so nothing dials it."""


def with_settings(**changes):
    return pytest.mark.parametrize("changes", [changes], ids=[",".join(changes)])


def signed_in_as(client):
    found = re.search(r"Signed in as (\S+)\.", text_of(client.get("/account")))
    return found and found[1]


def people(yard):
    with yard.stores.database.read() as connection:
        return {row.email: row for row in connection.execute(users.select())}


def actions(yard, tenant_id):
    log = AuditLog(yard.stores.database, yard.clock)
    return [entry.action for entry in log.page(tenant_id, Filter(), Paging(100)).items]

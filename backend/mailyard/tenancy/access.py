"""Ending every way into a tenant, in one transaction."""

from collections.abc import Sequence

from sqlalchemy import Connection, exists, select

from mailyard.accounts.tables import api_keys, invitations, memberships, sessions, users
from mailyard.domains.tables import domains
from mailyard.mailboxes.directory.tables import mailboxes
from mailyard.stores.schema import metadata
from mailyard.tenancy.holdings import OF_PEOPLE


def end_access(connection: Connection, tenant_id: str) -> None:
    """Its domains are then free for another tenant to prove, and take no mail until one does."""
    connection.execute(api_keys.delete().filter_by(tenant_id=tenant_id))
    connection.execute(invitations.delete().filter_by(tenant_id=tenant_id))
    connection.execute(domains.update().filter_by(tenant_id=tenant_id).values(verified_at=None))
    closed = {"disabled": True, "epoch": mailboxes.c.epoch + 1}
    connection.execute(mailboxes.update().filter_by(tenant_id=tenant_id).values(closed))
    connection.execute(sessions.update().filter_by(tenant_id=tenant_id).values(tenant_id=None))
    leaving = memberships.delete().filter_by(tenant_id=tenant_id).returning(memberships.c.user_id)
    _forget_people(connection, connection.scalars(leaving).all())


def _forget_people(connection: Connection, user_ids: Sequence[str]) -> None:
    """Those who are left with no workspace, and do not operate the install."""
    alone = ~exists().where(memberships.c.user_id == users.c.id) & users.c.is_operator.is_not(True)
    gone = connection.scalars(select(users.c.id).where(users.c.id.in_(user_ids), alone)).all()
    for name, column in OF_PEOPLE.items():
        table = metadata.tables[name]
        connection.execute(table.delete().where(table.c[column].in_(gone)))

"""Members as they are stored, and the queries that the team's parts share."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, func, select

from mailyard.accounts.roles import Role
from mailyard.accounts.tables import memberships, tenants, users
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.mail.addresses import readable
from mailyard.mailboxes.directory.rows import own_mailboxes
from mailyard.mailboxes.directory.tables import mailboxes
from mailyard.mailboxes.model import Mailbox
from mailyard.stores.database import Database

_MEMBERS = (
    select(
        users.c.id,
        users.c.email,
        memberships.c.role,
        mailboxes.c.id,
        mailboxes.c.address,
        func.coalesce(memberships.c.joined_at, tenants.c.created_at),
    )
    .select_from(memberships.join(users).join(tenants, tenants.c.id == memberships.c.tenant_id))
    .outerjoin(mailboxes, mailboxes.c.id == memberships.c.mailbox_id)
    .order_by(users.c.email)
)


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    """The person's, which is the same in each of their workspaces."""
    email: str
    role: Role
    mailbox_id: str | None
    mailbox_address: str | None
    joined_at: datetime


def lock_team(database: Database, connection: Connection, tenant_id: str) -> None:
    """Every change takes it, so that seats, owners and a mailbox's holder are counted truly."""
    database.lock(connection, f"team {tenant_id}")


def read_members(
    connection: Connection, tenant_id: str, which: ColumnElement[bool], limit: int | None = None
) -> list[Member]:
    rows = connection.execute(_MEMBERS.where(memberships.c.tenant_id == tenant_id, which).limit(limit))
    return [Member(user_id, email, Role(role), *rest) for user_id, email, role, *rest in rows]


def one_member(connection: Connection, tenant_id: str, user_id: str, field: str | None = None) -> Member:
    if found := read_members(connection, tenant_id, users.c.id == user_id):
        return found[0]
    raise NotFound("member", field=field)


def holder_of(connection: Connection, tenant_id: str, mailbox_id: str) -> Member | None:
    return next(iter(read_members(connection, tenant_id, memberships.c.mailbox_id == mailbox_id)), None)


def count_members(connection: Connection, tenant_id: str, *which: ColumnElement[bool]) -> int:
    return connection.execute(
        select(func.count()).where(memberships.c.tenant_id == tenant_id, *which)
    ).scalar_one()


def change_member(connection: Connection, tenant_id: str, user_id: str, **values: str | None) -> None:
    connection.execute(memberships.update().filter_by(tenant_id=tenant_id, user_id=user_id).values(values))


def free_mailbox(connection: Connection, tenant_id: str, mailbox_id: str) -> Mailbox:
    """One that can become a member's own."""
    [mailbox] = own_mailboxes(connection, tenant_id, [mailbox_id], "mailbox_id")
    if mailbox.shared:
        raise Invalid("A shared mailbox cannot be one person's own.", field="mailbox_id")
    if holder := holder_of(connection, tenant_id, mailbox_id):
        raise Conflict(f"This mailbox belongs to {readable(holder.email)}.", field="mailbox_id")
    return mailbox

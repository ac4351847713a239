"""Whose second factor guards a mailbox: its own, or else that of the member whom it belongs to."""

from sqlalchemy import ColumnElement, Connection, select

from mailyard.accounts.factors.factors import Holder
from mailyard.accounts.factors.tables import factors, has_factor
from mailyard.accounts.tables import memberships, users
from mailyard.mailboxes.directory.tables import mailboxes
from mailyard.mailboxes.model import Mailbox

_MEMBERS_FACTORS = memberships.join(factors, factors.c.holder_id == memberships.c.user_id)
GUARDED: ColumnElement[bool] = (
    select(factors.c.holder_id).where(factors.c.holder_id == mailboxes.c.id).exists()
    | select(factors.c.holder_id)
    .select_from(_MEMBERS_FACTORS)
    .where(memberships.c.mailbox_id == mailboxes.c.id)
    .exists()
)
"""For a query of mailboxes."""


def holder_of(mailbox: Mailbox) -> Holder:
    return Holder(mailbox.id, mailbox.address, mailbox.tenant_id)


def guard_of(connection: Connection, mailbox: Mailbox) -> Holder | None:
    if has_factor(connection, mailbox.id):
        return holder_of(mailbox)
    member = select(users.c.id, users.c.email).select_from(_MEMBERS_FACTORS.join(users))
    row = connection.execute(member.where(memberships.c.mailbox_id == mailbox.id)).first()
    return Holder(*row) if row else None

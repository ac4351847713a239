"""Invitations, as the workspace sees them. An open one takes a seat."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, func, select

from mailyard.accounts.allowance import Allowance, Measure
from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.names import checked_email
from mailyard.accounts.roles import Role
from mailyard.accounts.tables import invitations, users
from mailyard.accounts.tokens import digest, new_token
from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.ids import new_id
from mailyard.mailboxes.directory.tables import mailboxes
from mailyard.paging import Page, Paging
from mailyard.stores.database import Database
from mailyard.team.authority import Authority
from mailyard.team.invitation_mail import LIFETIME, InvitationMail
from mailyard.team.roster import count_members, free_mailbox, lock_team, read_members

KEPT_EXPIRED = timedelta(days=30)

_INVITATIONS = (
    select(invitations, mailboxes.c.address)
    .outerjoin(mailboxes, mailboxes.c.id == invitations.c.mailbox_id)
    .order_by(invitations.c.email)
)


@dataclass(frozen=True, slots=True)
class Invitation:
    id: str
    email: str
    role: Role
    mailbox_id: str | None
    mailbox_address: str | None
    status: str
    """`pending` or `expired`."""
    created_at: datetime
    sent_at: datetime
    expires_at: datetime
    mailed: bool


@dataclass(frozen=True, slots=True)
class Sent:
    invitation: Invitation
    url: str | None = field(default=None, repr=False)
    """For the inviter to pass on, when it was not mailed."""


class Invitations:
    def __init__(self, database: Database, mail: InvitationMail, allowance: Allowance, clock: Clock) -> None:
        self._database = database
        self._mail = mail
        self._allowance = allowance
        self._clock = clock
        self._audit = AuditLog(database, clock)

    @property
    def by_mail(self) -> bool:
        return self._mail.leaves

    def invite(
        self,
        by: Authority,
        email: str,
        role: Role,
        mailbox_id: str | None = None,
        invitation_id: str | None = None,
    ) -> Sent:
        """It takes the place of an expired one to the same address."""
        email, invitation_id, tenant_id = checked_email(email), invitation_id or new_id("inv"), by.tenant_id
        by.require_to_grant(role)
        if mailbox_id:
            by.require_mailboxes()
        elif role is Role.MAILBOX:
            raise Invalid("Choose the mailbox that they will use.", field="mailbox_id")
        self._mail.count(tenant_id, email)
        with self._database.write() as connection:
            lock_team(self._database, connection, tenant_id)
            if repeated := self._read(connection, tenant_id, invitations.c.id == invitation_id):
                return Sent(repeated[0])
            if read_members(connection, tenant_id, users.c.email == email):
                raise Conflict("This person is a member already.", field="email")
            if self._read(connection, tenant_id, self._open() & (invitations.c.email == email)):
                raise Conflict("This person has been invited already. You can resend that.", field="email")
            connection.execute(invitations.delete().filter_by(tenant_id=tenant_id, email=email))
            row = {"id": invitation_id, "tenant_id": tenant_id, "email": email, "role": role}
            token = new_token()
            row_now = {
                "mailbox_id": mailbox_id or None,
                "created_at": self._clock(),
                **self._fresh(by, token),
            }
            connection.execute(invitations.insert(), {**row, **row_now})
            return self._send(connection, by, invitation_id, token, "invitation.sent", takes_seat=True)

    def resend(self, by: Authority, invitation_id: str) -> Sent:
        """With a new link and a new week. The old link stops working."""
        self._mail.count(by.tenant_id, self.get(by.tenant_id, invitation_id).email)
        with self._database.write() as connection:
            lock_team(self._database, connection, by.tenant_id)
            old, token = self._one(connection, by.tenant_id, invitation_id), new_token()
            by.require_over(old.role)
            if old.mailbox_id:
                by.require_mailboxes()
            connection.execute(invitations.update().filter_by(id=old.id).values(self._fresh(by, token)))
            return self._send(
                connection, by, old.id, token, "invitation.resent", takes_seat=old.status == "expired"
            )

    def revoke(self, by: Authority, invitation_id: str) -> None:
        with self._database.write() as connection:
            lock_team(self._database, connection, by.tenant_id)
            old = self._one(connection, by.tenant_id, invitation_id)
            by.require_over(old.role)
            connection.execute(invitations.delete().filter_by(id=old.id))
            self._audit.record(connection, by.tenant_id, "invitation.revoked", old.email, target_id=old.id)

    def get(self, tenant_id: str, invitation_id: str) -> Invitation:
        with self._database.read() as connection:
            return self._one(connection, tenant_id, invitation_id)

    def page(self, tenant_id: str, paging: Paging) -> Page[Invitation]:
        """By address."""
        with self._database.read() as connection:
            found = self._read(
                connection, tenant_id, invitations.c.email > (paging.after or ""), paging.limit + 1
            )
        return paging.page(found, lambda invitation: invitation.email)

    def sweep(self) -> None:
        with self._database.write() as connection:
            connection.execute(
                invitations.delete().where(invitations.c.expires_at < self._clock() - KEPT_EXPIRED)
            )

    def _send(
        self,
        connection: Connection,
        by: Authority,
        invitation_id: str,
        token: str,
        action: str,
        *,
        takes_seat: bool,
    ) -> Sent:
        tenant_id = by.tenant_id
        one = self._one(connection, tenant_id, invitation_id)
        if one.mailbox_id:
            free_mailbox(connection, tenant_id, one.mailbox_id)
            rivals = (
                self._open() & (invitations.c.mailbox_id == one.mailbox_id) & (invitations.c.id != one.id)
            )
            if self._read(connection, tenant_id, rivals):
                raise Conflict("Someone else has been invited to use this mailbox.", field="mailbox_id")
        if takes_seat:
            invited = select(func.count()).where(invitations.c.tenant_id == tenant_id, self._open())
            seats = count_members(connection, tenant_id) + connection.execute(invited).scalar_one()
            self._allowance.require(connection, tenant_id, Measure.SEATS, seats)
        url = self._mail.send(connection, by, one.email, one.role, one.mailbox_address, token)
        connection.execute(invitations.update().filter_by(id=one.id).values(link_shown=url is not None))
        self._audit.record(connection, tenant_id, action, one.email, target_id=one.id, role=one.role)
        return Sent(replace(one, mailed=url is None), url)

    def _fresh(self, by: Authority, token: str) -> dict[str, object]:
        now = self._clock()
        link = {"digest": digest(token), "link_shown": False}
        return {**link, "invited_by": by.user_id, "sent_at": now, "expires_at": now + LIFETIME}

    def _open(self) -> ColumnElement[bool]:
        return invitations.c.expires_at > self._clock()

    def _one(self, connection: Connection, tenant_id: str, invitation_id: str) -> Invitation:
        if found := self._read(connection, tenant_id, invitations.c.id == invitation_id):
            return found[0]
        raise NotFound("invitation")

    def _read(
        self, connection: Connection, tenant_id: str, which: ColumnElement[bool], limit: int = 1
    ) -> list[Invitation]:
        rows = connection.execute(
            _INVITATIONS.where(invitations.c.tenant_id == tenant_id, which).limit(limit)
        )
        return [
            Invitation(
                *(row.id, row.email, Role(row.role), row.mailbox_id, row.address),
                "pending" if row.expires_at > self._clock() else "expired",
                *(row.created_at, row.sent_at, row.expires_at, not row.link_shown),
            )
            for row in rows
        ]

"""A workspace's members: their roles, and their going."""

from dataclasses import dataclass

from sqlalchemy import Connection

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.names import checked_email
from mailyard.accounts.roles import Role
from mailyard.accounts.sessions import Session
from mailyard.accounts.tables import memberships, sessions, users
from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.paging import Page, Paging
from mailyard.stores.database import Database
from mailyard.team.authority import Authority
from mailyard.team.grants import Grants
from mailyard.team.holdings import Holdings
from mailyard.team.roster import Member, change_member, count_members, lock_team, one_member, read_members

NO_MAILBOX = ""


@dataclass(frozen=True, slots=True)
class Changes:
    """None leaves a thing as it is."""

    role: Role | None = None
    mailbox_id: str | None = None
    """Another, or NO_MAILBOX, shuts them out of the one that they had."""


class Members:
    def __init__(self, database: Database, holdings: Holdings, grants: Grants, clock: Clock) -> None:
        self._database = database
        self._holdings = holdings
        self._grants = grants
        self._audit = AuditLog(database, clock)

    def page(self, tenant_id: str, paging: Paging, search: str = "") -> Page[Member]:
        """By address. `search` is any part of it."""
        which = users.c.email > (paging.after or "")
        which &= users.c.email.contains(search.strip().lower(), autoescape=True)
        with self._database.read() as connection:
            found = read_members(connection, tenant_id, which, paging.limit + 1)
        return paging.page(found, lambda member: member.email)

    def get(self, tenant_id: str, user_id: str) -> Member:
        with self._database.read() as connection:
            return one_member(connection, tenant_id, user_id)

    def at(self, tenant_id: str, email: str) -> Member:
        with self._database.read() as connection:
            if found := read_members(connection, tenant_id, users.c.email == checked_email(email)):
                return found[0]
        raise NotFound("member", field="email")

    def change(self, by: Authority, user_id: str, changes: Changes) -> Member:
        """All of them, or none."""
        tenant_id = by.tenant_id
        with self._database.write() as connection:
            lock_team(self._database, connection, tenant_id)
            member = one_member(connection, tenant_id, user_id)
            by.require_over(member.role)
            if changes.role not in (None, member.role):
                self._set_role(connection, by, member, changes.role or member.role)
            moves = changes.mailbox_id not in (None, member.mailbox_id or NO_MAILBOX)
            if moves:
                by.require_mailboxes()
                self._holdings.take_back(connection, tenant_id, member)
                if changes.mailbox_id:
                    self._holdings.give(connection, tenant_id, member, changes.mailbox_id)
            changed = one_member(connection, tenant_id, user_id)
        if moves and member.mailbox_id:
            self._holdings.quieten(member.mailbox_id)
        return changed

    def remove(
        self, by: Authority, user_id: str, *, heir_id: str | None = None, keep_integrations: bool = False
    ) -> Member:
        """The heir gets their mailbox. Keys and webhooks that are kept become the remover's."""
        with self._database.write() as connection:
            lock_team(self._database, connection, by.tenant_id)
            member = one_member(connection, by.tenant_id, user_id)
            by.require_over(member.role)
            if keep_integrations:
                if by.user_id == user_id:
                    cause = "Only another member can take over your keys and webhooks."
                    raise Invalid(cause, field="keep_integrations")
                self._grants.pass_on(connection, by.tenant_id, user_id, by.user_id)
            self._drop(connection, by.tenant_id, member, "member.removed", keep_integrations)
            if heir_id:
                heir = one_member(connection, by.tenant_id, heir_id, "hand_mailbox_to")
                if member.mailbox_id is None:
                    raise Invalid("This member has no mailbox to hand on.", field="hand_mailbox_to")
                self._holdings.bequeath(connection, by, member.mailbox_id, heir)
        if member.mailbox_id:
            self._holdings.quieten(member.mailbox_id)
        return member

    def leave(self, session: Session) -> None:
        """This one session goes on, outside the workspace."""
        tenant_id = session.tenant.id
        with self._database.write() as connection:
            lock_team(self._database, connection, tenant_id)
            member = one_member(connection, tenant_id, session.user_id)
            connection.execute(sessions.update().filter_by(digest=session.digest).values(tenant_id=None))
            self._drop(connection, tenant_id, member, "member.left")
        if member.mailbox_id:
            self._holdings.quieten(member.mailbox_id)

    def _set_role(self, connection: Connection, by: Authority, member: Member, role: Role) -> None:
        by.require_to_grant(role)
        _keep_an_owner(connection, by.tenant_id, member, "role")
        change_member(connection, by.tenant_id, member.id, role=role)
        details = {"role": role, "was": member.role}
        self._audit.record(
            connection, by.tenant_id, "member.role_changed", member.email, target_id=member.id, **details
        )
        self._grants.confine(connection, by.tenant_id, member.id, role)

    def _drop(
        self, connection: Connection, tenant_id: str, member: Member, action: str, kept: bool = False
    ) -> None:
        _keep_an_owner(connection, tenant_id, member)
        details = {"role": member.role, "kept_integrations": kept or None}
        self._audit.record(connection, tenant_id, action, member.email, target_id=member.id, **details)
        self._holdings.take_back(connection, tenant_id, member)
        self._grants.confine(connection, tenant_id, member.id, Role.MAILBOX)  # It has no scope.
        for table in (sessions, memberships):
            connection.execute(table.delete().filter_by(tenant_id=tenant_id, user_id=member.id))


def _keep_an_owner(connection: Connection, tenant_id: str, member: Member, field: str | None = None) -> None:
    if (
        member.role is Role.OWNER
        and count_members(connection, tenant_id, memberships.c.role == Role.OWNER) == 1
    ):
        raise Conflict("A workspace needs an owner. Make someone else an owner first.", field=field)

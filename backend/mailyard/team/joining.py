"""An invitation, as its guest sees it. Only its link accepts it."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from mailyard.accounts.allowance import Allowance, Measure
from mailyard.accounts.audit.actors import Actor, ActorKind, acting
from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.links import SpentLink
from mailyard.accounts.passwords import hash_password
from mailyard.accounts.roles import Role
from mailyard.accounts.sessions import Session, Sessions
from mailyard.accounts.tables import invitations, memberships, tenants, users
from mailyard.accounts.tokens import digest
from mailyard.clock import Clock
from mailyard.errors import Conflict, Forbidden
from mailyard.ids import new_id
from mailyard.mailboxes.directory.tables import mailboxes
from mailyard.stores.database import Database
from mailyard.team.holdings import Holdings
from mailyard.team.roster import count_members, lock_team, one_member


@dataclass(frozen=True, slots=True)
class Offer:
    tenant_id: str
    workspace: str
    email: str
    role: Role
    mailbox_id: str | None
    mailbox_address: str | None
    user_id: str | None
    """If the address has an account. The link never opens that, since the inviter may have seen it."""
    link_shown: bool


class Joining:
    def __init__(
        self, database: Database, sessions: Sessions, holdings: Holdings, allowance: Allowance, clock: Clock
    ) -> None:
        self._database = database
        self._sessions = sessions
        self._holdings = holdings
        self._allowance = allowance
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def offer(self, token: str) -> Offer:
        """Looking does not spend it. Raises SpentLink."""
        with self._database.read() as connection:
            return self._offer(connection, token)

    def accept(self, token: str, session: Session) -> Offer:
        """For someone who has an account. Their session moves to the workspace."""
        with self._database.write() as connection:
            offer = self._spend(connection, token)
            if offer.user_id != session.user_id:
                raise Forbidden("This invitation is for another address. Sign in with that one.")
            self._seat(connection, offer, session.user_id)
        self._sessions.switch(session, offer.tenant_id)
        return offer

    def accept_as_new(self, token: str, password: str) -> str:
        """Make the account, and give its session's token."""
        self.offer(token)  # Before the slow hash.
        row = {"id": new_id("usr"), "password_hash": hash_password(password), "created_at": self._clock()}
        with self._database.write() as connection:
            offer = self._spend(connection, token)
            new = self._database.insert(users).values(
                **row, email=offer.email, address_unproved=offer.link_shown
            )
            user_id = connection.scalar(new.on_conflict_do_nothing().returning(users.c.id))
            if user_id is None:
                raise Conflict("This address has an account. Sign in to accept the invitation.")
            self._seat(connection, offer, user_id)
            return self._sessions.insert(connection, user_id, way="invitation", tenant_id=offer.tenant_id)

    def _spend(self, connection: Connection, token: str) -> Offer:
        lock_team(self._database, connection, self._offer(connection, token).tenant_id)
        offer = self._offer(connection, token)  # It may have changed while the lock was awaited.
        connection.execute(invitations.delete().filter_by(digest=digest(token)))
        return offer

    def _seat(self, connection: Connection, offer: Offer, user_id: str) -> None:
        tenant_id, now = offer.tenant_id, self._clock()
        # The plan may have shrunk since the invitation.
        self._allowance.require(
            connection, tenant_id, Measure.SEATS, count_members(connection, tenant_id) + 1
        )
        seat = {"tenant_id": tenant_id, "user_id": user_id, "role": offer.role}
        connection.execute(memberships.insert().values(**seat, joined_at=now, chosen_at=now))
        with acting(Actor(ActorKind.PERSON, user_id, offer.email)):
            self._audit.record(
                connection, tenant_id, "member.joined", offer.email, target_id=user_id, role=offer.role
            )
            if offer.mailbox_id:
                self._holdings.give(
                    connection, tenant_id, one_member(connection, tenant_id, user_id), offer.mailbox_id
                )

    def _offer(self, connection: Connection, token: str) -> Offer:
        row = connection.execute(
            select(invitations, tenants.c.name, mailboxes.c.address, users.c.id.label("user_id"))
            .select_from(invitations.join(tenants))
            .outerjoin(mailboxes, mailboxes.c.id == invitations.c.mailbox_id)
            .outerjoin(users, users.c.email == invitations.c.email)
            .where(invitations.c.digest == digest(token), invitations.c.expires_at > self._clock())
        ).first()
        if row is None:
            raise SpentLink
        return Offer(
            row.tenant_id,
            row.name,
            row.email,
            Role(row.role),
            row.mailbox_id,
            row.address,
            row.user_id,
            row.link_shown,
        )

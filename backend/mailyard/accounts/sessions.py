"""Dashboard sessions. Each is one person in one of their workspaces."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, select

from mailyard.accounts.audit.actors import Actor, ActorKind, acting, current
from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.factors.factors import Holder
from mailyard.accounts.factors.tables import has_factor
from mailyard.accounts.roles import Role
from mailyard.accounts.scopes import Scope
from mailyard.accounts.tables import links, memberships, sessions, tenants, users
from mailyard.accounts.tenants import Tenant
from mailyard.accounts.tokens import digest, new_token
from mailyard.clock import Clock
from mailyard.errors import NotFound, Unavailable
from mailyard.stores.database import Database

LIFETIME = timedelta(days=30)
PASSWORD_RESET = timedelta(hours=1)
"""How long after a sign-in link a new password can be set without the old one."""
CODE_WAIT = timedelta(minutes=10)
"""How long after the first step of a sign-in its code can be given."""
SEEN_STEP = timedelta(minutes=5)  # A durable write per page would cost more than most pages do.


@dataclass(frozen=True, slots=True)
class Session:
    digest: str
    user_id: str
    email: str
    workspace: Tenant | None
    """None, as is the role, for a person who belongs to none."""
    role: Role | None
    mailbox_id: str | None
    workspaces: tuple[Tenant, ...]
    has_password: bool
    may_reset_password: bool
    created_at: datetime
    is_operator: bool

    @property
    def actor(self) -> Actor:
        return Actor(ActorKind.PERSON, self.user_id, self.email)

    @property
    def tenant(self) -> Tenant:
        if self.workspace is None:
            raise NotFound("workspace")
        return self.workspace

    @property
    def scopes(self) -> frozenset[Scope]:
        return self.role.scopes if self.role else frozenset()


class Sessions:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def open(self, user_id: str, *, way: str, tenant_id: str | None = None) -> str:
        with self._database.write() as connection:
            return self.insert(connection, user_id, way=way, tenant_id=tenant_id)

    def insert(
        self,
        connection: Connection,
        user_id: str,
        *,
        way: str = "link",
        tenant_id: str | None = None,
        by_link: bool = False,
    ) -> str:
        """Every way of signing in ends here. Gives a token, by default for the workspace last chosen.

        If the person has a second factor, the session opens nothing until `admit` has replaced it.
        """
        token, now = new_token(), self._clock()
        guarded = has_factor(connection, user_id)
        last_chosen = (
            select(memberships.c.tenant_id)
            .where(memberships.c.user_id == user_id)
            .order_by(memberships.c.chosen_at.desc().nulls_last(), memberships.c.tenant_id)
            .limit(1)
        )
        connection.execute(
            sessions.insert().values(
                digest=digest(token),
                user_id=user_id,
                tenant_id=tenant_id or last_chosen.scalar_subquery(),
                by_link=by_link,
                created_at=now,
                expires_at=now + (CODE_WAIT if guarded else LIFETIME),
                awaits_code_after=way if guarded else None,
                user_agent=current().user_agent,
                ip=current().ip,
                seen_at=now,
            )
        )
        if not guarded:
            self._record_sign_in(connection, user_id, way=way)
        return token

    def awaiting(self, token: str) -> Holder | None:
        """Whose code this session awaits."""
        person = select(users.c.id, users.c.email).join(sessions).where(self._awaits(token))
        with self._database.read() as connection:
            row = connection.execute(person).first()
        return Holder(*row) if row else None

    def admit(self, token: str, second_factor: str) -> str:
        """Its code was right. Gives a new token, so that the first step's never opens anything."""
        fresh = new_token()
        opened = {"digest": digest(fresh), "awaits_code_after": None, "expires_at": self._clock() + LIFETIME}
        with self._database.write() as connection:
            row = connection.execute(select(sessions).where(self._awaits(token)).with_for_update()).first()
            if row is None:
                raise NotFound("sign-in")
            connection.execute(sessions.update().filter_by(digest=row.digest).values(opened))
            way = row.awaits_code_after
            self._record_sign_in(connection, row.user_id, way=way, second_factor=second_factor)
        return fresh

    def find(self, token: str) -> Session | None:
        now = self._clock()
        live = (
            select(sessions, users.c.email, users.c.password_hash, users.c.is_operator)
            .join(users)
            .where(sessions.c.digest == digest(token), sessions.c.expires_at > now)
            .where(sessions.c.awaits_code_after.is_(None))
        )
        with self._database.read() as connection:
            row = connection.execute(live).first()
            if row is None:
                return None
            theirs = select(tenants, memberships.c.role, memberships.c.mailbox_id).join(memberships)
            seats = connection.execute(
                theirs.where(memberships.c.user_id == row.user_id).order_by(tenants.c.id)
            ).all()
        workspaces = {seat.id: Tenant(seat.id, seat.name, seat.created_at) for seat in seats}
        seat = next((seat for seat in seats if row.tenant_id in (seat.id, None)), None)
        if seat is None and row.tenant_id is not None:
            return None
        has_password = row.password_hash is not None
        may_reset = not has_password or (row.by_link and now < row.created_at + PASSWORD_RESET)
        if row.seen_at is None or now - row.seen_at >= SEEN_STEP:
            self._note_seen(row.digest)
        return Session(
            row.digest,
            row.user_id,
            row.email,
            workspaces[seat.id] if seat else None,
            Role(seat.role) if seat else None,
            seat.mailbox_id if seat else None,
            tuple(workspaces.values()),
            has_password,
            may_reset,
            row.created_at,
            row.is_operator,
        )

    def switch(self, session: Session, tenant_id: str) -> None:
        theirs = (memberships.c.user_id == session.user_id) & (memberships.c.tenant_id == tenant_id)
        with self._database.write() as connection:
            if not connection.execute(
                memberships.update().where(theirs).values(chosen_at=self._clock())
            ).rowcount:
                raise NotFound("workspace")
            connection.execute(
                sessions.update().where(sessions.c.digest == session.digest).values(tenant_id=tenant_id)
            )

    def end(self, token: str) -> None:
        with self._database.write() as connection:
            connection.execute(sessions.delete().where(sessions.c.digest == digest(token)))

    def sweep(self) -> None:
        """Drop expired sessions and links."""
        now = self._clock()
        with self._database.write() as connection:
            connection.execute(sessions.delete().where(sessions.c.expires_at <= now))
            connection.execute(links.delete().where(links.c.expires_at <= now))

    def _awaits(self, token: str) -> ColumnElement[bool]:
        live = (sessions.c.digest == digest(token)) & (sessions.c.expires_at > self._clock())
        return live & sessions.c.awaits_code_after.is_not(None)

    def _note_seen(self, session_digest: str) -> None:
        origin = current()
        seen = {"seen_at": self._clock(), "ip": origin.ip, "user_agent": origin.user_agent}
        with suppress(Unavailable), self._database.write() as connection:
            connection.execute(sessions.update().filter_by(digest=session_digest).values(seen))

    def _record_sign_in(self, connection: Connection, user_id: str, **details: str) -> None:
        email = connection.scalar(select(users.c.email).filter_by(id=user_id))
        with acting(Actor(ActorKind.PERSON, user_id, email)):
            self._audit.record_for_person(connection, user_id, "sign_in.succeeded", to="dashboard", **details)

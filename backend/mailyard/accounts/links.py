"""One-time links, which the operator prints: one makes the first owner, the other signs a person in."""

from collections.abc import Callable
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.names import checked_email
from mailyard.accounts.operators import appoint
from mailyard.accounts.sessions import Sessions
from mailyard.accounts.tables import links, tenants, users
from mailyard.accounts.tenants import Founding, Tenants
from mailyard.accounts.tokens import digest, new_token
from mailyard.clock import Clock
from mailyard.errors import NotFound, Refusal
from mailyard.stores.database import Database

LIFETIME = timedelta(hours=24)


class SpentLink(Refusal):
    def __init__(self) -> None:
        super().__init__("This link has been used already, or has expired.")


class SignInLinks:
    def __init__(self, database: Database, tenants: Tenants, sessions: Sessions, clock: Clock) -> None:
        self._database = database
        self._tenants = tenants
        self._sessions = sessions
        self._clock = clock

    def first_owner(self) -> str | None:
        """The path of a set-up link, or None once any tenant exists."""
        return None if self._tenants.any() else f"/setup/{self._issue(None)}"

    def for_user(self, email: str) -> str:
        """The path of a link that signs this person in, and lets them set a password."""
        known = select(users.c.id).where(users.c.email == checked_email(email))
        with self._database.write() as connection:
            if (user_id := connection.execute(known).scalar()) is None:
                raise NotFound("user", field="email")
            AuditLog(self._database, self._clock).record_for_person(connection, user_id, "sign_in_link.made")
        return f"/sign-in/{self._issue(user_id)}"

    def check_set_up(self, token: str) -> None:
        with self._database.read() as connection:
            if connection.execute(select(links).where(self._sets_up(token))).first() is None:
                raise SpentLink

    def set_up(
        self, token: str, name: str, email: str, password: str, enrol: Callable[[Connection, str], None]
    ) -> str:
        """Make the first tenant and its owner, and give their session's token. `enrol` gets the tenant."""
        self.check_set_up(token)
        founding = Founding.checked(name, email, password)
        with self._database.write() as connection:
            self._database.lock(connection, "first owner")  # Each start prints a link of its own.
            if not connection.execute(links.delete().where(self._sets_up(token))).rowcount:
                raise SpentLink
            tenant, user_id = self._tenants.insert(connection, founding)
            enrol(connection, tenant.id)
            appoint(connection, user_id)
            AuditLog(self._database, self._clock).record(connection, None, "operator.granted", founding.email)
            return self._sessions.insert(connection, user_id)

    def email_of(self, token: str) -> str:
        """Whom a link would sign in. Looking does not spend it."""
        with self._database.read() as connection:
            owner = select(users.c.email).join(links).where(self._live(token))
            email: str | None = connection.execute(owner).scalar()
        if email is None:
            raise SpentLink
        return email

    def redeem(self, token: str) -> str:
        """Spend a person's link, and give their session's token."""
        spend = links.delete().where(self._live(token), links.c.user_id.is_not(None))
        with self._database.write() as connection:
            user_id = connection.execute(spend.returning(links.c.user_id)).scalar()
            if user_id is None:
                raise SpentLink
            return self._sessions.insert(connection, user_id, by_link=True)

    def _issue(self, user_id: str | None) -> str:
        token = new_token()
        with self._database.write() as connection:
            connection.execute(
                links.insert().values(
                    digest=digest(token), user_id=user_id, expires_at=self._clock() + LIFETIME
                )
            )
        return token

    def _live(self, token: str) -> ColumnElement[bool]:
        return (links.c.digest == digest(token)) & (links.c.expires_at > self._clock())

    def _sets_up(self, token: str) -> ColumnElement[bool]:
        return self._live(token) & links.c.user_id.is_(None) & ~select(tenants.c.id).exists()

"""Signing in with a password, and changing it."""

from sqlalchemy import select

from mailyard.accounts.audit.actors import VISITOR, acting
from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.limits import Client, RateLimits
from mailyard.accounts.names import checked_email
from mailyard.accounts.passwords import hash_password, matches
from mailyard.accounts.sessions import PASSWORD_RESET, Session, Sessions
from mailyard.accounts.tables import links, sessions, users
from mailyard.clock import Clock
from mailyard.errors import Invalid
from mailyard.stores.database import Database


class Users:
    def __init__(self, database: Database, sessions: Sessions, limits: RateLimits, clock: Clock) -> None:
        self._database = database
        self._sessions = sessions
        self._limits = limits
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def sign_in(self, email: str, password: str, client: Client = None) -> str:
        """A new session's token. An unknown address and a wrong password are refused alike."""
        email = checked_email(email)
        if password_hash := self._proved_hash(email, password, client):
            # The password may have been changed while the old one was being checked.
            unchanged = select(users.c.id).where(
                users.c.email == email, users.c.password_hash == password_hash
            )
            with self._database.write() as connection:
                if user_id := connection.execute(unchanged.with_for_update()).scalar():
                    return self._sessions.insert(connection, user_id, way="password")
        self._record_failure(email, client)
        raise Invalid("The email address or the password is wrong.")

    def is_unproved(self, email: str) -> bool:
        """Whether the address has an account that has never shown it to be its own."""
        with self._database.read() as connection:
            query = select(users.c.address_unproved).filter_by(email=checked_email(email))
            return bool(connection.scalar(query))

    def change_password(self, session: Session, current: str, new: str, client: Client = None) -> None:
        """Also ends the person's other sessions and unused links."""
        self.require_password(session, current, client)
        password_hash = hash_password(new)
        theirs = sessions.c.user_id == session.user_id
        with self._database.write() as connection:
            connection.execute(
                users.update().where(users.c.id == session.user_id).values(password_hash=password_hash)
            )
            connection.execute(sessions.delete().where(theirs, sessions.c.digest != session.digest))
            connection.execute(sessions.update().where(theirs).values(by_link=False))
            connection.execute(links.delete().where(links.c.user_id == session.user_id))
            self._audit.record_for_person(connection, session.user_id, "password.changed")

    def require_password(self, session: Session, current: str, client: Client = None) -> None:
        """Before a change that could lock the person out."""
        if not session.may_reset_password and not self._proved_hash(session.email, current, client):
            raise Invalid("This is not your current password.", field="current_password")

    def confirm(self, session: Session, current: str, client: Client = None) -> None:
        """As `require_password`, but a person who has none must have signed in lately."""
        if not session.has_password and self._clock() >= session.created_at + PASSWORD_RESET:
            raise Invalid("To show that it is you, sign out and in again first.")
        self.require_password(session, current, client)

    def _record_failure(self, email: str, client: Client) -> None:
        """An unknown address is left out, since it may be a password. Its entry keeps the timing alike."""
        with acting(VISITOR, client), self._database.write() as connection:
            if user_id := connection.scalar(select(users.c.id).filter_by(email=email)):
                self._audit.record_for_person(
                    connection, user_id, "sign_in.failed", to="dashboard", cause="wrong_password"
                )
            else:
                self._audit.record(
                    connection, None, "sign_in.failed", to="dashboard", cause="unknown_address"
                )

    def _proved_hash(self, email: str, password: str, client: Client) -> str | None:
        self._limits.password_guess(email, client)
        with self._database.read() as connection:
            stored = select(users.c.password_hash).where(users.c.email == email)
            password_hash: str | None = connection.execute(stored).scalar()
        if not matches(password, password_hash):
            return None
        self._limits.password_was_right(email, client)
        return password_hash

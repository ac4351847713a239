"""Signing in with a password, and changing it."""

from sqlalchemy import select

from mailyard.accounts.limits import Client, RateLimits
from mailyard.accounts.names import checked_email
from mailyard.accounts.passwords import hash_password, matches
from mailyard.accounts.sessions import Session, Sessions
from mailyard.accounts.tables import links, sessions, users
from mailyard.errors import Invalid
from mailyard.stores.database import Database


class Users:
    def __init__(self, database: Database, sessions: Sessions, limits: RateLimits) -> None:
        self._database = database
        self._sessions = sessions
        self._limits = limits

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
        raise Invalid("The email address or the password is wrong.")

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

    def require_password(self, session: Session, current: str, client: Client = None) -> None:
        """Before a change that could lock the person out."""
        if not session.may_reset_password and not self._proved_hash(session.email, current, client):
            raise Invalid("This is not your current password.", field="current_password")

    def _proved_hash(self, email: str, password: str, client: Client) -> str | None:
        self._limits.password_guess(email, client)
        with self._database.read() as connection:
            stored = select(users.c.password_hash).where(users.c.email == email)
            password_hash: str | None = connection.execute(stored).scalar()
        if not matches(password, password_hash):
            return None
        self._limits.password_was_right(email, client)
        return password_hash

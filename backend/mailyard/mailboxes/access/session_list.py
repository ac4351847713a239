"""A mailbox's browser sessions and API tokens, to look at and to end."""

from sqlalchemy import ColumnElement, Connection, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.devices import SignIn, device_of, latest_first
from mailyard.accounts.tables import memberships, sessions
from mailyard.clock import Clock
from mailyard.errors import NotFound
from mailyard.mailboxes.access.tables import app_passwords, tokens
from mailyard.mailboxes.access.tokens import Kind, lasting, lock_sign_in
from mailyard.mailboxes.directory.tables import mailboxes
from mailyard.mailboxes.model import Mailbox
from mailyard.stores.database import Database

_APP_PASSWORD = app_passwords.alias()


class MailSessionList:
    """`own` is the id of the sign-in that asks."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def all(self, user: Mailbox, own: str) -> list[SignIn]:
        named = tokens.join(mailboxes).outerjoin(
            _APP_PASSWORD, _APP_PASSWORD.c.id == tokens.c.app_password_id
        )
        theirs = select(tokens, _APP_PASSWORD.c.name).select_from(named).where(lasting(user, self._clock()))
        with self._database.read() as connection:
            rows = connection.execute(theirs).all()
        return latest_first(
            SignIn(
                row.sign_in_id,
                device_of(row.user_agent),
                row.ip,
                row.signed_in_at,
                row.seen_at,
                row.sign_in_id == own,
                "browser" if row.kind == Kind.BROWSER else "api",
                row.name,
            )
            for row in rows
        )

    def revoke(self, user: Mailbox, sign_in_id: str) -> None:
        theirs = (tokens.c.mailbox_id == user.id) & (tokens.c.sign_in_id == sign_in_id)
        with self._database.write() as connection:
            lock_sign_in(self._database, connection, sign_in_id)
            if not (devices := _end(connection, theirs)):
                raise NotFound("session")
            self._record(connection, user, device=device_of(devices[-1]))

    def revoke_others(self, user: Mailbox, own: str) -> None:
        """App passwords stay, so a program that has one can sign in again."""
        others = (tokens.c.mailbox_id == user.id) & (tokens.c.sign_in_id != own)
        with self._database.write() as connection:
            ids = sorted(connection.scalars(select(tokens.c.sign_in_id).distinct().where(others)))
            for sign_in_id in ids:
                lock_sign_in(self._database, connection, sign_in_id)
            if _end(connection, others):
                self._record(connection, user, count=len(ids))

    def _record(self, connection: Connection, user: Mailbox, **details: object) -> None:
        action = "session.revoked"
        self._audit.record(connection, user.tenant_id, action, user.address, target_id=user.id, **details)


def _end(connection: Connection, which: ColumnElement[bool]) -> list[str | None]:
    """With the dashboard sessions that opened them, which would open the mailbox again. Gives the devices."""
    ended = connection.execute(tokens.delete().where(which).returning(tokens)).all()
    if openers := {row.session_digest for row in ended if row.session_digest}:
        still_open = (tokens.c.mailbox_id == ended[0].mailbox_id) & (
            tokens.c.session_digest == sessions.c.digest
        )
        unused = ~select(tokens.c.digest).where(still_open).exists()
        connection.execute(sessions.delete().where(sessions.c.digest.in_(openers), unused))
    return [row.user_agent for row in ended]


def end_mail_sessions(connection: Connection, holder_id: str, keep: str) -> None:
    """Those that no app password opened, of a mailbox or of a person's mailboxes.

    `keep` is a sign-in's id or a dashboard session's, which keeps what it opened.
    """
    their_own = select(memberships.c.mailbox_id).filter_by(user_id=holder_id)
    theirs = (tokens.c.mailbox_id == holder_id) | tokens.c.mailbox_id.in_(their_own)
    others = (tokens.c.sign_in_id != keep) & tokens.c.session_digest.is_distinct_from(keep)
    connection.execute(tokens.delete().where(theirs, others, tokens.c.app_password_id.is_(None)))

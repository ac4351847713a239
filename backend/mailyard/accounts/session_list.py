"""A person's dashboard sessions, to look at and to end."""

from sqlalchemy import Connection, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.devices import SignIn, device_of, latest_first
from mailyard.accounts.sessions import Session
from mailyard.accounts.tables import sessions
from mailyard.clock import Clock
from mailyard.errors import NotFound
from mailyard.stores.database import Database


class SessionList:
    """A session's id is its token's hash, which opens nothing."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def all(self, own: Session) -> list[SignIn]:
        theirs = select(sessions).filter_by(user_id=own.user_id, awaits_code_after=None)
        with self._database.read() as connection:
            rows = connection.execute(theirs.where(sessions.c.expires_at > self._clock())).all()
        return latest_first(
            SignIn(
                row.digest,
                device_of(row.user_agent),
                row.ip,
                row.created_at,
                row.seen_at,
                row.digest == own.digest,
            )
            for row in rows
        )

    def revoke(self, own: Session, session_id: str) -> None:
        theirs = sessions.delete().filter_by(user_id=own.user_id, digest=session_id)
        with self._database.write() as connection:
            if (row := connection.execute(theirs.returning(sessions.c.user_agent)).first()) is None:
                raise NotFound("session")
            device = device_of(row.user_agent)
            self._audit.record_for_person(connection, own.user_id, "session.revoked", device=device)

    def revoke_others(self, own: Session) -> None:
        with self._database.write() as connection:
            if count := end_sessions(connection, own.user_id, own.digest):
                self._audit.record_for_person(connection, own.user_id, "session.revoked", count=count)


def end_sessions(connection: Connection, user_id: str, keep: str) -> int:
    others = sessions.delete().where(sessions.c.user_id == user_id, sessions.c.digest != keep)
    return connection.execute(others).rowcount

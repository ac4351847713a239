"""Which account each of the provider's people opens. Only issuer and subject together are stable."""

from datetime import datetime

from sqlalchemy import Connection, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.clock import Clock
from mailyard.entry.tables import identities
from mailyard.errors import Conflict
from mailyard.stores.database import Database


class Identities:
    def __init__(self, database: Database, issuer: str | None, audit: AuditLog, clock: Clock) -> None:
        self._database = database
        self._issuer = issuer
        self._audit = audit
        self._clock = clock

    def user_of(self, connection: Connection, subject: str) -> str | None:
        query = select(identities.c.user_id).filter_by(issuer=self._issuer, subject=subject)
        return connection.execute(query).scalar()

    def connected_at(self, user_id: str) -> datetime | None:
        query = select(identities.c.created_at).filter_by(issuer=self._issuer, user_id=user_id)
        with self._database.read() as connection:
            return connection.execute(query).scalar()

    def connect(self, connection: Connection, subject: str, user_id: str) -> None:
        """An account has one. A second is likely a newcomer who was given a leaver's address."""
        row = {"issuer": self._issuer, "subject": subject, "user_id": user_id, "created_at": self._clock()}
        insert = self._database.insert(identities).values(row).on_conflict_do_nothing()
        if not (self._issuer and connection.scalar(insert.returning(identities.c.user_id))):
            raise Conflict(
                "The account with this address is connected to someone else at your provider. "
                "Sign in with its password, and disconnect that under Account."
            )
        self._audit.record_for_person(connection, user_id, "sign_on.connected", issuer=self._issuer)

    def disconnect(self, user_id: str) -> None:
        theirs = identities.delete().filter_by(issuer=self._issuer, user_id=user_id)
        with self._database.write() as connection:
            if connection.execute(theirs).rowcount:
                self._audit.record_for_person(
                    connection, user_id, "sign_on.disconnected", issuer=self._issuer
                )

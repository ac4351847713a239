"""Who runs the install. It is a flag on a person, and has nothing to do with any workspace."""

from sqlalchemy import Connection, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.names import checked_email
from mailyard.accounts.tables import users
from mailyard.accounts.vouching import vouch_for
from mailyard.clock import Clock
from mailyard.errors import NotFound
from mailyard.ids import new_id
from mailyard.stores.database import Database


def appoint(connection: Connection, user_id: str) -> None:
    connection.execute(users.update().filter_by(id=user_id).values(is_operator=True))


class Operators:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def is_operator(self, user_id: str) -> bool:
        with self._database.read() as connection:
            return bool(connection.scalar(select(users.c.is_operator).filter_by(id=user_id)))

    def emails(self) -> list[str]:
        with self._database.read() as connection:
            return sorted(connection.scalars(select(users.c.email).where(users.c.is_operator)))

    def grant(self, email: str) -> str:
        """Someone unknown becomes a person with no password and no workspace. Gives the stored address."""
        email = checked_email(email)
        person = self._database.insert(users).values(id=new_id("usr"), email=email, created_at=self._clock())
        with self._database.write() as connection:
            connection.execute(person.on_conflict_do_nothing())
            user_id = connection.execute(select(users.c.id).filter_by(email=email)).scalar_one()
            vouch_for(connection, user_id, self._audit)
            appoint(connection, user_id)
            self._audit.record(connection, None, "operator.granted", email)
        return email

    def revoke(self, email: str) -> str:
        email = checked_email(email)
        dismiss = users.update().filter_by(email=email, is_operator=True).values(is_operator=False)
        with self._database.write() as connection:
            if not connection.execute(dismiss).rowcount:
                raise NotFound("operator", field="email")
            self._audit.record(connection, None, "operator.revoked", email)
        return email

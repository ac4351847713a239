"""One-time links that prove an address. Looking at one does not spend it, since mail programs fetch them."""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from sqlalchemy import Connection, select

from mailyard.accounts.links import SpentLink
from mailyard.accounts.tables import users
from mailyard.accounts.tokens import digest, new_token
from mailyard.clock import Clock
from mailyard.entry.tables import proofs
from mailyard.stores.database import Database


class Purpose(StrEnum):
    SIGN_UP = "sign_up"
    RESET = "reset"
    ADDRESS = "address"


LIFETIMES = {
    Purpose.SIGN_UP: timedelta(hours=24),
    Purpose.RESET: timedelta(hours=1),
    Purpose.ADDRESS: timedelta(hours=24),
}


@dataclass(frozen=True, slots=True)
class Proof:
    email: str
    user_id: str | None = None
    """Its link dies when this person's address or password changes, in whatever way."""
    subject: str | None = None


class Proofs:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def issue(self, connection: Connection, purpose: Purpose, proof: Proof) -> str:
        token = new_token()
        connection.execute(
            proofs.insert().values(
                digest=digest(token),
                purpose=purpose.value,
                email=proof.email,
                user_id=proof.user_id,
                credentials_digest=_credentials(connection, proof.user_id, locking=False),
                subject=proof.subject,
                expires_at=self._clock() + LIFETIMES[purpose],
            )
        )
        return token

    def read(self, purpose: Purpose, token: str) -> Proof:
        with self._database.read() as connection:
            return self._live(connection, purpose, token, locking=False)

    def spend(self, connection: Connection, purpose: Purpose, token: str) -> Proof:
        proof = self._live(connection, purpose, token, locking=True)
        if not connection.execute(proofs.delete().filter_by(digest=digest(token))).rowcount:
            raise SpentLink
        return proof

    def waiting(self, purpose: Purpose, user_id: str) -> str | None:
        """The address to which a link of this person's went, if it still works."""
        query = select(proofs.c.email).filter_by(purpose=purpose.value, user_id=user_id)
        with self._database.read() as connection:
            query = query.filter_by(credentials_digest=_credentials(connection, user_id, locking=False))
            return connection.execute(query.where(proofs.c.expires_at > self._clock())).scalar()

    def sweep(self) -> None:
        with self._database.write() as connection:
            connection.execute(proofs.delete().where(proofs.c.expires_at <= self._clock()))

    def _live(self, connection: Connection, purpose: Purpose, token: str, *, locking: bool) -> Proof:
        query = select(proofs).filter_by(digest=digest(token), purpose=purpose.value)
        row = connection.execute(query.where(proofs.c.expires_at > self._clock())).first()
        if row is None or row.credentials_digest != _credentials(connection, row.user_id, locking=locking):
            raise SpentLink
        return Proof(row.email, row.user_id, row.subject)


def user_with(connection: Connection, email: str) -> str | None:
    return connection.execute(select(users.c.id).filter_by(email=email)).scalar()


def _credentials(connection: Connection, user_id: str | None, *, locking: bool) -> str | None:
    query = select(users.c.email, users.c.password_hash).filter_by(id=user_id)
    row = connection.execute(query.with_for_update() if locking else query).first()
    return digest(f"{row.email} {row.password_hash}") if row else None

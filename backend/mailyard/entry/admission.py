"""What becomes of someone for whom the provider has vouched."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from mailyard.accounts.audit.actors import Actor, ActorKind, acting
from mailyard.accounts.names import checked_email
from mailyard.accounts.sessions import Sessions
from mailyard.accounts.system_mail import SystemMail
from mailyard.accounts.tables import invitations, users
from mailyard.clock import Clock
from mailyard.entry import notes
from mailyard.entry.identities import Identities
from mailyard.entry.proofs import Proof, Proofs, Purpose
from mailyard.entry.sign_ups import SignUps, path_of
from mailyard.errors import Conflict
from mailyard.ids import new_id
from mailyard.mail.addresses import readable
from mailyard.providers.oidc.identity import Identity
from mailyard.stores.database import Database


@dataclass(frozen=True, slots=True)
class Admitted:
    session_token: str


@dataclass(frozen=True, slots=True)
class Stranger:
    path: str
    """Where they name their workspace."""


class Admission:
    def __init__(
        self,
        database: Database,
        sessions: Sessions,
        identities: Identities,
        sign_ups: SignUps,
        proofs: Proofs,
        mail: SystemMail,
        provider_name: str,
        clock: Clock,
    ) -> None:
        self._database = database
        self._sessions = sessions
        self._identities = identities
        self._sign_ups = sign_ups
        self._proofs = proofs
        self._mail = mail
        self._provider_name = provider_name
        self._clock = clock

    def admit(self, identity: Identity) -> Admitted | Stranger:
        strangers_welcome = self._sign_ups.are_open()
        with self._database.write() as connection:
            self._database.lock(connection, f"subject {identity.subject}")
            user_id = self._identities.user_of(connection, identity.subject)
            if user_id is None:
                email = _verified_address(identity)
                user_id = self._connect(connection, identity.subject, email)
            if user_id:
                return Admitted(self._sessions.insert(connection, user_id, way="sso"))
            if not strangers_welcome:
                raise Conflict(f"{readable(email)} has no account here. Ask a colleague for an invitation.")
            proof = Proof(email, subject=identity.subject)
            return Stranger(path_of(self._proofs.issue(connection, Purpose.SIGN_UP, proof)))

    def _connect(self, connection: Connection, subject: str, email: str) -> str | None:
        """To the account that has this address, or to a new one if the address is invited."""
        self._database.lock(connection, f"address {email}")
        known = connection.execute(
            select(users.c.id, users.c.address_unproved).filter_by(email=email)
        ).first()
        if (
            known and known.address_unproved
        ):  # Whoever made it may not own the address, and knows its password.
            raise Conflict("The account with this address has never confirmed it. Reset its password first.")
        if known:
            user_id: str = known.id
            self._mail.send(connection, email, notes.connected(self._provider_name))
        elif self._is_invited(connection, email):
            user_id = new_id("usr")
            connection.execute(users.insert().values(id=user_id, email=email, created_at=self._clock()))
        else:
            return None
        with acting(Actor(ActorKind.PERSON, user_id, email)):
            self._identities.connect(connection, subject, user_id)
        return user_id

    def _is_invited(self, connection: Connection, email: str) -> bool:
        open_ones = select(invitations.c.id).where(invitations.c.expires_at > self._clock())
        return connection.scalar(open_ones.filter_by(email=email).limit(1)) is not None


def _verified_address(identity: Identity) -> str:
    if not identity.verified_email:
        raise Conflict("Your provider has not verified your email address. Verify it there, and try again.")
    return checked_email(identity.verified_email)

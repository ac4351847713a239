"""A forgotten password. The link replaces the password alone: a second factor is still asked for."""

from sqlalchemy import Connection, select

from mailyard.accounts.audit.actors import Actor, ActorKind, acting
from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.factors.tables import has_factor
from mailyard.accounts.limits import Client
from mailyard.accounts.links import SpentLink
from mailyard.accounts.names import checked_email
from mailyard.accounts.passwords import hash_password
from mailyard.accounts.roles import Role
from mailyard.accounts.sessions import Sessions
from mailyard.accounts.system_mail import SystemMail
from mailyard.accounts.tables import links, memberships, sessions, users
from mailyard.entry import notes
from mailyard.entry.limits import EntryLimits
from mailyard.entry.proofs import Proof, Proofs, Purpose, user_with
from mailyard.errors import Conflict
from mailyard.mailboxes.directory.keepers import keepers_of
from mailyard.stores.database import Database


class Resets:
    def __init__(
        self,
        database: Database,
        sessions: Sessions,
        proofs: Proofs,
        mail: SystemMail,
        limits: EntryLimits,
        audit: AuditLog,
    ) -> None:
        self._database = database
        self._sessions = sessions
        self._proofs = proofs
        self._mail = mail
        self._limits = limits
        self._audit = audit

    def ask(self, email: str, client: Client) -> str:
        """Gives the normalised address, whether or not it has an account."""
        if not self._mail.available:
            raise Conflict("This server cannot send the message that resets a password.")
        email = checked_email(email)
        self._limits.mail(Purpose.RESET, email, client)
        with self._database.write() as connection:
            user_id = user_with(connection, email)
            # Also for an unknown address, so that both answers wait for a commit. No one gets that token.
            token = self._proofs.issue(connection, Purpose.RESET, Proof(email, user_id))
            if _would_raise_a_keeper(connection, email):
                self._mail.send(connection, email, notes.reset_withheld())
            elif user_id:
                self._mail.send(connection, email, notes.reset(self._mail.url(f"/reset/{token}")))
        return email

    def email_of(self, token: str) -> str:
        email = self._proofs.read(Purpose.RESET, token).email
        with self._database.read() as connection:
            if _would_raise_a_keeper(connection, email):  # Things may have changed since it was sent.
                raise SpentLink
        return email

    def finish(self, token: str, password: str) -> str:
        """Set the password, end every session and link, and give a new session's token."""
        self.email_of(token)  # Before the slow hash.
        password_hash = hash_password(password)
        with self._database.write() as connection:
            proof = self._proofs.spend(connection, Purpose.RESET, token)
            if (user_id := proof.user_id) is None:
                raise SpentLink
            changes = {"password_hash": password_hash, "address_unproved": False}
            connection.execute(users.update().filter_by(id=user_id).values(changes))
            connection.execute(sessions.delete().filter_by(user_id=user_id))
            connection.execute(links.delete().filter_by(user_id=user_id))
            with acting(Actor(ActorKind.PERSON, user_id, proof.email)):
                self._audit.record_for_person(connection, user_id, "password.reset")
            self._mail.send(connection, proof.email, notes.was_reset())
            return self._sessions.insert(connection, user_id, way="reset")


def _would_raise_a_keeper(connection: Connection, email: str) -> bool:
    """Whether someone who can read this address's mail would gain access by resetting its account."""
    keepers = keepers_of(connection, email)
    person = connection.execute(select(users.c.id, users.c.is_operator).filter_by(email=email)).first()
    if not keepers or person is None or has_factor(connection, person.id):
        return False
    seats = connection.execute(select(memberships).filter_by(user_id=person.id))
    return person.is_operator or not all(
        keeper.has(seat.tenant_id, Role(seat.role)) for seat in seats for keeper in keepers
    )

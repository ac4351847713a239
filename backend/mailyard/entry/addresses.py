"""Changing the address that a person signs in with."""

from sqlalchemy import Connection, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.limits import Client
from mailyard.accounts.names import checked_email
from mailyard.accounts.sessions import Session
from mailyard.accounts.system_mail import SystemMail
from mailyard.accounts.tables import links, sessions, users
from mailyard.accounts.users import Users
from mailyard.entry import notes
from mailyard.entry.limits import EntryLimits
from mailyard.entry.proofs import Proof, Proofs, Purpose, user_with
from mailyard.entry.tables import proofs
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.stores.database import Database


class Addresses:
    def __init__(
        self,
        database: Database,
        users: Users,
        proofs: Proofs,
        mail: SystemMail,
        limits: EntryLimits,
        audit: AuditLog,
    ) -> None:
        self._database = database
        self._users = users
        self._proofs = proofs
        self._mail = mail
        self._limits = limits
        self._audit = audit

    def ask(self, session: Session, email: str, password: str, client: Client) -> None:
        """It replaces an earlier request. Only the message tells whether the new address has an account."""
        if not self._mail.available:
            raise Conflict("This server cannot send the message that confirms a new address.")
        email = checked_email(email)
        if email == session.email:
            raise Invalid("This is your address already.", field="email")
        self._users.confirm(session, password, client)
        self._limits.change(session.user_id)
        self._limits.mail(Purpose.ADDRESS, email, client)
        with self._database.write() as connection:
            _withdraw(connection, session.user_id)
            token = self._proofs.issue(connection, Purpose.ADDRESS, Proof(email, session.user_id))
            if user_with(connection, email):
                note = notes.has_account(self._mail.url("/sign-in"))
            else:
                note = notes.new_address(self._mail.url(f"/account/address/{token}"))
            self._mail.send(connection, email, note)

    def pending(self, user_id: str) -> str | None:
        return self._proofs.waiting(Purpose.ADDRESS, user_id)

    def cancel(self, user_id: str) -> None:
        with self._database.write() as connection:
            _withdraw(connection, user_id)

    def email_of(self, session: Session, token: str) -> str:
        """The link needs its asker's session. Or a careless click would lend one's address to a stranger."""
        proof = self._proofs.read(Purpose.ADDRESS, token)
        if proof.user_id != session.user_id:
            raise NotFound("request from this account to change its address")
        return proof.email

    def finish(self, session: Session, token: str) -> None:
        email = self.email_of(session, token)
        with self._database.write() as connection:
            self._proofs.spend(connection, Purpose.ADDRESS, token)
            self._move(connection, session.user_id, email, session.digest)

    def impose(self, old: str, new: str) -> None:
        """On the operator's word."""
        old, new = checked_email(old), checked_email(new)
        with self._database.write() as connection:
            if (user_id := user_with(connection, old)) is None:
                raise NotFound("user", field="email")
            self._move(connection, user_id, new, None)

    def _move(self, connection: Connection, user_id: str, email: str, kept_session: str | None) -> None:
        self._database.lock(connection, f"address {email}")
        if user_with(connection, email):
            raise Conflict("That address has an account of its own.")
        old = connection.execute(select(users.c.email).filter_by(id=user_id)).scalar_one()
        connection.execute(users.update().filter_by(id=user_id).values(email=email, address_unproved=False))
        connection.execute(
            sessions.delete().filter_by(user_id=user_id).where(sessions.c.digest != kept_session)
        )
        connection.execute(links.delete().filter_by(user_id=user_id))
        connection.execute(proofs.delete().filter_by(user_id=user_id))
        self._audit.record_for_person(connection, user_id, "address.changed")
        self._mail.send(connection, old, notes.address_changed(email))


def _withdraw(connection: Connection, user_id: str) -> None:
    connection.execute(proofs.delete().filter_by(user_id=user_id, purpose=Purpose.ADDRESS.value))

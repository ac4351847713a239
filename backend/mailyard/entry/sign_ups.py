"""A stranger's sign-up. Nothing exists until the address is proved, and only its owner sets a password."""

from collections.abc import Sequence

from mailyard.accounts.audit.actors import Actor, ActorKind, acting
from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.limits import Client
from mailyard.accounts.names import checked_email
from mailyard.accounts.sessions import Sessions
from mailyard.accounts.system_mail import SystemMail
from mailyard.accounts.tenants import Enrol, Founding, Tenants
from mailyard.entry import notes
from mailyard.entry.identities import Identities
from mailyard.entry.limits import EntryLimits
from mailyard.entry.proofs import Proof, Proofs, Purpose, user_with
from mailyard.errors import Conflict
from mailyard.stores.database import Database


class SignUps:
    def __init__(
        self,
        database: Database,
        tenants: Tenants,
        sessions: Sessions,
        proofs: Proofs,
        identities: Identities,
        mail: SystemMail,
        limits: EntryLimits,
        audit: AuditLog,
        enrolments: Sequence[Enrol],
        *,
        wanted: bool,
    ) -> None:
        self._database = database
        self._tenants = tenants
        self._sessions = sessions
        self._proofs = proofs
        self._identities = identities
        self._mail = mail
        self._limits = limits
        self._audit = audit
        self._enrolments = enrolments
        self._wanted = wanted

    def are_open(self) -> bool:
        """Not before the install is set up: the first workspace would void the operator's set-up link."""
        return self._wanted and self._tenants.any()

    def ask(self, email: str, client: Client) -> str:
        """Gives the normalised address. Only the message tells whether it has an account."""
        self._require_open()
        if not self._mail.available:
            raise Conflict("This server cannot send the message that confirms your address.")
        email = checked_email(email)
        self._limits.mail(Purpose.SIGN_UP, email, client)
        with self._database.write() as connection:
            token = self._proofs.issue(connection, Purpose.SIGN_UP, Proof(email))
            if user_with(connection, email):
                note = notes.has_account(self._mail.url("/sign-in"))
            else:
                note = notes.sign_up(self._mail.url(path_of(token)))
            self._mail.send(connection, email, note)
        return email

    def proof(self, token: str) -> Proof:
        self._require_open()
        return self._proofs.read(Purpose.SIGN_UP, token)

    def finish(self, token: str, name: str, password: str) -> str:
        """Make the workspace and its owner, and give their session's token. Sign-on needs no password."""
        proof = self.proof(token)
        founding = Founding.checked(name, proof.email, None if proof.subject else password)
        with self._database.write() as connection:
            self._database.lock(connection, f"address {proof.email}")
            self._proofs.spend(connection, Purpose.SIGN_UP, token)
            if user_with(connection, proof.email):
                raise Conflict("This address has an account now. Sign in instead.")
            tenant, user_id = self._tenants.insert(connection, founding)
            for enrol in self._enrolments:
                enrol(connection, tenant.id)
            with acting(Actor(ActorKind.PERSON, user_id, proof.email)):
                self._audit.record(connection, tenant.id, "account.signed_up", proof.email, target_id=user_id)
                if proof.subject:
                    self._identities.connect(connection, proof.subject, user_id)
            return self._sessions.insert(connection, user_id, way="sign_up")

    def _require_open(self) -> None:
        if not self.are_open():
            raise Conflict("Sign-up is closed on this server. Ask a colleague for an invitation.")


def path_of(token: str) -> str:
    return f"/sign-up/{token}"

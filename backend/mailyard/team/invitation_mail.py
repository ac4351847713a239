"""Mailing invitations. They go in the install's name, so they must be of no use to a spammer."""

from datetime import timedelta

from sqlalchemy import Connection, select

from mailyard.accounts.allowance import Allowance
from mailyard.accounts.limits import RateLimits
from mailyard.accounts.roles import Role
from mailyard.accounts.system_mail import Note, SystemMail
from mailyard.accounts.tables import tenants
from mailyard.accounts.tokens import digest
from mailyard.mail.addresses import readable
from mailyard.mailboxes.directory.keepers import keepers_of
from mailyard.signup.limits import inbox_of
from mailyard.stores.database import Database
from mailyard.team.authority import Authority
from mailyard.team.roster import count_members
from mailyard.usage.standing import Review
from mailyard.usage.tables import standings

LIFETIME = timedelta(days=7)
MAILS_A_DAY = 100
"""From a workspace, and one more for each member."""
STRANGERS_MAILS_A_DAY = 20
STRANGERS_MAILS_TO_AN_INBOX = 5
"""From all of them together, since one person can make many workspaces."""
_DAY = timedelta(days=1)
_FOOT = f"The link works for {LIFETIME.days} days. If you did not expect it, ignore this message."


class InvitationMail:
    def __init__(
        self, database: Database, mail: SystemMail, limits: RateLimits, allowance: Allowance
    ) -> None:
        self._database = database
        self._mail = mail
        self._limits = limits
        self._allowance = allowance

    @property
    def leaves(self) -> bool:
        return self._mail.available and not self._mail.captured

    def count(self, tenant_id: str, email: str) -> None:
        """Raises TooMany, or Barred."""
        self._allowance.require_sends(tenant_id, 0)
        with self._database.read() as connection:
            stranger = _is_a_strangers(connection, tenant_id)
            limit = (STRANGERS_MAILS_A_DAY if stranger else MAILS_A_DAY) + count_members(
                connection, tenant_id
            )
        cause = f"This workspace may send {limit:,} invitations a day."
        self._limits.count(f"invitations:{tenant_id}", limit, _DAY, cause)
        if stranger and self.leaves:
            key, cause = f"invited:{digest(inbox_of(email))}", "This address has been invited too often."
            self._limits.count(key, STRANGERS_MAILS_TO_AN_INBOX, _DAY, cause)

    def send(
        self, connection: Connection, by: Authority, email: str, role: Role, mailbox: str | None, token: str
    ) -> str | None:
        """Gives the link if the inviter must pass it on."""
        url, tenant_id = self._mail.url(f"/invitations/{token}"), by.tenant_id
        keepers = keepers_of(connection, email)
        if any(one.tenant_id == tenant_id and not one.has(tenant_id, role) for one in keepers):
            return url
        if _is_a_strangers(connection, tenant_id):  # Its name and its addresses could be advertisements.
            subject, paragraphs = "An invitation", ["You are invited to a workspace on Mailyard."]
        else:
            workspace = connection.execute(select(tenants.c.name).filter_by(id=tenant_id)).scalar_one()
            who = f"{readable(by.email)} has invited you" if by.email else "You are invited"
            subject = f"Join {workspace} on Mailyard"
            paragraphs = [f"{who} to the workspace “{workspace}” on Mailyard."]
            if mailbox:
                paragraphs.append(f"Your mailbox there is {readable(mailbox)}.")
        if role is not Role.MAILBOX:
            paragraphs.append(f"Your role will be {role}.")
        self._mail.send(connection, email, Note(subject, paragraphs, "See the invitation", url, _FOOT))
        return None if self.leaves else url


def _is_a_strangers(connection: Connection, tenant_id: str) -> bool:
    """It is self-serve, and the operator has not approved it."""
    row = connection.execute(select(standings).filter_by(tenant_id=tenant_id)).first()
    return row is not None and row.self_serve and row.review != Review.APPROVED

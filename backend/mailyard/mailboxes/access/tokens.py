"""The kinds of token that a sign-in to a mailbox has, and when one holds."""

from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, select

from mailyard.accounts.sessions import CODE_WAIT
from mailyard.accounts.tables import sessions
from mailyard.mailboxes.access.guards import GUARDED
from mailyard.mailboxes.access.tables import app_passwords, tokens
from mailyard.mailboxes.directory.tables import mailboxes
from mailyard.mailboxes.model import Mailbox
from mailyard.stores.database import Database


class Kind(StrEnum):
    BROWSER = "browser"
    AWAITING = "awaiting"
    """A browser's, until the second factor is given. It opens nothing."""
    LINK = "link"
    ACCESS = "access"
    REFRESH = "refresh"
    SPENT = "spent"
    """A refresh token that was used. It is kept so that a second use is noticed."""


LIFETIMES = {
    Kind.BROWSER: timedelta(days=30),
    Kind.AWAITING: CODE_WAIT,
    Kind.LINK: timedelta(hours=24),
    Kind.ACCESS: timedelta(hours=1),
    Kind.REFRESH: timedelta(days=90),
}
PREFIXES = {Kind.ACCESS: "mya_", Kind.REFRESH: "myr_"}

_OF_A_PROGRAM = (tokens.c.kind == Kind.ACCESS) | (tokens.c.kind == Kind.REFRESH)
UNREVOKED = (
    (tokens.c.epoch == mailboxes.c.epoch)
    & (
        (tokens.c.app_password_id.is_(None) & ~(_OF_A_PROGRAM & GUARDED))
        | select(app_passwords.c.id).where(app_passwords.c.id == tokens.c.app_password_id).exists()
    )
    & (
        tokens.c.session_digest.is_(None)
        | select(sessions.c.digest).where(sessions.c.digest == tokens.c.session_digest).exists()
    )
)
"""For a query of tokens and their mailboxes. A token ends with whatever opened it."""


def lasting(user: Mailbox, now: datetime) -> ColumnElement[bool]:
    """One token of each of the user's sign-ins that has not ended."""
    usable = tokens.c.kind.in_((Kind.BROWSER, Kind.REFRESH)) & (tokens.c.expires_at > now)
    return (tokens.c.mailbox_id == user.id) & usable & UNREVOKED


def lock_sign_in(database: Database, connection: Connection, sign_in_id: str) -> None:
    """Unlocked, a revocation could miss the tokens that a refresh is adding."""
    database.lock(connection, f"sign-in {sign_in_id}")

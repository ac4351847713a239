"""A password for one mail client, which can be revoked alone.

It is random and long, so a fast hash is enough. Like a sign-in, it ends with its mailbox's epoch.
"""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.tokens import digest
from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.ids import new_id
from mailyard.mailboxes.access.tables import app_passwords
from mailyard.mailboxes.directory.rows import MAILBOXES
from mailyard.mailboxes.directory.tables import mailboxes
from mailyard.mailboxes.model import Mailbox
from mailyard.stores.database import Database

MAX_APP_PASSWORDS = 50
MAX_NAME = 100
_LETTERS, _GROUPS, _GROUP = "abcdefghjkmnpqrstuvwxyz", 6, 4  # 108 bits that a phone's keyboard can type.
_LAST_USE_PRECISION = timedelta(minutes=1)
_SHOWN = select(*(app_passwords.c[name] for name in ("id", "name", "created_at", "last_used_at")))


@dataclass(frozen=True, slots=True)
class AppPassword:
    id: str
    name: str
    created_at: datetime
    last_used_at: datetime | None


class AppPasswords:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def create(self, user: Mailbox, name: str) -> tuple[AppPassword, str]:
        """With its secret, which is never shown again."""
        name = " ".join(name.split())
        if not (0 < len(name) <= MAX_NAME and name.isprintable()):
            raise Invalid(f"Name it after its device, in at most {MAX_NAME} characters.", field="name")
        secret = "-".join("".join(secrets.choice(_LETTERS) for _ in range(_GROUP)) for _ in range(_GROUPS))
        made = AppPassword(new_id("apw"), name, self._clock(), None)
        theirs = app_passwords.c.mailbox_id == user.id
        with self._database.write() as connection:
            self._database.lock(connection, f"app passwords {user.id}")
            connection.execute(app_passwords.delete().where(theirs, app_passwords.c.epoch < user.epoch))
            if connection.execute(select(func.count()).where(theirs)).scalar_one() >= MAX_APP_PASSWORDS:
                raise Conflict(
                    f"A mailbox can have {MAX_APP_PASSWORDS} app passwords. Revoke one first.", field="name"
                )
            row = {"id": made.id, "name": name, "created_at": made.created_at, "digest": _digest(secret)}
            connection.execute(app_passwords.insert(), {**row, "mailbox_id": user.id, "epoch": user.epoch})
            self._record(connection, user, "app_password.created", name)
        return made, secret

    def all(self, user: Mailbox) -> list[AppPassword]:
        """Oldest first."""
        theirs = _SHOWN.filter_by(mailbox_id=user.id, epoch=user.epoch).order_by("created_at", "id")
        with self._database.read() as connection:
            return [AppPassword(*row) for row in connection.execute(theirs)]

    def revoke(self, user: Mailbox, app_password_id: str) -> None:
        """With every session and token that it opened."""
        theirs = app_passwords.delete().filter_by(mailbox_id=user.id, id=app_password_id)
        with self._database.write() as connection:
            if (name := connection.scalar(theirs.returning(app_passwords.c.name))) is None:
                raise NotFound("app password")
            self._record(connection, user, "app_password.revoked", name)

    def use(self, address: str, secret: str) -> tuple[Mailbox, str] | None:
        """Its mailbox and its id, if it is one of that address's."""
        if len(_letters(secret)) != _GROUPS * _GROUP:
            return None
        holder = (
            MAILBOXES.add_columns(app_passwords.c.id.label("used_id"), app_passwords.c.last_used_at)
            .join(app_passwords)
            .where(app_passwords.c.digest == _digest(secret), app_passwords.c.epoch == mailboxes.c.epoch)
            .where(mailboxes.c.address == address, ~mailboxes.c.disabled)
        )
        with self._database.read() as connection:
            if not (row := connection.execute(holder).first()):
                return None
        if row.last_used_at is None or row.last_used_at <= self._clock() - _LAST_USE_PRECISION:
            with self._database.write() as connection:
                note_use(connection, row.used_id, self._clock())
        return Mailbox(*row[:-2]), row.used_id

    def _record(self, connection: Connection, user: Mailbox, action: str, name: str) -> None:
        self._audit.record(connection, user.tenant_id, action, user.address, target_id=user.id, name=name)


def note_use(connection: Connection, app_password_id: str, now: datetime) -> None:
    connection.execute(app_passwords.update().filter_by(id=app_password_id).values(last_used_at=now))


def _letters(secret: str) -> str:
    """However it was typed."""
    return "".join(secret.replace("-", " ").split()).lower()


def _digest(secret: str) -> str:
    return digest(_letters(secret))

"""A mailbox's sign-ins in the audit log.

A program signs in every few minutes, and one with an old password fails as often. So its sign-ins
from one address make one entry a day, and its failures one an hour.
"""

from contextlib import suppress
from datetime import timedelta
from enum import StrEnum

from sqlalchemy import Connection, select

from mailyard.accounts.audit.actors import VISITOR, Actor, ActorKind, acting
from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.limits import Client
from mailyard.clock import Clock
from mailyard.errors import Unavailable
from mailyard.mailboxes.access.tables import app_passwords
from mailyard.mailboxes.model import Mailbox
from mailyard.stores.database import Database

_SUCCEEDED, _FAILED = "sign_in.succeeded", "sign_in.failed"
_QUIET = {_SUCCEEDED: timedelta(days=1), _FAILED: timedelta(hours=1)}


class Door(StrEnum):
    WEBMAIL = "webmail"
    MAIL_APP = "mail_app"
    API = "api"


def actor_of(user: Mailbox) -> Actor:
    return Actor(ActorKind.MAILBOX, user.id, user.address)


class SignInLog:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._audit = AuditLog(database, clock)

    def by_browser(self, connection: Connection, user: Mailbox, way: str, factor: str | None = None) -> None:
        details = {"to": Door.WEBMAIL, "way": way, "second_factor": factor}
        with acting(actor_of(user)):
            self._audit.record(
                connection, user.tenant_id, _SUCCEEDED, user.address, target_id=user.id, **details
            )

    def by_program(self, user: Mailbox, door: Door, client: Client, app_password_id: str | None) -> None:
        details = {"to": door, "way": "password"}
        if app_password_id:
            with self._database.read() as connection:
                name = connection.scalar(select(app_passwords.c.name).filter_by(id=app_password_id))
            details |= {"way": "app_password", "app_password": name or ""}
        with acting(actor_of(user), client):
            self._write(user, _SUCCEEDED, details)

    def failed(self, user: Mailbox, door: Door, client: Client, cause: str) -> None:
        with acting(VISITOR, client):
            self._write(user, _FAILED, {"to": door, "cause": cause})

    def _write(self, user: Mailbox, action: str, details: dict[str, str]) -> None:
        with suppress(Unavailable):  # A busy database must not shut anyone out of their mail.
            if details["to"] != Door.WEBMAIL:
                earlier = self._audit.lately(action, user.id, _QUIET[action])
                if any(entry.details == details for entry in earlier):
                    return
            self._audit.write(user.tenant_id, action, user.address, target_id=user.id, **details)

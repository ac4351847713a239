"""The install's own mail, such as an invitation or a password reset. It belongs to no tenant.

A note is stored in its caller's transaction, with a timer that takes it to the transactional lane.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import json
from sqlalchemy import Column, Connection, Table, Text, select

from mailyard.accounts.tables import memberships, users
from mailyard.clock import Clock
from mailyard.ids import new_id
from mailyard.settings import Settings
from mailyard.stores.bus import Message
from mailyard.stores.schema import Instant, Key, metadata
from mailyard.stores.timers import Timers
from mailyard.stores.vault import Vault

SYSTEM = "system"
"""What its batches give as their tenant. No tenant's suppressions, routes or limits apply to it."""
TOPIC = "email.transactional"
KIND = "sys"

system_letters = Table(
    "system_letters",
    metadata,
    Column("id", Key, primary_key=True),
    Column("recipient", Key, nullable=False, index=True),
    Column("subject", Text, nullable=False),
    Column("sealed_note", Text),  # Null once it has left, since its link opens an account.
    Column("notice", Text, nullable=False),
    Column("created_at", Instant, nullable=False, index=True),
)


@dataclass(frozen=True, slots=True)
class Note:
    """All of it is plain text."""

    subject: str
    paragraphs: Sequence[str]
    button: str = ""
    url: str = ""
    foot: str = ""


class SystemMail:
    def __init__(self, timers: Timers, vault: Vault, settings: Settings, clock: Clock) -> None:
        self._timers = timers
        self._vault = vault
        self._public_url = settings.public_url
        self._clock = clock
        self.captured = settings.way_out is None
        """It goes nowhere, and only the operator can read it."""
        self.available = self.captured or settings.system_from is not None

    def url(self, path: str) -> str:
        return f"{self._public_url}{path}"

    def send(self, connection: Connection, to: str, note: Note) -> bool:
        """`to` is a normalised address. False, and nothing is sent, while the install has no sender."""
        if not self.available:
            return False
        letter_id, now = new_id(KIND), self._clock()
        row = {"id": letter_id, "recipient": to, "subject": note.subject, "notice": "", "created_at": now}
        connection.execute(
            system_letters.insert(), row | {"sealed_note": self._vault.seal(json.encode(note))}
        )
        self._timers.set(connection, Message(TOPIC, letter_id), now)
        return True

    def send_to_owners(self, connection: Connection, tenant_id: str, note: Note) -> None:
        owners = select(users.c.email).join(memberships).filter_by(tenant_id=tenant_id, role="owner")
        for address in connection.scalars(owners).all():
            self.send(connection, address, note)

"""The hold on all of an install's sending."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Column, Connection, Table, select

from mailyard.clock import Clock
from mailyard.delivery.source import Hold
from mailyard.stores.database import Database
from mailyard.stores.schema import Instant, Key, metadata
from mailyard.usage.suspensions import patient_hold

HELD = "It waits until the operator releases sending, since a backup has been restored."
_TRUST_FOR = timedelta(seconds=1)

sending_hold = Table(
    "sending_hold",
    metadata,
    Column("id", Key, primary_key=True),  # There is at most one row.
    Column("since", Instant, nullable=False),
    Column("backup_at", Instant),
)


@dataclass(frozen=True, slots=True)
class Held:
    since: datetime
    backup_at: datetime | None
    """Unknown if the stores were restored by their own tools."""


class SendingHold:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._known: tuple[datetime, Held | None] | None = None

    def read(self) -> Held | None:
        with self._database.read() as connection:
            row = connection.execute(select(sending_hold.c.since, sending_hold.c.backup_at)).first()
        return Held(*row) if row else None

    def is_off(self) -> bool:
        return self.on_lanes() is None

    def on_lanes(self) -> Hold | None:
        """It costs a process one query a second, and only while it sends."""
        now, known = self._clock(), self._known
        if known is None or not known[0] <= now < known[0] + _TRUST_FOR:
            known = self._known = now, self.read()
        return patient_hold(HELD, known[1].since, now) if known[1] else None

    def set(self, connection: Connection, backup_at: datetime | None) -> None:
        row = {"id": "all", "since": self._clock(), "backup_at": backup_at}
        connection.execute(self._database.upsert(sending_hold), row)
        self._known = None

    def lift(self, connection: Connection) -> bool:
        """Whether it was on."""
        self._known = None
        return bool(connection.execute(sending_hold.delete()).rowcount)

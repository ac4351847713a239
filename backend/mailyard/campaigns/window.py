"""The window: the few chunks of a tenant that are on the bus at once.

Fairness, priority, pause, cancel and pacing all come down to which chunk is released next. A chunk is
marked before it is published, and the reconciler publishes one again whose message was lost.
"""

import math
import random
from dataclasses import dataclass
from datetime import datetime, timedelta

import msgspec
from sqlalchemy import Connection, bindparam, exists, func, or_, select

from mailyard import tracing
from mailyard.campaigns.chunks import AWAKE, Stage, batch_id
from mailyard.campaigns.model import Mode, Priority
from mailyard.campaigns.sampling import sample_chunks
from mailyard.campaigns.tables import campaigns, chunks, lock_tenant, runs
from mailyard.clock import Clock
from mailyard.delivery.lanes import BULK
from mailyard.stores.bus import Bus, Message
from mailyard.stores.database import Database
from mailyard.stores.leases.roster import Roster

_CATCH_UP = timedelta(seconds=1)
"""How much of a paced run's unused time may be made up for."""

MAY_SEND = campaigns.c.mode.in_([Mode.ACTIVE.value, Mode.HELD.value]) & ~runs.c.cancelled
"""A held fire does not stop the runs before it."""

NEAR = chunks.c.stage.in_([Stage.READY.value, Stage.RELEASED.value])
_IN_WINDOW = select(func.count()).where(chunks.c.run_id == runs.c.id, chunks.c.stage == Stage.RELEASED.value)
_SENDING = (
    select(runs.c.id, campaigns.c.priority, campaigns.c.rate_per_minute, runs.c.next_release_at)
    .add_columns(runs.c.chunk_count, _IN_WINDOW.scalar_subquery().label("released"))
    .join(campaigns)
    .where(runs.c.finished_at.is_(None), runs.c.tenant_id == bindparam("tenant"), MAY_SEND)
    .where(or_(runs.c.held_until.is_(None), runs.c.held_until <= bindparam("now")))
    .where(exists().where(chunks.c.run_id == runs.c.id, NEAR))  # A sequence leaves many that only wait.
)
_NEXT = (
    select(chunks.c.number, chunks.c.version, AWAKE)
    .where(chunks.c.run_id == bindparam("run"), chunks.c.stage == Stage.READY.value)
    .order_by(chunks.c.number)
    .limit(1)
)
_NEXT_OF_SAMPLE = _NEXT.where(chunks.c.number.in_(bindparam("numbers", expanding=True)))
_RELEASE = chunks.update().where(chunks.c.run_id == bindparam("run"), chunks.c.number == bindparam("chunk"))


class Release(msgspec.Struct, frozen=True):
    """The body of a message on the bulk lane."""

    run_id: str
    number: int
    version: int

    def message(self) -> Message:
        key = batch_id(self.run_id, self.number)
        return Message(BULK.topic, key, msgspec.json.encode(self), tracing.trace_of(self.run_id))


@dataclass(slots=True)
class _Run:
    id: str
    weight: int
    rate_per_minute: int | None
    next_release_at: datetime
    sample: list[int]


class Window:
    def __init__(
        self, database: Database, bus: Bus, size: int, clock: Clock, dispatchers: Roster | None = None
    ) -> None:
        """With `dispatchers`, it grows beyond `size` to keep those of all hosts busy."""
        self.size = self._least = size
        self._dispatchers = dispatchers
        self._database = database
        self._bus = bus
        self._clock = clock

    def resize(self) -> None:
        """One chunk being sent and one ready, for each. It may ask a store, so hold no lock."""
        if self._dispatchers:
            self.size = max(self._least, 2 * len(self._dispatchers.names()))

    def top_up(self, tenant_id: str) -> None:
        self.resize()
        with self._database.write() as connection:
            lock_tenant(self._database, connection, tenant_id)
            released = self.mark(connection, tenant_id)
        self.publish(released)

    def publish(self, released: list[Release]) -> None:
        self._bus.publish([release.message() for release in released])

    def mark(self, connection: Connection, tenant_id: str) -> list[Release]:
        """Fill the free places, under the tenant's lock. `publish` them after the commit."""
        now = self._clock()
        rows = connection.execute(_SENDING, {"tenant": tenant_id, "now": now}).all()
        free = self.size - sum(row.released for row in rows)
        contenders = [
            _Run(
                row.id,
                Priority(row.priority).weight,
                row.rate_per_minute,
                row.next_release_at or now,
                sample_chunks(row.chunk_count),
            )
            for row in rows
        ]
        released: list[Release] = []
        while contenders and len(released) < free:
            # By lot, so that a low priority is slowed and never starved, with no turn order to store.
            [run] = random.choices(contenders, [run.weight for run in contenders])
            if release := self._mark_next(connection, run, now):
                released.append(release)
            else:
                contenders.remove(run)
        return released

    @staticmethod
    def _mark_next(connection: Connection, run: _Run, now: datetime) -> Release | None:
        if run.rate_per_minute and run.next_release_at > now:
            return None
        row = None
        if run.sample:
            row = connection.execute(_NEXT_OF_SAMPLE, {"run": run.id, "numbers": run.sample}).first()
        row = row or connection.execute(_NEXT, {"run": run.id}).first()
        if row is None:
            return None
        number, version, still_open = row
        allowance = None
        if run.rate_per_minute:  # A second's worth at a time.
            allowance = max(1, min(still_open, math.ceil(run.rate_per_minute / 60)))
            spent = timedelta(minutes=allowance / run.rate_per_minute)
            run.next_release_at = max(run.next_release_at, now - _CATCH_UP) + spent
            connection.execute(
                runs.update().where(runs.c.id == run.id).values(next_release_at=run.next_release_at)
            )
        values = {"stage": Stage.RELEASED.value, "version": version + 1, "since": now, "allowance": allowance}
        connection.execute(_RELEASE, {"run": run.id, "chunk": number, **values})
        return Release(run.id, number, version + 1)

"""Timers: messages that wait in the database until they are due, and then go on the bus.

A timer is set inside the caller's transaction, so one that is due at once is also the outbox that
carries a change safely from the database to the bus.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Column, Connection, LargeBinary, Select, Table, bindparam, select, tuple_

from mailyard import tracing
from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.stores.bus import Bus, Message
from mailyard.stores.database import Database
from mailyard.stores.schema import Instant, Key, metadata

_BATCH = 200

timers = Table(
    "timers",
    metadata,
    Column("topic", Key, primary_key=True),
    Column("key", Key, primary_key=True),
    Column("body", LargeBinary, nullable=False),
    Column("due_at", Instant, nullable=False, index=True),
    Column("trace", Key, nullable=False, server_default=""),
)
_DUE = select(timers).where(timers.c.due_at <= bindparam("now")).order_by(timers.c.due_at).limit(_BATCH)


class Timers:
    def __init__(self, database: Database, bus: Bus, clock: Clock) -> None:
        self._database = database
        self._bus = bus
        self._clock = clock

    def set(self, connection: Connection, message: Message, due_at: datetime) -> None:
        """A topic and key have one timer: this replaces an earlier one."""
        timer = {"body": message.body, "due_at": due_at, "trace": message.trace or tracing.current()}
        insert = self._database.insert(timers).values(topic=message.topic, key=message.key, **timer)
        connection.execute(insert.on_conflict_do_update(index_elements=["topic", "key"], set_=timer))

    def fire(self, message: Message) -> None:
        """Publish one due timer now, and spare it the wait for the scheduler's next tick."""
        self._fire(_DUE.where(timers.c.topic == message.topic, timers.c.key == message.key))

    def due_within(self, span: timedelta) -> bool:
        with self._database.read() as connection:
            return connection.execute(_DUE, {"now": self._clock() + span}).first() is not None

    def fire_due(self) -> None:
        while self._fire(_DUE) == _BATCH:
            pass

    def fire_those(self, ours: Callable[[Message], bool]) -> None:
        """The other due ones are left for another region."""
        due = select(timers.c.topic, timers.c.key, timers.c.body).where(timers.c.due_at <= self._clock())
        with self._database.read() as connection:
            rows = connection.execute(due.order_by(timers.c.due_at)).all()
        chosen = [(row.topic, row.key) for row in rows if ours(Message(*row))]
        for some in batched(chosen, _BATCH):
            self._fire(_DUE.where(tuple_(timers.c.topic, timers.c.key).in_(some)))

    def _fire(self, due: Select[*tuple[Any, ...]]) -> int:
        with self._database.read() as connection:
            rows = connection.execute(due, {"now": self._clock()}).all()
        if rows:
            self._bus.publish([Message(row.topic, row.key, row.body, row.trace) for row in rows])
            # With its time, so that a timer which was set again meanwhile stays.
            fired = tuple_(timers.c.topic, timers.c.key, timers.c.due_at)
            with self._database.write() as connection:
                connection.execute(
                    timers.delete().where(
                        timers.c.due_at <= rows[-1].due_at,
                        fired.in_([(row.topic, row.key, row.due_at) for row in rows]),
                    )
                )
        return len(rows)

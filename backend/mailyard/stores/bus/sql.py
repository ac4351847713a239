"""The bus as a table. A consumer holds a row until a time that a heartbeat keeps moving."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

from sqlalchemy import (
    BigInteger,
    Column,
    Index,
    Integer,
    LargeBinary,
    Row,
    Table,
    bindparam,
    exists,
    func,
    select,
)

from mailyard.clock import Clock
from mailyard.errors import Unavailable
from mailyard.ids import new_id
from mailyard.stores.bus import PAUSE, Backlog, Message, Received
from mailyard.stores.bus.failures import Failures
from mailyard.stores.bus.sql_dead_topic import SqlDeadTopic
from mailyard.stores.database import Database
from mailyard.stores.schema import Instant, Key, bus_metadata

HOLD = timedelta(seconds=8)
_HEARTBEAT_SECONDS = 2
_FIRST_POLL_SECONDS, _LAST_POLL_SECONDS = 0.005, 0.25

T = TypeVar("T")

messages = Table(
    "bus_messages",
    bus_metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("topic", Key, nullable=False),
    Column("key", Key, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("trace", Key, nullable=False),
    Column("published_at", Instant, nullable=False),
    Column("consumer", Key),
    Column("free_at", Instant, nullable=False),
    Index(None, "topic", "id"),
    Index(None, "topic", "key", "id"),
    sqlite_autoincrement=True,
)

_CONTENT = (messages.c.id, messages.c.key, messages.c.body, messages.c.trace)
_earlier = messages.alias("earlier")
_NEXT = (
    select(*_CONTENT)
    .where(
        messages.c.topic == bindparam("topic"),
        messages.c.free_at <= bindparam("now"),
        ~exists().where(
            _earlier.c.topic == messages.c.topic,
            _earlier.c.key == messages.c.key,
            _earlier.c.id < messages.c.id,
        ),
    )
    .order_by(messages.c.id)
    .limit(1)
)
_HOLD = (
    messages.update()
    .where(messages.c.id == bindparam("receipt"), messages.c.free_at <= bindparam("now"))
    .values(consumer=bindparam("holder"), free_at=bindparam("until"))
)
_READY = (
    select(messages.c.id)
    .where(
        messages.c.topic == bindparam("of"),
        messages.c.free_at <= bindparam("now"),
        ~exists().where(
            _earlier.c.topic == messages.c.topic,
            _earlier.c.key == messages.c.key,
            _earlier.c.id < messages.c.id,
            _earlier.c.free_at > bindparam("now"),
        ),
    )
    .order_by(messages.c.id)
    .limit(bindparam("limit"))
)
_HOLD_MANY = (
    messages.update()
    .where(messages.c.id.in_(_READY.correlate(None)))
    .values(consumer=bindparam("holder"), free_at=bindparam("until"))
    .returning(*_CONTENT)
)
_INSERT = messages.insert()
_FOLLOWING = (
    select(*_CONTENT)
    .filter_by(topic=bindparam("topic"), key=bindparam("key"))
    .where(messages.c.id > bindparam("receipt"))
    .order_by(messages.c.id)
    .limit(bindparam("limit"))
)
_BACKLOG = select(messages.c.topic, func.count(), func.min(messages.c.published_at)).group_by("topic")
_DELETE = messages.delete().where(messages.c.id == bindparam("receipt"))


class SqlBus:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self.dead_topic = SqlDeadTopic(database)

    def publish(self, batch: Sequence[Message]) -> None:
        if not batch:
            return
        now = self._clock()
        times = {"published_at": now, "free_at": now}
        rows = [
            {"topic": one.topic, "key": one.key, "body": one.body, "trace": one.trace} | times
            for one in batch
        ]
        with self._database.write() as connection:
            connection.execute(_INSERT, rows)
        self._database.lull.end()

    def subscribe(self, topic: str) -> "SqlSubscription":
        return SqlSubscription(self._database, self._clock, topic)

    def backlog(self) -> Mapping[str, Backlog]:
        with self._database.read() as connection:
            rows = connection.execute(_BACKLOG).all()
        now = self._clock()
        return {topic: Backlog(count, max(timedelta(), now - oldest)) for topic, count, oldest in rows}


class SqlSubscription:
    def __init__(self, database: Database, clock: Clock, topic: str) -> None:
        self._database = database
        self._clock = clock
        self._topic = topic
        self._name = new_id("con")
        self._failures = Failures(self, SqlDeadTopic(database), clock)
        self._held: set[int] = set()
        self._poll_seconds = _FIRST_POLL_SECONDS
        self._closed = threading.Event()
        threading.Thread(target=self._heartbeat, name=f"heartbeat {topic}", daemon=True).start()

    def receive(self, wait_seconds: float) -> Received | None:
        return self._poll(self._take, wait_seconds)

    def receive_many(self, limit: int, wait_seconds: float) -> list[Received]:
        return self._poll(lambda: self._take_many(limit), wait_seconds) or []

    def following(self, received: Received, limit: int) -> list[Received]:
        """They need no hold of their own: no one is given them while the first is there."""
        key = received.message.key
        after = {"topic": self._topic, "key": key, "receipt": received.receipt, "limit": limit}
        with self._database.read() as connection:
            rows = connection.execute(_FOLLOWING, after).all()
        return [self._received(row) for row in rows]

    def acknowledge(self, *received: Received) -> None:
        self._held.difference_update(one.receipt for one in received)
        with self._database.write() as connection:
            connection.execute(_DELETE, [{"receipt": one.receipt} for one in received])

    def give_back(self, *received: Received) -> None:
        receipts = [one.receipt for one in received]
        self._held.difference_update(receipts)
        with suppress(Unavailable):  # Then the hold runs out by itself.
            self._free(receipts, PAUSE, consumer=None)

    def fail(self, received: Received, error: Exception) -> None:
        self._failures.note(received, error)

    def close(self) -> None:
        self._closed.set()
        with suppress(Unavailable):  # Then the holds run out by themselves.
            self._free(list(self._held), timedelta(), consumer=None)
        self._held.clear()

    def _poll(self, take: Callable[[], T | None], wait_seconds: float) -> T | None:
        deadline = time.monotonic() + wait_seconds
        while not (taken := take()):
            self._database.lull.nap()
            time.sleep(max(0, min(self._poll_seconds, deadline - time.monotonic())))
            self._poll_seconds = min(self._poll_seconds * 1.5, _LAST_POLL_SECONDS)
            if time.monotonic() >= deadline:
                return None
        self._poll_seconds = _FIRST_POLL_SECONDS
        self._database.lull.end()
        return taken

    def _take_many(self, limit: int) -> list[Received]:
        with self._database.read() as connection:
            if not connection.execute(_READY, {"of": self._topic, "now": self._clock(), "limit": 1}).first():
                return []
        with self._database.write() as connection:
            self._database.lock(connection, f"bus {self._topic}")  # Or two could each win part of a key.
            now = self._clock()
            hold = {"of": self._topic, "now": now, "limit": limit, "holder": self._name, "until": now + HOLD}
            rows = sorted(connection.execute(_HOLD_MANY, hold))
        self._held.update(row.id for row in rows)
        return [self._received(row) for row in rows]

    def _take(self) -> Received | None:
        while True:
            now = self._clock()
            with self._database.read() as connection:
                row = connection.execute(_NEXT, {"topic": self._topic, "now": now}).first()
            if row is None:
                return None
            hold = {"receipt": row.id, "now": now, "holder": self._name, "until": now + HOLD}
            with self._database.write() as connection:
                won = connection.execute(_HOLD, hold).rowcount
            if won:
                self._held.add(row.id)
                return self._received(row)

    def _received(self, row: Row[*tuple[Any, ...]]) -> Received:
        return Received(Message(self._topic, row.key, row.body, row.trace), row.id)

    def _heartbeat(self) -> None:
        while not self._closed.wait(_HEARTBEAT_SECONDS):
            with suppress(Unavailable):  # Then another consumer gets a copy, which the bus allows.
                self._free(list(self._held), HOLD, consumer=self._name)
            self._database.lull.nap()

    def _free(self, receipts: list[int], after: timedelta, *, consumer: str | None) -> None:
        if receipts:
            ours = messages.update().where(messages.c.id.in_(receipts), messages.c.consumer == self._name)
            with self._database.write() as connection:
                connection.execute(ours.values(free_at=self._clock() + after, consumer=consumer))
            self._database.lull.end()

"""Rate counters, wake-ups and notes as tables."""

import time
from datetime import timedelta

from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Table, bindparam, case, func, select

from mailyard.clock import Clock
from mailyard.errors import Unavailable
from mailyard.stores import disk
from mailyard.stores.database import Database
from mailyard.stores.schema import Instant, Key, from_microseconds, signals_metadata, to_microseconds
from mailyard.stores.signals import Usage
from mailyard.stores.signals.memory import Count, Memory

_POLL_SECONDS = 0.1
_KEEP_WAKE_UPS = timedelta(minutes=1)

counters = Table(
    "rate_counters",
    signals_metadata,
    Column("key", Key, primary_key=True),
    Column("uses", Integer, nullable=False),
    Column("resets_at", Instant, nullable=False),
    sqlite_with_rowid=False,
)

wake_ups = Table(
    "wake_ups",
    signals_metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("key", Key, nullable=False),
    Column("value", BigInteger, nullable=False),
    Column("at", Instant, nullable=False),
    sqlite_autoincrement=True,
)

notes = Table(
    "notes",
    signals_metadata,
    Column("board", Key, primary_key=True),
    Column("key", Key, primary_key=True),
    Column("note", LargeBinary, nullable=False),
    Column("expires_at", Instant, nullable=False),
)
_NEWER = select(wake_ups).where(wake_ups.c.id > bindparam("seen")).order_by(wake_ups.c.id)


class SqlSignals:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._memory = Memory()
        """It counts while the disk is full, so that people can still sign in and read."""
        insert = database.insert(counters)
        over = counters.c.resets_at <= bindparam("now")
        self._count = insert.on_conflict_do_update(
            index_elements=["key"],
            set_={
                "uses": case((over, 0), else_=counters.c.uses) + insert.excluded.uses,
                "resets_at": case((over, insert.excluded.resets_at), else_=counters.c.resets_at),
            },
        ).returning(counters.c.uses, counters.c.resets_at)

    def count(self, key: str, window: timedelta, uses: int = 1) -> Usage:
        now = self._clock()
        try:
            with self._database.write() as connection:
                first_use = {"key": key, "uses": uses, "resets_at": now + window, "now": now}
                return Usage(*connection.execute(self._count, first_use).one())
        except Unavailable as outage:
            if not disk.is_full(outage):
                raise
        count = self._memory.count(key, to_microseconds(now), window // timedelta(microseconds=1), uses)
        return Usage(count.uses, from_microseconds(count.ends))

    def reset(self, key: str) -> None:
        if self._memory.known(key).uses:
            self._memory.learn(key, Count())
        try:
            with self._database.write() as connection:
                connection.execute(counters.delete().where(counters.c.key == key))
        except Unavailable as outage:
            if not disk.is_full(outage):
                raise

    def wake(self, key: str, value: int) -> None:
        with self._database.write() as connection:
            self._database.lock(connection, "wake-ups")  # So that ids become visible in their order.
            connection.execute(wake_ups.insert(), {"key": key, "value": value, "at": self._clock()})
        self._database.lull.end()

    def listen(self) -> "SqlListener":
        return SqlListener(self._database)

    def post(self, board: str, key: str, note: bytes, lifetime: timedelta) -> None:
        values = {"note": note, "expires_at": self._clock() + lifetime}
        insert = self._database.insert(notes).values(board=board, key=key, **values)
        with self._database.write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["board", "key"], set_=values))

    def notes(self, board: str) -> list[bytes]:
        alive = select(notes.c.note).where(notes.c.board == board, notes.c.expires_at > self._clock())
        with self._database.read() as connection:
            return list(connection.scalars(alive.order_by(notes.c.key)))

    def sweep(self) -> None:
        with self._database.write() as connection:
            connection.execute(notes.delete().where(notes.c.expires_at <= self._clock()))
            connection.execute(wake_ups.delete().where(wake_ups.c.at <= self._clock() - _KEEP_WAKE_UPS))
            connection.execute(counters.delete().where(counters.c.resets_at <= self._clock()))


class SqlListener:
    def __init__(self, database: Database) -> None:
        self._database = database
        with database.read() as connection:
            self._seen: int = connection.scalar(select(func.max(wake_ups.c.id))) or 0

    def poll(self, wait_seconds: float) -> dict[str, int]:
        deadline = time.monotonic() + wait_seconds
        woken: dict[str, int] = {}
        while True:
            with self._database.read() as connection:
                rows = connection.execute(_NEWER, {"seen": self._seen}).all()
            for self._seen, key, value, _ in rows:
                woken[key] = max(value, woken.get(key, value))
            if woken or time.monotonic() >= deadline:
                return woken
            self._database.lull.nap()
            time.sleep(_POLL_SECONDS)

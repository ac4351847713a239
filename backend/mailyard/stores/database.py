"""The database port: SQLAlchemy Core on SQLite or PostgreSQL."""

import fcntl
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from select import POLLIN, poll
from typing import Any, cast

import msgspec
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Table,
    Text,
    bindparam,
    create_engine,
    event,
    exc,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.pool import ConnectionPoolEntry

from mailyard.batches import batched
from mailyard.errors import Unavailable
from mailyard.stores import disk
from mailyard.stores.lull import Lull

WAIT_SECONDS = 10
_RESTED_SECONDS = 3
_AT_HAND = 8
_ROWS_A_STATEMENT = 500
JSON: dict[str, Any] = {
    "json_serializer": lambda value: msgspec.json.encode(value).decode(),
    "json_deserializer": msgspec.json.decode,
}
_LOCK = select(func.pg_advisory_xact_lock(func.hashtextextended(bindparam("name", type_=Text), 0)))
Upsert = sqlite.Insert | postgresql.Insert


class Database(ABC):
    engine: Engine
    lull = Lull()
    """Whoever polls this database naps in it."""
    reads_at_once = False
    """A read by key waits for no network and no writer, so an event loop may make it."""

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """A connection on which each statement sees the latest commit."""

    @abstractmethod
    def write(self) -> AbstractContextManager[Connection]:
        """A transaction, durable when the block ends. Keep it under 50 ms, and never nest two.

        SQLite runs one at a time and PostgreSQL does not, so a read that decides a write needs
        `with_for_update()` or `lock`.
        """

    def heartbeat(self) -> AbstractContextManager[Connection]:
        """For one statement that matters only while its process lives, so a power cut may undo it."""
        return self.write()

    @abstractmethod
    def lock(self, connection: Connection, name: str) -> None:
        """Keep other transactions that lock `name` waiting until this one ends."""

    @abstractmethod
    def insert(self, table: Table) -> Upsert:
        """An INSERT that takes `on_conflict_do_nothing` and `on_conflict_do_update`."""

    def upsert(self, table: Table) -> Upsert:
        """An INSERT of whole rows, which replaces those that have the same primary key."""
        insert = self.insert(table)
        others = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=others)

    def native(self, sql: str) -> str:
        """Plain SQL with `?` for each value, as `exec_driver_sql` takes it. For hot statements only."""
        return sql if self.engine.dialect.paramstyle == "qmark" else sql.replace("?", "%s")

    def insert_at_once(
        self,
        connection: Connection,
        table: Table,
        rows: Sequence[Mapping[str, object]],
        on_conflict: str = "",
    ) -> None:
        """In their order, with no defaults but the server's. For writes that a caller may be queued behind.

        An executemany gives up the GIL for each row, and so holds its lock as long as other threads are busy.
        """
        if not rows:
            return
        dialect, names = self.engine.dialect, list(rows[0])
        binders = [(name, table.c[name].type.bind_processor(dialect)) for name in names]
        head = f"INSERT INTO {table.name} ({', '.join(map(dialect.identifier_preparer.quote, names))}) VALUES"
        marks = self.native(f"({', '.join('?' * len(names))})")
        for some in batched(rows, _ROWS_A_STATEMENT):
            values = tuple(bind(row[name]) if bind else row[name] for row in some for name, bind in binders)
            connection.exec_driver_sql(f"{head} {', '.join([marks] * len(some))} {on_conflict}", values)

    def ping(self) -> None:
        with self.read() as connection:
            connection.execute(select(1))

    def close(self) -> None:
        self.engine.dispose()


class Sqlite(Database):
    reads_at_once = True

    def __init__(
        self, path: Path, *, durable: bool = True, lull: Lull = Database.lull, holds_work: bool = False
    ) -> None:
        """If it `holds_work`, any change to it ends a lull."""
        self.lull = lull
        self._holds_work = holds_work
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"isolation_level": None, "timeout": WAIT_SECONDS},
            pool_size=16 - _AT_HAND,  # Past these, each is opened anew and must parse the whole schema.
            pool_use_lifo=True,
            max_overflow=-1,
            hide_parameters=True,
            **JSON,
        )
        self._threads = threading.Lock()
        self._at_hand: deque[Connection] = deque()
        """They stay out of the pool, since checking one out and in costs as much as a small query."""
        self._processes = path.with_suffix(".lock").open("ab")

        @event.listens_for(self.engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA secure_delete = ON")  # What is purged must not stay in free pages.
            connection.execute("PRAGMA journal_size_limit = 67108864")

        # Two processes that switch a new file to WAL at once fail without waiting for each other.
        with self._turn(), self.read() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with _outages():
            try:
                connection = self._at_hand.pop()
            except IndexError:
                connection = self.engine.connect()
            try:
                yield connection
            except BaseException:
                with connection:
                    connection.rollback()  # After a failed commit, closing alone would leave it open.
                raise
            if len(self._at_hand) < _AT_HAND:
                self._at_hand.append(connection)
            else:
                connection.close()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._turn(), self.read() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            before = _changes(connection)
            yield connection
            changed = self._holds_work and _changes(connection) != before
            connection.commit()
        if changed:
            self.lull.end()

    @contextmanager
    def heartbeat(self) -> Iterator[Connection]:
        with _outages(), self._turn(), self._unsynced.begin():
            yield self._unsynced

    @cached_property
    def _unsynced(self) -> Connection:
        """Kept out of the pool, and used only in a turn."""
        connection = self.engine.connect()
        with connection.begin():
            connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
        return connection

    def lock(self, connection: Connection, name: str) -> None:
        """Every write already excludes every other."""

    def insert(self, table: Table) -> Upsert:
        return sqlite.insert(table)

    def close(self) -> None:
        self.disconnect()
        self._processes.close()

    def disconnect(self) -> None:
        """Close the connections that are not in use."""
        if unsynced := vars(self).pop("_unsynced", None):
            unsynced.close()
        with suppress(IndexError):
            while True:
                self._at_hand.pop().close()
        self.engine.dispose()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Queue for the write lock in the kernel. SQLite's own waiters sleep and poll, and can starve."""
        if not self._threads.acquire(timeout=WAIT_SECONDS):
            raise Unavailable("The database is busy. Try again in a moment.")
        try:
            fcntl.flock(self._processes, fcntl.LOCK_EX)
            yield
        finally:
            fcntl.flock(self._processes, fcntl.LOCK_UN)
            self._threads.release()


class Postgresql(Database):
    def __init__(self, url: str) -> None:
        self.engine = create_engine(
            make_url(url).set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": WAIT_SECONDS, "client_encoding": "utf8"},
            pool_timeout=WAIT_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,
            isolation_level="AUTOCOMMIT",  # Reads are the more frequent, so it is writes that switch.
            skip_autocommit_rollback=True,
            **JSON,
        )
        self._transactions = self.engine.execution_options(isolation_level="READ COMMITTED")

        @event.listens_for(self.engine, "connect")
        def configure(connection: DBAPIConnection, _: object) -> None:
            # Compiling a segment's query to machine code took longer than running it.
            connection.cursor().execute("SET jit = off")
            connection.commit()

        @event.listens_for(self.engine, "checkout")
        def check_if_rested(connection: DBAPIConnection, entry: ConnectionPoolEntry, _: object) -> None:
            """As `pool_pre_ping`, so a restart fails no later request, but free for a connection in use.

            A server that stops says so on the socket. Only one that has vanished needs asking.
            """
            now = time.monotonic()
            rested = now - entry.info.get("used_at", now) > _RESTED_SECONDS
            entry.info["used_at"] = now
            try:
                if rested or _has_news(connection):
                    self.engine.dialect.do_ping(connection)
            except self.engine.dialect.loaded_dbapi.Error as error:
                raise exc.InvalidatePoolError from error

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with _outages(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with _outages(), self._transactions.begin() as connection:
            yield connection

    def lock(self, connection: Connection, name: str) -> None:
        connection.execute(_LOCK, {"name": name})

    def insert(self, table: Table) -> Upsert:
        return postgresql.insert(table)


def _has_news(connection: DBAPIConnection) -> bool:
    socket = poll()
    socket.register(connection.fileno(), POLLIN)
    return bool(socket.poll(0))


def _changes(connection: Connection) -> int:
    return cast(sqlite3.Connection, connection.connection.dbapi_connection).total_changes


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
        cause = disk.FULL if disk.is_full(error) else "The database cannot be reached. Try again in a moment."
        raise Unavailable(cause) from error

"""The index's SQLite file. If it is deleted or damaged, at any time, an empty one takes its place."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import structlog
from sqlalchemy import Connection, Table, exc
from sqlalchemy.dialects import sqlite

from mailyard.errors import Unavailable
from mailyard.stores.database import Database, Sqlite, Upsert

log = structlog.get_logger()


class IndexFile(Database):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._opened: list[Sqlite] = []  # The last is in use. Another thread may still be in one before.
        self._inode: int | None = None
        self._current()

    def read(self) -> AbstractContextManager[Connection]:
        return self._watched(self._current().read())

    def write(self) -> AbstractContextManager[Connection]:
        return self._watched(self._current().write())

    def lock(self, connection: Connection, name: str) -> None:
        """Every write already excludes every other."""

    def insert(self, table: Table) -> Upsert:
        return sqlite.insert(table)

    def close(self) -> None:
        for file in self._opened:
            file.close()

    @contextmanager
    def _watched(self, connecting: AbstractContextManager[Connection]) -> Iterator[Connection]:
        inode = self._inode
        try:
            with connecting as connection:
                yield connection
        except exc.DatabaseError as error:
            if not _is_damage(error):
                raise
            with self._alone():
                if self._inode_now() == inode:
                    self._discard()
            raise Unavailable("The search index is being rebuilt. Try again in a moment.") from error

    def _current(self) -> Sqlite:
        if self._is_stale():
            with self._alone():
                try:
                    if self._is_stale():
                        self._open()
                except exc.DatabaseError as error:
                    if not _is_damage(error):
                        raise
                    self._discard()
                    self._open()
        return self._opened[-1]

    def _is_stale(self) -> bool:
        return self._inode is None or self._inode != self._inode_now()

    def _open(self) -> None:
        if self._opened:
            self._opened[-1].disconnect()
        if not self._path.exists():
            for suffix in ("-wal", "-shm"):  # Those of a deleted file would damage the new one.
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)
        self._inode = None
        file = Sqlite(self._path, durable=False)
        self._opened.append(file)
        self.engine = file.engine
        with file.read() as connection:
            empty = not connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").scalar()
        if empty:
            from mailyard.stores.migrations import migrate  # Alembic is slow to load.

            migrate("search", file)
        self._inode = self._inode_now()

    def _discard(self) -> None:
        log.warning("the search index is damaged, and will be rebuilt", path=str(self._path))
        self._path.unlink(missing_ok=True)

    def _inode_now(self) -> int | None:
        try:
            return self._path.stat().st_ino
        except FileNotFoundError:
            return None

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Among threads and processes. The lock is on the folder, which outlasts the file."""
        folder = os.open(self._path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)


def _is_damage(error: exc.DatabaseError) -> bool:
    code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

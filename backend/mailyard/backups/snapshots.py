"""Copies of the SQLite files as of one instant, so that together they are what a power cut would leave.

No order of separate copies would do: mail moves from the bus to a mailbox, and from the database to the bus,
but also the other way. Writers wait only while a read is begun on each file, and not for the copying.
"""

import sqlite3
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import cast

from mailyard.errors import Unavailable
from mailyard.stores.database import Database

GROUPS = ("database", "ledger", "mailboxes", "bus")
"""In the order of their locks: a feature may call a port within its transaction, and never the reverse."""


def snapshot(groups: Mapping[str, Database], folder: Path) -> None:
    """Into `folder`, under their usual names."""
    with ExitStack() as reading:
        readers = {}
        with ExitStack() as stillness:
            for group in GROUPS:
                stillness.enter_context(groups[group].write())
            for group in GROUPS:
                readers[group] = _begin(reading, groups[group])
        for group, reader in readers.items():
            _copy(reader, folder / f"{group}.db")
            reader.rollback()  # Its write-ahead log grows until now.


def _begin(reading: ExitStack, database: Database) -> sqlite3.Connection:
    connection = reading.enter_context(database.read())
    connection.exec_driver_sql("BEGIN")
    connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").all()
    return cast(sqlite3.Connection, connection.connection.dbapi_connection)


def _copy(reader: sqlite3.Connection, path: Path) -> None:
    try:
        with closing(sqlite3.connect(path)) as copy:
            copy.execute("PRAGMA synchronous = OFF")
            reader.backup(copy)
            [verdict] = copy.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        raise Unavailable(f"{path.name} could not be backed up: {' '.join(verdict.split())}.")

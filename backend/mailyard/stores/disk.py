"""Telling a full disk from other faults, whoever was writing to it."""

import errno
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mailyard.errors import Unavailable

FULL = "The server's disk is full or failing. Try again later."
_LEAST_ROOM = 4 * 2**20
"""Writes fail before the last byte is gone: one checkpoint of SQLite's log can need this much."""
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SQLITE_NO_ROOM = (
    sqlite3.SQLITE_FULL,
    # A quota, or no room for the WAL's index. SQLite reports these as it does a failing disk.
    sqlite3.SQLITE_IOERR_WRITE,
    sqlite3.SQLITE_IOERR_SHMOPEN,
    sqlite3.SQLITE_IOERR_SHMSIZE,
)
_NO_TEMPORARY_FOLDER = "No usable temporary directory"
"""`tempfile` tries a write in each folder that it knows, and hides why they failed."""


def has_room(folder: Path) -> bool:
    return shutil.disk_usage(folder).free >= _LEAST_ROOM


def is_full(error: BaseException | None) -> bool:
    """Whether this error, or one behind it, is for want of room."""
    if error is None:
        return False
    if isinstance(error, OSError) and (error.errno in _NO_ROOM or _NO_TEMPORARY_FOLDER in str(error)):
        return True
    if getattr(error, "sqlite_errorcode", None) in _SQLITE_NO_ROOM:
        return True
    return is_full(error.__cause__ or error.__context__)


@contextmanager
def deferring_when_full() -> Iterator[None]:
    """Around work that writes outside the stores, as to a temporary file. A full disk is an outage."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        if is_full(error):
            raise Unavailable(FULL) from error
        raise

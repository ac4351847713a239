"""The SQLite stores as they were, to be put back after each request that changes them."""

import sqlite3


class Snapshot:
    def __init__(self, folder):
        self._files = [_File(folder / f"{name}.db") for name in ("database", "ledger", "mailboxes", "bus")]

    def rows(self):
        return set().union(*(file.rows for file in self._files))

    def restore(self):
        """Gives the rows that had gone or changed, and those that had come."""
        gone, come = set(), set()
        for file in self._files:
            if file.has_changed():
                now = _rows(file.live)
                gone, come = gone | (file.rows - now), come | (now - file.rows)
                file.copy.backup(file.live)
        return gone, come

    def close(self):
        for file in self._files:
            file.live.close()
            file.copy.close()


class _File:
    def __init__(self, path):
        self.live, self.copy = sqlite3.connect(path), sqlite3.connect(":memory:")
        self.live.execute("PRAGMA synchronous = OFF")
        self.live.backup(self.copy)
        self.rows, self._version = _rows(self.live), None
        self.has_changed()

    def has_changed(self):
        before, self._version = self._version, self.live.execute("PRAGMA data_version").fetchall()
        return before != self._version


def _rows(connection):
    names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    return {(name, row) for (name,) in names for row in connection.execute(f"SELECT * FROM {name}")}

"""The SQLite stores as they were, to be put back after each request that changes them."""

import sqlite3


class Snapshot:
    def __init__(self, folder):
        self._files = [_File(folder / f"{name}.db") for name in ("database", "ledger", "mailboxes", "bus")]

    def rows(self):
        return set().union(*(file.rows for file in self._files))

    def restore(self):
        """Gives the rows that had gone or changed, and those that had come."""
        changes = [file.restore() for file in self._files]
        return tuple(set().union(*some) for some in zip(*changes, strict=True))

    def close(self):
        for file in self._files:
            file.connection.close()


class _File:
    def __init__(self, path):
        self.connection = sqlite3.connect(path, cached_statements=1000)
        self.connection.execute("PRAGMA synchronous = OFF")
        tables = self.connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        self._tables = [name for (name,) in tables if not name.startswith("sqlite_")]
        self._seen, self.rows = self._version(), self._read()

    def restore(self):
        before, self._seen = self._seen, self._version()
        if before == self._seen:
            return set(), set()
        now = self._read()
        with self.connection:
            for table in {table for table, _ in now ^ self.rows}:
                self.connection.execute(f"DELETE FROM {table}")
                for row in (row for name, row in self.rows if name == table):
                    self.connection.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)
        return self.rows - now, now - self.rows

    def _version(self):
        return self.connection.execute("PRAGMA data_version").fetchall()

    def _read(self):
        return {
            (name, row) for name in self._tables for row in self.connection.execute(f"SELECT * FROM {name}")
        }

"""What an embedded install's own files say, read beside the running server."""

import sqlite3
from contextlib import closing


class Stores:
    def __init__(self, folder):
        self._folder = folder

    def bus(self):
        return {
            "messages": self._ask("bus", "SELECT count(*) FROM bus_messages")[0][0],
            "timers": self._ask("database", "SELECT count(*) FROM timers")[0][0],
            "kB": self._ask("bus", "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[
                0
            ][0]
            / 1000,
        }

    def states(self):
        return dict(self._ask("ledger", "SELECT state, count(*) FROM deliveries GROUP BY state"))

    def dead_letters(self):
        return self._ask("bus", "SELECT topic, error FROM dead_letters")

    def damage(self):
        names = (one.stem for one in self._folder.glob("*.db"))
        return [
            (name, *row) for name in names for row in self._ask(name, "PRAGMA quick_check") if row != ("ok",)
        ]

    def _ask(self, name, query):
        with closing(sqlite3.connect(f"file:{self._folder / name}.db?mode=ro", 60, uri=True)) as connection:
            return connection.execute(query).fetchall()

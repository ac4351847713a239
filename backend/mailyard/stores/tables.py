"""The groups of SQL tables in use: the database, and each port that has no server of its own."""

from collections.abc import Callable

from mailyard.stores.database import Database
from mailyard.stores.versions import refuse_if_newer


class Tables:
    def __init__(self, open_group: Callable[[str], Database]) -> None:
        self._open_group = open_group
        self.in_use: dict[str, Database] = {}

    def __getitem__(self, group: str) -> Database:
        if group not in self.in_use:
            self.in_use[group] = self._open_group(group)
        return self.in_use[group]

    def refuse_if_newer(self) -> None:
        for group, database in self.in_use.items():
            refuse_if_newer(group, database)

    def migrate(self) -> None:
        from mailyard.stores.migrations import migrate  # Alembic is slow to load, and roles never need it.

        for group, database in self.in_use.items():
            migrate(group, database)

    def ping(self) -> None:
        for database in set(self.in_use.values()):
            database.ping()

    def close(self) -> None:
        for database in set(self.in_use.values()):
            database.close()

"""The groups of SQL tables in use: the database, and each port that has no server of its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError

from mailyard.errors import Misconfigured
from mailyard.stores.database import Database
from mailyard.stores.versions import refuse_if_newer


class Tables:
    def __init__(self, open_group: Callable[[str], Database], setting: str) -> None:
        """`setting` is the one that says where they are."""
        self._setting = setting
        self._open_group = open_group
        self.in_use: dict[str, Database] = {}

    def __getitem__(self, group: str) -> Database:
        if group not in self.in_use:
            with self._usable(group):
                self.in_use[group] = self._open_group(group)
        return self.in_use[group]

    def refuse_if_newer(self) -> None:
        for group, database in self.in_use.items():
            with self._usable(group):
                refuse_if_newer(group, database)

    def migrate(self) -> None:
        from mailyard.stores.migrations import migrate  # Alembic is slow to load, and roles never need it.

        for group, database in self.in_use.items():
            with self._usable(group):
                migrate(group, database)

    def ping(self) -> None:
        for database in set(self.in_use.values()):
            database.ping()

    def close(self) -> None:
        for database in set(self.in_use.values()):
            database.close()

    @contextmanager
    def _usable(self, group: str) -> Iterator[None]:
        """For a damaged file, an unknown option in the URL, or a user who may not make tables."""
        try:
            yield
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise Misconfigured(f"The {group} store in {self._setting} cannot be used: {cause}.") from error

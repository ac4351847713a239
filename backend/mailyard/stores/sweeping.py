"""Deleting any number of rows, in transactions short enough for other writers to take their turns."""

from collections.abc import Callable

from sqlalchemy import ColumnElement, Table, select, tuple_

from mailyard.stores.database import Database


def delete_in_batches(
    database: Database,
    table: Table,
    which: ColumnElement[bool],
    size: int = 1000,
    checkpoint: Callable[[], object] = lambda: None,
) -> None:
    key = list(table.primary_key)
    some = tuple_(*key).in_(select(*key).where(which).limit(size))
    # Asked again of each row, since in PostgreSQL another writer may renew one that was picked.
    # IS TRUE hides it from the planner, which must find the rows by their keys.
    delete = table.delete().where(some, which.is_(True))
    while True:
        checkpoint()
        with database.write() as connection:
            if connection.execute(delete).rowcount < size:
                return

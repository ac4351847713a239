"""Sealing every stored secret again under the current key. Safe to repeat, and while the install runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column, ColumnElement, Row, select, true, tuple_

from mailyard.errors import Misconfigured
from mailyard.stores.database import Database
from mailyard.stores.schema import metadata
from mailyard.stores.vault import CHECK, ROTATING, Vault, instance_keys

_PER_COMMIT = 100


@dataclass(slots=True)
class Resealed:
    changed: int = 0
    unreadable: int = 0
    """By either key. They are left as they are."""


def sealed_columns() -> list[Column[str]]:
    return [one for table in metadata.sorted_tables for one in table.c if one.name.startswith("sealed")]


def reseal(database: Database, vault: Vault) -> Resealed:
    vault.check()
    begun = database.insert(instance_keys).values(purpose=ROTATING, sealed=vault.seal(b""))
    with database.write() as connection:
        connection.execute(begun.on_conflict_do_nothing())
    tally, is_check = Resealed(), instance_keys.c.purpose == CHECK
    for column in sealed_columns():
        _reseal(database, vault, column, ~is_check if column.table is instance_keys else true(), tally)
    _reseal(database, vault, instance_keys.c.sealed, is_check, tally)
    with database.write() as connection:
        connection.execute(instance_keys.delete().filter_by(purpose=ROTATING))
    return tally


def _reseal(
    database: Database, vault: Vault, column: Column[str], among: ColumnElement[bool], tally: Resealed
) -> None:
    key = tuple_(*column.table.primary_key)
    for rows in _pages(database, column, among):
        updates = []
        for sealed, *place in rows:
            if vault.is_current(sealed):
                continue
            try:
                anew = vault.seal(vault.unseal(sealed))
            except Misconfigured:
                tally.unreadable += 1
                continue
            # With the old value, so that one which is replaced meanwhile stays replaced.
            unchanged = column.table.update().where(key == tuple(place), column == sealed)
            updates.append(unchanged.values({column: anew}))
        with database.write() as connection:
            tally.changed += sum(connection.execute(one).rowcount for one in updates)


def _pages(
    database: Database, column: Column[str], among: ColumnElement[bool]
) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    key = list(column.table.primary_key)
    query = first = select(column, *key).where(column.is_not(None), among).order_by(*key).limit(_PER_COMMIT)
    while True:
        with database.read() as connection:
            rows = connection.execute(query).all()
        if not rows:
            return
        yield rows
        query = first.where(tuple_(*key) > tuple(rows[-1][1:]))

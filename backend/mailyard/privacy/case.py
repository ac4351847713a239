"""What a step of an export or an erasure is given."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column, Row, Select

from mailyard.privacy.subjects import Subject
from mailyard.stores.database import Database

AnyRow = Row[*tuple[Any, ...]]
Records = Iterable[object]
"""Each is written as JSON."""
File = tuple[str, Iterable[bytes]]


class Wait(Exception):
    """The step has done what it can for now, and is taken again later. The text says what it waits for."""


@dataclass(frozen=True, slots=True)
class Case:
    tenant_id: str
    subject: Subject
    mailbox: bool
    correspondence: bool
    checkpoint: Callable[[], None]
    after: str = ""
    """What this step last gave to `reached`."""
    reached: Callable[[str], None] = lambda _: None
    """Stores that all up to this id is dealt with."""


def pages(
    database: Database,
    query: Select[*tuple[Any, ...]],
    key: Column[str],
    checkpoint: Callable[[], None],
    after: str = "",
    size: int = 200,
) -> Iterator[Sequence[AnyRow]]:
    """In order of `key`, which the query must select. No connection is held in between."""
    while True:
        checkpoint()
        with database.read() as connection:
            rows = connection.execute(query.where(key > after).order_by(key).limit(size)).all()
        if rows:
            yield rows
        if len(rows) < size:
            return
        after = rows[-1]._mapping[key]


def read(database: Database, query: Select[*tuple[Any, ...]]) -> list[dict[str, Any]]:
    with database.read() as connection:
        return [row._asdict() for row in connection.execute(query)]

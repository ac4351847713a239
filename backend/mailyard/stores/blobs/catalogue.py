"""Which object in the bucket holds each blob, and who has pinned it.

Every upload has a key of its own, and only a key that no blob can have again is ever deleted. So a pin either
finds the blob's row and locks it, or finds none and uploads anew: collection cannot take what has just been
pinned. An object is *loose* from before its upload until a blob adopts it, and again after its last pin.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import BigInteger, Column, Connection, Table, select, tuple_

from mailyard.clock import Clock
from mailyard.errors import NotFound, Unavailable
from mailyard.stores.blobs import Pin
from mailyard.stores.database import Database
from mailyard.stores.schema import Instant, Key, metadata

UPLOAD_TIME = timedelta(days=1)
READING_TIME = timedelta(minutes=15)
"""An object outlives its last pin by this, for those who have it open."""
_CLOCKS_DIFFER = timedelta(hours=1)
_PAGE = 1000

blobs = Table(
    "blobs",
    metadata,
    Column("digest", Key, primary_key=True),
    Column("tenant_id", Key, primary_key=True),
    Column("key", Key, nullable=False),
    Column("size", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

pins = Table(
    "blob_pins",
    metadata,
    Column("digest", Key, primary_key=True),
    Column("tenant_id", Key, primary_key=True),
    Column("name", Key, primary_key=True),
    Column("pinned_at", Instant, nullable=False),
    sqlite_with_rowid=False,
)

loose = Table(
    "loose_objects",
    metadata,
    Column("key", Key, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("delete_at", Instant, nullable=False, index=True),
)


class Name(NamedTuple):
    digest: str
    tenant_id: str


class Object(NamedTuple):
    key: str
    size: int


Pins = Mapping[Name, Collection[str]]


class Catalogue:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def find(self, name: Name) -> Object:
        with self._database.read() as connection:
            row = connection.execute(select(blobs.c.key, blobs.c.size).filter_by(**name._asdict())).first()
        if row is None:
            raise NotFound("file")
        return Object(*row)

    def pin(self, wanted: Pins, spares: Mapping[Name, Object]) -> set[Name]:
        """Pin the blobs that exist, and say which do not. Their `spares` may then be uploaded."""
        names = select(blobs.c.digest, blobs.c.tenant_id).where(tuple_(*blobs.primary_key).in_(list(wanted)))
        with self._database.write() as connection:
            found = {
                Name(*row) for row in connection.execute(names.order_by(*blobs.primary_key).with_for_update())
            }
            self._add_pins(connection, {name: wanted[name] for name in found})
            self._loosen(connection, [spares[name] for name in spares.keys() - found], UPLOAD_TIME)
        return wanted.keys() - found

    def adopt(self, wanted: Pins, uploaded: Mapping[Name, Object]) -> None:
        """If another's upload of the same content was first, ours stays loose."""
        insert = self._database.insert(blobs)
        # The update changes nothing. It locks the row that is there, and returns it.
        lock = insert.on_conflict_do_update(
            index_elements=list(blobs.primary_key), set_={"size": blobs.c.size}
        )
        rows = [name._asdict() | one._asdict() for name, one in sorted(uploaded.items())]
        ours = {one.key for one in uploaded.values()}
        with self._database.write() as connection:
            adopted = ours.intersection(connection.scalars(lock.returning(blobs.c.key), rows))
            in_time = loose.c.key.in_(adopted), loose.c.delete_at > self._clock() + _CLOCKS_DIFFER
            if connection.execute(loose.delete().where(*in_time)).rowcount < len(adopted):
                raise Unavailable("The file took too long to store. Try again.")
            self._add_pins(connection, {name: wanted[name] for name in uploaded})

    def unpin(self, name: Name, pin: str) -> None:
        this = name._asdict()
        with self._database.write() as connection:
            stored = select(blobs.c.key, blobs.c.size).filter_by(**this).with_for_update()
            if not (row := connection.execute(stored).first()):
                return
            connection.execute(pins.delete().filter_by(**this, name=pin))
            if not connection.execute(select(pins.c.name).filter_by(**this).limit(1)).first():
                connection.execute(blobs.delete().filter_by(**this))
                self._loosen(connection, [Object(*row)], READING_TIME)

    def unpin_all(self, tenant_id: str) -> None:
        theirs = select(blobs.c.digest).filter_by(tenant_id=tenant_id).order_by(blobs.c.digest).limit(_PAGE)
        after = ""
        while True:
            with self._database.read() as connection:
                digests = connection.scalars(theirs.where(blobs.c.digest > after)).all()
            if not digests:
                return
            these = blobs.delete().filter_by(tenant_id=tenant_id).where(blobs.c.digest.in_(digests))
            with self._database.write() as connection:
                gone = connection.execute(these.returning(blobs.c.key, blobs.c.size)).all()
                connection.execute(
                    pins.delete().filter_by(tenant_id=tenant_id).where(pins.c.digest.in_(digests))
                )
                self._loosen(connection, [Object(*row) for row in gone], READING_TIME)
            after = digests[-1]

    def pins(self, prefix: str, older_than: timedelta | None) -> Iterator[Pin]:
        query = select(*pins.primary_key).where(pins.c.digest < prefix + "~").order_by(*pins.primary_key)
        if older_than is not None:
            query = query.where(pins.c.pinned_at <= self._clock() - older_than)
        after = (prefix, "", "")
        while True:
            with self._database.read() as connection:
                rows = connection.execute(query.where(tuple_(*pins.primary_key) > after).limit(_PAGE)).all()
            yield from (Pin(row.tenant_id, row.digest, row.name) for row in rows)
            if len(rows) < _PAGE:
                return
            after = tuple(rows[-1])

    def due(self, most: int) -> list[Object]:
        query = select(loose.c.key, loose.c.size).where(loose.c.delete_at <= self._clock())
        with self._database.read() as connection:
            return [Object(*row) for row in connection.execute(query.order_by(loose.c.delete_at).limit(most))]

    def forget(self, deleted: Sequence[Object]) -> None:
        with self._database.write() as connection:
            connection.execute(loose.delete().where(loose.c.key.in_([one.key for one in deleted])))

    def _add_pins(self, connection: Connection, wanted: Pins) -> None:
        now = self._clock()
        if rows := [
            {**name._asdict(), "name": pin, "pinned_at": now} for name in wanted for pin in wanted[name]
        ]:
            connection.execute(self._database.insert(pins).on_conflict_do_nothing(), rows)

    def _loosen(self, connection: Connection, objects: Sequence[Object], kept: timedelta) -> None:
        if rows := [{**one._asdict(), "delete_at": self._clock() + kept} for one in objects]:
            connection.execute(loose.insert(), rows)

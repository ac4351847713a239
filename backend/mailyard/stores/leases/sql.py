"""Leases as a table."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta

from sqlalchemy import BigInteger, Column, Connection, Table, select

from mailyard.clock import Clock
from mailyard.stores.database import Database
from mailyard.stores.leases import Holding
from mailyard.stores.schema import Instant, Key, bus_metadata, to_microseconds

_FORGET_AFTER = timedelta(days=1)
_NEVER = datetime(9999, 1, 1, tzinfo=UTC)

leases = Table(
    "leases",
    bus_metadata,
    Column("name", Key, primary_key=True),
    Column("holder", Key, nullable=False),
    Column("token", BigInteger, nullable=False),
    Column("expires_at", Instant, nullable=False),
)


class SqlLeases:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def acquire(self, name: str, holder: str, lifetime: timedelta) -> int | None:
        with self._database.write() as connection:
            self._database.lock(connection, f"lease {name}")
            # The row is locked too, since a renewal takes no other lock.
            lease = connection.execute(select(leases).where(leases.c.name == name).with_for_update()).first()
            now = self._clock()
            if lease and lease.expires_at > now:
                if lease.holder != holder:
                    return None
                token: int = lease.token
            else:
                token = max(to_microseconds(now), lease.token + 1 if lease else 0)
                connection.execute(leases.delete().where(leases.c.expires_at < now - _FORGET_AFTER))
            self._store(connection, name, Holding(holder, token), now + lifetime)
            return token

    def renew(self, names: Mapping[str, str], lifetime: timedelta) -> dict[str, int]:
        """In plain SQL, since renewals are the most frequent work of an idle install."""
        marks = ", ".join("?" * len(names)) or "NULL"
        renewal = self._database.native(
            f"UPDATE leases SET expires_at = ? WHERE expires_at > ? AND name IN ({marks}) "
            f"AND holder IN ({marks}) RETURNING holder, token"
        )
        with self._database.heartbeat() as connection:
            now = self._clock()
            values = (to_microseconds(now + lifetime), to_microseconds(now), *names.values(), *names)
            return {row[0]: row[1] for row in connection.exec_driver_sql(renewal, values).all()}

    def release(self, name: str, holder: str) -> None:
        ours = leases.update().where(leases.c.name == name, leases.c.holder == holder)
        with self._database.write() as connection:
            connection.execute(ours.values(expires_at=self._clock()))

    def held(self, names: Collection[str]) -> set[str]:
        live = select(leases.c.name).where(leases.c.name.in_(names), leases.c.expires_at > self._clock())
        with self._database.read() as connection:
            return set(connection.scalars(live))

    def assign(self, name: str, holder: str, replacing: int | None) -> int | None:
        with self._database.write() as connection:
            self._database.lock(connection, f"lease {name}")
            now = self._clock()
            lease = connection.execute(select(leases).where(leases.c.name == name)).first()
            if replacing != (lease.token if lease and lease.expires_at > now else None):
                return None
            token = max(to_microseconds(now), lease.token + 1 if lease else 0)
            self._store(connection, name, Holding(holder, token), _NEVER)
            return token

    def holdings(self, prefix: str) -> dict[str, Holding]:
        named = leases.c.name.between(prefix, f"{prefix}\U0010ffff")
        with self._database.read() as connection:
            rows = connection.execute(select(leases).where(named, leases.c.expires_at > self._clock()))
            return {row.name.removeprefix(prefix): Holding(row.holder, row.token) for row in rows}

    def _store(self, connection: Connection, name: str, holding: Holding, expires_at: datetime) -> None:
        row = {"name": name, "holder": holding.holder, "token": holding.token, "expires_at": expires_at}
        connection.execute(self._database.upsert(leases), row)

"""Idempotency keys as a table."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Column, Integer, LargeBinary, Table, bindparam, select

from mailyard.clock import Clock
from mailyard.stores.database import Database
from mailyard.stores.group_commit import GroupCommit
from mailyard.stores.ledger.idempotency import IN_PROGRESS, REMEMBERED, Answer, Reservation
from mailyard.stores.schema import Instant, Key, ledger_metadata
from mailyard.stores.sweeping import delete_in_batches

_SWEEP_BATCH = 2000

keys = Table(
    "idempotency_keys",
    ledger_metadata,
    Column("key", Key, primary_key=True),
    Column("fingerprint", Key, nullable=False),
    Column("resource_id", Key, nullable=False),
    Column("status", Integer),
    Column("body", LargeBinary),
    Column("busy_until", Instant, nullable=False),
    Column("expires_at", Instant, nullable=False, index=True),
)
_OWNER = (keys.c.key, keys.c.resource_id)
_UNANSWERED = keys.update().where(keys.c.key == bindparam("which"), keys.c.status.is_(None))


class SqlIdempotencyKeys:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._insert_if_new = database.insert(keys).on_conflict_do_nothing().returning(*_OWNER)
        self._insert_together = GroupCommit(self._insert)

    def reserve(self, key: str, fingerprint: str, resource_id: str) -> Reservation:
        now = self._clock()
        times = {"busy_until": now + IN_PROGRESS, "expires_at": now + REMEMBERED}
        new = {"key": key, "fingerprint": fingerprint, "resource_id": resource_id, **times}
        while (key, resource_id) not in self._insert_together(new):
            with self._database.write() as connection:
                row = connection.execute(select(keys).where(keys.c.key == key).with_for_update()).first()
                if row and row.expires_at > now:
                    answer = None if row.status is None else Answer(row.status, row.body)
                    abandoned = answer is None and row.busy_until <= now and row.fingerprint == fingerprint
                    if abandoned:  # It may be only a replay, which must not start another day.
                        times["expires_at"] = max(row.expires_at, times["busy_until"])
                        connection.execute(keys.update().where(keys.c.key == key).values(times))
                    return Reservation(row.fingerprint, row.resource_id, answer, ours=abandoned)
                connection.execute(keys.delete().where(keys.c.key == key, keys.c.expires_at <= now))
        return Reservation(fingerprint, resource_id, None, ours=True)

    def complete(self, key: str, answer: Answer) -> None:
        self._update(key, status=answer.status, body=answer.body, expires_at=self._clock() + REMEMBERED)

    def interrupt(self, key: str) -> None:
        self._update(key, busy_until=self._clock())

    def forget(self, key: str) -> None:
        with self._database.write() as connection:
            connection.execute(keys.delete().where(keys.c.key == key, keys.c.status.is_(None)))

    def sweep(self) -> None:
        delete_in_batches(self._database, keys, keys.c.expires_at <= self._clock(), _SWEEP_BATCH)

    def _insert(self, rows: Sequence[Mapping[str, object]]) -> set[tuple[str, str]]:
        """The keys that were new, each with the id that won it."""
        in_order = sorted(rows, key=lambda row: str(row["key"]))  # So that two hosts cannot deadlock.
        with self._database.write() as connection:
            return {(key, winner) for key, winner in connection.execute(self._insert_if_new, in_order)}

    def _update(self, key: str, **values: object) -> None:
        with self._database.write() as connection:
            connection.execute(_UNANSWERED, {"which": key, **values})

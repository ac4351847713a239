"""Deliveries as tables.

A delivery that is sent at the first attempt costs one row, written twice. Only a state that a later
one may replace is copied to the events.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Column, Connection, Index, Integer, Row, Table, Text, bindparam, func, select, text

from mailyard.clock import Clock
from mailyard.ids import new_id
from mailyard.stores.database import Database
from mailyard.stores.ledger.deliveries import (
    WAITING,
    Claim,
    Decision,
    Delivery,
    Ending,
    Event,
    Note,
    Settlement,
    State,
    Tally,
    Ticket,
)
from mailyard.stores.ledger.erased import unnamed
from mailyard.stores.schema import Instant, Key, ledger_metadata, to_microseconds

_NAMED = text("provider_id IS NOT NULL")

deliveries = Table(
    "deliveries",
    ledger_metadata,
    Column("batch", Key, primary_key=True),
    Column("address", Key, primary_key=True),
    Column("state", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("reply", Text, nullable=False),
    Column("updated_at", Instant, nullable=False),
    Column("first_attempt_at", Instant),
    Column("retry_at", Instant),
    Column("token", Text),
    Column("owner", Text),
    Column("deadline", Instant),
    Column("provider_id", Key),
    Index(None, "provider_id", sqlite_where=_NAMED, postgresql_where=_NAMED),
    sqlite_with_rowid=False,
)

events = Table(
    "delivery_events",
    ledger_metadata,
    Column("batch", Key, primary_key=True),
    Column("address", Key, primary_key=True),
    Column("id", Key, primary_key=True),
    Column("at", Instant, nullable=False),
    Column("kind", Text, nullable=False),
    Column("detail", Text, nullable=False),
    sqlite_with_rowid=False,
)

# The statements that run for each recipient are plain SQL, which both databases take as it is.
_CLAIM = """
    INSERT INTO deliveries
        (batch, address, attempts, token, owner, deadline, updated_at, first_attempt_at, state, reply)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'sending', '')
    ON CONFLICT (batch, address) DO UPDATE SET
        state = 'sending', attempts = excluded.attempts, retry_at = NULL, updated_at = excluded.updated_at,
        token = excluded.token, owner = excluded.owner, deadline = excluded.deadline,
        first_attempt_at = coalesce(deliveries.first_attempt_at, excluded.first_attempt_at)
    WHERE deliveries.state IN ('queued', 'deferred') AND deliveries.attempts = excluded.attempts - 1"""
_SENT = """
    UPDATE deliveries
    SET state = 'sent', reply = ?, provider_id = ?, updated_at = ?, retry_at = NULL,
        token = NULL, owner = NULL, deadline = NULL
    WHERE batch = ? AND address = ? AND token = ?"""
_DECIDE = """
    INSERT INTO deliveries (batch, address, state, reply, updated_at, retry_at, first_attempt_at, attempts)
    VALUES (?, ?, ?, ?, ?, ?, ?, 0)
    ON CONFLICT (batch, address) DO UPDATE SET
        state = excluded.state, reply = excluded.reply, updated_at = excluded.updated_at,
        retry_at = excluded.retry_at,
        first_attempt_at = coalesce(deliveries.first_attempt_at, excluded.first_attempt_at)
    WHERE deliveries.state IN ('queued', 'deferred')"""

_SETBACKS = (
    select(events.c.batch, events.c.address, events.c.at, events.c.kind, events.c.detail)
    .where(events.c.batch.in_(bindparam("batches")))
    .where(events.c.kind.in_([State.DEFERRED.value, State.UNKNOWN.value, State.FAILED.value]))
    .order_by(events.c.batch, events.c.address, events.c.id)
)
_SUCCESSES = select(
    deliveries.c.batch, deliveries.c.address, deliveries.c.updated_at, deliveries.c.reply
).where(deliveries.c.batch.in_(bindparam("batches")), deliveries.c.state == State.SENT.value)
_READ = select(deliveries).where(deliveries.c.batch == bindparam("batch"))
_READ_MANY = select(deliveries).where(deliveries.c.batch.in_(bindparam("batches")))
_READ_ONE = _READ.where(deliveries.c.address == bindparam("address"))
_TALLY = (
    select(
        deliveries.c.state,
        func.count().label("size"),
        func.count(deliveries.c.retry_at).label("postponed"),
        func.min(deliveries.c.retry_at).label("retry_at"),
        func.max(deliveries.c.updated_at).label("updated_at"),
    )
    .where(deliveries.c.batch == bindparam("batch"))
    .group_by(deliveries.c.state)
)


class SqlDeliveries:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._claim, self._sent, self._decide = map(database.native, (_CLAIM, _SENT, _DECIDE))

    def exchange(
        self, settlements: Sequence[Settlement], claims: Sequence[Claim], ticket: Ticket
    ) -> list[bool]:
        now = to_microseconds(self._clock())
        held = (ticket.token, ticket.owner, to_microseconds(ticket.deadline), now, now)
        sent = [
            (one.reply, one.provider_id or None, now, one.batch, one.address, one.token)
            for one in settlements
            if one.state is State.SENT
        ]
        wanted = [(claim.batch, claim.address, claim.attempt, *held) for claim in claims]
        with self._database.write() as connection:
            if sent:
                connection.exec_driver_sql(self._sent, sent)
            for settlement in settlements:
                if settlement.state is not State.SENT:
                    self._settle(connection, settlement)
            if not claims or connection.exec_driver_sql(self._claim, wanted).rowcount == len(claims):
                return [True] * len(claims)
            ours = select(deliveries.c.batch, deliveries.c.address, deliveries.c.attempts).where(
                deliveries.c.batch.in_({claim.batch for claim in claims}), deliveries.c.token == ticket.token
            )
            won = {(row.batch, row.address): row.attempts for row in connection.execute(ours)}
        # Of two claims to one delivery, only the first can have won.
        return [
            won.get((c.batch, c.address)) == c.attempt and bool(won.pop((c.batch, c.address))) for c in claims
        ]

    def decide(self, batch: str, decisions: Mapping[str, Decision]) -> None:
        if not decisions:
            return
        now = self._clock()
        stamp = to_microseconds(now)

        def times(decision: Decision) -> tuple[int | None, int | None]:
            postponed = decision.state in WAITING
            return (to_microseconds(decision.retry_at or now), stamp) if postponed else (None, None)

        rows = sorted(
            (batch, address, one.state.value, one.reason, stamp, *times(one))
            for address, one in decisions.items()
        )
        with self._database.write() as connection:
            if all(one.state is not State.FAILED for one in decisions.values()):
                connection.exec_driver_sql(self._decide, rows)
                return
            for row in rows:  # A failure is among the events, since its owner may queue it again.
                _, address, state, reason, *_ = row
                if connection.exec_driver_sql(self._decide, row).rowcount and state == State.FAILED:
                    _record(connection, batch, [address], Event(now, state, reason))

    def abandon(self, batch: str, abandoned: Sequence[Delivery], state: State, reason: str) -> None:
        now = self._clock()
        retry_at = now if state is State.DEFERRED else None
        # The token stays, so that a late settlement can still say what happened.
        update = (
            deliveries.update()
            .where(deliveries.c.batch == batch, deliveries.c.state == State.SENDING.value)
            .values(state=state.value, reply=reason, updated_at=now, retry_at=retry_at, owner=None)
        )
        with self._database.write() as connection:
            for delivery in abandoned:
                token = delivery.ticket.token if delivery.ticket else None
                this = update.where(deliveries.c.address == delivery.address, deliveries.c.token == token)
                if connection.execute(this).rowcount:
                    _record(connection, batch, [delivery.address], Event(now, state.value, reason))

    def resolve(self, batch: str, address: str, state: State, reply: str) -> bool:
        now = self._clock()
        update = (
            deliveries.update()
            .filter_by(batch=batch, address=address, state=State.UNKNOWN.value)
            .values(state=state.value, reply=reply, updated_at=now, token=None, deadline=None)
        )
        with self._database.write() as connection:
            resolved = bool(connection.execute(update).rowcount)
            if resolved and state is State.FAILED:
                _record(connection, batch, [address], Event(now, state.value, reply))
            return resolved

    def requeue(self, batch: str, states: Collection[State]) -> int:
        now = self._clock()
        update = (
            deliveries.update()
            .where(deliveries.c.batch == batch, deliveries.c.state.in_([state.value for state in states]))
            .values(state=State.QUEUED.value, reply="", updated_at=now, first_attempt_at=None)
            .returning(deliveries.c.address)
        )
        with self._database.write() as connection:
            addresses = connection.scalars(update).all()
            _record(connection, batch, addresses, Event(now, "requeued", "The owner asked to send it again."))
            return len(addresses)

    def read(self, batch: str) -> dict[str, Delivery]:
        with self._database.read() as connection:
            return {row.address: _delivery(row) for row in connection.execute(_READ, {"batch": batch}).all()}

    def read_many(self, batches: Collection[str]) -> dict[str, dict[str, Delivery]]:
        found: dict[str, dict[str, Delivery]] = {batch: {} for batch in batches}
        with self._database.read() as connection:
            for row in connection.execute(_READ_MANY, {"batches": list(found)}).all():
                found[row.batch][row.address] = _delivery(row)
        return found

    def find(self, batch: str, address: str) -> Delivery | None:
        with self._database.read() as connection:
            row = connection.execute(_READ_ONE, {"batch": batch, "address": address}).first()
        return _delivery(row) if row else None

    def endings(self, batches: Collection[str]) -> dict[tuple[str, str], list[Ending]]:
        found, which = defaultdict(list), {"batches": list(batches)}
        with self._database.read() as connection:
            sent = connection.execute(_SUCCESSES, which).all()  # First, so that all before it is seen too.
            for batch, address, at, kind, detail in connection.execute(_SETBACKS, which):
                found[batch, address].append(Ending(at, State(kind), detail))
        for batch, address, at, reply in sent:
            found[batch, address].append(Ending(at, State.SENT, reply))
        return dict(found)

    def locate(self, provider_id: str) -> list[tuple[str, str]]:
        query = select(deliveries.c.batch, deliveries.c.address).filter_by(provider_id=provider_id)
        with self._database.read() as connection:
            return [(batch, address) for batch, address in connection.execute(query)]

    def tally(self, batch: str) -> Tally:
        with self._database.read() as connection:
            rows = connection.execute(_TALLY, {"batch": batch}).all()
        return Tally(
            counts={State(row.state): row.size for row in rows},
            next_retry_at=min((row.retry_at for row in rows if row.retry_at), default=None),
            updated_at=max((row.updated_at for row in rows), default=None),
            postponed=sum(row.postponed for row in rows if row.state == State.QUEUED),
        )

    def note(self, batch: str, address: str, event: Event) -> None:
        with self._database.write() as connection:
            _record(connection, batch, [address], event)

    def note_once(self, notes: Sequence[Note]) -> None:
        rows = [
            {"batch": one.batch, "address": one.address, "id": one.id}
            | {"at": one.event.at, "kind": one.event.kind, "detail": one.event.detail}
            for one in notes
        ]
        if rows:
            with self._database.write() as connection:
                connection.execute(self._database.insert(events).on_conflict_do_nothing(), rows)

    def timeline(self, batch: str, address: str) -> list[Event]:
        past = (
            select(events).where(events.c.batch == batch, events.c.address == address).order_by(events.c.id)
        )
        with self._database.read() as connection:
            timeline = [Event(row.at, row.kind, row.detail) for row in connection.execute(past)]
            row = connection.execute(_READ_ONE, {"batch": batch, "address": address}).first()
        recorded = {(event.kind, event.detail) for event in timeline}
        if row and row.state != State.QUEUED and (row.state, row.reply) not in recorded:
            timeline.append(Event(row.updated_at, row.state, "" if row.state == State.SENDING else row.reply))
        return sorted(timeline, key=lambda event: event.at)

    def anonymise(self, batch: str, address: str, alias: str) -> None:
        with self._database.write() as connection:
            row, past = (
                connection.execute(
                    table.delete().filter_by(batch=batch, address=address).returning(table)
                ).all()
                for table in (deliveries, events)
            )
            for one in row:
                moved = one._asdict() | {"address": alias, "reply": unnamed(one.reply, address)}
                connection.execute(self._database.upsert(deliveries), moved | {"provider_id": None})
            for one in past:
                if one.kind in (*State, "requeued"):
                    moved = one._asdict() | {"address": alias, "detail": unnamed(one.detail, address)}
                    connection.execute(events.insert(), moved)

    def forget(self, batches: Collection[str]) -> None:
        if batches:
            with self._database.write() as connection:
                for table in (deliveries, events):
                    connection.execute(table.delete().where(table.c.batch.in_(batches)))

    def _settle(self, connection: Connection, settlement: Settlement) -> None:
        now, state = self._clock(), settlement.state
        update = (
            deliveries.update()
            .where(deliveries.c.batch == settlement.batch, deliveries.c.address == settlement.address)
            .where(deliveries.c.token == settlement.token)
            .values(state=state.value, updated_at=now, retry_at=settlement.retry_at)
            .values(token=None, owner=None, deadline=None)
        )
        if state is not State.FAILED:
            update = update.where(deliveries.c.state == State.SENDING.value)
        if state is State.QUEUED:
            first_attempt_at = func.nullif(deliveries.c.first_attempt_at, deliveries.c.updated_at)
            connection.execute(
                update.values(attempts=deliveries.c.attempts - 1, first_attempt_at=first_attempt_at)
            )
        elif connection.execute(update.values(reply=settlement.reply)).rowcount:
            _record(
                connection, settlement.batch, [settlement.address], Event(now, state.value, settlement.reply)
            )


def _record(connection: Connection, batch: str, addresses: Sequence[str], event: Event) -> None:
    common = {"batch": batch, "id": new_id("evt"), "at": event.at, "kind": event.kind, "detail": event.detail}
    if addresses:
        connection.execute(events.insert(), [{"address": address, **common} for address in addresses])


def _delivery(row: Row[*tuple[Any, ...]]) -> Delivery:
    _, address, state, attempts, reply, updated_at, first_at, retry_at, token, owner, deadline, named = row
    ticket = Ticket(token, owner, deadline) if owner else None
    return Delivery(
        address, State(state), attempts, reply, updated_at, first_at, retry_at, ticket, named or ""
    )

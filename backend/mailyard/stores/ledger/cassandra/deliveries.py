"""Deliveries, with a partition for each batch.

A round of first attempts is one conditional write. A first claim expects no row, and a settlement expects
the row that its claim wrote here. Only where that is wrong is anything read.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

from mailyard.clock import Clock
from mailyard.ids import new_id
from mailyard.stores.cassandra.keyspace import Keyspace
from mailyard.stores.cassandra.requests import Statement
from mailyard.stores.ledger.cassandra import entries
from mailyard.stores.ledger.cassandra.entries import Entry, Past
from mailyard.stores.ledger.cassandra.registers import Change, Edit, Key, Register, Registers
from mailyard.stores.ledger.deliveries import (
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
from mailyard.stores.schema import from_microseconds, to_microseconds

_READ = "SELECT address, stamps, body FROM deliveries WHERE batch_id = ?"
_READ_ONE = _READ + " AND address = ?"
NAME = "INSERT INTO provider_ids (provider_id, batch_id, address) VALUES (?, ?, ?)"
_NAMED = "SELECT batch_id, address FROM provider_ids WHERE provider_id = ?"
NOTE = "INSERT INTO delivery_notes (batch_id, address, id, at, kind, detail) VALUES (?, ?, ?, ?, ?, ?)"
_NOTES = "SELECT id, at, kind, detail FROM delivery_notes WHERE batch_id = ? AND address = ?"
_NOTED = "SELECT id FROM delivery_notes WHERE batch_id = ? AND address = ? AND id = ?"
_FORGET_NOTES = "DELETE FROM delivery_notes WHERE batch_id = ?"
_UNNAME = "DELETE FROM provider_ids WHERE provider_id = ? AND batch_id = ? AND address = ?"
LONGEST_ID = 10_000
"""In characters. Cassandra refuses a key that is empty or over 64 KB."""
_MAX_OPEN = 20_000


def delivery_rows(keyspace: Keyspace) -> Registers[Entry]:
    return Registers(keyspace, Entry, "deliveries", ("batch_id",), "address")


class CassandraDeliveries:
    def __init__(self, keyspace: Keyspace, clock: Clock) -> None:
        self._keyspace = keyspace
        self._clock = clock
        self._rows = delivery_rows(keyspace)
        self._open: dict[Key, Register[Entry]] = {}
        """The claims that this process has yet to settle. Only ever a guess."""

    def exchange(
        self, settlements: Sequence[Settlement], claims: Sequence[Claim], ticket: Ticket
    ) -> list[bool]:
        now = self._clock()
        # First, so that no crash leaves an id that cannot be found. `locate` skips one that came to nothing.
        self._keyspace.run_all(
            Statement(NAME, (one.provider_id, one.batch, one.address))
            for one in settlements
            if one.state is State.SENT and 0 < len(one.provider_id) <= LONGEST_ID
        )
        changes: dict[Key, Change[Entry]] = {}
        for one in settlements:
            key = (one.batch, one.address)
            _add(changes, Change(key, partial(entries.settled, one, now), self._open.pop(key, None)))
        for claim in claims:
            edit = partial(entries.claimed, claim.attempt, ticket, now)
            guess: Register[Entry] | None = Register() if claim.attempt == 1 else None
            _add(changes, Change((claim.batch, claim.address), edit, guess))
        self._rows.change(changes.values())
        if len(self._open) > _MAX_OPEN:
            self._open.clear()
        return [self._has_won(changes, claim, ticket) for claim in claims]

    def decide(self, batch: str, decisions: Mapping[str, Decision]) -> None:
        now = self._clock()
        self._rows.change(
            Change((batch, address), partial(entries.decided, decision, now), Register())
            for address, decision in decisions.items()
        )

    def abandon(self, batch: str, abandoned: Sequence[Delivery], state: State, reason: str) -> None:
        now = self._clock()
        tokens = {one.address: one.ticket.token for one in abandoned if one.ticket}
        self._rows.change(
            Change((batch, address), partial(entries.abandoned, token, state, reason, now))
            for address, token in tokens.items()
        )

    def resolve(self, batch: str, address: str, state: State, reply: str) -> bool:
        change = Change[Entry]((batch, address), partial(entries.resolved, state, reply, self._clock()))
        self._rows.change([change])
        return change.written

    def requeue(self, batch: str, states: Collection[State]) -> int:
        edit = partial(entries.requeued, states, self._clock())
        changes = [one for one in self._changes([batch], edit) if _is_in(states, one.before)]
        self._rows.change(changes)
        return sum(change.written for change in changes)

    def read(self, batch: str) -> dict[str, Delivery]:
        return self.read_many([batch])[batch]

    def read_many(self, batches: Collection[str]) -> dict[str, dict[str, Delivery]]:
        return {
            batch: {address: entry.delivery(address) for address, entry in found.items()}
            for batch, found in self._entries(batches).items()
        }

    def find(self, batch: str, address: str) -> Delivery | None:
        rows = self._keyspace.run(Statement(_READ_ONE, (batch, address)))
        return self._rows.decode(rows[0].body).delivery(address) if rows else None

    def endings(self, batches: Collection[str]) -> dict[tuple[str, str], list[Ending]]:
        return {
            (batch, address): endings
            for batch, found in self._entries(batches).items()
            for address, entry in found.items()
            if (endings := entry.endings())
        }

    def locate(self, provider_id: str) -> list[tuple[str, str]]:
        if not 0 < len(provider_id) <= LONGEST_ID:
            return []
        places = self._keyspace.run(Statement(_NAMED, (provider_id,)))
        found = self._keyspace.run_all(Statement(_READ_ONE, place) for place in places)
        return [
            (place.batch_id, place.address)
            for place, rows in zip(places, found, strict=True)
            if rows and self._rows.decode(rows[0].body).provider_id == provider_id
        ]

    def tally(self, batch: str) -> Tally:
        found = self._entries([batch])[batch].values()
        return Tally(
            counts=dict(Counter(entry.state for entry in found)),
            next_retry_at=min((entry.retry_at for entry in found if entry.retry_at), default=None),
            updated_at=max((entry.updated_at for entry in found), default=None),
            postponed=sum(entry.state is State.QUEUED and entry.retry_at is not None for entry in found),
        )

    def note(self, batch: str, address: str, event: Event) -> None:
        values = (batch, address, new_id("evt"), to_microseconds(event.at), event.kind, event.detail)
        self._keyspace.run(Statement(NOTE, values))

    def note_once(self, notes: Sequence[Note]) -> None:
        """Of two that race, either time may stay, but they are one row."""
        firsts = {(one.batch, one.address, one.id): one.event for one in reversed(notes)}
        stored = self._keyspace.run_all(Statement(_NOTED, key) for key in firsts)
        self._keyspace.run_all(
            Statement(NOTE, (*key, to_microseconds(event.at), event.kind, event.detail))
            for (key, event), rows in zip(firsts.items(), stored, strict=True)
            if not rows
        )

    def timeline(self, batch: str, address: str) -> list[Event]:
        notes, rows = self._keyspace.run_all(Statement(cql, (batch, address)) for cql in (_NOTES, _READ_ONE))
        entry = self._rows.decode(rows[0].body) if rows else None
        past = [Past(one.id, from_microseconds(one.at), one.kind, one.detail) for one in notes]
        past = sorted([*past, *(entry.past if entry else ())], key=lambda one: one.id)
        timeline = [Event(one.at, one.kind, one.detail) for one in past]
        recorded = {(event.kind, event.detail) for event in timeline}
        if entry and entry.state is not State.QUEUED and (entry.state, entry.reply) not in recorded:
            detail = "" if entry.state is State.SENDING else entry.reply
            timeline.append(Event(entry.updated_at, entry.state.value, detail))
        return sorted(timeline, key=lambda event: event.at)

    def anonymise(self, batch: str, address: str, alias: str) -> None:
        """The two rows share a partition, and so one conditional batch."""
        self._keyspace.run(Statement(_FORGET_NOTES + " AND address = ?", (batch, address)))
        if not (rows := self._keyspace.run(Statement(_READ_ONE, (batch, address)))):
            return
        if _is_named(old := self._rows.decode(rows[0].body)):
            self._keyspace.run(Statement(_UNNAME, (old.provider_id, batch, address)))
        entry = entries.anonymised(address, old)
        self._rows.change([Change((batch, alias), lambda _: entry), Change((batch, address), lambda _: None)])

    def forget(self, batches: Collection[str]) -> None:
        changes = list(self._changes(set(batches), lambda _: None))
        self._keyspace.run_all(Statement(_FORGET_NOTES, (batch,)) for batch in batches)
        self._keyspace.run_all(
            Statement(_UNNAME, (entry.provider_id, *one.key))
            for one in changes
            if one.before and (entry := one.before.value) and _is_named(entry)
        )
        self._rows.change(changes)

    def _has_won(self, changes: dict[Key, Change[Entry]], claim: Claim, ticket: Ticket) -> bool:
        """It takes the change out, so that of two claims to one delivery only the first wins."""
        key = (claim.batch, claim.address)
        row = changes[key].after if key in changes else None
        if not (row and (entry := row.value)):
            return False
        if (entry.state, entry.token, entry.attempts) != (State.SENDING, ticket.token, claim.attempt):
            return False
        del changes[key]
        self._open[key] = row
        return True

    def _entries(self, batches: Collection[str]) -> dict[str, dict[str, Entry]]:
        found = self._keyspace.run_all(Statement(_READ, (batch,)) for batch in batches)
        return {
            batch: {row.address: self._rows.decode(row.body) for row in rows}
            for batch, rows in zip(batches, found, strict=True)
        }

    def _changes(self, batches: Collection[str], edit: Edit[Entry]) -> Iterable[Change[Entry]]:
        """One for each row of these batches."""
        found = self._keyspace.run_all(Statement(_READ, (batch,)) for batch in batches)
        for batch, rows in zip(batches, found, strict=True):
            for row in rows:
                yield Change((batch, row.address), edit, Register(self._rows.decode(row.body), row.stamps))


def _add(changes: dict[Key, Change[Entry]], change: Change[Entry]) -> None:
    if (earlier := changes.setdefault(change.key, change)) is not change:
        first = earlier.edit
        earlier.edit = lambda entry: change.edit(first(entry))


def _is_named(entry: Entry) -> bool:
    return 0 < len(entry.provider_id) <= LONGEST_ID


def _is_in(states: Collection[State], row: Register[Entry] | None) -> bool:
    return bool(row and row.value and row.value.state in states)

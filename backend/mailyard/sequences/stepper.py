"""The stepper: it moves on those who are due, a place at a time. Safe for two at once, though one leads.

A turn decides outside any transaction. It then stores only what concerns enrolments that have not changed
since it read them, together with the run that mails them. So a crash at any point sends no step twice.
"""

import random
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

import structlog
from sqlalchemy import Connection, bindparam, func, select

from mailyard.accounts.allowance import Allowance
from mailyard.audience.keyed import in_key_order
from mailyard.campaigns.chunks import CHUNK_SIZE
from mailyard.campaigns.tables import lock_tenant
from mailyard.campaigns.window import Window
from mailyard.clock import Clock
from mailyard.errors import Barred, OverLimit
from mailyard.ids import new_id
from mailyard.sequences import mailings, walk
from mailyard.sequences.catalogue import read_sequence
from mailyard.sequences.enrolments import SENDING, Ending, Enrolment, load, save
from mailyard.sequences.facts import Facts
from mailyard.sequences.guard import SequenceGuard
from mailyard.sequences.model import Sequence, Status
from mailyard.sequences.steps import Condition, Email, Step, Wait
from mailyard.sequences.tables import enrolments, lock_sequences, places, sequences
from mailyard.stores.database import Database

_WHEN_BACKED_UP, _AFTER_A_FAULT = timedelta(seconds=0.5), timedelta(seconds=30)
_WHEN_OUT_OF_SENDS = timedelta(seconds=15)
_DUE_PLACES = (
    select(sequences.c.tenant_id, places.c.sequence_id, places.c.place)
    .join(sequences)
    .where(places.c.due_at <= bindparam("now"))
    .where(sequences.c.status.in_([Status.ACTIVE.value, Status.ARCHIVED.value]))
)
_THERE = (enrolments.c.sequence_id == bindparam("sequence")) & (enrolments.c.place == bindparam("at"))
_ANY = (
    select(enrolments.c.address).where(_THERE).order_by(enrolments.c.due_at).limit(in_key_order(CHUNK_SIZE))
)
_DUE = _ANY.where(enrolments.c.due_at <= bindparam("now"))
_SOONEST = select(func.min(enrolments.c.due_at)).where(_THERE)
_PLACE = places.update().where(
    places.c.sequence_id == bindparam("sequence"), places.c.place == bindparam("at")
)

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class _Turn:
    sequence: Sequence
    place: str
    now: datetime

    @property
    def key(self) -> dict[str, object]:
        return {"sequence": self.sequence.id, "at": self.place}

    @property
    def step(self) -> Step | None:
        return None if self.sequence.status is Status.ARCHIVED else walk.step_at(self.sequence, self.place)

    @property
    def is_closed(self) -> bool:
        """Then all who stand there must go elsewhere, due or not."""
        is_sending = self.place.endswith(f"/{SENDING}") and self.sequence.status is not Status.ARCHIVED
        return self.step is None and not is_sending


@dataclass(frozen=True, eq=False)
class Stepper:
    database: Database
    facts: Facts
    guard: SequenceGuard
    window: Window
    allowance: Allowance
    clock: Clock

    def advance(self, ours: Callable[[str], bool] = lambda tenant_id: True) -> bool:
        """One turn for each tenant with people due, at a place drawn by lot. Whether there was any."""
        by_tenant = defaultdict(list)
        with self.database.read() as connection:
            for tenant_id, *place in connection.execute(_DUE_PLACES, {"now": self.clock()}):
                by_tenant[tenant_id].append(place)
        turns = [(tenant_id, *random.choice(due)) for tenant_id, due in by_tenant.items() if ours(tenant_id)]
        for tenant_id, sequence_id, place in turns:
            try:
                self._take_turn(tenant_id, sequence_id, place)
            except (OverLimit, Barred):  # Another has just taken the last of the room.
                self._put_off({"sequence": sequence_id, "at": place}, _WHEN_OUT_OF_SENDS)
            except Exception:
                log.exception("a sequence cannot move on, and will be tried again", sequence=sequence_id)
                self._put_off({"sequence": sequence_id, "at": place}, _AFTER_A_FAULT)
        return bool(turns)

    def _take_turn(self, tenant_id: str, sequence_id: str, place: str) -> None:
        with self.database.read() as connection:
            turn = _Turn(read_sequence(connection, tenant_id, sequence_id), place, self.clock())
            step, sequence = turn.step, turn.sequence
            is_backed_up = isinstance(step, Email) and mailings.is_backed_up(connection, sequence, step)
            due, key = _ANY if turn.is_closed else _DUE, turn.key | {"now": turn.now}
            addresses = [] if is_backed_up else connection.scalars(due, key).all()
            found = load(connection, sequence_id, addresses).values()
        if self.guard.stops(sequence, place.partition("/")[0]):
            return
        if is_backed_up:
            self._put_off(turn.key, _WHEN_BACKED_UP)
            return
        seen = {one.address: one for one in found if one.place == place}
        if isinstance(step, Email) and seen and (left := self.allowance.sends_left(tenant_id)) is not None:
            if not left:
                with suppress(OverLimit, Barred):  # So the operator learns if it waits for approval.
                    self.allowance.require_sends(tenant_id, 1)
                self._put_off(turn.key, _WHEN_OUT_OF_SENDS)
                return
            seen = dict(islice(seen.items(), left))
        run_id = new_id("run")
        moved = self._decide(turn, list(seen.values()), run_id) if seen else []
        with self.database.write() as connection:
            lock_tenant(self.database, connection, tenant_id)
            lock_sequences(self.database, connection, tenant_id)
            if (
                sequence.status is Status.PAUSED
                or read_sequence(connection, tenant_id, sequence_id) != sequence
            ):
                return
            mailed = self._store(connection, turn, seen, moved, run_id)
        if mailed:
            self.window.top_up(tenant_id)

    def _decide(self, turn: _Turn, people: list[Enrolment], run_id: str) -> list[Enrolment]:
        sequence, step, now = turn.sequence, turn.step, turn.now
        if sequence.status is Status.ARCHIVED:
            return [one.ended(Ending.ARCHIVED, now) for one in people]
        endings = self.facts.endings(sequence, [one.address for one in people])
        left = [one.ended(why[0], now, why[1]) for one in people if (why := endings.get(one.address))]
        people = [one for one in people if one.address not in endings]
        if turn.is_closed:
            return left + [walk.after_edit(sequence, one, now) for one in people]
        if step is None:
            ends = self.facts.ends_of_sending(people)
            return left + [walk.after_sending(sequence, one, ends.get(one.address), now) for one in people]
        if isinstance(step, Wait):
            zones = self.facts.zones(sequence, people)
            return left + [walk.through_wait(sequence, one, step, zones[one.address], now) for one in people]
        # They have not begun this step, and an edit may have put another before it.
        people = [walk.onward(sequence, one, walk.time_of(sequence, one.due_at, now)) for one in people]
        ready = {one.address: one for one in people if one.place == turn.place and one.is_due(now)}
        elsewhere = [one for one in people if one.address not in ready]
        return left + elsewhere + self._take(turn, step, ready, run_id)

    def _take(
        self, turn: _Turn, step: Email | Condition, people: dict[str, Enrolment], run_id: str
    ) -> list[Enrolment]:
        sequence = turn.sequence
        if isinstance(step, Condition):
            holds = self.facts.holds_for(sequence, step, list(people))
            return [
                walk.after_test(sequence, one, step, who in holds, one.since) for who, one in people.items()
            ]
        return [
            walk.past_email(sequence, one, step)
            if sequence.pauses.skips(one.due_at)
            else walk.into_run(one, step, run_id, turn.now)
            for one in people.values()
        ]

    def _store(
        self,
        connection: Connection,
        turn: _Turn,
        seen: dict[str, Enrolment],
        moved: list[Enrolment],
        run_id: str,
    ) -> bool:
        sequence, step = turn.sequence, turn.step
        stored = load(connection, sequence.id, seen)
        moved = [one for one in moved if stored.get(one.address) == seen[one.address]]
        save(self.database, connection, sequence.id, stored, moved)
        soonest = connection.scalar(_SOONEST, turn.key)
        connection.execute(_PLACE, turn.key | {"due_at": turn.now if soonest and turn.is_closed else soonest})
        if isinstance(step, Email) and (to := [one.address for one in moved if one.is_being_sent]):
            self.allowance.reserve(connection, sequence.tenant_id, run_id, len(to))
            mailings.add_run(connection, sequence, step, run_id, to, turn.now)
            return True
        return False

    def _put_off(self, place: dict[str, object], by: timedelta) -> None:
        with self.database.write() as connection:
            connection.execute(_PLACE, place | {"due_at": self.clock() + by})

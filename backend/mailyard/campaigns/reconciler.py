"""The reconciler: it compares unfinished runs with the ledger, mends what a crash or a lost message left
undone, and alone completes a run."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import structlog
from sqlalchemy import Row, bindparam, exists, func, select

from mailyard.campaigns.ab.trials import Trials
from mailyard.campaigns.chunks import CHUNK_COLUMNS, UNFINISHED, Chunk, Chunks, Stage
from mailyard.campaigns.fanout import fan_out_message
from mailyard.campaigns.lateness import pause_late
from mailyard.campaigns.runs import Runs
from mailyard.campaigns.tables import chunks, lock_tenant, runs, samples
from mailyard.campaigns.window import Release, Window
from mailyard.clock import Clock
from mailyard.delivery.source import next_due
from mailyard.stores.bus import Bus
from mailyard.stores.database import Database
from mailyard.stores.ledger.deliveries import Deliveries

SILENCE = timedelta(seconds=30)
"""Work that has shown no sign of life for this long is published again. A copy does no harm."""
_SAMPLES_PER_DOUBLING = 40
_SMOOTH_CHUNKS = 20
"""With more, a chart that rises a chunk at a time is smooth enough."""
_SHORTEST_GAP = timedelta(seconds=0.9)
_NOT_DUE = (chunks.c.stage == Stage.WAITING.value) & (chunks.c.since > bindparam("now"))
_SMALL = (runs.c.chunk_count == 1) & runs.c.fanned_out & ~runs.c.cancelled
_ASLEEP = _SMALL & exists().where(chunks.c.run_id == runs.c.id, _NOT_DUE)
"""Its one chunk waits. A sequence can have a run like that for each deferred person."""
_ITS = chunks.c.run_id == runs.c.id
_DUE = (chunks.c.stage == Stage.WAITING.value) & (chunks.c.since <= bindparam("now"))
_RELEASED = chunks.c.stage == Stage.RELEASED.value
_OVER = runs.c.fanned_out & ~exists().where(_ITS, UNFINISHED)
# One query says what each run needs, and a run that is sending well needs nothing.
_UNFINISHED_RUNS = select(
    *runs.c[
        "id", "tenant_id", "campaign_id", "fired_at", "fanned_out", "walked_at", "cancelled", "chunk_count"
    ],
    exists().where(_ITS, _RELEASED, chunks.c.since < bindparam("since")).label("has_silent"),
    exists().where(_ITS, _DUE).label("has_due"),
    exists().where(_ITS, chunks.c.stage == Stage.READY.value).label("has_ready"),
    select(func.count()).where(_ITS, _RELEASED).scalar_subquery().label("released"),
    _OVER.label("over"),
    select(func.max(samples.c.at)).where(samples.c.run_id == runs.c.id).scalar_subquery().label("charted_at"),
).where(runs.c.finished_at.is_(None), ~_ASLEEP)
_Run = Row[*tuple[Any, ...]]

log = structlog.get_logger()


@dataclass(slots=True)
class Round:
    runs: int = 0
    """The unfinished ones that were looked at."""
    republished: int = 0
    """Chunks, and walks of an audience."""

    @property
    def in_words(self) -> str:
        return (
            f"Unfinished runs checked: {self.runs:,}. Pieces of work published again: {self.republished:,}."
        )


class Reconciler:
    def __init__(
        self,
        database: Database,
        deliveries: Deliveries,
        bus: Bus,
        runs: Runs,
        chunks: Chunks,
        window: Window,
        trials: Trials,
        clock: Clock,
    ) -> None:
        self._database = database
        self._deliveries = deliveries
        self._bus = bus
        self._runs = runs
        self._chunks = chunks
        self._window = window
        self._trials = trials
        self._clock = clock
        self._insert_sample = database.insert(samples).on_conflict_do_nothing()

    def reconcile(
        self, ours: Callable[[str], bool] = lambda tenant_id: True, silence: timedelta = SILENCE
    ) -> Round:
        pause_late(self._database, ours, self._clock())
        self._trials.advance(ours)
        now = self._clock()
        with self._database.read() as connection:
            unfinished = connection.execute(_UNFINISHED_RUNS, {"now": now, "since": now - silence}).all()
        unfinished = [run for run in unfinished if ours(run.tenant_id)]
        done, with_room = Round(len(unfinished)), set()
        for run in unfinished:
            now = self._clock()
            if not run.fanned_out and run.walked_at < now - silence:
                done.republished += 1
                self._bus.publish([fan_out_message(run.id)])
                with self._database.write() as connection:
                    connection.execute(runs.update().where(runs.c.id == run.id).values(walked_at=now))
            if run.cancelled:
                self._chunks.cancel_some(run.tenant_id, run.id)
            elif run.has_silent:
                done.republished += self._republish_silent(run, now, now - silence)
            changing = run.cancelled or run.has_silent or run.has_due or run.over
            self._chart(run, now, finished=changing and self._advance(run, now))
            if changing or (run.has_ready and run.released < self._window.size):
                with_room.add(run.tenant_id)
        for tenant_id in with_room:
            self._window.top_up(tenant_id)
        return done

    def _republish_silent(self, run: _Run, now: datetime, since: datetime) -> int:
        """At most half a window at a time, so that catching up never outruns ordinary sending."""
        released = (chunks.c.run_id == run.id) & _RELEASED
        old = select(*CHUNK_COLUMNS).where(released, chunks.c.since < since).order_by(chunks.c.since)
        with self._database.read() as connection:
            suspects = [Chunk(*row) for row in connection.execute(old.limit(self._window.size // 2))]
        republished = 0
        for chunk in suspects:
            tally = self._deliveries.tally(chunk.batch)
            if next_due(tally, chunk.size, now) is None:
                self._chunks.recount(run.tenant_id, run.id, chunk.number)
                continue
            if tally.updated_at is None or tally.updated_at < since:
                republished += 1
                log.info("publishing a silent chunk again", batch=chunk.batch)
                self._window.publish([Release(run.id, chunk.number, chunk.version)])
            with self._database.write() as connection:
                connection.execute(
                    chunks.update().where(released, chunks.c.number == chunk.number).values(since=now)
                )
        return republished

    def _advance(self, run: _Run, now: datetime) -> bool:
        """Wake the chunks whose retries are due, and complete the run if none is open. True if it is done."""
        due = chunks.update().where(chunks.c.run_id == run.id, _DUE).values(stage=Stage.READY.value)
        over = runs.update().where(runs.c.id == run.id, _OVER).values(finished_at=now)
        with self._database.write() as connection:
            lock_tenant(self._database, connection, run.tenant_id)
            connection.execute(due, {"now": now})
            return bool(connection.execute(over).rowcount)

    def _chart(self, run: _Run, now: datetime, *, finished: bool) -> None:
        # The gaps widen as a run goes on, so a run of days has a few hundred samples.
        gap = max(_SHORTEST_GAP, (now - run.fired_at) / _SAMPLES_PER_DOUBLING)
        if finished or run.charted_at is None or now - run.charted_at >= gap:
            counts = self._runs.counts(run.id, exact=run.chunk_count <= _SMOOTH_CHUNKS)
            sample = {"run_id": run.id, "at": now, "sent": counts.sent, "not_sent": counts.not_sent}
            with self._database.write() as connection:
                connection.execute(self._insert_sample, sample)
        if finished:
            log.info(
                "a run has finished",
                campaign=run.campaign_id,
                run=run.id,
                sent=counts.sent,
                total=counts.total,
            )

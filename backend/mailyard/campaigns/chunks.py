"""Chunks: a run's recipients, a few hundred at a time, each with the counters of its ledger batch.

    ready ─▶ released ─▶ done
      ▲         ├─▶ ready       its turn ended early
      └─────────┴─ waiting      until its first retry is due, or its next cohort starts

A chunk's version grows with each change. A count is stored only if the version is still the one that
was read before counting, so an old count can never hide a recipient who is still open.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import Connection, bindparam, case, exists, or_, select

from mailyard.campaigns.ab.tables import variant_sends
from mailyard.campaigns.cohorts import Cohort, Timetable, pack, unpack
from mailyard.campaigns.guard import RunGuard
from mailyard.campaigns.model import Content, Counts, Mode
from mailyard.campaigns.tables import COUNTED, campaigns, chunk_recipients, chunks, lock_tenant, runs
from mailyard.clock import Clock
from mailyard.delivery.claims import Claims
from mailyard.delivery.events import Announcer, is_bounce, of_emails
from mailyard.delivery.lanes import BULK
from mailyard.delivery.marketing_cap.cap import UNSENT, MarketingCap, is_capped
from mailyard.delivery.marketing_cap.tables import limits
from mailyard.delivery.reviews import ask_for_review
from mailyard.delivery.source import next_due
from mailyard.errors import Conflict
from mailyard.stores.database import Database
from mailyard.stores.ledger.deliveries import Decision, Deliveries, State, Tally
from mailyard.stores.ledger.suppressions import Reason

CHUNK_SIZE = 500
EXPIRED = "Its delivery records have expired, so it cannot be sent again."
_CANCEL_AT_ONCE = 20
_OVERLAP = timedelta(minutes=5)
"""Far more than two hosts' clocks differ by, or a commit takes."""
_CANCELLED = Decision(State.CANCELLED, "The campaign was cancelled.")


class Stage(StrEnum):
    READY = "ready"
    RELEASED = "released"
    WAITING = "waiting"
    DONE = "done"


UNFINISHED = chunks.c.stage.in_([Stage.READY.value, Stage.RELEASED.value, Stage.WAITING.value])
_SLEEPS = chunks.c.stage == Stage.WAITING.value
DORMANT = chunks.c.dormant - case((_SLEEPS, 0), else_=chunks.c.waking)
AWAKE = chunks.c.queued + chunks.c.deferred - DORMANT
"""How many are open, and wait neither for their local time nor for a winner."""
UNTRIED = chunks.c.queued > DORMANT
_THIS = (chunks.c.run_id == bindparam("run")) & (chunks.c.number == bindparam("chunk"))
_STORE = chunks.update().where(_THIS, chunks.c.version == bindparam("seen"))
_ADDRESSES = select(chunk_recipients.c.addresses).where(
    chunk_recipients.c.run_id == bindparam("run"), chunk_recipients.c.number == bindparam("chunk")
)
_CIRCUMSTANCES = (
    select(runs.c.campaign_id, runs.c.content, chunks.c.counted_at, chunk_recipients.c.cohorts)
    .add_columns(limits.c.messages.label("cap"), limits.c.tenant_id.is_not(None).label("ever_capped"))
    .select_from(chunks.join(runs).outerjoin(limits, limits.c.tenant_id == runs.c.tenant_id))
    .where(_THIS, chunk_recipients.c.run_id == chunks.c.run_id, chunk_recipients.c.number == chunks.c.number)
)


@dataclass(frozen=True, slots=True)
class Chunk:
    run_id: str
    number: int
    size: int
    version: int

    @property
    def batch(self) -> str:
        return batch_id(self.run_id, self.number)


@dataclass(frozen=True, slots=True)
class Count:
    """What the ledger says of a chunk."""

    tally: Tally
    bounced: Sequence[str]
    at: datetime
    cohorts: Sequence[Cohort]
    sampled: Mapping[int, int]
    """How many of an A/B test's sample were sent each variant."""
    capped: int


CHUNK_COLUMNS = (chunks.c.run_id, chunks.c.number, chunks.c.size, chunks.c.version)


def batch_id(run_id: str, number: int) -> str:
    """Padded, so that a run fills the ledger in the order of its key."""
    return f"{run_id}.{number:07}"


def counts_of(tally: Tally, size: int) -> Counts:
    others = {name: tally.counts.get(State(name), 0) for name in COUNTED if name != "queued"}
    return Counts(queued=size - sum(others.values()), **others)


def insert_chunks(
    connection: Connection,
    run_id: str,
    first: int,
    parts: Sequence[list[str]],
    now: datetime,
    cohorts: Sequence[Sequence[Cohort]] = (),
) -> None:
    """Under the tenant's lock. `cohorts` are those of each part, if they have any."""
    if not parts:
        return
    timetable = Timetable.read(connection, run_id) if cohorts else None
    meant, counters = [], []
    for place, part in enumerate(parts):
        key, its = {"run_id": run_id, "number": first + place}, cohorts[place] if cohorts else ()
        meant.append(key | {"last_address": part[-1], "addresses": "\n".join(part), "cohorts": pack(its)})
        standing = _standing(
            Tally({}, None, None), len(part), timetable.starts(its, now) if timetable else {}, now
        )
        counters.append(key | standing | {"size": len(part), "version": 0})
    connection.execute(chunk_recipients.insert(), meant)
    connection.execute(chunks.insert(), counters)


def read_addresses(connection: Connection, run_id: str, number: int) -> list[str]:
    addresses: str = connection.execute(_ADDRESSES, {"run": run_id, "chunk": number}).scalar_one()
    return addresses.split("\n")


def wake_withheld(connection: Connection, run_id: str, now: datetime) -> None:
    """Under the tenant's lock, as a winner is stored. A chunk on the bus learns of it when it is counted."""
    # In local time few of them start at once. The chunk's next turn finds out when they do.
    waking = 0 if Timetable.read(connection, run_id).appointment else chunks.c.dormant
    asleep = chunks.update().where(chunks.c.run_id == run_id, _SLEEPS, chunks.c.dormant > 0)
    connection.execute(asleep.values(since=now, waking=waking))


def _standing(tally: Tally, size: int, starts: Mapping[datetime, int], now: datetime) -> dict[str, object]:
    """A chunk's counters, stage and timer. `starts` says how many of its dormant start at each time."""
    dormant = min(sum(starts.values()), size - sum(tally.counts.values()))  # A cancellation ends them too.
    wakes_at = min(starts) if dormant else None
    due_at = min(filter(None, (next_due(tally, size - dormant, now), wakes_at)), default=None)
    stage = Stage.DONE if due_at is None else Stage.READY if due_at <= now else Stage.WAITING
    waking = min(dormant, starts.get(due_at or now, 0))
    timer = {"stage": stage.value, "since": due_at or now, "dormant": dormant, "waking": waking}
    return asdict(counts_of(tally, size)) | timer


def _store_count(connection: Connection, chunk: Chunk, count: Count, now: datetime) -> Stage | None:
    # The timetable is read under the lock, so that no chunk can sleep through a winner.
    starts = Timetable.read(connection, chunk.run_id).starts(count.cohorts, now) if count.cohorts else {}
    values = _standing(count.tally, chunk.size, starts, now)
    values |= {"version": chunk.version + 1, "counted_at": count.at, "capped": count.capped}
    which = {"run": chunk.run_id, "chunk": chunk.number, "seen": chunk.version}
    return Stage(str(values["stage"])) if connection.execute(_STORE, values | which).rowcount else None


def _reopen(connection: Connection, run_id: str) -> None:
    """The campaign may have been cancelled while this run counted as finished."""
    cancelled = exists().where(campaigns.c.id == runs.c.campaign_id, campaigns.c.mode == Mode.CANCELLED.value)
    finished = runs.update().where(runs.c.id == run_id, runs.c.finished_at.is_not(None))
    connection.execute(finished.values(finished_at=None, cancelled=cancelled))


class Chunks:
    def __init__(
        self,
        database: Database,
        deliveries: Deliveries,
        claims: Claims,
        guard: RunGuard,
        cap: MarketingCap,
        events: Announcer,
        clock: Clock,
    ) -> None:
        self._database = database
        self._deliveries = deliveries
        self._claims = claims
        self._guard = guard
        self._cap = cap
        self._events = events
        self._clock = clock

    def count(self, tenant_id: str, run_id: str, number: int) -> Count:
        """All who have ended in it are announced first, so a chunk is never done with an event untold."""
        batch, now = batch_id(run_id, number), self._clock()
        with self._database.read() as connection:
            row = connection.execute(_CIRCUMSTANCES, {"run": run_id, "chunk": number}).one()
        tally, wanted = self._deliveries.tally(batch), self._events.wanted(tenant_id)
        test = Content.load(row.content).ab_test if row.cohorts else None
        telling = UNSENT if row.ever_capped else (State.FAILED,)
        needed = wanted or test or any(state in tally.counts for state in telling)
        entries = list(self._deliveries.read(batch).values()) if needed else []
        # A chunk with many cohorts has many turns. What its last stored count saw has been dealt with.
        since = row.counted_at and row.counted_at - _OVERLAP
        news = [one for one in entries if not since or (one.updated_at or now) >= since]
        if wanted:
            told = of_emails(batch, news, product="campaign", campaign_id=row.campaign_id, run_id=run_id)
            self._events.announce(tenant_id, told)
        if row.cap:
            self._cap.give_back(tenant_id, run_id, [one.address for one in news if one.state in UNSENT], now)
        bounced = [one.address for one in entries if one.state is State.FAILED and is_bounce(one.reply)]
        sent = (one.address for one in entries if one.state is State.SENT)
        drawn = (test.variant_of(run_id, address) for address in sent) if test else ()
        sampled = Counter(one for one in drawn if one is not None)
        return Count(tally, bounced, now, unpack(row.cohorts), sampled, sum(map(is_capped, entries)))

    def tried(self, run_id: str, number: int) -> Collection[str]:
        """The addresses that have an entry in the ledger."""
        return self._deliveries.read(batch_id(run_id, number)).keys()

    def store(self, connection: Connection, chunk: Chunk, count: Count) -> Stage | None:
        """Under the tenant's lock. Gives the stage that follows, or None if the chunk has changed since.

        The guard judges in the same commit, so a bad list is paused before its next chunk is released.
        """
        now = self._clock()
        stage = _store_count(connection, chunk, count, now)
        if stage and count.sampled:
            key = {"run_id": chunk.run_id, "number": chunk.number}
            rows = [key | {"variant": variant, "sent": sent} for variant, sent in count.sampled.items()]
            connection.execute(self._database.upsert(variant_sends), rows)
        self._guard.count(connection, chunk.run_id, Reason.BOUNCED, count.bounced)
        ask_for_review(self._database, connection, chunk.batch, now)
        return stage

    def recount(self, tenant_id: str, run_id: str, number: int, *, even_if_released: bool = True) -> None:
        """Bring a chunk in line with the ledger, and reopen its run if someone is open again.

        The counters of a run whose records have expired stay as they are.
        """
        current = (
            select(*CHUNK_COLUMNS, chunks.c.stage).join(runs).where(_THIS, runs.c.kept_reactions.is_(None))
        )
        stage = None
        while stage is None:
            with self._database.read() as connection:
                row = connection.execute(current, {"run": run_id, "chunk": number}).first()
            if row is None or (row.stage == Stage.RELEASED and not even_if_released):
                return
            chunk = Chunk(*row[:-1])
            count = self.count(tenant_id, run_id, number)
            with self._database.write() as connection:
                lock_tenant(self._database, connection, tenant_id)
                stage = self.store(connection, chunk, count)
                if stage not in (None, Stage.DONE):
                    _reopen(connection, run_id)

    def requeue(self, tenant_id: str, run_id: str, states: Collection[State]) -> int:
        """Queue those in these states again, and say how many they are."""
        has_some = or_(
            chunks.c.stage == Stage.RELEASED.value, *(chunks.c[state.value] > 0 for state in states)
        )
        with self._database.read() as connection:
            numbers = connection.scalars(
                select(chunks.c.number).where(chunks.c.run_id == run_id, has_some)
            ).all()
        total = 0
        for number in numbers:
            # First make sure that the chunk comes up again, should we die before counting it.
            done = chunks.update().where(_THIS, chunks.c.stage == Stage.DONE.value)
            soon = {"stage": Stage.WAITING.value, "since": self._clock() + timedelta(seconds=10)}
            with self._database.write() as connection:
                lock_tenant(self._database, connection, tenant_id)
                if connection.scalar(select(runs.c.kept_reactions.is_not(None)).filter_by(id=run_id)):
                    raise Conflict(EXPIRED)
                connection.execute(done, {"run": run_id, "chunk": number, **soon})
                _reopen(connection, run_id)
            requeued = self._deliveries.requeue(batch_id(run_id, number), states)
            self.recount(tenant_id, run_id, number, even_if_released=requeued > 0)
            total += requeued
        return total

    def cancel_some(self, tenant_id: str, run_id: str) -> None:
        """Record the next few thousand waiting recipients of a cancelled run as cancelled."""
        unfinished = select(chunks.c.number).where(chunks.c.run_id == run_id, UNFINISHED)
        with self._database.read() as connection:
            numbers = connection.scalars(unfinished.limit(_CANCEL_AT_ONCE)).all()
            recipients = {number: read_addresses(connection, run_id, number) for number in numbers}
        for number, addresses in recipients.items():
            batch = batch_id(run_id, number)
            self._claims.recover(batch, BULK)
            self._deliveries.decide(batch, dict.fromkeys(addresses, _CANCELLED))
            self.recount(tenant_id, run_id, number)

"""Reading a campaign's runs and their counts."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Row, bindparam, func, select

from mailyard.campaigns.catalogue import LISTED
from mailyard.campaigns.chunks import CHUNK_COLUMNS, DORMANT, Chunk, Stage, counts_of
from mailyard.campaigns.model import Content, Counts, Mode, Status
from mailyard.campaigns.tables import COUNTED, campaigns, chunks, reactions, runs, samples
from mailyard.clock import Clock
from mailyard.errors import NotFound
from mailyard.paging import Page, Paging
from mailyard.stores.database import Database
from mailyard.stores.ledger.deliveries import Deliveries

REACTIONS = ("opened", "clicked", "bounced", "complained", "unsubscribed")
_NOTICE_STANDS = timedelta(seconds=45)
"""A cause that still holds is found again within this time of the end of its hold."""
_LATELY = 30
_OF_RUN = chunks.c.run_id == bindparam("run")
_RELEASED = select(*CHUNK_COLUMNS).where(_OF_RUN, chunks.c.stage == Stage.RELEASED.value)
_SUMS = select(*(func.coalesce(func.sum(chunks.c[name]), 0) for name in COUNTED)).where(
    _OF_RUN, chunks.c.number.not_in(bindparam("but", expanding=True))
)
_RUNS = select(runs, campaigns.c.mode, campaigns.c.name).join(campaigns).order_by(runs.c.id.desc())


@dataclass(frozen=True, slots=True)
class Run:
    id: str
    tenant_id: str
    campaign_id: str
    campaign_name: str
    status: Status
    content: Content
    scheduled_at: datetime
    fired_at: datetime
    finished_at: datetime | None
    notice: str
    """Why it is delayed."""
    expired: bool = False
    """Its recipients are no longer kept, only its totals."""


@dataclass(frozen=True, slots=True)
class Sample:
    at: datetime
    sent: int
    not_sent: int


@dataclass(frozen=True, slots=True)
class Aside:
    dormant: int = 0
    """Of the queued: those who wait for their local time or for an A/B test's winner."""
    capped: int = 0
    """Of the suppressed: those whom the marketing frequency cap has stopped."""


class Runs:
    def __init__(self, database: Database, deliveries: Deliveries, clock: Clock) -> None:
        self._database = database
        self._deliveries = deliveries
        self._clock = clock

    def get(self, tenant_id: str, run_id: str) -> Run:
        with self._database.read() as connection:
            row = connection.execute(_RUNS.where(runs.c.tenant_id == tenant_id, runs.c.id == run_id)).first()
        if row is None:
            raise NotFound("run")
        return self._run(row)

    def find(self, tenant_id: str, campaign_id: str, run_id: str | None = None) -> Run | None:
        """The named run of a campaign, or else its latest, if it has fired."""
        if not run_id:
            return next(iter(self.page(tenant_id, campaign_id, Paging(1)).items), None)
        run = self.get(tenant_id, run_id)
        if run.campaign_id != campaign_id:
            raise NotFound("run")
        return run

    def page(self, tenant_id: str, campaign_id: str | None, paging: Paging) -> Page[Run]:
        """Newest first, of one campaign or of all that are listed."""
        query = _RUNS.where(campaigns.c.tenant_id == tenant_id)
        query = query.where(runs.c.campaign_id == campaign_id if campaign_id else LISTED)
        if paging.after:
            query = query.where(runs.c.id < paging.after)
        with self._database.read() as connection:
            rows = connection.execute(query.limit(paging.limit + 1)).all()
        return paging.page([self._run(row) for row in rows], lambda run: run.id)

    def counts(self, run_id: str, *, exact: bool = True) -> Counts:
        """The chunks' counters. If `exact`, the ledger itself is read for the few that are being sent."""
        with self._database.read() as connection:
            live = [Chunk(*row) for row in connection.execute(_RELEASED, {"run": run_id})] if exact else []
            stored = connection.execute(_SUMS, {"run": run_id, "but": [one.number for one in live]}).one()
        return sum(
            (counts_of(self._deliveries.tally(chunk.batch), chunk.size) for chunk in live), Counts(*stored)
        )

    def aside(self, run_id: str) -> Aside:
        """By the chunks' counters alone."""
        sums = select(*(func.coalesce(func.sum(one), 0) for one in (DORMANT, chunks.c.capped)))
        with self._database.read() as connection:
            return Aside(*connection.execute(sums.where(chunks.c.run_id == run_id)).one())

    def lately_capped(self, tenant_id: str) -> list[tuple[Run, int]]:
        """Those of the latest runs in which the marketing frequency cap has stopped people, and how many."""
        latest = (
            select(runs.c.id).filter_by(tenant_id=tenant_id).order_by(runs.c.fired_at.desc()).limit(_LATELY)
        )
        people = select(func.sum(chunks.c.capped)).filter_by(run_id=runs.c.id).scalar_subquery()
        with self._database.read() as connection:
            ids = connection.scalars(latest).all()
            rows = connection.execute(_RUNS.add_columns(people.label("capped")).where(runs.c.id.in_(ids)))
            return [(self._run(row), row.capped) for row in rows if row.capped]

    def progress(self, run_id: str) -> list[Sample]:
        query = select(samples.c.at, samples.c.sent, samples.c.not_sent).where(samples.c.run_id == run_id)
        with self._database.read() as connection:
            return [Sample(*row) for row in connection.execute(query.order_by(samples.c.at))]

    def reactions(self, run_id: str) -> dict[str, int]:
        """How many different people did each of REACTIONS."""
        query = (
            select(reactions.c.kind, func.count())
            .where(reactions.c.run_id == run_id)
            .group_by(reactions.c.kind)
        )
        with self._database.read() as connection:
            counted = dict(connection.execute(query).all())
            kept = connection.scalar(select(runs.c.kept_reactions).filter_by(id=run_id))
        return dict.fromkeys(REACTIONS, 0) | (kept or counted)

    def _run(self, row: Row[*tuple[Any, ...]]) -> Run:
        if row.cancelled:
            status = Status.CANCELLED
        elif row.finished_at:
            status = Status.COMPLETED
        else:
            status = Status.PAUSED if row.mode == Mode.PAUSED else Status.SENDING
        delayed = (
            status is Status.SENDING and row.held_until and self._clock() < row.held_until + _NOTICE_STANDS
        )
        return Run(
            id=row.id,
            tenant_id=row.tenant_id,
            campaign_id=row.campaign_id,
            campaign_name=row.name,
            status=status,
            content=Content.load(row.content),
            scheduled_at=row.scheduled_at,
            fired_at=row.fired_at,
            finished_at=row.finished_at,
            notice=row.notice if delayed else "",
            expired=row.kept_reactions is not None,
        )

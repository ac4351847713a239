"""A run's A/B test as it goes: its figures, and its one decision."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, bindparam, func, select

from mailyard.campaigns.ab.design import LETTERS, AbTest, IfUnclear, Metric
from mailyard.campaigns.ab.significance import Finding, Share, compare
from mailyard.campaigns.ab.tables import trials, variant_reactions, variant_sends
from mailyard.campaigns.chunks import wake_withheld
from mailyard.campaigns.model import Content, Status
from mailyard.campaigns.reactions import Kind, Reaction
from mailyard.campaigns.runs import Run
from mailyard.campaigns.tables import chunks, lock_tenant, run_cohorts, runs
from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.stores.database import Database

_KINDS = {Metric.OPENS: Kind.OPENED, Metric.CLICKS: Kind.CLICKED}
_STRAGGLERS = 0.1
"""The share of a sample that may still be deferred when it counts as gone."""
_TRIALS = select(trials, runs.c.tenant_id, runs.c.content, runs.c.fanned_out, runs.c.cancelled).join(runs)
_DUE = _TRIALS.where(trials.c.look_at <= bindparam("now"))
_MORE = (
    "ON CONFLICT (run_id, variant, kind) DO UPDATE SET people = variant_reactions.people + excluded.people"
)


class Phase(StrEnum):
    SAMPLING = "sampling"
    WAITING = "waiting"
    ASKING = "asking"
    DECIDED = "decided"
    CANCELLED = "cancelled"


class DecidedBy(StrEnum):
    EVIDENCE = "evidence"
    DEFAULT = "default"
    OWNER = "owner"


@dataclass(frozen=True, slots=True)
class Ruling:
    winner: int
    by: DecidedBy
    at: datetime
    evidence: list[Share]

    @property
    def finding(self) -> Finding:
        return compare(self.evidence)


@dataclass(frozen=True, slots=True)
class Trial:
    test: AbTest
    phase: Phase
    sample: int
    rest: int
    decides_at: datetime | None
    shares: dict[Metric, list[Share]]
    """As they are now."""
    ruling: Ruling | None


class Trials:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def of(self, run: Run) -> Trial | None:
        if not (test := run.content.ab_test):
            return None
        with self._database.read() as connection:
            row = connection.execute(_TRIALS.where(trials.c.run_id == run.id)).one()
            sizes, shares = _sizes(connection, run.id), _shares(connection, run.id, test)
        phase, ruling = _phase(row), None
        if phase is Phase.DECIDED:
            evidence = msgspec.convert(row.evidence, list[Share])
            ruling = Ruling(row.winner, DecidedBy(row.decided_by), row.decided_at, evidence)
        return Trial(test, phase, *sizes, row.look_at if phase is Phase.WAITING else None, shares, ruling)

    def variant_for(self, run: Run, address: str) -> int | None:
        """The one that this recipient got, or will get. None with no test, or while they await its winner."""
        return self.variants_for(run, [address])[0]

    def variants_for(self, run: Run, addresses: Sequence[str]) -> list[int | None]:
        if not (test := run.content.ab_test):
            return [None] * len(addresses)
        with self._database.read() as connection:
            winner = connection.scalar(select(trials.c.winner).filter_by(run_id=run.id))
        return [winner if (own := test.variant_of(run.id, one)) is None else own for one in addresses]

    def letters_for(self, run: Run, addresses: Sequence[str]) -> dict[str, str]:
        variants = zip(addresses, self.variants_for(run, addresses), strict=True)
        return {address: LETTERS[variant] for address, variant in variants if variant is not None}

    def content_for(self, run: Run, address: str) -> Content:
        return run.content.variants()[self.variant_for(run, address) or 0]

    def pick(self, run: Run, letter: str) -> None:
        """The owner's choice. Whoever of the sample is still to go gets their own variant all the same."""
        if not (test := run.content.ab_test):
            raise NotFound("A/B test")
        letters = list(LETTERS[: len(test.variants)])
        if letter not in letters:
            raise Invalid(f"Choose one of {', '.join(letters)}.", field="variant")
        if run.status is Status.CANCELLED:
            raise Conflict("The campaign was cancelled, so nobody is left to get a winner.")
        with self._database.read() as connection:
            evidence = _shares(connection, run.id, test)[test.metric]
        winner = self._decide(run.tenant_id, run.id, letters.index(letter), DecidedBy.OWNER, evidence)
        if letters[winner] != letter:
            raise Conflict(f"Variant {letters[winner]} has already been chosen, and that cannot be changed.")

    def advance(self, ours: Callable[[str], bool]) -> None:
        """Start the wait of each test whose sample has gone, and judge each whose wait is over."""
        now = self._clock()
        with self._database.read() as connection:
            due = connection.execute(_DUE, {"now": now}).all()
        for row in due:
            if (test := Content.load(row.content).ab_test) and ours(row.tenant_id):
                if row.cancelled:
                    self._note(row.run_id, look_at=None)
                elif row.sample_gone_at:
                    self._judge(row, test)
                elif row.fanned_out and self._sample_has_gone(row.run_id):
                    until = now + timedelta(minutes=test.wait_minutes)
                    self._note(row.run_id, sample_gone_at=now, look_at=until)

    def observe(self, connection: Connection, news: Sequence[Reaction]) -> None:
        firsts = [one for one in news if one.first and not one.machine and one.kind in _KINDS.values()]
        if not firsts:
            return
        tested = connection.execute(_TRIALS.where(trials.c.run_id.in_({one.run_id for one in firsts})))
        tests = {row.run_id: Content.load(row.content).ab_test for row in tested}
        people = Counter(
            (one.run_id, variant, one.kind.value)
            for one in firsts
            if (test := tests.get(one.run_id))
            and (variant := test.variant_of(one.run_id, one.address)) is not None
        )
        names = variant_reactions.c.keys()
        rows = [dict(zip(names, (*key, count), strict=True)) for key, count in sorted(people.items())]
        self._database.insert_at_once(connection, variant_reactions, rows, _MORE)

    def _sample_has_gone(self, run_id: str) -> bool:
        still_open = select(func.sum(chunks.c.queued), func.sum(chunks.c.deferred)).filter_by(run_id=run_id)
        with self._database.read() as connection:
            sample, rest = _sizes(connection, run_id)
            queued, deferred = connection.execute(still_open).one()
        return (queued or 0) <= rest and (deferred or 0) <= sample * _STRAGGLERS

    def _judge(self, row: Row[*tuple[Any, ...]], test: AbTest) -> None:
        with self._database.read() as connection:
            evidence = _shares(connection, row.run_id, test)[test.metric]
            _, rest = _sizes(connection, row.run_id)
        finding = compare(evidence)
        if rest and not finding.is_clear and test.if_unclear is IfUnclear.ASK:
            self._note(row.run_id, look_at=None)
        else:
            by = DecidedBy.EVIDENCE if finding.is_clear else DecidedBy.DEFAULT
            self._decide(row.tenant_id, row.run_id, finding.choice, by, evidence)

    def _decide(self, tenant_id: str, run_id: str, winner: int, by: DecidedBy, evidence: list[Share]) -> int:
        """Gives the winner, which is another if that was stored first."""
        now = self._clock()
        ruling = {"winner": winner, "decided_by": by.value, "evidence": msgspec.to_builtins(evidence)}
        undecided = trials.update().filter_by(run_id=run_id, decided_at=None)
        with self._database.write() as connection:
            lock_tenant(self._database, connection, tenant_id)
            if connection.execute(undecided.values(decided_at=now, look_at=None, **ruling)).rowcount:
                wake_withheld(connection, run_id, now)
            stored: int = connection.execute(select(trials.c.winner).filter_by(run_id=run_id)).scalar_one()
        return stored

    def _note(self, run_id: str, **values: object) -> None:
        with self._database.write() as connection:
            connection.execute(trials.update().filter_by(run_id=run_id, decided_at=None).values(values))


def _phase(row: Row[*tuple[Any, ...]]) -> Phase:
    if row.decided_at:
        return Phase.DECIDED
    if row.cancelled:
        return Phase.CANCELLED
    return Phase.SAMPLING if not row.sample_gone_at else Phase.WAITING if row.look_at else Phase.ASKING


def _sizes(connection: Connection, run_id: str) -> tuple[int, int]:
    """Of the sample, and of the rest."""
    query = select(run_cohorts.c.withheld, func.sum(run_cohorts.c.people)).filter_by(run_id=run_id)
    people = dict(connection.execute(query.group_by(run_cohorts.c.withheld)).all())
    return people.get(False, 0), people.get(True, 0)


def _shares(connection: Connection, run_id: str, test: AbTest) -> dict[Metric, list[Share]]:
    sends = select(variant_sends.c.variant, func.sum(variant_sends.c.sent)).filter_by(run_id=run_id)
    sent = dict(connection.execute(sends.group_by(variant_sends.c.variant)).all())
    reacted = connection.execute(select(variant_reactions).filter_by(run_id=run_id))
    people = {(row.variant, row.kind): row.people for row in reacted}
    sizes = [sent.get(place, 0) for place in range(len(test.variants))]
    # A reader can be quicker than their chunk's count.
    return {
        metric: [Share(min(size, people.get((place, kind), 0)), size) for place, size in enumerate(sizes)]
        for metric, kind in _KINDS.items()
    }

"""Reading the live replies of closed batches from the ledger.

Suppressions come first, and are safe to repeat. One commit then marks the attempts as seen, keeps their
evidence and tells the observers, so each attempt counts once however often its batch is closed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, zip_longest
from typing import Any

from msgspec import json
from msgspec.structs import replace
from sqlalchemy import Connection, Row, bindparam, case, select

from mailyard.clock import Clock
from mailyard.deliverability.feedback.bounces import Bounces, is_soft
from mailyard.deliverability.feedback.doubts import Doubts
from mailyard.deliverability.feedback.evidence import KEPT, Evidence, quoted
from mailyard.deliverability.feedback.facts import Fact, Observer
from mailyard.deliverability.feedback.origins import Origin, Origins
from mailyard.delivery.events import is_bounce
from mailyard.delivery.reviews import reviews
from mailyard.mail.feedback.model import Kind
from mailyard.mail.feedback.replies import diagnose
from mailyard.stores.adapters import Stores
from mailyard.stores.ledger.deliveries import Ending, State
from mailyard.stores.sweeping import delete_in_batches

SOURCE = "smtp"
_SINGLES, _CHUNKS = 200, 2
"""The most that share a commit."""
_DUE = select(reviews).where(reviews.c.due_at.is_not(None)).order_by(reviews.c.due_at).limit(_SINGLES)
_SEEN = (
    reviews.update()
    .where(reviews.c.batch == bindparam("which"), reviews.c.seen == bindparam("before"))
    .values(seen=bindparam("after"))
    .values(due_at=case((reviews.c.asked != bindparam("answered"), reviews.c.due_at)))
)
_Review = Row[*tuple[Any, ...]]


@dataclass(frozen=True, slots=True)
class _Reading:
    review: _Review
    seen: bytes
    facts: Sequence[Fact]


class Reviewer:
    def __init__(
        self,
        stores: Stores,
        origins: Origins,
        evidence: Evidence,
        bounces: Bounces,
        doubts: Doubts,
        observers: Sequence[Observer],
        clock: Clock,
    ) -> None:
        self._stores = stores
        self._origins = origins
        self._evidence = evidence
        self._bounces = bounces
        self._doubts = doubts
        self._observers = observers
        self._clock = clock

    def review_some(self, ours: Callable[[str], bool] = lambda batch: True) -> bool:
        """Whether more are waiting."""
        waiting = self._waiting(ours)
        put_off = [one.batch for one in waiting if one.batch.startswith("run_")][_CHUNKS:]
        if not (due := {one.batch: one for one in waiting if one.batch not in put_off}):
            return False
        origins, endings = self._origins.of(due), self._stores.deliveries.endings(due)
        readings = [self._read(one, origins.get(batch), endings) for batch, one in due.items()]
        facts = [fact for reading in readings for fact in reading.facts]
        self._bounces.suppress(facts)
        for fact in facts:  # A report can come before the claim is known to be lost.
            if fact.outcome is State.UNKNOWN and self._has_report(fact):
                self._doubts.resolve(fact.origin, fact.recipient)
        with self._stores.database.write() as connection:
            facts = [fact for one in readings if _mark_seen(connection, one) for fact in one.facts]
            for fact in facts:
                if fact.outcome is Kind.BOUNCE or is_soft(fact):
                    self._evidence.keep(connection, fact, f"{SOURCE} {fact.at.isoformat()}", SOURCE)
            for observe in self._observers:
                observe(connection, facts)
        return bool(put_off) or len(waiting) == _SINGLES

    def sweep(self) -> None:
        old = (reviews.c.asked_at < self._clock() - KEPT) & reviews.c.due_at.is_(None)
        delete_in_batches(self._stores.database, reviews, old)

    def _waiting(self, ours: Callable[[str], bool]) -> list[_Review]:
        waiting: list[_Review] = []
        for offset in count(0, _SINGLES):
            with self._stores.database.read() as connection:
                page = connection.execute(_DUE.offset(offset)).all()
            waiting += [one for one in page if ours(one.batch)]
            if len(page) < _SINGLES or len(waiting) >= _SINGLES:
                break
        return waiting[:_SINGLES]

    def _read(
        self, review: _Review, origin: Origin | None, endings: Mapping[tuple[str, str], list[Ending]]
    ) -> _Reading:
        if origin is None:
            return _Reading(review, review.seen, [])
        forgotten = review.asked_at - KEPT  # What is older was read under a review that has been swept.
        seen, facts = [], []
        before = json.decode(review.seen)[: len(origin.addresses)]
        for address, known in zip_longest(origin.addresses, before):
            found = endings.get((origin.batch, address), [])
            facts += [_fact(origin, address, one) for one in found[known:] if one.at >= forgotten]
            seen.append(len(found))
        return _Reading(review, json.encode(seen), facts)

    def _has_report(self, fact: Fact) -> bool:
        names = self._evidence.names(fact.origin.batch, fact.recipient)
        return any(not name.startswith(SOURCE) for name in names)


def _mark_seen(connection: Connection, reading: _Reading) -> bool:
    """False if another reviewer came first."""
    review = reading.review
    values = {"which": review.batch, "before": review.seen, "after": reading.seen, "answered": review.asked}
    return bool(connection.execute(_SEEN, values).rowcount)


def _fact(origin: Origin, address: str, ending: Ending) -> Fact:
    if ending.state in (State.SENT, State.UNKNOWN):
        return Fact(origin, address, ending.at, ending.state, "" if origin.sensitive else ending.reply)
    diagnosis, outcome = diagnose(ending.reply), ending.state
    refused = outcome is State.FAILED and is_bounce(ending.reply)
    if not refused:  # Our own words, or a reply that asked us to try again, prove no address dead.
        diagnosis = replace(diagnosis, dead=False)
    reply = "" if origin.sensitive else quoted(ending.reply)
    return Fact(origin, address, ending.at, Kind.BOUNCE if refused else outcome, reply, diagnosis)

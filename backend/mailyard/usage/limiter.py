"""The rules behind `Allowance`."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from mailyard.accounts.allowance import IN_REVIEW, SUSPENDED, Measure
from mailyard.audience.tables import contacts
from mailyard.campaigns.tables import lock_tenant
from mailyard.clock import Clock
from mailyard.errors import Barred
from mailyard.settings import Settings
from mailyard.stores.database import Database
from mailyard.usage import commitments, wording
from mailyard.usage.meter import month_of
from mailyard.usage.plans import Plans
from mailyard.usage.standing import Review, Standing, read_standings
from mailyard.usage.stock import Stock, count_rows
from mailyard.usage.tables import standings

_TRUST_FOR = timedelta(seconds=2)
_MARGINS = {Measure.SENDS: 1000, Measure.STORAGE: 64 * 2**20}
"""Nearer to a limit than this, nothing is taken on trust."""


@dataclass(frozen=True, slots=True)
class _Room:
    """For more sends. None is no bound."""

    standing: Standing
    in_month: int | None = None
    before_review: int | None = None

    @property
    def left(self) -> int | None:
        bounds = (self.in_month, self.before_review, 0 if self.standing.suspended_at else None)
        return min((one for one in bounds if one is not None), default=None)


@dataclass(slots=True)
class _Credit:
    """Room that a process has lately seen, and gives out with no query."""

    until: datetime
    left: int | None


class Limiter:
    def __init__(
        self, database: Database, plans: Plans, stock: Stock, settings: Settings, clock: Clock
    ) -> None:
        self._database = database
        self._plans = plans
        self._stock = stock
        self._before_review = settings.review_allowance if settings.review_new_senders else None
        self._clock = clock
        self._credits: dict[tuple[str, Measure], _Credit] = {}

    def forget(self, tenant_id: str) -> None:
        for measure in _MARGINS:
            self._credits.pop((tenant_id, measure), None)

    def allowance_before_review(self, standing: Standing) -> int | None:
        if standing.review is not Review.PENDING or self._before_review is None:
            return None
        return 0 if standing.further else self._before_review

    def enrol(self, connection: Connection, tenant_id: str, *, further: bool = False) -> None:
        review = None if self._before_review is None else Review.PENDING.value
        row = self._database.insert(standings).values(tenant_id=tenant_id, self_serve=True, review=review)
        connection.execute(row.values(further=further).on_conflict_do_nothing())

    def limit(self, connection: Connection, tenant_id: str, measure: Measure) -> int | None:
        return self._standing(connection, tenant_id).limits.of(measure)

    def require(self, connection: Connection, tenant_id: str, measure: Measure, total: int) -> None:
        standing = self._standing(connection, tenant_id)
        if (limit := standing.limits.of(measure)) is not None and total > limit:
            raise wording.no_room(standing, measure, total)

    def add_contacts(self, connection: Connection, tenant_id: str, new: int) -> None:
        if not new or (limit := self.limit(connection, tenant_id, Measure.CONTACTS)) is None:
            return
        known = connection.scalar(select(standings.c.contacts_at_most).filter_by(tenant_id=tenant_id))
        if known is None or known + new > limit:
            known = count_rows(connection, contacts, [tenant_id])[tenant_id]
            self.require(connection, tenant_id, Measure.CONTACTS, known + new)
        connection.execute(
            standings.update().filter_by(tenant_id=tenant_id), {"contacts_at_most": known + new}
        )

    def require_storage(self, tenant_id: str, size: int) -> None:
        if self._draw(tenant_id, Measure.STORAGE, size):
            return
        with self._database.read() as connection:
            standing = self._standing(connection, tenant_id)
        left = limit = standing.limits.storage
        if limit is not None:
            total = self._stock.count(Measure.STORAGE, [tenant_id])[tenant_id] + size
            if (left := limit - total) < 0:
                raise wording.no_room(standing, Measure.STORAGE, total)
        self._credits[tenant_id, Measure.STORAGE] = _Credit(self._clock() + _TRUST_FOR, left)

    def sends_left(self, tenant_id: str) -> int | None:
        with self._database.read() as connection:
            return self._room(connection, tenant_id).left

    def require_sends(self, tenant_id: str, count: int) -> None:
        if self._draw(tenant_id, Measure.SENDS, count):
            return
        with self._database.read() as connection:
            room = self._room(connection, tenant_id)
        if room.before_review is not None and count > room.before_review:
            self._ask_for_review(room.standing)
        self._check(room, count)
        left = None if room.left is None else room.left - count
        self._credits[tenant_id, Measure.SENDS] = _Credit(self._clock() + _TRUST_FOR, left)

    def advise(self, tenant_id: str, count: int, *, this_month: bool) -> None:
        with self._database.read() as connection:
            room = self._room(connection, tenant_id)
        self._check(_Room(room.standing, room.in_month if this_month else room.standing.most_sends), count)
        if room.before_review is not None and count > room.before_review:
            self._ask_for_review(room.standing)

    def is_lifted(self, connection: Connection, tenant_id: str, cause: str) -> bool:
        standing = self._standing(connection, tenant_id)
        lifted = {SUSPENDED: standing.suspended_at is None, IN_REVIEW: standing.review is Review.APPROVED}
        return lifted.get(cause, False)

    def reserve(self, connection: Connection, tenant_id: str, run_id: str, people: int) -> None:
        lock_tenant(self._database, connection, tenant_id)
        self._check(room := self._room(connection, tenant_id), people)
        if room.left is not None:
            commitments.hold(self._database, connection, tenant_id, run_id, people)
        self.forget(tenant_id)

    def _draw(self, tenant_id: str, measure: Measure, amount: int) -> bool:
        credit = self._credits.get((tenant_id, measure))
        if credit is None or credit.until <= self._clock():
            return False
        if credit.left is not None:
            credit.left -= amount
        return credit.left is None or credit.left >= _MARGINS[measure]

    def _standing(self, connection: Connection, tenant_id: str) -> Standing:
        return read_standings(connection, self._plans, [tenant_id])[tenant_id]

    def _room(self, connection: Connection, tenant_id: str) -> _Room:
        standing = self._standing(connection, tenant_id)
        most, before_review = standing.most_sends, self.allowance_before_review(standing)
        if most is None and before_review is None:
            return _Room(standing)
        used = commitments.read_commitments(connection, tenant_id, month_of(self._clock()))
        return _Room(
            standing,
            None if most is None else max(0, most - used.this_month - used.reserved),
            None if before_review is None else max(0, before_review - used.ever - used.reserved),
        )

    def _check(self, room: _Room, count: int) -> None:
        if room.standing.suspended_at:
            raise Barred(SUSPENDED)
        if room.in_month is not None and count > room.in_month:
            raise wording.no_sends(room.standing, count, room.in_month, month_of(self._clock()))
        if room.before_review is not None and count > room.before_review:
            raise Barred(IN_REVIEW)

    def _ask_for_review(self, standing: Standing) -> None:
        if standing.review_asked_at is None:
            waiting = standings.update().filter_by(tenant_id=standing.tenant_id, review=Review.PENDING.value)
            with self._database.write() as connection:
                connection.execute(waiting.values(review_asked_at=self._clock()))

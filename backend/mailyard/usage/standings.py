"""Changes to a workspace's standing: the operator's, and Stripe's."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from sqlalchemy import Connection, case, select

from mailyard.accounts.allowance import IN_REVIEW, SUSPENDED
from mailyard.accounts.tables import tenants
from mailyard.campaigns.model import Mode
from mailyard.campaigns.tables import campaigns, lock_tenant
from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.paging import Page, Paging
from mailyard.stores.database import Database
from mailyard.usage.letters import APPROVED, RESTORED, OwnersMail, of_suspension
from mailyard.usage.plans import Limits, Plans
from mailyard.usage.standing import Review, Standing, read_standings, standing_of
from mailyard.usage.tables import standings

MAX_REASON = 500
_RECOUNT = {"contacts_at_most": None}
"""It is kept up only while there is a limit."""


class Standings:
    """Each change is safe to repeat, and raises NotFound for an unknown tenant."""

    def __init__(self, database: Database, plans: Plans, mail: OwnersMail, clock: Clock) -> None:
        self._database = database
        self._plans = plans
        self._mail = mail
        self._clock = clock
        self.observers: list[Callable[[str], None]] = []
        """Given the tenant after each change that this process makes."""

    def get(self, tenant_id: str) -> Standing:
        return self.many([tenant_id])[tenant_id]

    def many(self, tenant_ids: Collection[str]) -> dict[str, Standing]:
        with self._database.read() as connection:
            return read_standings(connection, self._plans, tenant_ids)

    def awaiting_review(self, paging: Paging) -> Page[Standing]:
        """Those whose mail waits come first, and then the oldest."""
        place = case((standings.c.review_asked_at.is_(None), "1"), else_="0") + standings.c.tenant_id
        query = select(standings, place.label("place")).where(standings.c.review == Review.PENDING.value)
        query = query.where(place > (paging.after or "")).order_by(place).limit(paging.limit + 1)
        with self._database.read() as connection:
            page = paging.page(connection.execute(query).all(), lambda row: row.place)
        return Page([standing_of(row, self._plans) for row in page.items], page.next_cursor)

    def set_plan(self, tenant_id: str, key: str | None, *, overage: bool = True) -> None:
        """What the tenant pays for. One that stops paying is on the free plan, however it was made."""
        self._require_plan(key)
        with self._changing(tenant_id) as (connection, before):
            lapsed = self._plans.free.key if before.paid_plan and self._plans.free else None
            _update(connection, tenant_id, paid_plan=key or lapsed, pays_overage=overage)

    def assign_plan(self, tenant_id: str, key: str | None) -> None:
        """The operator's choice, which wins over what is paid for."""
        self._require_plan(key)
        with self._changing(tenant_id) as (connection, _):
            _update(connection, tenant_id, assigned_plan=key)

    def set_quotas(self, tenant_id: str, quotas: Limits) -> None:
        with self._changing(tenant_id) as (connection, _):
            _update(connection, tenant_id, quotas=asdict(quotas))

    def suspend(self, tenant_id: str, reason: str) -> None:
        """Its members are shown the reason."""
        with self._changing(tenant_id) as (connection, before):
            self._suspend(connection, before, reason)

    def restore(self, tenant_id: str) -> None:
        """A sender that was refused is under review again."""
        with self._changing(tenant_id) as (connection, before):
            if before.review is Review.REFUSED:
                _update(connection, tenant_id, review=Review.PENDING.value)
            if before.suspended_at:
                _restore(connection, tenant_id)
                self._mail.send(connection, tenant_id, RESTORED)

    def approve(self, tenant_id: str) -> None:
        """It also undoes a refusal."""
        with self._changing(tenant_id) as (connection, before):
            _require_review(before)
            if before.review is Review.REFUSED:
                _restore(connection, tenant_id)
            _update(connection, tenant_id, review=Review.APPROVED.value, review_asked_at=None)
            _release(connection, tenant_id, IN_REVIEW)
            if before.review_asked_at or before.review is Review.REFUSED:
                self._mail.send(connection, tenant_id, APPROVED)

    def refuse(self, tenant_id: str, reason: str) -> None:
        """Suspend a new sender, and take it out of the queue."""
        with self._changing(tenant_id) as (connection, before):
            _require_review(before)
            self._suspend(connection, before, reason)
            _update(connection, tenant_id, review=Review.REFUSED.value)

    def _suspend(self, connection: Connection, before: Standing, reason: str) -> None:
        reason = " ".join(reason.split())
        if not reason or len(reason) > MAX_REASON or not reason.isprintable():
            raise Invalid(f"Give a reason, in at most {MAX_REASON} characters of plain text.", field="reason")
        since = before.suspended_at or self._clock()
        _update(connection, before.tenant_id, suspended_at=since, suspension=reason)
        if not before.suspended_at:
            self._mail.send(connection, before.tenant_id, of_suspension(reason))

    def _require_plan(self, key: str | None) -> None:
        if key is not None and not self._plans.find(key):
            known = ", ".join(plan.key for plan in self._plans)
            cause = f"The plans are {known}." if known else "There are no plans without a Stripe key."
            raise Invalid(cause, field="plan")

    @contextmanager
    def _changing(self, tenant_id: str) -> Iterator[tuple[Connection, Standing]]:
        with self._database.write() as connection:
            lock_tenant(self._database, connection, tenant_id)
            if not connection.scalar(select(tenants.c.id).where(tenants.c.id == tenant_id)):
                raise NotFound("workspace")
            row = self._database.insert(standings).values(tenant_id=tenant_id)
            connection.execute(row.on_conflict_do_update(index_elements=["tenant_id"], set_=_RECOUNT))
            yield connection, read_standings(connection, self._plans, [tenant_id])[tenant_id]
        for observe in self.observers:
            observe(tenant_id)


def _require_review(standing: Standing) -> None:
    if standing.review is None:
        raise Conflict("This workspace is not under review.")


def _restore(connection: Connection, tenant_id: str) -> None:
    _update(connection, tenant_id, suspended_at=None, suspension="")
    _release(connection, tenant_id, SUSPENDED)


def _release(connection: Connection, tenant_id: str, notice: str) -> None:
    """Campaigns that were held for this are due again. Each fires if it is still within its grace period."""
    held = campaigns.update().filter_by(tenant_id=tenant_id, mode=Mode.HELD.value, notice=notice)
    connection.execute(held.values(mode=Mode.ACTIVE.value, notice=""))


def _update(connection: Connection, tenant_id: str, **values: object) -> None:
    connection.execute(standings.update().filter_by(tenant_id=tenant_id).values(values))

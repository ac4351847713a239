"""Tells Stripe's meter of the sends beyond a plan, each of them once.

A report is a row before it is a call, and its id is the event's identifier. Stripe refuses a repeat of that
for only a day. After that we ask the meter instead, which gives only sums by the minute. So a tenant has one
open report at a time, and no two of its reports share a minute.
"""

from collections import defaultdict
from collections.abc import Callable
from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Any

import structlog
from sqlalchemy import Row, func, select

from mailyard.clock import Clock
from mailyard.ids import new_id
from mailyard.payments.accounts import Account
from mailyard.payments.tables import reports
from mailyard.payments.turns import Turn
from mailyard.providers.billing.model import Subscription
from mailyard.providers.billing.stripe import Stripe
from mailyard.stores.database import Database
from mailyard.usage.meter import Meter, month_of

_REMEMBERED = timedelta(hours=23)
_SUMMED_AFTER = timedelta(hours=2)
"""Stripe sums events in the background."""
_LAST_CALL = timedelta(minutes=50)
"""A last invoice stays a draft for an hour, and takes late events of its period."""
_AHEAD = timedelta(minutes=3)
"""Stripe takes a timestamp up to five minutes in the future."""
_MINUTE = timedelta(minutes=1)
_LOOK_BACK = timedelta(days=366)

log = structlog.get_logger()


class State(StrEnum):
    OPEN = "open"
    REPORTED = "reported"
    WAIVED = "waived"
    """There was no invoice left to put it on, or a restore has left in doubt whether it was reported."""


class Overage:
    def __init__(
        self, database: Database, stripe: Stripe, meter: Meter, may_report: Callable[[], bool], clock: Clock
    ) -> None:
        self._may_report = may_report
        self._database = database
        self._stripe = stripe
        self._meter = meter
        self._clock = clock

    def owing(self) -> dict[str, list[date]]:
        """The tenants that have something to report, and for which months."""
        since = month_of(self._clock() - _LOOK_BACK)
        closed = (
            select(reports.c.tenant_id, reports.c.month, func.sum(reports.c.quantity))
            .where(reports.c.month >= since, reports.c.state != State.OPEN)
            .group_by(reports.c.tenant_id, reports.c.month)
        )
        with self._database.read() as connection:
            done = {(tenant_id, month): total for tenant_id, month, total in connection.execute(closed)}
        months = defaultdict(list)
        for month in self._meter.overages(since):
            if month.overage > done.get((month.tenant_id, month.month), 0):
                months[month.tenant_id].append(month.month)
        return dict(months)

    def report(
        self, turn: Turn, account: Account, subscription: Subscription | None, months: list[date]
    ) -> None:
        """What is left open waits for the next call."""
        if not self._may_report():
            return
        still_open = select(reports).where(
            reports.c.tenant_id == account.tenant_id, reports.c.state == State.OPEN
        )
        with self._database.read() as connection:
            left = connection.execute(still_open).first()
        if left and not self._settle(turn, left, account, subscription):
            return
        for month in sorted(months):
            opened = self._open(account, month)
            if opened and not self._settle(turn, opened, account, subscription):
                return

    def waive(self, account: Account, months: list[date]) -> None:
        for month in months:
            self._open(account, month, State.WAIVED)

    def _open(self, account: Account, month: date, state: State = State.OPEN) -> Row[Any] | None:
        overage = self._meter.month(account.tenant_id, month).overage
        ours = (reports.c.tenant_id == account.tenant_id) & (reports.c.month == month)
        with self._database.write() as connection:
            self._database.lock(connection, f"overage {account.tenant_id}")
            quantity = overage - int(connection.scalar(select(func.sum(reports.c.quantity)).where(ours)) or 0)
            if quantity <= 0:
                return None
            insert = reports.insert().values(
                id=new_id("ovr"),
                tenant_id=account.tenant_id,
                month=month,
                quantity=quantity,
                state=state,
                customer_id=account.customer_id,
            )
            return connection.execute(insert.returning(reports)).one()

    def _settle(
        self, turn: Turn, report: Row[Any], account: Account, subscription: Subscription | None
    ) -> bool:
        now, first_at = self._clock(), report.first_at
        meter_id = _billing_meter(subscription, now)
        same_target = (meter_id, account.customer_id) == (report.meter_id, report.customer_id)
        if first_at and not (same_target and now - first_at < _REMEMBERED):
            if now - report.last_at < _SUMMED_AFTER:
                return False
            if self._stripe.metered(report.meter_id, report.customer_id, first_at, report.last_at):
                return self._close(report, State.REPORTED)
            first_at = None  # No attempt so far has arrived.
        if not (subscription and meter_id):
            log.warning("overage has no invoice to go on", tenant=report.tenant_id, sends=report.quantity)
            return self._close(report, State.WAIVED)
        at = self._timestamp(report, subscription, now)
        if at > now + _AHEAD:
            return False
        turn.confirm()
        span = {"first_at": min(first_at or at, at), "last_at": max(report.last_at or at, at)}
        self._update(report, meter_id=meter_id, customer_id=account.customer_id, **span)
        self._stripe.report(meter_id, account.customer_id, report.id, report.quantity, at)
        return self._close(report, State.REPORTED)

    def _timestamp(self, report: Row[Any], subscription: Subscription, now: datetime) -> datetime:
        """The time of the attempt, not of the sends, whose invoice may be final or too long ago."""
        if subscription.ended_at:
            # The one case in which reports may share a minute. A doubt then ends in the tenant's favour.
            return subscription.ended_at - timedelta(seconds=1)
        others = (reports.c.tenant_id == report.tenant_id) & (reports.c.id != report.id)
        with self._database.read() as connection:
            taken: datetime | None = connection.scalar(select(func.max(reports.c.last_at)).where(others))
        return max(now, taken.replace(second=0, microsecond=0) + _MINUTE) if taken else now

    def _close(self, report: Row[Any], state: State) -> bool:
        self._update(report, state=state)
        return True

    def _update(self, report: Row[Any], **values: object) -> None:
        with self._database.write() as connection:
            connection.execute(reports.update().where(reports.c.id == report.id).values(**values))


def _billing_meter(subscription: Subscription | None, now: datetime) -> str | None:
    """The meter on which an event would still reach an invoice."""
    if subscription is None or (subscription.ended_at and now - subscription.ended_at >= _LAST_CALL):
        return None
    return subscription.meter

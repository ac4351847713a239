"""Reads a tenant's subscription from Stripe, and makes our side agree with it.

An event only says when to read. So events may come twice, late, in any order or never.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import datetime, timedelta

import structlog
from sqlalchemy import Connection

from mailyard.accounts.audit.log import AuditLog
from mailyard.clock import Clock
from mailyard.payments.accounts import Account
from mailyard.payments.letters import of_ending, of_failure, of_lapse
from mailyard.payments.tables import accounts
from mailyard.payments.turns import Turn
from mailyard.providers.billing.model import OVERDUE, PAID, Subscription
from mailyard.providers.billing.stripe import Stripe
from mailyard.stores.database import Database
from mailyard.usage.letters import OwnersMail
from mailyard.usage.plans import Plans
from mailyard.usage.standings import Standings

_WHILE_OVERDUE = timedelta(hours=1)
_WHILE_SUBSCRIBED = timedelta(hours=6)
_OTHERWISE = timedelta(days=1)
_SOONEST = timedelta(minutes=5)

log = structlog.get_logger()


class Mirror:
    def __init__(
        self,
        database: Database,
        stripe: Stripe,
        plans: Plans,
        standings: Standings,
        mail: OwnersMail,
        grace: timedelta,
        clock: Clock,
    ) -> None:
        self._database = database
        self._stripe = stripe
        self._plans = plans
        self._standings = standings
        self._mail = mail
        self._audit = AuditLog(database, clock)
        self._grace = grace
        self._clock = clock

    def read(self, turn: Turn, before: Account) -> tuple[Account, Subscription | None]:
        """The account as it is now, and the subscription that counts, which may have ended."""
        subscription = _foremost(self._stripe.subscriptions(before.customer_id))
        now = self._clock()
        after = self._account(before, subscription, now)
        turn.confirm()
        # First, so that the account is still due if we crash in between.
        overage = after.paid_up and bool(subscription and subscription.meter)
        self._standings.set_plan(after.tenant_id, after.plan_in_force, overage=overage)
        with self._database.write() as connection:
            this = accounts.update().where(accounts.c.tenant_id == after.tenant_id)
            times = {"read_at": now, "read_again_at": _next_reading(after, now)}
            connection.execute(this.values(**asdict(after), **times))
            self._announce(connection, before, after)
        return after, subscription

    def _account(self, before: Account, subscription: Subscription | None, now: datetime) -> Account:
        blank = Account(before.tenant_id, before.customer_id)
        if not (subscription and subscription.live):
            return blank
        prices = {item.price for item in subscription.items}
        # Someone on a price that is no longer for sale keeps their plan.
        plan = next((one for one in self._plans if one.stripe_price in prices), self._plans.find(before.plan))
        if plan is None:
            log.error("no plan has this subscription's price", subscription=subscription.id)
        grace_until = (before.grace_until or now + self._grace) if subscription.status in OVERDUE else None
        return replace(
            blank,
            plan=plan.key if plan else None,
            status=subscription.status,
            period_end=subscription.period_end,
            cancel_at=subscription.cancel_at,
            grace_until=grace_until,
            lapsed=grace_until is not None and grace_until <= now,
        )

    def _announce(self, connection: Connection, before: Account, after: Account) -> None:
        name = self._name_of(after.plan or before.plan)

        def record(action: str, **details: str) -> None:
            self._audit.record(connection, after.tenant_id, action, name, **details)

        if not after.status:
            if before.status:
                record("subscription.ended")
            if before.grace_until:
                self._mail.send(connection, after.tenant_id, of_ending(name))
            return
        if not before.status:
            record("subscription.started")
        elif before.plan != after.plan:
            record("plan.changed", was=self._name_of(before.plan))
        if after.cancel_at and after.cancel_at != before.cancel_at:
            record("subscription.cancelled", ends=after.cancel_at.date().isoformat())
        elif before.cancel_at and not after.cancel_at:
            record("subscription.resumed")
        if after.grace_until and not before.grace_until:
            record("payment.failed")
            if not after.lapsed:
                self._mail.send(connection, after.tenant_id, of_failure(name, after.grace_until))
        elif before.grace_until and after.paid_up:
            record("payment.recovered")
        if after.lapsed and not before.lapsed:
            record("grace_period.ended")
            self._mail.send(connection, after.tenant_id, of_lapse(name))

    def _name_of(self, key: str | None) -> str:
        plan = self._plans.find(key)
        return plan.name if plan else key or "Unknown plan"


def _foremost(subscriptions: Sequence[Subscription]) -> Subscription | None:
    """We never start a second one, but the operator can, in Stripe's dashboard."""
    return max(
        subscriptions,
        key=lambda one: (one.status in PAID, one.status in OVERDUE, one.live, one.created_at),
        default=None,
    )


def _next_reading(account: Account, now: datetime) -> datetime:
    """Soon after each moment at which something should happen, and now and then in case of a lost event."""
    if not account.status:
        return now + _OTHERWISE
    moments = [now + (_WHILE_SUBSCRIBED if account.paid_up else _WHILE_OVERDUE)]
    if account.grace_until and not account.lapsed:
        moments.append(account.grace_until)
    if account.paid_up and account.period_end:
        moments.append(max(account.period_end, now + _SOONEST))
    if account.cancel_at:
        moments.append(max(account.cancel_at, now + _SOONEST))
    return min(moments)

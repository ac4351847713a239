"""Counting sends from the ledger's facts. It is in the commit that marks them seen, so each counts once."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum

from sqlalchemy import Connection, bindparam, select

from mailyard.deliverability.feedback.facts import Fact
from mailyard.delivery.tables import letters
from mailyard.errors import Invalid
from mailyard.stores.database import Database
from mailyard.stores.ledger.deliveries import State
from mailyard.usage.plans import Plans
from mailyard.usage.standing import Standing, read_standings
from mailyard.usage.tables import reservations, usage_days, usage_months


class Product(StrEnum):
    CAMPAIGN = "campaign"
    """With sequences, templates' tests and forms' confirmations."""
    NOTIFICATION = "notification"
    MAILBOX = "mailbox"


@dataclass(frozen=True, slots=True)
class Month:
    tenant_id: str
    month: date
    """Its first day."""
    sends: int = 0
    overage: int = 0
    """Of the sends: those that went beyond a limit whose overage was paid for then. It only grows."""


@dataclass(frozen=True, slots=True)
class Day:
    day: date
    product: Product
    sends: int


_ADD_MONTH = """INSERT INTO usage_months (tenant_id, month, sends, overage) VALUES (?, ?, ?, 0)
    ON CONFLICT (tenant_id, month) DO UPDATE SET sends = usage_months.sends + excluded.sends
    RETURNING sends"""
_ADD_DAYS = "ON CONFLICT (tenant_id, day, product) DO UPDATE SET sends = usage_days.sends + excluded.sends"
_METERED = select(letters.c.id).where(letters.c.metered)
_USE_UP = (
    reservations.update()
    .where(reservations.c.run_id == bindparam("run"))
    .values(counted=reservations.c.counted + bindparam("sent"))
)


def month_of(time: datetime) -> date:
    return time.astimezone(UTC).date().replace(day=1)


def month_after(month: date) -> date:
    return (month + timedelta(days=31)).replace(day=1)


def month_before(month: date) -> date:
    return (month - timedelta(days=1)).replace(day=1)


def read_month(text: str | None) -> date | None:
    if text and not re.fullmatch(r"2[0-9]{3}-(0[1-9]|1[0-2])", text):
        raise Invalid("A month looks like 2027-01.", field="month")
    return date.fromisoformat(f"{text}-01") if text else None


class Meter:
    def __init__(self, database: Database, plans: Plans) -> None:
        self._database = database
        self._plans = plans

    def count(self, connection: Connection, facts: Sequence[Fact]) -> None:
        """Of the letters only those that a tenant words count. Alerts and system mail are free."""
        sent = [one for one in facts if one.outcome is State.SENT]
        origins = {one.origin.batch: one.origin for one in sent}
        others = [batch for batch, origin in origins.items() if not origin.ids]
        metered = set(connection.scalars(_METERED.where(letters.c.id.in_(others)))) if others else set()
        days, runs = Counter[tuple[str, date, str]](), Counter[str]()
        for (batch, day), sends in Counter((one.origin.batch, one.at.date()) for one in sent).items():
            origin = origins[batch]
            if product := (Product.CAMPAIGN.value if batch in metered else origin.ids.get("product")):
                days[origin.tenant_id, day, product] += sends
            if origin.run_id:
                runs[origin.run_id] += sends
        if not days:
            return
        self.add(connection, days)
        for run_id, sends in sorted(runs.items()):
            connection.execute(_USE_UP, {"run": run_id, "sent": sends})

    def add(self, connection: Connection, days: Mapping[tuple[str, date, str], int]) -> None:
        """Sends by tenant, day and product."""
        months = Counter[tuple[str, date]]()
        for (tenant_id, day, _), sends in days.items():
            months[tenant_id, day.replace(day=1)] += sends
        standings = read_standings(connection, self._plans, {tenant_id for tenant_id, _ in months})
        for (tenant_id, month), sends in sorted(months.items()):
            self._add_month(connection, standings[tenant_id], month, sends)
        rows = [dict(zip(usage_days.c.keys(), (*key, days[key]), strict=True)) for key in sorted(days)]
        self._database.insert_at_once(connection, usage_days, rows, _ADD_DAYS)

    def month(self, tenant_id: str, month: date) -> Month:
        return self.month_of_each([tenant_id], month)[tenant_id]

    def month_of_each(self, tenant_ids: Collection[str], month: date) -> dict[str, Month]:
        query = select(usage_months).filter_by(month=month).where(usage_months.c.tenant_id.in_(tenant_ids))
        with self._database.read() as connection:
            found = {row.tenant_id: Month(*row) for row in connection.execute(query)}
        return {one: found.get(one) or Month(one, month) for one in tenant_ids}

    def months(self, tenant_id: str, since: date) -> list[Month]:
        """Those with sends, oldest first."""
        query = select(usage_months).filter_by(tenant_id=tenant_id).where(usage_months.c.month >= since)
        with self._database.read() as connection:
            return [Month(*row) for row in connection.execute(query.order_by(usage_months.c.month))]

    def overages(self, since: date) -> list[Month]:
        """Of every tenant."""
        query = select(usage_months).where(usage_months.c.month >= since, usage_months.c.overage > 0)
        with self._database.read() as connection:
            return [Month(*row) for row in connection.execute(query.order_by(*usage_months.primary_key))]

    def days(self, tenant_id: str, first: date, last: date) -> list[Day]:
        """Those with sends, in UTC."""
        query = select(usage_days).filter_by(tenant_id=tenant_id).where(usage_days.c.day.between(first, last))
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(*usage_days.primary_key))
            return [Day(row.day, Product(row.product), row.sends) for row in rows]

    def _add_month(self, connection: Connection, standing: Standing, month: date, sends: int) -> None:
        values = (standing.tenant_id, month.isoformat(), sends)
        total = connection.exec_driver_sql(self._database.native(_ADD_MONTH), values).scalar_one()
        if standing.overage and (beyond := min(sends, total - (standing.limits.sends or 0))) > 0:
            this = usage_months.update().filter_by(tenant_id=standing.tenant_id, month=month)
            connection.execute(this.values(overage=usage_months.c.overage + beyond))

"""Telling a workspace that it is near a limit, or at one: in a banner, and once a month by mail."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import select

from mailyard.accounts.allowance import Measure
from mailyard.clock import Clock
from mailyard.stores.database import Database
from mailyard.usage import wording
from mailyard.usage.letters import WHAT_GOES_ON, News, OwnersMail
from mailyard.usage.meter import Meter, month_of
from mailyard.usage.plans import Limits
from mailyard.usage.standing import Standing
from mailyard.usage.standings import Standings
from mailyard.usage.statements import Gauge, Level
from mailyard.usage.stock import Stock
from mailyard.usage.tables import standings, warnings

_STOPS = {
    Measure.SENDS: "New sends are refused.",
    Measure.CONTACTS: "New contacts are refused.",
    Measure.STORAGE: "Uploads and imports are refused.",
}
"""Having every mailbox or seat in use is no cause for alarm."""
_TRUST_STOCK_FOR = timedelta(minutes=1)
_TENANTS_A_SWEEP = 200


@dataclass(frozen=True, slots=True)
class Alert:
    measure: Measure
    gauge: Gauge
    headline: str
    advice: str


class Alerts:
    def __init__(
        self,
        database: Database,
        standings: Standings,
        meter: Meter,
        stock: Stock,
        mail: OwnersMail,
        clock: Clock,
    ) -> None:
        self._database = database
        self._standings = standings
        self._meter = meter
        self._stock = stock
        self._mail = mail
        self._clock = clock
        self._counted: dict[tuple[str, Measure], tuple[datetime, int]] = {}
        self._swept_through = ""

    def of(self, standing: Standing) -> list[Alert]:
        """Cheap enough for every page."""
        if standing.limits == Limits():
            return []
        limits = {one: limit for one in _STOPS if (limit := standing.limits.of(one)) is not None}
        gauges = {one: Gauge(self._used(standing.tenant_id, one), limit) for one, limit in limits.items()}
        return [
            _alert(standing, one, gauge)
            for one, gauge in gauges.items()
            if gauge.used and gauge.level is not Level.FINE
        ]

    def sweep(self) -> None:
        """It goes round the workspaces that have a standing, some at a time."""
        following = select(standings.c.tenant_id).where(standings.c.tenant_id > self._swept_through)
        with self._database.read() as connection:
            ids = connection.scalars(following.order_by(standings.c.tenant_id).limit(_TENANTS_A_SWEEP)).all()
        self._swept_through = ids[-1] if len(ids) == _TENANTS_A_SWEEP else ""
        for standing in self._standings.many(ids).values() if ids else ():
            for alert in self.of(standing):
                self._tell(standing.tenant_id, alert)

    def _used(self, tenant_id: str, measure: Measure) -> int:
        now = self._clock()
        if measure is Measure.SENDS:
            return self._meter.month(tenant_id, month_of(now)).sends
        known = self._counted.get((tenant_id, measure))
        if known is None or known[0] <= now:
            used = self._stock.count(measure, [tenant_id])[tenant_id]
            known = self._counted[tenant_id, measure] = now + _TRUST_STOCK_FOR, used
        return known[1]

    def _tell(self, tenant_id: str, alert: Alert) -> None:
        key = {"tenant_id": tenant_id, "month": month_of(self._clock()), "measure": alert.measure.value}
        key |= {"level": alert.gauge.level.value, "limit": alert.gauge.limit}
        with self._database.read() as connection:
            if connection.execute(select(warnings).filter_by(**key)).first():
                return
        first = (
            self._database.insert(warnings).values(key).on_conflict_do_nothing().returning(warnings.c.level)
        )
        with self._database.write() as connection:
            if connection.scalar(first):
                self._mail.send(connection, tenant_id, News(alert.headline, (alert.advice, WHAT_GOES_ON)))


def _alert(standing: Standing, measure: Measure, gauge: Gauge) -> Alert:
    whose = "this month's" if measure is Measure.SENDS else "the"
    share = "All" if gauge.level is Level.FULL else f"{int(100 * gauge.share)}%"
    headline = f"{share} of {whose} {measure.in_words(gauge.limit or 0)} used"
    if measure is Measure.SENDS and standing.overage and standing.plan:
        rate = f" at {standing.plan.overage_rate}" if standing.plan.overage_rate else ""
        return Alert(measure, gauge, headline, f"Sends beyond that are billed{rate}.")
    stops = _STOPS[measure] if gauge.level is Level.FULL else _STOPS[measure].replace(".", " at the limit.")
    return Alert(measure, gauge, headline, f"{stops} {wording.remedy(standing, measure)}.")

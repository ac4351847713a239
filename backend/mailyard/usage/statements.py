"""A workspace's usage beside its limits."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from mailyard.accounts.allowance import Measure
from mailyard.clock import Clock
from mailyard.stores.database import Database
from mailyard.usage.commitments import read_commitments
from mailyard.usage.meter import Meter, month_after, month_of
from mailyard.usage.standing import Standing
from mailyard.usage.standings import Standings
from mailyard.usage.stock import Stock

NEAR = 0.8


class Level(StrEnum):
    FINE = "fine"
    NEAR = "near"
    FULL = "full"


@dataclass(frozen=True, slots=True)
class Gauge:
    used: int
    limit: int | None

    @property
    def share(self) -> float:
        """Of the limit, and at most 1."""
        if self.limit is None:
            return 0
        return min(1, self.used / self.limit) if self.limit else 1

    @property
    def level(self) -> Level:
        return Level.FULL if self.share == 1 else Level.NEAR if self.share >= NEAR else Level.FINE


@dataclass(frozen=True, slots=True)
class Statement:
    standing: Standing
    month: date
    gauges: Mapping[Measure, Gauge]
    reserved: int
    """Sends that are on their way, and set aside from the limit."""
    overage: int

    @property
    def next_month(self) -> date:
        return month_after(self.month)


class Statements:
    def __init__(
        self, database: Database, standings: Standings, meter: Meter, stock: Stock, clock: Clock
    ) -> None:
        self._database = database
        self._standings = standings
        self._meter = meter
        self._stock = stock
        self._clock = clock

    def of(self, tenant_id: str, month: date | None = None) -> Statement:
        return self.many([tenant_id], month)[tenant_id]

    def many(self, tenant_ids: Collection[str], month: date | None = None) -> dict[str, Statement]:
        """Only the sends are those of `month`, which by default is this one."""
        month = month or month_of(self._clock())
        months = self._meter.month_of_each(tenant_ids, month)
        used: dict[Measure, Mapping[str, int]] = {
            Measure.SENDS: {key: one.sends for key, one in months.items()}
        }
        used |= {
            measure: self._stock.count(measure, tenant_ids) for measure in Measure if measure not in used
        }
        return {
            key: Statement(
                standing,
                month,
                {measure: Gauge(used[measure][key], standing.limits.of(measure)) for measure in Measure},
                self._reserved(standing, month),
                months[key].overage,
            )
            for key, standing in self._standings.many(tenant_ids).items()
        }

    def _reserved(self, standing: Standing, month: date) -> int:
        if standing.most_sends is None or month != month_of(self._clock()):
            return 0
        with self._database.read() as connection:
            return read_commitments(connection, standing.tenant_id, month).reserved

"""What the stored reports say."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime

from sqlalchemy import BigInteger, ColumnElement, and_, func, select

from mailyard.clock import Clock
from mailyard.deliverability.dmarc.tables import refusals, reports, rows
from mailyard.deliverability.insight.periods import KEPT, Period
from mailyard.errors import NotFound
from mailyard.paging import Page, Paging
from mailyard.stores.database import Database
from mailyard.stores.sweeping import delete_in_batches

MAX_SOURCES = 100
"""Of those that fail, and of those that pass."""
_SWEEP_REPORTS = 20


@dataclass(frozen=True, slots=True)
class ReportSelection:
    tenant_id: str
    period: Period
    domain: str | None = None
    proved_only: bool = False

    def where(self) -> ColumnElement[bool]:
        wanted = [reports.c.tenant_id == self.tenant_id, reports.c.middle_at >= self.period.start]
        if self.domain:
            wanted.append(reports.c.domain == self.domain)
        if self.proved_only:
            wanted.append(reports.c.proved_sender != "")
        return and_(*wanted)


@dataclass(slots=True)
class Alignment:
    passed: int = 0
    failed: int = 0
    reports: int = 0

    @property
    def messages(self) -> int:
        return self.passed + self.failed


@dataclass(frozen=True, slots=True)
class Summary:
    total: Alignment
    steps: Sequence[Alignment]
    """A report counts where the middle of its period falls."""


@dataclass(frozen=True, slots=True)
class Source:
    """An address, and one way in which its mail was judged."""

    source: str
    header_from: str
    disposition: str
    override: str
    dkim_aligned: bool
    dkim_domain: str
    dkim_result: str
    spf_aligned: bool
    spf_domain: str
    spf_result: str
    messages: int

    @property
    def passed(self) -> bool:
        return self.dkim_aligned or self.spf_aligned


@dataclass(frozen=True, slots=True)
class Report:
    id: str
    domain: str
    reporter: str
    report_id: str
    proved_sender: str
    policy: str
    begins_at: datetime
    ends_at: datetime
    received_at: datetime
    passed: int
    failed: int


@dataclass(frozen=True, slots=True)
class Refused:
    id: str
    domain: str
    sender: str
    cause: str
    received_at: datetime


class Reports:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def summary(self, selection: ReportSelection) -> Summary:
        period, sums = (
            selection.period,
            (func.sum(reports.c.passed), func.sum(reports.c.failed), func.count()),
        )
        query = select(reports.c.middle_at, *sums).where(selection.where()).group_by(reports.c.middle_at)
        summary = Summary(Alignment(), [Alignment() for _ in period.starts])
        with self._database.read() as connection:
            for middle_at, passed, failed, count in connection.execute(query):
                for one in (summary.total, summary.steps[period.step_of(middle_at)]):
                    one.passed += int(passed)
                    one.failed += int(failed)
                    one.reports += count
        return summary

    def sources(self, selection: ReportSelection) -> list[Source]:
        """The largest that fail, then the largest that pass."""
        *keys, messages = (rows.c[one.name] for one in fields(Source))
        total = func.sum(messages).cast(BigInteger)
        query = select(*keys, total).join(reports).where(selection.where()).group_by(*keys)
        query = query.order_by(total.desc(), rows.c.source).limit(MAX_SOURCES)
        passed = rows.c.dkim_aligned | rows.c.spf_aligned
        with self._database.read() as connection:
            found = [row for which in (~passed, passed) for row in connection.execute(query.where(which))]
        return [Source(*row) for row in found]

    def page(self, selection: ReportSelection, paging: Paging) -> Page[Report]:
        """The last to come first."""
        query = select(*(reports.c[one.name] for one in fields(Report))).where(selection.where())
        if paging.after:
            query = query.where(reports.c.id < paging.after)
        with self._database.read() as connection:
            found = connection.execute(query.order_by(reports.c.id.desc()).limit(paging.limit + 1))
            return paging.page([Report(*row) for row in found], lambda report: report.id)

    def has_any(self, tenant_id: str) -> bool:
        with self._database.read() as connection:
            return bool(connection.scalar(select(reports.c.id).filter_by(tenant_id=tenant_id).limit(1)))

    def refused(self, tenant_id: str) -> list[Refused]:
        """The last to come first."""
        query = select(*(refusals.c[one.name] for one in fields(Refused))).filter_by(tenant_id=tenant_id)
        with self._database.read() as connection:
            return [Refused(*row) for row in connection.execute(query.order_by(refusals.c.id.desc()))]

    def delete(self, tenant_id: str, report_id: str) -> None:
        with self._database.write() as connection:
            if not connection.execute(reports.delete().filter_by(tenant_id=tenant_id, id=report_id)).rowcount:
                raise NotFound("report")

    def sweep(self) -> None:
        oldest = self._clock() - KEPT
        delete_in_batches(self._database, refusals, refusals.c.received_at < oldest)
        delete_in_batches(self._database, reports, reports.c.middle_at < oldest, _SWEEP_REPORTS)

"""Each part of a report as CSV. A figure that was not tracked is an empty cell."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple
from datetime import tzinfo
from enum import StrEnum
from typing import TypeVar

from mailyard.audience.spreadsheet import Row, csv_file
from mailyard.deliverability.insight.periods import Period
from mailyard.mail.addresses import readable
from mailyard.paging import Page, Paging, every_page
from mailyard.reports.campaigns import Activity, Compared, Report
from mailyard.reports.growth import ListGrowth
from mailyard.reports.model import COUNTS, MOVES, RATES, Figures
from mailyard.reports.people import Doer

_AT_ONCE = 1000
_FIGURES = (*COUNTS, *(f"{name}_rate" for name in RATES))
T = TypeVar("T")


class Part(StrEnum):
    FUNNEL = "funnel"
    ACTIVITY = "activity"
    LINKS = "links"
    PROVIDERS = "providers"


def of_report(report: Report, activity: Activity, part: Part) -> Iterator[bytes]:
    match part:
        case Part.FUNNEL:
            recipients = report.counts.total if report.counts else None
            return csv_file(("recipients", *_FIGURES), [[(recipients, *_figures(report.total))]])
        case Part.ACTIVITY:
            zone = activity.period.zone
            rows: list[Row] = [(at.astimezone(zone).isoformat(), *one.values()) for at, one in activity.steps]
            return csv_file(("starts_at", *COUNTS), [rows])
        case Part.LINKS:
            rows = [astuple(link)[1:] for link in report.links]
            return csv_file(("url", "people", "clicks", "machine_clicks"), [rows])
        case Part.PROVIDERS:
            rows = [(provider.label, *_figures(one)) for provider, one in report.providers.items()]
            return csv_file(("provider", *_FIGURES), [rows])


def of_people(read: Callable[[Paging], Page[Doer]], zone: tzinfo) -> Iterator[bytes]:
    def row(one: Doer) -> Row:
        at = one.at.astimezone(zone).isoformat(timespec="seconds")
        return readable(one.address), one.name, at, one.run_id

    return csv_file(("email", "name", "at", "run_id"), _pages(read, row))


def of_campaigns(read: Callable[[Paging], Page[Compared]], zone: tzinfo) -> Iterator[bytes]:
    def row(one: Compared) -> Row:
        at = one.last_run_at.astimezone(zone).isoformat(timespec="seconds")
        return one.id, one.name, at, *_figures(one.total)

    return csv_file(("id", "name", "last_run_at", *_FIGURES), _pages(read, row))


def of_growth(lists: Sequence[ListGrowth], period: Period) -> Iterator[bytes]:
    def rows(one: ListGrowth) -> Iterator[Row]:
        for start, step, size in zip(period.starts, one.steps, one.sizes, strict=True):
            at = start.astimezone(period.zone).isoformat()
            yield [one.list.name, at, size, step.joined, step.left, step.net, *astuple(step)[1:]]

    return csv_file(
        ("list", "starts_at", "subscribers", "joined", "left", "net", *MOVES[1:]), map(rows, lists)
    )


def _figures(figures: Figures) -> Row:
    rates = (None if rate is None else f"{rate:.4f}" for rate in map(figures.rate, RATES))
    return [*map(figures.count, COUNTS), *rates]


def _pages(read: Callable[[Paging], Page[T]], row: Callable[[T], Row]) -> Iterator[Iterable[Row]]:
    return (map(row, some) for some in every_page(read, Paging(_AT_ONCE)))

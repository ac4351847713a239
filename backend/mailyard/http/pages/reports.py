"""Campaigns side by side, list growth, and a contact's timeline."""

from collections.abc import Sequence
from datetime import timedelta, tzinfo
from functools import partial

from litestar.params import FromPath
from litestar.response import Stream

from mailyard.http.downloads import csv_download
from mailyard.http.pages.campaign_report import TONES
from mailyard.http.pages.periods import period_of, steps_of, zone_of
from mailyard.http.site import Html, PageRequest, Scope, get
from mailyard.http.site.charts import Balance, Chart, Series, Step, rate
from mailyard.reports import exports
from mailyard.reports.campaigns import MAX_COMPARED, Compared
from mailyard.reports.model import Deed, Turnover, best

_SETTLING = timedelta(days=1)
"""Before this, most of a campaign's readers are still to come, and its rates would plunge the line."""


@get("/reports")
def compared(request: PageRequest) -> Html:
    ids = _ids(request)
    paging = request.paging(MAX_COMPARED if ids else 20)
    page = request.yard.reports.campaigns.compare(request.tenant_id, paging, ids)
    settled = request.yard.clock() - _SETTLING
    chart = _rates([one for one in page.items[::-1] if one.last_run_at <= settled], zone_of(request))
    return request.render("reports/compared.html", page=page, ids=ids, chart=chart, rate=rate, best=best)


@get("/reports/export")
def export_compared(request: PageRequest) -> Stream:
    read = partial(request.yard.reports.campaigns.compare, request.tenant_id, ids=_ids(request))
    return csv_download("campaigns", exports.of_campaigns(read, zone_of(request)))


@get("/reports/growth", scope=Scope.AUDIENCE_READ)
def growth(request: PageRequest) -> Html:
    period = period_of(request)
    lists = request.yard.reports.growth.of(request.tenant_id, period, request.query("list"))
    steps = [sum((one.steps[at] for one in lists), Turnover()) for at in range(len(period.starts))]
    series = [
        Series("Joined", "series-1", [step.joined for step in steps]),
        Series("Left", "series-3", [-step.left for step in steps]),
    ]
    sizes = [sum(step) for step in zip(*(one.sizes for one in lists), strict=True)]
    return request.render(
        "reports/growth.html",
        sizes=Chart(steps_of(period), [Series("Subscribers", "series-4", sizes)], lines=True),
        period=period,
        lists=lists,
        options=[(one.id, one.name) for one in request.yard.lists.all(request.tenant_id)],
        total=sum(steps, Turnover()),
        chart=Balance(steps_of(period), series),
    )


@get("/reports/growth/export", scope=Scope.AUDIENCE_READ)
def export_growth(request: PageRequest) -> Stream:
    period = period_of(request)
    lists = request.yard.reports.growth.of(request.tenant_id, period, request.query("list"))
    return csv_download("list growth", exports.of_growth(lists, period))


@get("/contacts/{contact_id:str}/timeline", scope=Scope.AUDIENCE_READ)
def timeline(request: PageRequest, contact_id: FromPath[str]) -> Html:
    contact = request.yard.contacts.get(request.tenant_id, contact_id)
    page = request.yard.reports.timeline.page(request.tenant_id, contact, request.paging(20))
    return request.render("reports/timeline.html", contact=contact, page=page)


def _ids(request: PageRequest) -> list[str]:
    return list(request.query_params.getall("campaign", []))


def _rates(campaigns: Sequence[Compared], zone: tzinfo) -> Chart | None:
    """None unless there is a line to draw."""
    series = [
        Series(deed.capitalize(), TONES[deed], [one.total.rate(deed) for one in campaigns])
        for deed in (Deed.OPENED, Deed.CLICKED)
    ]
    series = [one for one in series if sum(value is not None for value in one.values) > 1]
    days = [one.last_run_at.astimezone(zone) for one in campaigns]
    steps = [Step(f"{at.day} {at:%b}", one.name) for at, one in zip(days, campaigns, strict=True)]
    return Chart(steps, series, rates=True) if series else None


ROUTES = [compared, export_compared, growth, export_growth, timeline]

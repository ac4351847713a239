"""What the workspace has used, beside its limits."""

from collections.abc import Sequence
from datetime import date, timedelta

from mailyard.accounts.allowance import Measure
from mailyard.http.site import Html, PageRequest, get
from mailyard.http.site.charts import Chart, Series, Step
from mailyard.usage.meter import Day, Month, Product, month_after, month_before, month_of, read_month
from mailyard.usage.wording import can_buy_more

_MONTHS = 12
_PRODUCTS = {
    Product.CAMPAIGN: "Campaigns and sequences",
    Product.NOTIFICATION: "Notifications",
    Product.MAILBOX: "Mailboxes",
}


@get("/usage")
def usage_page(request: PageRequest) -> Html:
    usage, tenant_id = request.yard.usage, request.tenant_id
    statement = usage.statements.of(tenant_id)
    month = read_month(request.query("month")) or statement.month
    days = usage.meter.days(tenant_id, month, month_after(month) - timedelta(days=1))
    year = [statement.month]
    while len(year) < _MONTHS:
        year.insert(0, month_before(year[0]))
    months = usage.meter.months(tenant_id, year[0])
    first = min([month_of(request.member.tenant.created_at), *(one.month for one in months)])
    return request.render(
        "usage/usage.html",
        statement=statement,
        standing=statement.standing,
        before_review=usage.limiter.allowance_before_review(statement.standing),
        can_buy_more=any(can_buy_more(statement.standing, measure) for measure in Measure),
        month=month,
        earlier=month_before(month) if month > first else None,
        later=month_after(month) if month < statement.month else None,
        sent=sum(day.sends for day in days),
        by_day=_by_day(month, days),
        by_month=_by_month(year, months) if months else None,
    )


def _by_day(month: date, days: Sequence[Day]) -> Chart:
    dates = [month + timedelta(days=number) for number in range((month_after(month) - month).days)]
    sends = {(one.day, one.product): one.sends for one in days}
    return Chart(
        [Step(f"{one.day} {one:%b}", f"{one:%a} {one.day} {one:%B}") for one in dates],
        [
            Series(label, f"series-{number}", [sends.get((one, product), 0) for one in dates])
            for number, (product, label) in enumerate(_PRODUCTS.items(), 1)
        ],
    )


def _by_month(year: Sequence[date], months: Sequence[Month]) -> Chart:
    sends, overage = {one.month: one.sends for one in months}, {one.month: one.overage for one in months}
    series = [Series("Sends", "series-1", [sends.get(one, 0) - overage.get(one, 0) for one in year])]
    if any(overage.values()):
        series.append(Series("Billed as overage", "warn", [overage.get(one, 0) for one in year]))
    return Chart([Step(f"{one:%b}", f"{one:%B %Y}") for one in year], series)


ROUTES = [usage_page]

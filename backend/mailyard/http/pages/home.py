"""The first page: the three products, what is left to set up, and what the campaigns are doing."""

from datetime import timedelta

from mailyard.accounts.allowance import Measure
from mailyard.campaigns.model import Status
from mailyard.http.pages.campaign_standing import overview_refresh_seconds, standing_of
from mailyard.http.site import ANY_MEMBER, Html, PageRequest, get
from mailyard.http.webmail.request import OWN
from mailyard.notifications.history.search import Query
from mailyard.paging import Paging
from mailyard.usage.meter import Product

_UNDER_WAY = Paging(20)
_SHOWN = 5
_DAYS = 30


@get("/", scope=ANY_MEMBER)
def home(request: PageRequest) -> Html:
    if not request.may("/campaigns"):
        return request.redirect(OWN)
    yard, tenant_id = request.yard, request.tenant_id
    under_way = [
        standing_of(yard, campaign)
        for status in (Status.HELD, Status.PAUSED, Status.SENDING)
        for campaign in yard.campaigns.page(tenant_id, _UNDER_WAY, status).items
    ]
    upcoming = [standing_of(yard, campaign) for campaign in yard.campaigns.upcoming(tenant_id, _SHOWN)]
    standings = {one.campaign.id: one for one in under_way + upcoming}.values()
    runs = yard.runs.page(tenant_id, None, Paging(_UNDER_WAY.limit + _SHOWN)).items
    finished = [run for run in runs if run.finished_at][:_SHOWN]
    latest = yard.history.page(tenant_id, Query(), Paging(1)).items
    today = yard.clock().date()
    days = yard.usage.meter.days(tenant_id, today - timedelta(days=_DAYS - 1), today)
    return request.render(
        "home.html",
        days=_DAYS,
        sends={one: sum(day.sends for day in days if day.product is one) for one in Product},
        notified_at=latest[0].notification.created_at if latest else None,
        mailboxes=yard.usage.stock.count(Measure.MAILBOXES, [tenant_id])[tenant_id],
        domains=yard.domains.all(tenant_id),
        has_address=bool(yard.brands.get(tenant_id).postal_address),
        has_contacts=yard.contacts.any(tenant_id),
        has_template=bool(yard.templates.page(tenant_id, Paging(1)).items),
        has_sent=bool(runs),
        stuck=[one for one in standings if one.notice or one.campaign.status is Status.PAUSED],
        stopped_sequences=yard.sequences.stopped(tenant_id),
        sending=[one for one in standings if one.campaign.status is Status.SENDING and not one.notice],
        upcoming=[one.campaign for one in upcoming if not one.campaign.notice],
        results=[(run, yard.runs.counts(run.id), yard.runs.reactions(run.id)) for run in finished],
        refresh=overview_refresh_seconds(standings, yard.clock()),
    )


ROUTES = [home]

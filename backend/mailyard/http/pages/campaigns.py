"""Campaigns: the list, and the page that follows one as it goes out."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from litestar.params import FromPath

from mailyard.accounts.allowance import IN_REVIEW, SUSPENDED
from mailyard.campaigns.ab.design import LETTERS
from mailyard.campaigns.ab.trials import Trial
from mailyard.campaigns.campaigns import can_be_rewritten
from mailyard.campaigns.lateness import LATE
from mailyard.campaigns.model import Content, Status
from mailyard.campaigns.runs import Sample
from mailyard.errors import NotFound
from mailyard.http.pages.campaign_standing import Standing, overview_refresh_seconds, standing_of
from mailyard.http.site import Html, PageRequest, get, mail_frame
from mailyard.recovery.doubts import CAMPAIGN_IN_DOUBT
from mailyard.templates.model import Template
from mailyard.yard import Yard


@dataclass(frozen=True, slots=True)
class Label:
    """What tells a test's variant from the others."""

    subject: str
    template: str


@get("/campaigns")
def campaigns(request: PageRequest) -> Html:
    yard = request.yard
    status = next((one for one in Status if one == request.query("status")), None)
    page = yard.campaigns.page(request.tenant_id, request.paging(25), status)
    standings = [standing_of(yard, campaign) for campaign in page.items]
    return request.render(
        "campaigns/campaigns.html",
        page=page,
        status=status,
        standings=standings,
        audience_names=_audience_names(request),
        refresh=overview_refresh_seconds(standings, yard.clock()),
    )


@get("/campaigns/{campaign_id:str}")
def campaign(request: PageRequest, campaign_id: FromPath[str]) -> Html:
    found = request.yard.campaigns.get(request.tenant_id, campaign_id)
    if sequence_id := found.definition.content.sequence_id:
        return request.redirect(f"/sequences/{sequence_id}")
    return campaign_page(request, campaign_id)


@get("/campaigns/{campaign_id:str}/message")
def message(request: PageRequest, campaign_id: FromPath[str]) -> Html:
    content = _content(request, requested_standing(request, campaign_id))
    shown = request.yard.specimens.of(request.tenant_id, content, _variant(request, content)).message
    return mail_frame(shown.html if shown else "")


def requested_standing(request: PageRequest, campaign_id: str) -> Standing:
    found = request.yard.campaigns.get(request.tenant_id, campaign_id)
    return standing_of(request.yard, found, request.query("run"))


def campaign_page(request: PageRequest, campaign_id: str) -> Html:
    """The open page asks for itself again and again. It then needs neither the preview nor the estimate."""
    yard, tenant_id = request.yard, request.tenant_id
    standing = requested_standing(request, campaign_id)
    found, run, content = standing.campaign, standing.run, _content(request, standing)
    runs = yard.runs.page(tenant_id, campaign_id, request.paging(10))
    unsent = can_be_rewritten(found) and not found.has_runs
    trial = standing.trial
    variant = _variant(request, content, trial)
    return request.render(
        "campaigns/campaign.html",
        standing=standing,
        content=content,
        rewritable=can_be_rewritten(found),
        template=template_of(request, content),
        audience_names=_audience_names(request),
        reactions=yard.runs.reactions(run.id) if run else {},
        alerts=yard.run_guard.alerts(run.id) if run else [],
        samples=[[one.at.timestamp(), one.sent, one.not_sent] for one in _samples(yard, standing)],
        runs=runs,
        plain_notices=(LATE, CAMPAIGN_IN_DOUBT),
        awaits_operator=found.notice in (IN_REVIEW, SUSPENDED),
        waves=yard.waves.of(run) if run else [],
        trial=trial,
        variants_sent=[_label(request, one) for one in run.content.variants()] if run and trial else [],
        shown_variant=LETTERS[variant] if content.ab_test else None,
        outlook=yard.outlooks.of(found, run, standing.counts),
        counts_of=yard.runs.counts,
        refresh=standing.refresh_seconds(yard.clock()),
        specimen=None
        if request.htmx
        else yard.specimens.of(tenant_id, content, variant, proofread=can_be_rewritten(found)),
        estimate=yard.reach.estimate(tenant_id, content) if unsent and not request.htmx else None,
    )


def template_of(request: PageRequest, content: Content) -> Template | None:
    """None once it is deleted."""
    with suppress(NotFound):
        return request.yard.templates.get(request.tenant_id, content.template_id)
    return None


def _content(request: PageRequest, standing: Standing) -> Content:
    """What a chosen run sent, or else what the campaign sends now."""
    return (
        standing.run.content
        if standing.run and request.query("run")
        else standing.campaign.definition.content
    )


def _variant(request: PageRequest, content: Content, trial: Trial | None = None) -> int:
    """The one that is asked for, or else the winner, or else the first."""
    letters = list(LETTERS[: len(content.variants())])
    wanted = request.query("variant") or LETTERS[trial.ruling.winner if trial and trial.ruling else 0]
    return letters.index(wanted) if wanted in letters else 0


def _label(request: PageRequest, sent: Content) -> Label:
    template = template_of(request, sent)
    subject = sent.version_in(request.yard.templates, request.tenant_id).subject
    return Label(subject, template.name if template else "A deleted template")


def _audience_names(request: PageRequest) -> dict[str, str]:
    lists, segments = request.yard.lists.all(request.tenant_id), request.yard.segments.all(request.tenant_id)
    return {one.id: one.name for one in lists} | {one.id: one.name for one in segments}


def _samples(yard: Yard, standing: Standing) -> list[Sample]:
    """From nothing at the fire, to the counts that the page shows."""
    run, counts = standing.run, standing.counts
    if run is None:
        return []
    end = max(run.finished_at or yard.clock(), run.fired_at + timedelta(seconds=1))  # A chart needs a width.
    between = [one for one in yard.runs.progress(run.id) if run.fired_at < one.at < end]
    return [Sample(run.fired_at, 0, 0), *between, Sample(end, counts.sent, counts.not_sent)]


ROUTES = [campaigns, campaign, message]

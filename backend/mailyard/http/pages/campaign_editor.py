"""The form that makes or changes a campaign."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from litestar.params import FromPath

from mailyard.campaigns.ab.design import AbTest, Variant
from mailyard.campaigns.campaigns import can_be_rewritten
from mailyard.campaigns.model import DEFAULT_GRACE, Campaign, Content, Definition, Priority, header_address
from mailyard.campaigns.schedule import Local, Schedule, zone, zone_names
from mailyard.errors import Conflict, Invalid
from mailyard.http.pages.ab_tests import typed_test
from mailyard.http.pages.campaign_timing import DAYS, WEEKDAYS, Timing
from mailyard.http.pages.campaigns import template_of
from mailyard.http.pages.template_proofs import default_sender
from mailyard.http.pages.tracking import with_tracking
from mailyard.http.site import Html, PageRequest, Scope, get, post
from mailyard.http.site.forms import Fields
from mailyard.ids import new_id
from mailyard.mail.addresses import NamedAddress
from mailyard.paging import Paging

_CAMPAIGN_ID = re.compile("cam_[0-9a-f]{27}")
_MINUTE = timedelta(minutes=1)
_FIRES_SHOWN = 3


@get("/campaigns/new", scope=Scope.CAMPAIGNS_WRITE)
def new_campaign(request: PageRequest) -> Html:
    return _editor(request)


@post("/campaigns/new")
def create_campaign(request: PageRequest) -> Html:
    """The form brings its campaign's id, so posting it twice makes one campaign."""
    with request.on_refusal(_editor):
        if not _CAMPAIGN_ID.fullmatch(campaign_id := request.fields["campaign_id"]):
            raise Invalid("This form is out of date, so nothing was saved. Submit it again.")
        definition, schedule = _typed(request)
        made = request.yard.campaigns.create(request.tenant_id, definition, schedule, campaign_id)
        if _essence(made.definition) != _essence(definition) or schedule not in (None, made.schedule):
            raise Conflict(
                f"This form has already made “{made.definition.name}”, which was not changed. "
                "Edit that campaign, or submit this again to make another."
            )
    return _saved(request, made)


@get("/campaigns/{campaign_id:str}/edit", scope=Scope.CAMPAIGNS_WRITE)
def edit_campaign(request: PageRequest, campaign_id: FromPath[str]) -> Html:
    return _editor(request, campaign_id)


@post("/campaigns/{campaign_id:str}/edit")
def save_campaign(request: PageRequest, campaign_id: FromPath[str]) -> Html:
    campaigns = request.yard.campaigns
    found = campaigns.get(request.tenant_id, campaign_id)
    with request.on_refusal(_editor, campaign_id):
        if "when" in request.fields:
            definition, schedule = _typed(request, found)
        else:  # The short form of a campaign that has gone out.
            definition, schedule = _paced(request.fields, found.definition), found.schedule
        saved = campaigns.edit(request.tenant_id, campaign_id, definition, schedule)
    return _saved(request, saved)


@post("/campaigns/fires")
def next_fires(request: PageRequest) -> Html:
    """What the typed rhythm means, in its own zone."""
    try:
        schedule = Timing.typed(request.fields).recurring()
        fires: list[datetime] = [schedule.first(request.yard.clock())]
    except Invalid as refusal:
        return request.render("campaigns/fires.html", schedule=None, cause=refusal.cause)
    while len(fires) < _FIRES_SHOWN and (following := schedule.after(fires[-1])):
        fires.append(following)
    clocks = zone(schedule.timezone)
    local = [
        schedule.wall_of(fire) if isinstance(schedule, Local) else fire.astimezone(clocks) for fire in fires
    ]
    return request.render("campaigns/fires.html", schedule=schedule, fires=local)


def _typed(request: PageRequest, before: Campaign | None = None) -> tuple[Definition, Schedule | None]:
    fields = request.fields
    schedule = Timing.typed(fields).schedule(before.schedule if before else None, request.yard.clock())
    content = Content(
        sender=header_address(fields["from"], "from"),
        template_id=fields["template_id"],
        list_ids=tuple(dict.fromkeys(fields.all("list_id"))),
        exclude_list_ids=tuple(dict.fromkeys(fields.all("exclude_list_ids"))),
        segment_ids=tuple(dict.fromkeys(fields.all("segment_ids"))),
        exclude_segment_ids=tuple(dict.fromkeys(fields.all("exclude_segment_ids"))),
        reply_to=header_address(fields["reply_to"], "reply_to") if fields["reply_to"].strip() else None,
    )
    if before:
        old = before.definition.content
        keeps_pin = schedule and content.template_id == old.template_id and "use_latest" not in fields
        content = replace(content, template_version=old.template_version if keeps_pin else None)
    content = with_tracking(content, fields, before.definition.content if before else None)
    pinned = before.definition.content.ab_test if before and schedule and "use_latest" not in fields else None
    content = replace(content, ab_test=typed_test(fields, pinned), cap_exempt="cap_exempt" in fields)
    minutes = fields.integer("grace_minutes")
    grace = DEFAULT_GRACE if minutes is None else minutes * _MINUTE
    definition = _paced(fields, Definition(fields["name"], content, grace=grace))
    if fields["when"] == "now":
        request.yard.campaigns.check(request.tenant_id, definition)
    return definition, schedule


def _paced(fields: Fields, definition: Definition) -> Definition:
    """With what may change at any time."""
    priority = next((one for one in Priority if one == fields["priority"]), Priority.NORMAL)
    rate = fields.integer("rate_per_minute")
    return replace(definition, name=fields["name"], priority=priority, rate_per_minute=rate)


def _essence(definition: Definition) -> Definition:
    """Without what storing it changes."""
    content = definition.content.unpinned()
    return replace(definition, name=" ".join(definition.name.split()), content=content)


def _saved(request: PageRequest, campaign: Campaign) -> Html:
    if request.fields["when"] == "now":
        return request.redirect(f"/campaigns/{campaign.id}#send")
    return request.redirect(
        f"/campaigns/{campaign.id}", "Saved." if campaign.schedule else "Saved as a draft."
    )


def _editor(request: PageRequest, campaign_id: str | None = None) -> Html:
    yard, tenant_id = request.yard, request.tenant_id
    campaign = yard.campaigns.get(tenant_id, campaign_id) if campaign_id else None
    definition = campaign.definition if campaign else None
    timing = Timing.of(campaign.schedule if campaign else None)
    if request.query("when") == "at" and timing.when == "draft":
        timing = replace(timing, when="at")
    posted_id = "" if isinstance(request.refusal, Conflict) else request.fields["campaign_id"]
    return request.render(
        "campaigns/editor.html",
        campaign=campaign,
        new_id=posted_id if _CAMPAIGN_ID.fullmatch(posted_id) else new_id("cam"),
        rewritable=campaign is None or can_be_rewritten(campaign),
        sender=definition.content.sender if definition else likely_sender(request),
        lists=yard.lists.all(tenant_id),
        segments=yard.segments.all(tenant_id),
        templates=yard.templates.all(tenant_id),
        template=template_of(request, definition.content) if definition else None,
        grace_minutes=(definition.grace if definition else DEFAULT_GRACE) // _MINUTE,
        timing=timing,
        ab_defaults=AbTest((Variant(), Variant())),
        cap=yard.marketing_cap.get(tenant_id),
        zones=zone_names().values(),
        weekdays=WEEKDAYS,
        days=DAYS,
    )


def likely_sender(request: PageRequest) -> NamedAddress:
    for latest in request.yard.campaigns.page(request.tenant_id, Paging(1)).items:
        return latest.definition.content.sender
    return NamedAddress(default_sender(request), request.member.tenant.name)


ROUTES = [new_campaign, create_campaign, edit_campaign, save_campaign, next_fires]

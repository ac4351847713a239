"""Segments: the list, and the builder with its live count."""

from contextlib import suppress
from typing import Any

from litestar.params import FromPath
from litestar.response import Stream

from mailyard.audience.search import Selection
from mailyard.audience.segments import checking, words
from mailyard.audience.segments.rules import OPS, TAKES, Condition, Field, Group, Op, parts_of
from mailyard.errors import Invalid, NotFound
from mailyard.http.downloads import csv_download
from mailyard.http.pages import segment_rules
from mailyard.http.site import Html, PageRequest, Scope, get, post
from mailyard.paging import Paging

_CAMPAIGNS_OFFERED = 100
_ATTRIBUTES_OFFERED = 300
_QUIET = (
    Condition(Field.ADDED, Op.NOT_WITHIN_DAYS, 90),
    Condition(Field.OPENED, Op.NOT_WITHIN_DAYS, 90),
    Condition(Field.REPLIED, Op.NOT_WITHIN_DAYS, 90),
)
_STARTS = {
    "Recent clickers": Group(conditions=(Condition(Field.CLICKED, Op.WITHIN_DAYS, 30),)),
    "New contacts": Group(conditions=(Condition(Field.ADDED, Op.WITHIN_DAYS, 30),)),
    "Gone quiet": Group(conditions=_QUIET),
}


@get("/segments")
def segments(request: PageRequest) -> Html:
    found = request.yard.segments.all(request.tenant_id)
    names = request.yard.lists.names(request.tenant_id)
    names |= _campaigns_named(request, Group(groups=tuple(one.rules for one in found)))
    summaries = {one.id: words.describe(one.rules, names) for one in found}
    return request.render("segments/segments.html", segments=found, summaries=summaries, starts=_STARTS)


@get("/segments/new", scope=Scope.AUDIENCE_WRITE)
def new_segment(request: PageRequest) -> Html:
    return _builder(request)


@post("/segments/new")
def create_segment(request: PageRequest) -> Html:
    with request.on_refusal(_builder):
        rules = segment_rules.typed(request.fields)
        made = request.yard.segments.create(request.tenant_id, request.fields["name"], rules)
    return request.redirect(f"/segments/{made.id}", "Segment saved.")


@get("/segments/{segment_id:str}")
def segment(request: PageRequest, segment_id: FromPath[str]) -> Html:
    return _builder(request, segment_id)


@post("/segments/{segment_id:str}")
def save_segment(request: PageRequest, segment_id: FromPath[str]) -> Html:
    with request.on_refusal(_builder, segment_id):
        rules = segment_rules.typed(request.fields)
        request.yard.segments.update(request.tenant_id, segment_id, request.fields["name"], rules)
    return request.redirect(f"/segments/{segment_id}", "Segment saved.")


@post("/segments/{segment_id:str}/delete")
def delete_segment(request: PageRequest, segment_id: FromPath[str]) -> Html:
    with request.on_refusal(_builder, segment_id):
        request.yard.segments.delete(request.tenant_id, segment_id)
    return request.redirect("/segments", "Segment deleted. Its people are still under Contacts.")


@post("/segments/{segment_id:str}/count", scope=Scope.AUDIENCE_READ)
def count_segment(request: PageRequest, segment_id: FromPath[str]) -> Html:
    """For the row of one that has not been counted."""
    yard, tenant_id = request.yard, request.tenant_id
    size = yard.census.of(tenant_id, yard.segments.get(tenant_id, segment_id)).people
    return request.render("segments/size.html", one={"size": size, "counted_at": yard.clock()})


@get("/segments/{segment_id:str}/export")
def export_segment(request: PageRequest, segment_id: FromPath[str]) -> Stream:
    found = request.yard.segments.get(request.tenant_id, segment_id)
    return csv_download(
        found.name, request.yard.exports.contacts(request.tenant_id, Selection(rules=found.rules))
    )


@post("/segments/rules")
def redraw_rules(request: PageRequest) -> Html:
    """After a menu has changed, or to add or remove a row."""
    add, remove = request.query("add"), request.query("remove")
    rules = segment_rules.edited(segment_rules.typed(request.fields), add, remove)
    return request.render("segments/rules.html", added=add, removed=remove, **_menus(request, rules))


@post("/segments/matches", scope=Scope.AUDIENCE_READ)
def matches(request: PageRequest) -> Html:
    yard, tenant_id = request.yard, request.tenant_id
    try:
        rules = yard.segments.checked(tenant_id, segment_rules.typed(request.fields))
    except (Invalid, NotFound) as refusal:
        return request.render("segments/matches.html", count=None, cause=refusal.cause)
    segment_id = request.fields["segment_id"]
    if segment_id and (saved := yard.segments.get(tenant_id, segment_id)).rules == rules:
        return request.render("segments/matches.html", count=yard.census.of(tenant_id, saved))
    return request.render(
        "segments/matches.html", count=yard.census.count(tenant_id, rules), unsaved=segment_id
    )


def _builder(request: PageRequest, segment_id: str | None = None) -> Html:
    found = request.yard.segments.get(request.tenant_id, segment_id) if segment_id else None
    name = found.name if found else request.query("start")
    if f"{segment_rules.ROOT}.match" in request.fields:
        rules = segment_rules.typed(request.fields)
    else:
        rules = found.rules if found else _STARTS.get(name, Group(conditions=(segment_rules.BLANK,)))
    tags = request.yard.search.tags(request.tenant_id)
    return request.render(
        "segments/builder.html", segment=found, name=name, tags=tags, **_menus(request, rules)
    )


def _menus(request: PageRequest, rules: Group) -> dict[str, Any]:
    yard, tenant_id = request.yard, request.tenant_id
    attributes = sorted(yard.members.attribute_names(tenant_id))[:_ATTRIBUTES_OFFERED]
    attributes += (one.attribute for one in rules.every_condition() if one.attribute)
    recent = yard.campaigns.page(tenant_id, Paging(_CAMPAIGNS_OFFERED)).items
    return {
        "rules": rules,
        "attributes": sorted(set(attributes), key=lambda name: (name.casefold(), name)),
        "lists": yard.lists.names(tenant_id),
        "campaigns": {one.id: one.definition.name for one in recent} | _campaigns_named(request, rules),
        "has_room": len(list(rules.every_condition())) < checking.MAX_CONDITIONS,
        "max_depth": checking.MAX_DEPTH,
        "ops": OPS,
        "takes": TAKES,
        "parts_of": parts_of,
        "words": words,
    }


def _campaigns_named(request: PageRequest, rules: Group) -> dict[str, str]:
    names = {}
    for campaign_id in {one.campaign_id for one in rules.every_condition()} - {""}:
        with suppress(NotFound):
            names[campaign_id] = request.yard.campaigns.name_of(request.tenant_id, campaign_id)
    return names


ROUTES = [
    segments,
    new_segment,
    create_segment,
    segment,
    save_segment,
    delete_segment,
    count_segment,
    export_segment,
    redraw_rules,
    matches,
]

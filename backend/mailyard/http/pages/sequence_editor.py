"""The form that makes or changes a sequence. Its steps change on the page, and are saved together."""

import re

from litestar.params import FromPath

from mailyard.campaigns.model import header_address
from mailyard.campaigns.schedule import zone_names
from mailyard.errors import Conflict, Invalid
from mailyard.http.pages.campaign_editor import likely_sender
from mailyard.http.pages.sequence_rows import Row, rearranged, typed_rows
from mailyard.http.site import Html, PageRequest, Scope, get, post
from mailyard.http.site.forms import Fields
from mailyard.ids import new_id
from mailyard.sequences.model import MAX_STEPS, Exits, Plan, Sequence, Start, Status, Trigger, at_step
from mailyard.sequences.steps import new_step_id

_SEQUENCE_ID = re.compile("seq_[0-9a-f]{27}")


@get("/sequences/new", scope=Scope.CAMPAIGNS_WRITE)
def new_sequence(request: PageRequest) -> Html:
    return _editor(request)


@post("/sequences/new")
def create_sequence(request: PageRequest) -> Html:
    """The form brings its sequence's id, so posting it twice makes one sequence."""
    with request.on_refusal(_editor):
        if not _SEQUENCE_ID.fullmatch(sequence_id := request.fields["sequence_id"]):
            raise Invalid("This form is out of date, so nothing was saved. Submit it again.")
        plan = _typed(request.fields).checked()
        made = request.yard.sequences.create(request.tenant_id, plan, sequence_id)
        if made.plan != plan:
            raise Conflict(f"This form has already made “{made.plan.name}”. Submit it again to make another.")
    return request.redirect(f"/sequences/{made.id}", "Saved as a draft.")


@get("/sequences/{sequence_id:str}/edit", scope=Scope.CAMPAIGNS_WRITE)
def edit_sequence(request: PageRequest, sequence_id: FromPath[str]) -> Html:
    return _editor(request, sequence_id)


@post("/sequences/{sequence_id:str}/edit")
def save_sequence(request: PageRequest, sequence_id: FromPath[str]) -> Html:
    sequences = request.yard.sequences
    sequences.get(request.tenant_id, sequence_id)
    with request.on_refusal(_editor, sequence_id):
        sequences.edit(
            request.tenant_id, sequence_id, _typed(request.fields), request.fields.integer("revision")
        )
    return request.redirect(f"/sequences/{sequence_id}", "Saved.")


@post("/sequences/steps")
def rearrange_steps(request: PageRequest) -> Html:
    """Stores nothing."""
    fields, yard = request.fields, request.yard
    sequence = yard.sequences.get(request.tenant_id, fields["editing"]) if fields["editing"] else None
    before = typed_rows(fields)
    rows = rearranged(before, fields["do"], max(0, fields.integer("at") or 0))
    added = next((row.id for row in rows if row not in before), None)
    return request.render("sequences/rows.html", added=added, **_of_rows(request, sequence, rows))


def _typed(fields: Fields) -> Plan:
    start = next((one for one in Start if one == fields["trigger.type"]), Start.JOINED)
    trigger = Trigger(
        start,
        form_id=fields["trigger.form_id"] if start is Start.FORM else None,
        tag=fields["trigger.tag"] if start is Start.TAG else None,
        event=fields["trigger.event"] if start is Start.EVENT else None,
        include_imports="trigger.include_imports" in fields,
    )
    tags, events = _lines(fields["exits.tags"]), _lines(fields["exits.events"])
    steps = []
    for index, row in enumerate(typed_rows(fields)):
        with at_step(index):
            steps.append(row.step())
    return Plan(
        name=fields["name"],
        list_id=fields["list_id"],
        sender=header_address(fields["from"], "from"),
        reply_to=header_address(fields["reply_to"], "reply_to") if fields["reply_to"].strip() else None,
        track="track" in fields,
        cap_exempt="cap_exempt" in fields,
        timezone=fields["timezone"],
        trigger=trigger,
        exits=Exits("exits.reply" in fields, tags, events, fields["exits.segment_id"]),
        steps=tuple(steps),
    )


def _lines(text: str) -> tuple[str, ...]:
    return tuple(filter(str.strip, text.splitlines()))


def _editor(request: PageRequest, sequence_id: str | None = None) -> Html:
    yard, tenant_id, refusal = request.yard, request.tenant_id, request.refusal
    sequence = yard.sequences.get(tenant_id, sequence_id) if sequence_id else None
    if sequence and sequence.status is Status.ARCHIVED and not refusal:
        return request.redirect(
            f"/sequences/{sequence.id}", "It is archived. Duplicate it to use it again.", "info"
        )
    plan = sequence.plan if sequence else Plan("", request.query("list_id"), likely_sender(request))
    rows = list(map(Row.of, plan.steps)) if sequence else [Row(new_step_id(), "email")]
    # After a conflict, its author has been told, and may save again.
    kept = Fields() if isinstance(refusal, Conflict) else request.fields
    return request.render(
        "sequences/editor.html",
        plan=plan,
        new_id=kept["sequence_id"] if _SEQUENCE_ID.fullmatch(kept["sequence_id"]) else new_id("seq"),
        revision=kept["revision"] or (sequence and sequence.revision),
        lists=yard.lists.all(tenant_id),
        forms=yard.forms.all(tenant_id),
        tags=yard.search.tags(tenant_id),
        zones=zone_names().values(),
        added=None,
        **_of_rows(request, sequence, typed_rows(request.fields) if refusal else rows),
    )


def _of_rows(request: PageRequest, sequence: Sequence | None, rows: list[Row]) -> dict[str, object]:
    yard = request.yard
    return {
        "sequence": sequence,
        "rows": rows,
        "is_full": len(rows) >= MAX_STEPS,
        "people": yard.enrolments.census(sequence).at_step if sequence else {},
        "templates": {one.id: one for one in yard.templates.all(request.tenant_id)},
        "segments": yard.segments.all(request.tenant_id),
    }


ROUTES = [new_sequence, create_sequence, edit_sequence, save_sequence, rearrange_steps]

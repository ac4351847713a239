"""Making and changing a sign-up form."""

import re

from litestar.params import FromPath

from mailyard.audience.imports.cells import tags_cell
from mailyard.errors import Invalid
from mailyard.http.pages.contact_table import typed_tags
from mailyard.http.pages.template_proofs import default_sender
from mailyard.http.site import Html, PageRequest, Scope, get, post
from mailyard.http.site.forms import Fields
from mailyard.signup.definitions import MAX_FIELDS, PARAGRAPHS
from mailyard.signup.model import Definition, Form, Kind, Question, Wording


@get("/forms/new", scope=Scope.AUDIENCE_WRITE)
def new_form(request: PageRequest) -> Html:
    return _editor(request, None)


@post("/forms/new")
def create_form(request: PageRequest) -> Html:
    with request.on_refusal(_editor, None):
        form = _save(request, None)
    return request.redirect(f"/forms/{form.id}", "Form created. Share its link, or put it on your site.")


@get("/forms/{form_id:str}/edit", scope=Scope.AUDIENCE_WRITE)
def edit_form(request: PageRequest, form_id: FromPath[str]) -> Html:
    return _editor(request, request.yard.forms.get(request.tenant_id, form_id))


@post("/forms/{form_id:str}/edit")
def update_form(request: PageRequest, form_id: FromPath[str]) -> Html:
    form = request.yard.forms.get(request.tenant_id, form_id)
    with request.on_refusal(_editor, form):
        _save(request, form)
    return request.redirect(f"/forms/{form.id}", "Form saved.")


def _save(request: PageRequest, form: Form | None) -> Form:
    fields, forms, rows = request.fields, request.yard.forms, _rows(request.fields)
    definition = Definition(
        fields["name"],
        fields["from"],
        tuple(fields.all("list_ids")),
        bool(fields["choose_lists"]),
        tuple(typed_tags(fields["tags"])),
        tuple(_question(fields, row) for row in rows),
        Wording(*(fields[f"wording.{name}"] for name in Wording.__struct_fields__)),
        fields["sent_url"],
        fields["confirmed_url"],
        tuple(fields["sites"].replace(",", " ").split()),
        form.definition.open if form else True,
        fields["locale"],
    )
    try:
        if form:
            return forms.update(request.tenant_id, form.id, definition)
        return forms.create(request.tenant_id, definition)
    except Invalid as fault:  # The page has empty rows too, so it numbers them otherwise.
        field = re.sub(r"(?<=^fields\.)\d+", lambda index: str(rows[int(index[0])]), fault.field or "")
        raise Invalid(fault.cause, field=field or None) from None


def _rows(fields: Fields) -> list[int]:
    return [row for row in range(MAX_FIELDS) if fields[f"fields.{row}.label"] or fields[f"fields.{row}.name"]]


def _question(fields: Fields, row: int) -> Question:
    label, name, kind, required, options = (
        fields[f"fields.{row}.{part}"] for part in ("label", "name", "kind", "required", "options")
    )
    name = name.strip() or "_".join(re.findall(r"\w+", label.lower()))
    known = Kind(kind) if kind in tuple(Kind) else Kind.TEXT
    return Question(name, label, known, bool(required), tuple(options.splitlines()))


def _editor(request: PageRequest, form: Form | None) -> Html:
    lists = request.yard.lists.all(request.tenant_id)
    if form:
        definition = form.definition
    else:
        list_ids = (lists[0].id,) if len(lists) == 1 else (request.query("list_id"),)
        definition = Definition(
            "", default_sender(request), list_ids, fields=(Question("first_name", "First name"),)
        )
    return request.render(
        "signup/editor.html",
        form=form,
        definition=definition,
        tags=tags_cell(list(definition.tags)),
        lists=lists,
        attributes=request.yard.members.attribute_names(request.tenant_id),
        shown=_rows(request.fields) if request.refusal else range(len(definition.fields)),
        max_fields=MAX_FIELDS,
        paragraphs=PARAGRAPHS,
    )


ROUTES = [new_form, create_form, edit_form, update_form]

"""Templates: the list, the editor and the history."""

from dataclasses import replace

from litestar.params import FromPath

from mailyard.http.pages import template_drafts, template_gallery, template_variants
from mailyard.http.pages.template_drafts import desk_of, settle
from mailyard.http.pages.template_editor import editor_page, first_contact
from mailyard.http.pages.template_form import based_on, checked_format, typed_source, values_of
from mailyard.http.site import Html, PageRequest, Scope, get, post
from mailyard.notifications.people.names import CHANNEL_LABELS
from mailyard.templates import blanks
from mailyard.templates.autosave.copies import NEW
from mailyard.templates.model import Template
from mailyard.templates.source import Format, Source


@get("/templates")
def templates(request: PageRequest) -> Html:
    page = request.yard.templates.page(request.tenant_id, request.paging())
    unsaved = request.yard.working_copies.unsaved(request.tenant_id, request.member.user_id)
    return request.render("templates/templates.html", page=page, unsaved=unsaved)


@get("/templates/new", scope=Scope.TEMPLATES_WRITE)
def new_template(request: PageRequest) -> Html:
    if not request.query("format"):
        return template_gallery.gallery(request)
    return _new_editor(request, checked_format(request.query("format")))


@post("/templates/new")
def create_template(request: PageRequest) -> Html:
    fields, written_in = request.fields, checked_format(request.fields["format"])
    with request.on_refusal(_new_editor, written_in):
        template = request.yard.templates.create(
            request.tenant_id, fields["name"], fields["subject"], _source(request), fields["text"]
        )
    settle(request, desk_of(request, NEW, written_in))
    return _saved(request, template)


@get("/templates/{template_id:str}")
def edit_template(request: PageRequest, template_id: FromPath[str]) -> Html:
    if not request.may(request.scope["path"], "POST"):
        latest = request.yard.templates.get(request.tenant_id, template_id).version
        return request.redirect(f"/templates/{template_id}/versions/{latest}")
    return _editor(request, template_id)


@post("/templates/{template_id:str}")
def save_template(request: PageRequest, template_id: FromPath[str]) -> Html:
    fields, latest = request.fields, request.yard.templates.version(request.tenant_id, template_id)
    with request.on_refusal(_editor, template_id):
        template = request.yard.templates.update(
            request.tenant_id,
            template_id,
            name=fields["name"],
            subject=fields["subject"],
            html=_source(request),
            text=fields["text"],
            based_on=based_on(request, latest, "", fields["version"]),
        )
    settle(request, desk_of(request, template_id))
    return _saved(request, template)


@post("/templates/{template_id:str}/duplicate")
def duplicate_template(request: PageRequest, template_id: FromPath[str]) -> Html:
    copy = request.yard.templates.duplicate(request.tenant_id, template_id)
    return request.redirect(f"/templates/{copy.id}", "This is the copy.")


@post("/templates/{template_id:str}/delete")
def delete_template(request: PageRequest, template_id: FromPath[str]) -> Html:
    request.yard.templates.delete(request.tenant_id, template_id)
    request.yard.working_copies.forget(request.tenant_id, template_id)
    return request.redirect("/templates", "Template deleted.")


@get("/templates/{template_id:str}/versions")
def history(request: PageRequest, template_id: FromPath[str]) -> Html:
    template = request.yard.templates.get(request.tenant_id, template_id)
    page = request.yard.templates.history(request.tenant_id, template_id, request.paging())
    return request.render("templates/history.html", template=template, page=page)


@get("/templates/{template_id:str}/versions/{number:int}")
def view_version(request: PageRequest, template_id: FromPath[str], number: FromPath[int]) -> Html:
    return request.render(
        "templates/version.html",
        template=request.yard.templates.get(request.tenant_id, template_id),
        version=request.yard.templates.version(request.tenant_id, template_id, number),
        contact_email=first_contact(request),
        channels=CHANNEL_LABELS,
    )


@post("/templates/{template_id:str}/versions/{number:int}/restore")
def restore_version(request: PageRequest, template_id: FromPath[str], number: FromPath[int]) -> Html:
    template = request.yard.templates.restore(request.tenant_id, template_id, number)
    return request.redirect(f"/templates/{template_id}", f"Restored as version {template.version}.")


def _new_editor(request: PageRequest, written_in: Format) -> Html:
    return editor_page(request, values_of(blanks.blank(written_in)))


def _editor(request: PageRequest, template_id: str) -> Html:
    template = request.yard.templates.get(request.tenant_id, template_id)
    latest = request.yard.templates.version(request.tenant_id, template_id, template.version)
    values = values_of(latest, name=template.name, version=latest.number)
    return editor_page(request, values, latest, saved=latest.written)


def _source(request: PageRequest) -> Source:
    source = typed_source(request)
    if request.fields["then"] == "html" and source.format is Format.BLOCKS:
        return replace(source, format=Format.HTML, design="")
    return source


def _saved(request: PageRequest, template: Template) -> Html:
    if request.fields["then"] == "campaign":
        return request.redirect(f"/campaigns/new?template_id={template.id}")
    return request.redirect(f"/templates/{template.id}", f"Saved as version {template.version}.")


ROUTES = [
    templates,
    new_template,
    create_template,
    edit_template,
    save_template,
    duplicate_template,
    delete_template,
    history,
    view_version,
    restore_version,
    *template_drafts.ROUTES,
    *template_gallery.ROUTES,
    *template_variants.ROUTES,
]

"""Templates and their versions."""

from dataclasses import asdict
from typing import Any

from litestar import Response, Router
from litestar.params import FromPath, JSONBody

from mailyard.http.api.template_bodies import (
    MessageOut,
    NewTemplate,
    TemplateChange,
    TemplateOut,
    TemplateSummary,
    VariantOut,
    VersionOut,
    VersionSummary,
)
from mailyard.http.rest import ApiRequest, Collection, Once, Paged, Scope, delete, get, patch, post
from mailyard.templates.model import Template, TemplateVersion


@post("/", scope=Scope.TEMPLATES_WRITE)
def create_template(request: ApiRequest, data: JSONBody[NewTemplate], once: Once) -> Response[TemplateOut]:
    """Mailchimp's common merge tags are converted. Any other, or a syntax error, is refused."""

    def create(new: str) -> TemplateOut:
        brand = request.yard.brands.get(request.tenant_id)
        variants = [variant.typed(brand) for variant in data.variants]
        template = request.yard.templates.create(
            request.tenant_id, data.name, data.subject, data.source(brand), data.text, new, variants
        )
        return template_out(request, template)

    return once(data, "tpl", create)


@get("/", scope=Scope.TEMPLATES_READ)
def list_templates(request: ApiRequest, paging: Paged) -> Collection[TemplateSummary]:
    return Collection.page(request.yard.templates.page(request.tenant_id, paging), TemplateSummary.of)


@get("/{template_id:str}", scope=Scope.TEMPLATES_READ)
def get_template(request: ApiRequest, template_id: FromPath[str]) -> TemplateOut:
    return template_out(request, request.yard.templates.get(request.tenant_id, template_id))


@patch("/{template_id:str}", scope=Scope.TEMPLATES_WRITE)
def update_template(
    request: ApiRequest, template_id: FromPath[str], data: JSONBody[TemplateChange]
) -> TemplateOut:
    """Any change but of the name makes a new version. Scheduled campaigns keep theirs."""
    latest = request.yard.templates.version(request.tenant_id, template_id)
    brand = request.yard.brands.get(request.tenant_id)
    source = data.source(brand, latest.written)
    changed = source != latest.written
    # What it leaves out of a source comes from `latest`, which another save must not have overtaken.
    based_on = latest.number if changed and data.version is None else data.version
    template = request.yard.templates.update(
        request.tenant_id,
        template_id,
        name=data.name,
        subject=data.subject,
        html=source if changed else None,
        text=(data.text or "") if "text" in data.model_fields_set else None,
        variants=None if data.variants is None else [variant.typed(brand) for variant in data.variants],
        based_on=based_on,
    )
    return template_out(request, template)


@delete("/{template_id:str}", scope=Scope.TEMPLATES_WRITE)
def delete_template(request: ApiRequest, template_id: FromPath[str]) -> None:
    """Campaigns keep the versions that they pinned."""
    request.yard.templates.delete(request.tenant_id, template_id)
    request.yard.working_copies.forget(request.tenant_id, template_id)


@post("/{template_id:str}/duplicate", scope=Scope.TEMPLATES_WRITE)
def duplicate_template(request: ApiRequest, template_id: FromPath[str], once: Once) -> Response[TemplateOut]:
    templates = request.yard.templates
    return once(
        None,
        "tpl",
        lambda new: template_out(request, templates.duplicate(request.tenant_id, template_id, new)),
    )


@get("/{template_id:str}/versions", scope=Scope.TEMPLATES_READ)
def list_versions(
    request: ApiRequest, template_id: FromPath[str], paging: Paged
) -> Collection[VersionSummary]:
    return Collection.page(
        request.yard.templates.history(request.tenant_id, template_id, paging), VersionSummary.of
    )


@get("/{template_id:str}/versions/{number:int}", scope=Scope.TEMPLATES_READ)
def get_version(request: ApiRequest, template_id: FromPath[str], number: FromPath[int]) -> VersionOut:
    version = request.yard.templates.version(request.tenant_id, template_id, number)
    return VersionOut(template_id=template_id, number=number, **_content(version))


@post("/{template_id:str}/versions/{number:int}/restore", scope=Scope.TEMPLATES_WRITE, status_code=200)
def restore_version(request: ApiRequest, template_id: FromPath[str], number: FromPath[int]) -> TemplateOut:
    """Save an earlier version again, as the newest."""
    return template_out(request, request.yard.templates.restore(request.tenant_id, template_id, number))


def template_out(request: ApiRequest, template: Template) -> TemplateOut:
    version = request.yard.templates.version(request.tenant_id, template.id, template.version)
    return TemplateOut(**(asdict(template) | _content(version)))


def _content(version: TemplateVersion) -> dict[str, Any]:
    variants = [
        VariantOut(channel=one.channel, locale=one.locale, **MessageOut.fields_of(one))
        for one in version.variants
    ]
    return {**MessageOut.fields_of(version), "variants": variants}


_HANDLERS = [
    create_template,
    list_templates,
    get_template,
    update_template,
    delete_template,
    duplicate_template,
    list_versions,
    get_version,
    restore_version,
]
ROUTES = [Router("/templates", tags=["Templates"], route_handlers=_HANDLERS)]

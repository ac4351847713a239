"""The editor of one variant of a template. Saving it makes a new version of the whole."""

from litestar.params import FromPath

from mailyard.http.pages.template_drafts import NEW_LANGUAGE, desk_of, settle
from mailyard.http.pages.template_editor import editor_page
from mailyard.http.pages.template_form import based_on, typed_variant, values_of
from mailyard.http.site import Html, PageRequest, Scope, get, post
from mailyard.providers.model import Channel
from mailyard.templates.autosave.copies import NEW
from mailyard.templates.drafts import Variant

_VARIANT = "/templates/{template_id:str}/variants/{key:str}"


@get(_VARIANT, scope=Scope.TEMPLATES_WRITE)
def edit_variant(request: PageRequest, template_id: FromPath[str], key: FromPath[str]) -> Html:
    return _editor(request, template_id, key)


@post(_VARIANT)
def save_variant(request: PageRequest, template_id: FromPath[str], key: FromPath[str]) -> Html:
    templates = request.yard.templates
    latest = templates.version(request.tenant_id, template_id)
    with request.on_refusal(_editor, template_id, key):
        variant, seen = typed_variant(request), based_on(request, latest, key, request.fields["version"])
        variants = [*latest.variants_but(key), variant]
        saved = templates.update(request.tenant_id, template_id, variants=variants, based_on=seen)
    if key in (NEW, NEW_LANGUAGE) or len(variants) == len(latest.variants):
        settle(request, desk_of(request, template_id, key))
    return request.redirect(
        f"/templates/{template_id}/variants/{variant.key}", f"Saved as version {saved.version}."
    )


@post(f"{_VARIANT}/delete")
def delete_variant(request: PageRequest, template_id: FromPath[str], key: FromPath[str]) -> Html:
    templates, path = request.yard.templates, f"/templates/{template_id}"
    latest = templates.version(request.tenant_id, template_id)
    rest = latest.variants_but(latest.variant(key).key)
    if not (rest or latest.text):
        return request.redirect(path, "It is the template's only message, so it stays.", "warn")
    templates.update(request.tenant_id, template_id, variants=rest, based_on=latest.number)
    request.yard.working_copies.forget(request.tenant_id, template_id, key)
    return request.redirect(path, "Variant deleted. Earlier versions still have it.")


def _editor(request: PageRequest, template_id: str, key: str) -> Html:
    latest = request.yard.templates.version(request.tenant_id, template_id)
    if request.refusal and key != NEW and len(latest.variants_but(key)) == len(latest.variants):
        # The form shows what was typed, even if someone has deleted the variant since.
        key = NEW_LANGUAGE if request.fields["channel"] == Channel.EMAIL else NEW
    if key == NEW_LANGUAGE:
        values = values_of(latest, channel=Channel.EMAIL, version=latest.number)
        return editor_page(request, values, latest, key)
    variant = (
        Variant(Channel.SMS, text="Hello {{ contact.first_name }}") if key == NEW else latest.variant(key)
    )
    values = values_of(variant, channel=variant.channel, locale=variant.locale, version=latest.number)
    return editor_page(request, values, latest, key, None if key == NEW else variant.written)


ROUTES = [edit_variant, save_variant, delete_variant]

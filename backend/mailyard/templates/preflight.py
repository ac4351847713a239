"""The check before a campaign is scheduled."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from mailyard.errors import Invalid
from mailyard.templates.localised import Localised
from mailyard.templates.model import TemplateVersion
from mailyard.templates.parts import RenderError, Sources
from mailyard.templates.rendering import Renderer
from mailyard.templates.variables import review

_URL = "https://mail.example.com/u/preflight"
_NOBODY: Mapping[str, Any] = {}


def preflight(
    version: TemplateVersion,
    contacts: Sequence[Mapping[str, Any]],
    attribute_names: Collection[str],
    *,
    has_data: bool = False,
) -> None:
    """Raise Invalid unless, in each wording, every variable exists and the message renders.

    A wording is tried on those of `contacts` who would get it, or else on a contact with no data.
    """
    if not version.html:
        raise Invalid("The template has no HTML, which a campaign needs.", field="template_id")
    names = {*attribute_names, *(name for one in contacts for name in one.get("attributes") or ())}
    wordings = Localised(version, lambda one: one)
    for wording in wordings.built.values():
        readers = [contact for contact in contacts if wordings.pick(contact) is wording]
        if cause := _fault(wording, readers or [_NOBODY], names, has_data):
            which = f"In the {wording.locale} variant: " if wording.locale else ""
            raise Invalid(which + cause, field="template_id")


def _fault(
    wording: Sources, contacts: Sequence[Mapping[str, Any]], attribute_names: Collection[str], has_data: bool
) -> str:
    contact = _NOBODY
    try:
        renderer = Renderer(wording)
        if errors := review(renderer.programs, attribute_names, has_data=has_data).errors:
            return " ".join(map(str, errors))
        for contact in contacts:
            renderer.render(contact, _URL, data={})
    except RenderError as error:
        return f"{error} This happens for {contact['email']}." if "email" in contact else str(error)
    return ""

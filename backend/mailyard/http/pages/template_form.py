"""The editor's form: a wording as its fields, and its fields as a wording."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel, ValidationError

from mailyard.errors import Invalid
from mailyard.http.site import PageRequest
from mailyard.notifications.people.names import checked_channel
from mailyard.templates.brand import Brand
from mailyard.templates.design import palette
from mailyard.templates.design.layout import to_source
from mailyard.templates.design.model import Theme, read_design
from mailyard.templates.drafts import Variant, Wording, prepare_variant
from mailyard.templates.locales import checked_locale
from mailyard.templates.model import TemplateVersion
from mailyard.templates.source import Format, Source

Values = dict[str, str]
FIELDS = (
    *("name", "channel", "locale", "version"),
    *("subject", "preheader", "format", "html", "mjml", "design", "inline_css", "text"),
)


def values_of(wording: Wording, **more: object) -> Values:
    written = wording.written
    own = {
        "subject": wording.subject,
        "preheader": written.preheader,
        "format": written.format,
        written.part.value: written.design or written.markup,
        "inline_css": "on" if written.inline_css else "off",
        "text": wording.own_text,
    }
    return dict.fromkeys(FIELDS, "") | {name: str(value or "") for name, value in (own | more).items()}


def posted(request: PageRequest) -> Values:
    return {name: request.fields[name] for name in FIELDS if name in request.fields}


def checked_format(typed: str) -> Format:
    try:
        return Format(typed or Format.HTML)
    except ValueError:
        raise Invalid("Choose blocks, html or mjml.", field="format") from None


def typed_source(request: PageRequest, locale: str = "") -> Source:
    fields = request.fields
    written_in = checked_format(fields["format"])
    if written_in is not Format.BLOCKS:
        return Source(fields[written_in], written_in, "", fields["preheader"], fields["inline_css"] != "off")
    design = read_design(fields["design"])
    if locale:
        design = design.model_copy(update={"language": checked_locale(locale)})
    return to_source(design, request.yard.brands.get(request.tenant_id), fields["preheader"])


def typed_variant(request: PageRequest, stand_in_locale: str = "") -> Variant:
    fields = request.fields
    channel, locale = checked_channel(fields["channel"]), fields["locale"].strip() or stand_in_locale
    source = typed_source(request, locale)
    return prepare_variant(Variant(channel, locale, fields["subject"], text=fields["text"], source=source))


def based_on(request: PageRequest, latest: TemplateVersion, key: str, seen: str) -> int:
    """The version that the author saw, or the newest if only other wordings have changed since."""
    if not (seen.isdecimal() and len(seen) < 10 and 0 < int(seen) < latest.number):
        return latest.number
    then = request.yard.templates.version(request.tenant_id, latest.template_id, int(seen))
    return latest.number if _wording(then, key) == _wording(latest, key) else then.number


class _Themed(BaseModel):
    theme: Theme = Theme()


def colours(brand: Brand, design: str) -> dict[str, Any]:
    """For the canvas, which also shows a design that has a faulty block."""
    themed = _Themed()
    with suppress(ValidationError):
        themed = _Themed.model_validate_json(design)
    return asdict(palette.light(brand, themed.theme))


def _wording(version: TemplateVersion, key: str) -> list[Values]:
    return [values_of(one) for one in version.variants if one.key == key] if key else [values_of(version)]

"""A template, rendered for one notification on one channel."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from mailyard.clock import Clock
from mailyard.errors import Invalid, NotFound
from mailyard.providers.model import Channel
from mailyard.templates.drafts import Variant
from mailyard.templates.locales import fallbacks
from mailyard.templates.model import TemplateVersion
from mailyard.templates.parts import Lacking, Part, RenderError
from mailyard.templates.program import Program
from mailyard.templates.rendering import Renderer
from mailyard.templates.templates import Templates
from mailyard.templates.variables import notification_variables, review, spell

_REMEMBERED = 256


@dataclass(frozen=True, slots=True)
class Written:
    subject: str
    text: str
    html: str | None
    locale: str | None
    """Of the variant that was used."""


def choose(version: TemplateVersion, channel: Channel, locale: str | None) -> Variant:
    """The channel's own wording in the nearest locale, or else the email's, less what the channel lacks."""
    own = Variant(subject=version.subject, html=version.html, text=version.text, source=version.source)
    known = {(one.channel, one.locale): one for one in (own, *version.variants)}
    wanted = [(one, tag) for one in (channel, Channel.EMAIL) for tag in fallbacks(locale)]
    nearest = [known[key] for key in wanted if key in known]
    found = nearest[0]
    subject = next((one.subject for one in nearest if one.subject), "")
    if not found.text or (channel is Channel.EMAIL and not subject):
        what = "subject" if found.text else "message"
        raise Invalid(f"The template has no {what} for {channel}.", field="template_id")
    # An SMS should not fail for want of a value that only the subject prints.
    if channel is Channel.SMS and all(
        use.path != ("subject",) for use in Program(Part.TEXT, found.text).uses
    ):
        subject = ""
    if channel is not Channel.EMAIL:
        found = replace(found, html="", source=None)
    return replace(found, channel=channel, subject=subject)


class Variants:
    def __init__(self, templates: Templates, clock: Clock) -> None:
        self._templates = templates
        self._clock = clock
        self._compiled = lru_cache(_REMEMBERED)(self._compile)

    def latest(self, tenant_id: str, template_id: str) -> int:
        """The number of its version. Raises NotFound, with the field `template_id`."""
        number = self._templates.latest(tenant_id, template_id)
        if number is None:
            raise NotFound("template", field="template_id")
        return number

    def render(
        self,
        tenant_id: str,
        template_id: str,
        version: int,
        channel: Channel,
        locale: str | None,
        *,
        contact: Mapping[str, Any],
        data: Mapping[str, Any],
        digest: Mapping[str, Any] | None = None,
        unsubscribe_url: str | None = None,
        marketing: bool = False,
    ) -> Written:
        """Compiled once for each version. Raises Invalid, naming a `data.NAME` that it needs and lacks."""
        variables = notification_variables(contact, data, digest, unsubscribe_url, self._clock().year)
        is_email = channel is Channel.EMAIL
        try:
            variant, renderer = self._compiled(tenant_id, template_id, version, channel, locale)
            message = renderer.write(variables, unsubscribe_url if marketing and is_email else None)
        except Lacking as lack:
            name = spell(lack.path)
            raise Invalid(f"The template needs {name}, which is missing.", field=name) from None
        except RenderError as error:
            raise Invalid(f"The template fails on this data. {error}", field="data") from None
        text = message.text if is_email else message.text.strip()
        return Written(message.subject, text, message.html if variant.html else None, variant.locale)

    def _compile(
        self, tenant_id: str, template_id: str, number: int, channel: Channel, locale: str | None
    ) -> tuple[Variant, Renderer]:
        variant = choose(self._templates.version(tenant_id, template_id, number), channel, locale)
        renderer = Renderer(variant, self._clock, strict=True)
        if errors := review(renderer.programs, (), notifies=True).errors:
            raise Invalid(" ".join(map(str, errors)), field="template_id")
        return variant, renderer

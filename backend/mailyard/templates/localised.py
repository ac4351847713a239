"""Which of a template's wordings a campaign gives each contact."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Generic, TypeVar

from mailyard.providers.model import Channel
from mailyard.templates.drafts import Variant
from mailyard.templates.locales import fallbacks, locale_of, written_language
from mailyard.templates.model import TemplateVersion
from mailyard.templates.variants import choose

T = TypeVar("T")

_LANG = re.compile(r"""<(?:html|mjml)\b[^<>]{0,1000}?\slang=["']?([a-z]{2,3})\b""", re.IGNORECASE)


def wordings(version: TemplateVersion) -> list[Variant]:
    """The default, and then the email variants that have HTML. The others are for notifications."""
    own = Variant(subject=version.subject, html=version.html, text=version.text, source=version.source)
    locales = [one.locale for one in version.variants if one.channel is Channel.EMAIL and one.html]
    return [own, *(choose(version, Channel.EMAIL, locale) for locale in locales)]


class Localised(Generic[T]):
    """What `build` makes of each wording, made once."""

    def __init__(self, version: TemplateVersion, build: Callable[[Variant], T]) -> None:
        self.built = {one.locale: build(one) for one in wordings(version)}
        declared = _LANG.search(version.written.markup, 0, 5000)
        self._own_language = declared and declared[1].lower()
        self.nearest = lru_cache(1024)(self._nearest)

    def pick(self, contact: Mapping[str, Any]) -> T:
        return self.built[self.nearest(locale_of(contact)) if len(self.built) > 1 else None]

    def _nearest(self, locale: str | None) -> str | None:
        """`pt-PT`, then `pt`, then `pt-BR`, unless the default says that it is in Portuguese."""
        found = next(tag for tag in fallbacks(locale) if tag in self.built)
        if found or not locale or locale.partition("-")[0] == self._own_language:
            return found
        language = written_language(locale)
        return next((tag for tag in self.built if tag and written_language(tag) == language), None)


def wording_for(version: TemplateVersion, contact: Mapping[str, Any]) -> Variant:
    return Localised(version, lambda one: one).pick(contact)

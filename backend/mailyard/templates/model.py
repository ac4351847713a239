"""A template, its versions and its history, as they are stored."""

from dataclasses import dataclass
from datetime import datetime

from mailyard.errors import NotFound
from mailyard.templates.drafts import Draft, Variant, Wording
from mailyard.templates.source import Source


@dataclass(frozen=True, slots=True)
class Template:
    id: str
    name: str
    version: int
    subject: str
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True, slots=True)
class TemplateVersion(Wording):
    template_id: str
    number: int
    subject: str
    html: str
    text: str
    text_is_derived: bool = False
    variants: tuple[Variant, ...] = ()
    source: Source | None = None

    @property
    def draft(self) -> Draft:
        return Draft(self.subject, self.html, self.text, self.text_is_derived, self.variants, self.source)

    def variant(self, key: str) -> Variant:
        for variant in self.variants:
            if variant.key == key:
                return variant
        raise NotFound("variant")

    def variants_but(self, key: str) -> list[Variant]:
        return [variant for variant in self.variants if variant.key != key]


@dataclass(frozen=True, slots=True)
class Revision:
    """An entry in a template's history."""

    number: int
    subject: str
    created_at: datetime

"""What a contact's fields may hold. Each function gives the stored form, or raises Invalid."""

import re
import zoneinfo
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import msgspec

from mailyard.errors import Invalid
from mailyard.mail.addresses import MAX_NAME, BadAddress, NamedAddress, normalise, parse_named_address
from mailyard.mail.characters import CONTROLS

MAX_TAG = 100
MAX_TAGS = 200
MAX_ATTRIBUTE_NAME = 100
MAX_ATTRIBUTES = 500
MAX_ATTRIBUTE_BYTES = 64 * 1024
MAX_NESTING = 10
MAX_SOURCE = 300

# What word processors and web pages do to an address on its way into a spreadsheet.
_PASTED = str.maketrans(
    {"’": "'", "‘": "'", **dict.fromkeys("\u200b\u200e\u200f\u202a\u202c\u2060\ufeff\xad")}
)
_PUNCTUATION = ",; \xa0"


def named_address(text: str) -> NamedAddress:
    """An address as people type or paste it: bare, quoted, as a mailto: link, or after a name."""
    text = text.translate(_PASTED).strip().strip(_PUNCTUATION)
    if not text:
        raise Invalid("The email address is missing.", field="email")
    if text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    try:
        found = parse_named_address(re.sub(r"(?i)(^|<)mailto:", r"\1", text))
    except BadAddress as error:
        raise Invalid(str(error), field="email") from None
    return NamedAddress(found.address) if "@" in found.name else found


def address_and_name(text: str) -> tuple[str, str]:
    """The same as `named_address`, but quick for an address that is already plain."""
    if text.isascii() and "<" not in text and text[-1:].isalpha():
        try:
            return normalise(text), ""
        except BadAddress:
            pass
    found = named_address(text)
    return found.address, found.name


def line(text: str, field: str, limit: int = MAX_NAME) -> str:
    """One line with single spaces, which is safe in a mail header."""
    if not text.isprintable() or "  " in text:
        text = " ".join(CONTROLS.sub(" ", text).split())
    if len(text) > limit:
        raise Invalid(f"The {field.replace('_', ' ')} is longer than {limit} characters.", field=field)
    return text.strip()


def split_name(name: str) -> tuple[str, str]:
    """`Ada King Lovelace` and `King Lovelace, Ada` both give Ada as the first name."""
    name = line(name, "name")
    last, comma, first = name.partition(", ")
    if not comma or first.lower().rstrip(".") in ("jr", "sr", "ii", "iii", "phd", "md", "inc", "ltd", "llc"):
        first, _, last = name.partition(" ")
    return first.rstrip(","), last


def timezone(name: str) -> str:
    if not (name := name.strip()):
        return ""
    if zone := _zones().get(name.lower()):
        return zone
    raise Invalid(f"“{name[:60]}” is not a time zone. Use a name such as Europe/Paris.", field="timezone")


def tags(names: Iterable[str]) -> list[str]:
    return unite_tags([], [tag for name in names if (tag := line(name, "tag", MAX_TAG))])


def unite_tags(old: list[str], new: Iterable[str]) -> list[str]:
    """Letter case does not tell tags apart, and the first spelling stays."""
    united = {tag.casefold(): tag for tag in old}
    for tag in new:
        united.setdefault(tag.casefold(), tag)
    if len(united) > MAX_TAGS:
        raise Invalid(f"A contact can have up to {MAX_TAGS} tags.", field="tags")
    return list(united.values())


def attributes(given: Mapping[str, Any]) -> dict[str, Any]:
    """Names and values stay as they are given, but blank values are left out."""
    kept = {attribute_name(name): value for name, value in given.items() if value not in (None, "")}
    _check_values(kept.values(), 1)
    return within_limits(kept)


def attribute_name(name: str) -> str:
    if not 0 < len(name) <= MAX_ATTRIBUTE_NAME or not name.isprintable() or name != name.strip():
        raise Invalid(
            f"An attribute's name must be one line of 1 to {MAX_ATTRIBUTE_NAME} characters, "
            "with no space at either end.",
            field="attributes",
        )
    return name


def within_limits(attributes: dict[str, Any]) -> dict[str, Any]:
    if len(attributes) > MAX_ATTRIBUTES:
        raise Invalid(f"A contact can have up to {MAX_ATTRIBUTES} attributes.", field="attributes")
    if len(msgspec.json.encode(attributes)) > MAX_ATTRIBUTE_BYTES:
        raise Invalid(
            f"A contact's attributes can take up to {MAX_ATTRIBUTE_BYTES // 1024} KB.", field="attributes"
        )
    return attributes


def _check_values(values: Iterable[object], depth: int) -> None:
    if depth > MAX_NESTING:
        raise Invalid(f"Attributes can be nested up to {MAX_NESTING} deep.", field="attributes")
    for value in values:
        if isinstance(value, dict):
            _check_values([*value, *value.values()], depth + 1)
        elif isinstance(value, list):
            _check_values(value, depth + 1)
        elif isinstance(value, str) and "\0" in value:
            raise Invalid("An attribute cannot hold a NUL character.", field="attributes")


@cache
def _zones() -> dict[str, str]:
    """By lower case, which is how Mailchimp writes them."""
    return {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime"}}

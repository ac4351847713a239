"""Reading a contact's values in SQL, so that SQLite and PostgreSQL give one answer.

SQLite's LIKE and lower() know only ASCII, and PostgreSQL's follow its locale. So neither is used: a
pattern lists, for each place, the characters that may stand there.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

from sqlalchemy import ColumnElement, Double, Numeric, Text, case, cast, func, literal, null

from mailyard.audience.fields import MAX_ATTRIBUTE_BYTES
from mailyard.audience.keyed import as_json
from mailyard.audience.tables import contacts

Sql = ColumnElement[Any]
Test = ColumnElement[bool]
_LONGEST_NUMBER = 40
_EXACT = 2**53
_LAST_WITH_CASE = 0x1E943


class Dialect(Protocol):
    def attribute(self, name: str) -> Sql:
        """A string's text, any other value's JSON, or NULL."""

    def fits(self, text: Sql, places: Sequence[str], *, start: bool, end: bool) -> Test:
        """`start` and `end` tie the pattern to that end of the text."""

    def holds(self, text: Sql, part: str) -> Test:
        """Exactly as it is written."""

    def number(self, text: Sql) -> Sql:
        """NULL unless all of it is a number."""

    def plain_number(self, name: str) -> Sql:
        """A short cut to the `number` of an attribute, or NULL where there is none."""


class _Sqlite:
    def attribute(self, name: str) -> Sql:
        stored, path = _document_and_path(name)
        # With two paths the answer is JSON, `[value,null]`. With one, true would be 1.
        pair = func.json_extract(stored, path, "$[0]")
        spelt = func.substr(func.substr(pair, -len(",null]"), -MAX_ATTRIBUTE_BYTES), 2)
        kind = func.coalesce(func.json_type(stored, path), "null")
        return case({"text": func.json_extract(stored, path), "null": null()}, value=kind, else_=spelt)

    def fits(self, text: Sql, places: Sequence[str], *, start: bool, end: bool) -> Test:
        pattern = "".join(f"[{one}]" if len(one) > 1 or one in "*?[" else one for one in places)
        return text.bool_op("GLOB")(literal("*" * (not start) + pattern + "*" * (not end)))

    def holds(self, text: Sql, part: str) -> Test:
        return func.instr(text, part) > 0

    def number(self, text: Sql) -> Sql:
        # CAST reads a prefix, but a comparison converts only text that is a number throughout.
        # As NUMERIC, since a double cannot equal every long integer.
        whole = cast(text, Numeric) == text
        vast = text.bool_op("GLOB")(literal("*[eE]*[0-9][0-9][0-9]*"))
        return case((whole & (func.length(text) <= _LONGEST_NUMBER) & ~vast, cast(text, Double)))

    def plain_number(self, name: str) -> Sql:
        stored, path = _document_and_path(name)
        value = func.json_extract(stored, path)
        return case(((func.json_type(stored, path) == "integer") & value.between(-_EXACT, _EXACT), value))


def _document_and_path(name: str) -> tuple[Sql, str]:
    """Where SQLite's JSON functions find an attribute."""
    if '"' in name or "\\" in name:  # A path cannot spell these, so give the key a name that none has.
        return func.replace(contacts.c.attributes, f"{as_json(name)}:", '" ":'), '$." "'
    return contacts.c.attributes, f'$."{name}"'


class _Postgresql:
    def attribute(self, name: str) -> Sql:
        return contacts.c.attributes.op("->>", return_type=Text)(cast(literal(name), Text))

    def fits(self, text: Sql, places: Sequence[str], *, start: bool, end: bool) -> Test:
        pattern = "".join("[" + "".join(f"\\U{ord(one):08x}" for one in place) + "]" for place in places)
        return text.bool_op("~")(literal("^" * start + pattern + "$" * end))

    def holds(self, text: Sql, part: str) -> Test:
        return func.strpos(text, part) > 0

    def number(self, text: Sql) -> Sql:
        # The bounds keep the cast from overflowing, which would fail the whole query.
        shape = r"^[ \t-\r]*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?[ \t-\r]*$"
        readable = (func.length(text) <= _LONGEST_NUMBER) & text.bool_op("~")(literal(shape))
        return case((readable, cast(text, Double)))

    def plain_number(self, name: str) -> Sql:
        return null()


DIALECTS: dict[str, Dialect] = {"sqlite": _Sqlite(), "postgresql": _Postgresql()}


def in_any_case(text: str) -> list[str]:
    """The places of a pattern: `Zoë` gives Zz, Oo and Ëë."""
    return [_cases().get(letter.casefold(), letter) for letter in text]


@cache
def _cases() -> dict[str, str]:
    alike: defaultdict[str, set[str]] = defaultdict(set)
    for letter in map(chr, range(_LAST_WITH_CASE + 1)):
        if (folded := letter.casefold()) != letter:
            alike[folded] |= {letter, folded} if len(folded) == 1 else {letter}
    return {folded: "".join(sorted(letters)) for folded, letters in alike.items()}

"""Values that a schema allows and a generator seldom draws, and what PostgreSQL would refuse of them."""

import re
from contextlib import contextmanager

from sqlalchemy import BigInteger, Engine, Enum, Integer, String, event
from sqlalchemy.dialects import postgresql

_TEXTS = ("a\0", "\ud800", "a" * 3000, "\r\n", "²")
_TIMES = (
    "0001-01-01T00:00:00+14:00",
    "9999-12-31T23:59:59-12:00",
    "0001-01-01T00:00:00Z",
    "9999-12-31T23:59:59Z",
)
_DAYS = ("0001-01-01", "9999-12-31")
_NUMBERS = (2**31, 2**63, -(2**63) - 1)
_POSTGRESQL = postgresql.dialect()


def oddities(value, place=""):
    """`value`, each time with one odd leaf. With each comes a name for that change."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from ((change, value | {name: one}) for change, one in oddities(inner, f"{place}.{name}"))
    elif isinstance(value, list) and value:
        yield from ((change, [one, *value[1:]]) for change, one in oddities(value[0], place))
    else:
        yield from (((place, one), one) for one in _like(value))


def _like(value):
    if isinstance(value, str):
        return (_TIMES if "T" in value else _DAYS) if re.match(r"\d{4}-\d\d-\d\d", value) else _TEXTS
    return _NUMBERS if type(value) in (int, float) else ()


@contextmanager
def as_strict_as_postgresql():
    """SQLite takes a NUL, and text or a number that is too large for its column."""

    def check(connection, cursor, statement, parameters, context, many):
        kinds = {name: bind.type for bind, name in getattr(context.compiled, "bind_names", {}).items()}
        for row in context.compiled_parameters if kinds else ():
            for name, value in row.items():
                if not _fits(value, kinds.get(name)):
                    raise ValueError(f"PostgreSQL would refuse {value!r:.50} as {name} in {statement:.200}")

    event.listen(Engine, "before_cursor_execute", check)
    try:
        yield
    finally:
        event.remove(Engine, "before_cursor_execute", check)


def _fits(value, kind):
    kind = kind and kind.dialect_impl(_POSTGRESQL)
    if isinstance(value, str):
        is_bounded = isinstance(kind, String) and not isinstance(kind, Enum) and kind.length
        return "\0" not in value and not (is_bounded and len(value) > kind.length)
    if isinstance(value, int) and isinstance(kind, Integer):
        return abs(value) < 2 ** (63 if isinstance(kind, BigInteger) else 31)
    return True

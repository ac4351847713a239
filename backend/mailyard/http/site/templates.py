"""The Jinja environment of the pages. Users' mail templates never run here."""

from collections.abc import Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from types import SimpleNamespace
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mailyard.bundled import TEMPLATES
from mailyard.http.site.forms import FormState
from mailyard.http.static import static_url
from mailyard.mail.addresses import readable
from mailyard.sizes import in_largest_unit

_MACROS = ("icons", "controls", "fields", "content")
_form_state: ContextVar[FormState] = ContextVar("form_state")


def render(name: str, context: Mapping[str, Any], form_state: FormState) -> str:
    """Macros see no context, so the form's state reaches them through a context variable."""
    reset = _form_state.set(form_state)
    try:
        return templates.get_template(name).render(context)
    finally:
        _form_state.reset(reset)


def _may(url: str, method: str = "GET") -> bool:
    return _form_state.get().may(url, method)


def _number(number: float) -> str:
    return f"{number:,}"


def _plural(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def _percent(part: float, whole: float) -> str:
    """Rounds to neither 0% nor 100% unless it is so."""
    share = 100 * part / whole if whole else 0
    if 0 < share < 100:
        share = min(max(share, 0.1), 99.9)
    return f"{share:.1f}".removesuffix(".0") + "%"


def _size(size: float) -> str:
    size, unit = in_largest_unit(size)
    return f"{size:,.{int(size < 10)}f}".removesuffix(".0") + f" {unit}"


def _utc(time: datetime) -> datetime:
    return time.astimezone(UTC)


templates = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(
    number=_number, plural=_plural, percent=_percent, size=_size, utc=_utc, readable=readable
)
_ui = SimpleNamespace()
templates.globals.update(static=static_url, form_state=_form_state.get, may=_may, ui=_ui)
for _name in _MACROS:
    vars(_ui).update(vars(templates.get_template(f"ui/{_name}.html").module))

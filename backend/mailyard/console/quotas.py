"""A quota as the operator types it: `50,000`, or for storage `5 GB`."""

import re

from mailyard.accounts.allowance import Measure
from mailyard.errors import Invalid
from mailyard.sizes import UNITS

_UNITS = {**UNITS, "BYTES": 1}
_COUNT = re.compile(r"[0-9]{1,18}|[0-9]{1,3}(,[0-9]{3}){1,5}")
_SIZE = re.compile(rf"([0-9]{{1,18}}(?:\.[0-9]{{1,6}})?) ?({'|'.join(_UNITS)})")


def read_quota(measure: Measure, typed: str) -> int | None:
    """None, for an empty text or `none`, leaves it to the plan."""
    text = typed.strip().upper()
    if text in ("", "NONE"):
        return None
    if measure is not Measure.STORAGE:
        if not _COUNT.fullmatch(text):
            raise Invalid(
                f"The quota of {measure} must be a whole number, such as 5000.", field=measure.value
            )
        return int(text.replace(",", ""))
    if not (size := _SIZE.fullmatch(text)):
        raise Invalid("The quota of storage must have a unit, such as 500 MB or 5 GB.", field=measure.value)
    return round(float(size[1]) * _UNITS[size[2]])


def quota_text(measure: Measure, quota: int | None) -> str:
    """`read_quota` reads it back exactly, so saving a form again changes nothing."""
    if quota is None or measure is not Measure.STORAGE:
        return "" if quota is None else f"{quota:,}"
    exact = (f"{quota / size:g} {unit}" for unit, size in UNITS.items() if quota >= size)
    return next(
        (one for one in exact if "e" not in one and read_quota(measure, one) == quota), f"{quota} bytes"
    )

"""CSV that a spreadsheet opens as text, never as formulas, and that reads back unchanged."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

Row = Sequence[str | int | None]

_BYTE_ORDER_MARK = "\ufeff".encode()
"""Without it Excel reads UTF-8 as Windows-1252."""

# An apostrophe before these is guarded too, which is what makes the guard reversible.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def guard(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell, 1) else cell


def csv_file(header: Row, blocks: Iterable[Iterable[Row]]) -> Iterator[bytes]:
    """Each block of rows is read only when the one before has been taken."""
    yield _BYTE_ORDER_MARK + csv_bytes([header])
    yield from filter(None, map(csv_bytes, blocks))


def csv_bytes(rows: Iterable[Row]) -> bytes:
    """Only text is guarded, so a negative number stays a number."""
    text = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    csv.writer(text).writerows(
        [guard(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.detach().getvalue()

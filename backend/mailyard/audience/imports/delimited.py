"""CSV and its kin, as rows of text."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import IO

from mailyard.audience.imports.cells import looks_like_address
from mailyard.audience.imports.limits import MAX_ROW_LENGTH
from mailyard.errors import Invalid, TooLarge
from mailyard.mail.uploaded_text import read_as

Row = tuple[int, list[str]]
"""The line or row on which it starts, from 1, and its cells."""

_SEPARATORS = ",;\t|"
_QUOTED_CELL = re.compile(rf'(?<![^{_SEPARATORS}\r\n])"(?:[^"]++|"")*+"(?![^{_SEPARATORS}\r\n])')
_BLOCK = 256 * 1024
_NOT_TEXT = (
    "This is not a CSV, XLSX or ZIP file: it holds bytes that text does not. "
    "If it is text, name its encoding, such as utf-16-le."
)


def named_encoding(name: str) -> str:
    try:
        codec = codecs.lookup(name.strip()).name
        io.TextIOWrapper(io.BytesIO(), codec)
        if codec not in ("idna", "punycode", "undefined", "utf-7") and "escape" not in codec:
            return codec
    except (LookupError, ValueError):
        pass
    raise Invalid(f"“{name[:40]}” is not an encoding. Try utf-8, windows-1252 or utf-16.", field="encoding")


def detect_encoding(file: IO[bytes]) -> str:
    # ASCII tells nothing, so the sample is the first block that holds anything else.
    while (sample := file.read(_BLOCK)) and sample.isascii():
        pass
    # It must not end in the middle of a character.
    while sample and len(sample) < 2 * _BLOCK and not sample[-2:].isascii() and (more := file.read(2)):
        sample += more
    file.seek(0)
    if (match := read_as(sample)) is None:
        raise Invalid(_NOT_TEXT, field="encoding")
    return codecs.lookup(match.encoding).name


def read_rows(file: IO[bytes], encoding: str) -> Generator[Row, None, None]:
    text = io.TextIOWrapper(file, encoding, newline="")
    try:
        separator = _separator(text.read(_BLOCK).lstrip("\ufeff"))
        text.seek(0)
        yield from _records(text, separator)
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            before = error.object[max(0, error.start - 60) : error.start].decode(encoding, "ignore")
            near = f" after “{''.join(filter(str.isprintable, (before.splitlines() or [''])[-1]))}”"
        raise Invalid(
            f"The file is not all {encoding} text: it cannot be read{near}. "
            "Name its encoding, or save it again as UTF-8.",
            field="encoding",
        ) from None
    finally:
        with suppress(ValueError):  # The file's owner may have closed it already.
            text.detach()


def _separator(sample: str) -> str:
    """The one that leaves addresses whole, and then the one that gives rows of equal width."""
    # The lines of a cell, such as a postal address, are not rows.
    sample = _QUOTED_CELL.sub(lambda cell: " ".join(cell[0].splitlines()), sample)
    lines = [line[:20_000] for line in re.split("[\r\n]+", sample, maxsplit=100)[:100] if line.strip()]

    def merit(separator: str) -> tuple[int, int, int]:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, agreeing = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        whole = sum(any(looks_like_address(cell) for cell in row) for row in rows)
        # A few bad rows must not outvote the shape of the rest.
        return whole + agreeing, agreeing, width

    return max(_SEPARATORS, key=merit)


def _records(text: IO[str], separator: str) -> Iterator[Row]:
    lines: list[str] = []
    number = 1

    def feed() -> Iterator[str]:
        length = 0
        line = text.readline(MAX_ROW_LENGTH + 2).lstrip("\ufeff")
        while line:
            length = length + len(line) if lines else len(line)
            if length > MAX_ROW_LENGTH:
                raise TooLarge(f"Line {number} is longer than {MAX_ROW_LENGTH:,} characters.", field="file")
            if "\0" in line:
                raise Invalid(f"Line {number} holds a NUL byte. {_NOT_TEXT}", field="encoding")
            lines.append(line)
            yield line
            line = text.readline(MAX_ROW_LENGTH + 1)
        if lines:
            raise _unclosed_quote(number)

    try:
        # Not strict, because people write `"Ada Lovelace" <ada@example.com>` and leave spaces after quotes.
        for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=True):
            if len(lines) > 1 and _swallows_rows(lines, separator, len(cells)):
                raise _unclosed_quote(number)
            yield number, cells
            number += len(lines)
            lines.clear()
    except csv.Error:
        if len(lines) > 1:
            raise _unclosed_quote(number) from None
        limit = csv.field_size_limit()
        raise TooLarge(
            f"A cell on line {number} is longer than {limit:,} characters.", field="file"
        ) from None


def _swallows_rows(lines: list[str], separator: str, width: int) -> bool:
    """Is this record of several lines really several records, joined by a stray quote?"""
    space_after_quote = re.compile(rf'" +(?=[{separator}\r\n]|$)')
    tidy = (space_after_quote.sub('"', line) for line in lines)
    try:
        next(csv.reader(tidy, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # Two stray quotes close each other. Then the lines between have addresses where the first has its own.
    first, *rest = (line.replace('"', "").split(separator) for line in lines)
    columns = [index for index, cell in enumerate(first) if looks_like_address(cell)]
    return any(
        len(cells) == len(first) >= width and looks_like_address(cells[index])
        for cells in rest
        for index in columns
    )


def _unclosed_quote(line: int) -> Invalid:
    return Invalid(
        f'A quote (") opens on line {line} and is not closed where its cell ends. Close it or remove it.',
        field="file",
    )

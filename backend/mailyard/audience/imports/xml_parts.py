"""A workbook's XML parts, one element at a time and in constant memory."""

from collections.abc import Generator
from typing import NoReturn
from xml.parsers import expat
from zipfile import ZipFile

from mailyard.audience.imports.limits import MAX_CELL_LENGTH
from mailyard.errors import TooLarge
from mailyard.sizes import MB

Element = tuple[str, str, dict[str, str], str]
"""Its parent's name and its own, both without a prefix, its attributes and its text."""

_BLOCK = 32 * 1024
_LONGEST = 2 * MB
"""Room for the longest cell, even if each of its characters is escaped."""
_DEEPEST = 40
_ALL_NAMES = 50_000


def elements(archive: ZipFile, path: str, size_limit: int) -> Generator[Element, None, None]:
    """Each as it ends, so children come before their parent."""
    if archive.getinfo(path).file_size > size_limit:
        raise TooLarge(
            f"The workbook is too large: its {path[:100]} is over {size_limit // MB} MB. Save it as CSV.",
            field="file",
        )
    opened: list[tuple[str, dict[str, str]]] = [("", {})]
    text: list[str] = []
    ended: list[Element] = []
    names: dict[str, str] = {}

    def start(name: str, attributes: dict[str, str]) -> None:
        opened.append((name.rpartition(":")[2], attributes))
        text.clear()

    def end(_: str) -> None:
        name, attributes = opened.pop()
        ended.append((opened[-1][0], name, attributes, "".join(text)))
        text.clear()

    parser = expat.ParserCreate(intern=names)
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = text.append
    parser.StartDoctypeDeclHandler = _refuse_doctype
    unended = 0
    with archive.open(path) as file:
        while block := file.read(_BLOCK):
            parser.Parse(block)
            # Expat keeps an unfinished tag, the open elements, and each name that it has ever met.
            unended = 0 if ended else unended + len(block)
            if unended > _LONGEST:
                raise too_long()
            if len(opened) > _DEEPEST or sum(map(len, names)) > _ALL_NAMES:
                raise ValueError("XML that no spreadsheet writes")
            yield from ended
            ended.clear()
    parser.Parse(b"", True)
    yield from ended


def too_long() -> TooLarge:
    return TooLarge(f"A cell is longer than {MAX_CELL_LENGTH:,} characters.", field="file")


def _refuse_doctype(*_: object) -> NoReturn:
    raise ValueError("a DOCTYPE, whose entities could grow without end")

"""XLSX sheets, as rows of the text that the user saw.

The XML is read here because the libraries' memory grows with the file. openpyxl keeps every string, and each
row's height as LibreOffice writes it. python-calamine allocates a sheet's whole rectangle, and drops formats
(the zero of the ZIP code 02134).
"""

import posixpath
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from functools import cache, lru_cache
from itertools import islice
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile
from zlib import error as BadDeflate

from mailyard.audience.imports import limits
from mailyard.audience.imports.delimited import Row
from mailyard.audience.imports.number_formats import shown_as, time_text
from mailyard.audience.imports.shared_strings import SharedStrings, unescaped
from mailyard.audience.imports.xml_parts import Element, elements, too_long
from mailyard.errors import Invalid, TooLarge
from mailyard.sizes import MB

_LAST_ROW = 1_048_576
_MOST_STYLES = 65_536
_LONGEST_FORMAT = 255
_DAMAGE = (ExpatError, BadZipFile, BadDeflate, EOFError, LookupError, ValueError, ArithmeticError)


def visible_sheets(archive: ZipFile) -> Iterator[tuple[str, int, Generator[Row, None, None]]]:
    """Each with its name, the number of rows that it claims to have, and its rows."""
    with _damage():
        workbook = _Workbook(archive)
    with closing(workbook):
        for name, path in workbook.sheets:
            with _damage():
                height = workbook.height(path)
            yield name, height, workbook.rows(path)


class _Workbook:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        path = dict(self._related("").values())["officeDocument"]
        if not path.endswith(".xml") or path.startswith(("word/", "ppt/")):
            raise Invalid("This Office file is not an XLSX workbook. Upload CSV or XLSX.", field="file")
        related = self._related(path)
        self.sheets: list[tuple[str, str]] = []
        from_1904 = False
        for _, name, attributes, _ in self._small_part(path):
            if name == "workbookPr" and "date1904" in attributes:
                from_1904 = attributes["date1904"] in ("1", "true")
            elif name == "sheet" and attributes.get("state", "visible") == "visible":
                [link] = (value for key, value in attributes.items() if key.endswith(":id"))
                kind, target = related[link]
                if kind == "worksheet" and len(self.sheets) <= limits.MAX_SHEETS:
                    self.sheets.append(("".join(filter(str.isprintable, attributes["name"][:200])), target))
        parts = dict(related.values())
        formats = self._formats(parts["styles"]) if "styles" in parts else {}
        self._shown: Callable[[str], Callable[[float], str]] = lru_cache(maxsize=1024)(
            lambda style: shown_as(formats.get(style, 0), from_1904=from_1904)
        )
        strings = parts.get("sharedStrings")
        self._strings = SharedStrings(
            elements(archive, strings, limits.MAX_WORKBOOK_TEXT) if strings else iter(())
        )
        self._text_length = 0

    def close(self) -> None:
        self._strings.close()

    def height(self, path: str) -> int:
        """Only for showing progress: some writers state a wrong size, or none."""
        for _, name, attributes, _ in islice(elements(self._archive, path, limits.MAX_UNPACKED), 10):
            if name == "dimension" and (last := re.search(r":[A-Z]+([1-9]\d*)$", attributes["ref"][:30])):
                return int(last[1])
        return _LAST_ROW

    def rows(self, path: str) -> Generator[Row, None, None]:
        """A row ends at its last value. All values past the last column allowed share one more."""
        cells: list[str] = []
        value, number, column, length = "", 0, 0, 0
        with _damage():
            for parent, name, attributes, text in elements(self._archive, path, limits.MAX_UNPACKED):
                if name == "v" or (name == "t" and parent != "rPh"):
                    value += text
                    if len(value) > limits.MAX_CELL_LENGTH:
                        raise too_long()
                elif name == "c":
                    place = attributes.get("r")
                    column = _column(place.rstrip("0123456789")) if place else column + 1
                    if value and (value := self._cell(value, attributes)):
                        if (length := length + len(value)) > limits.MAX_ROW_LENGTH:
                            raise _too_much(f"A row is longer than {limits.MAX_ROW_LENGTH:,} characters.")
                        index = min(column - 1, limits.MAX_COLUMNS)
                        cells += [""] * (index + 1 - len(cells))
                        cells[index], value = value, ""
                elif name == "row" and parent == "sheetData":
                    number = max(number + 1, int(float(attributes.get("r", 0))))
                    if number > _LAST_ROW:
                        raise _too_much(f"A sheet can have up to {_LAST_ROW:,} rows. Save it as CSV.")
                    # Many cells can point to one long text, so the file's own size does not bound this.
                    self._text_length += length
                    if self._text_length > limits.MAX_UNPACKED:
                        raise _too_much(f"The cells hold over {limits.MAX_UNPACKED // MB:,} MB of text.")
                    yield number, cells
                    cells, column, length = [], 0, 0

    def _cell(self, value: str, attributes: dict[str, str]) -> str:
        match attributes.get("t", "n"):
            case "s":
                return self._strings.get(int(value))
            case "n":
                return self._shown(attributes.get("s", "0")[:6])(float(value))
            case "b":
                return "TRUE" if value in ("1", "true") else "FALSE"
            case "d" if value[4:5] == "-":
                return time_text(datetime.fromisoformat(value))
            case "e":
                return ""
        return unescaped(value)

    def _related(self, path: str) -> dict[str, tuple[str, str]]:
        """The kind and the path of each part that this one links to, by the link's id."""
        folder, name = posixpath.split(path)
        part = self._small_part(posixpath.join(folder, "_rels", f"{name}.rels"))
        return {
            link["Id"]: (
                link["Type"].rpartition("/")[2],
                posixpath.normpath(posixpath.join("/", folder, link["Target"])).lstrip("/"),
            )
            for _, kind, link, _ in islice(part, 2 * limits.MAX_ARCHIVE_MEMBERS)
            if kind == "Relationship"
        }

    def _formats(self, path: str) -> dict[str, str | int]:
        """By the number of a cell's style: its format's code, or the number of a built-in one."""
        codes: dict[int, str] = {}
        styles: list[int] = []
        for parent, name, attributes, _ in self._small_part(path):
            if parent == "numFmts" and len(codes) < _MOST_STYLES:
                codes[int(attributes["numFmtId"])] = attributes["formatCode"][:_LONGEST_FORMAT]
            elif parent == "cellXfs" and name == "xf" and len(styles) < _MOST_STYLES:
                styles.append(int(attributes.get("numFmtId", 0)))
        return {str(style): codes.get(number, number) for style, number in enumerate(styles)}

    def _small_part(self, path: str) -> Iterator[Element]:
        return elements(self._archive, path, limits.MAX_WORKBOOK_STYLES)


@cache
def _column(letters: str) -> int:
    """From 1."""
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError("not a column")
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _too_much(cause: str) -> TooLarge:
    return TooLarge(cause, field="file")


@contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise Invalid("The workbook is damaged. Save it again as XLSX or CSV.", field="file") from error

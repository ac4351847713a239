"""The tables in an upload: a text file is one, and a workbook or a ZIP may hold several."""

import io
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO, Any, cast

from mailyard.audience.imports import limits
from mailyard.audience.imports.delimited import Row, detect_encoding, read_rows
from mailyard.audience.imports.workbook import visible_sheets
from mailyard.errors import Invalid, TooLarge
from mailyard.sizes import MB

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel file (XLS), or a workbook with a password",
    b"%PDF": "a PDF",
    b"\x1f\x8b": "a gzip archive",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"BEGIN:VCARD": "a vCard file",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
    b"<?xml": "an XML file",
    b"[{": "a JSON file",
    b'{"': "a JSON file",
}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError)


@dataclass(frozen=True, slots=True)
class Sheet:
    name: str
    rows: Generator[Row, None, None]
    share_read: Callable[[int], float]
    """How much of the whole upload has been read, from 0 to 1, on reaching the given row."""
    encoding: str | None = None
    in_archive: bool = False
    in_workbook: bool = False


class _ShortReads:
    """`zipfile` takes in an archive's whole directory with one read, before its files can be counted."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        if size > 2 * MB:
            raise _too_many_files()
        return self._file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def read_sheets(file: IO[bytes], filename: str, encoding: str | None) -> Generator[Sheet, None, None]:
    """The content tells the format, not the name. Finish with one sheet before asking for the next."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    start = file.read(16)
    file.seek(0)
    if not start:
        raise Invalid("The file is empty.", field="file")
    for signature, kind in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise Invalid(f"This is {kind}. Upload a CSV, XLSX or ZIP file.", field="file")
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        yield from _unpacked(file, size, encoding)
    else:
        encoding = encoding or detect_encoding(file)
        yield Sheet(filename, read_rows(file, encoding), lambda _: file.tell() / size, encoding)


def _unpacked(file: IO[bytes], size: int, encoding: str | None) -> Iterator[Sheet]:
    try:
        with zipfile.ZipFile(cast(IO[bytes], _ShortReads(file))) as archive:
            members = archive.infolist()
            _check_sizes(members, size)
            if "[Content_Types].xml" in archive.namelist():
                yield from _worksheets(archive)
            elif "META-INF/manifest.xml" in archive.namelist():
                raise Invalid("This is an OpenDocument file (ODS). Save it as XLSX or CSV.", field="file")
            else:
                yield from _text_members(archive, encoding)
    except _DAMAGE as error:
        raise _damaged() from error


def _check_sizes(members: list[zipfile.ZipInfo], size: int) -> None:
    """`zipfile` never gives more than a member's stated size, so the statement is enough to go by."""
    if len(members) > limits.MAX_ARCHIVE_MEMBERS:
        raise _too_many_files()
    if any(member.flag_bits & 1 for member in members):
        raise Invalid("The ZIP has a password. Unpack it and upload the files in it.", field="file")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise Invalid("The ZIP is packed in an unusual way. Upload the files in it.", field="file")
    unpacked = sum(member.file_size for member in members)
    if unpacked > min(limits.MAX_UNPACKED, 16 * MB + limits.MAX_RATIO * size):
        raise TooLarge(
            f"The file is too large once unpacked: {unpacked // MB:,} MB. The limit is "
            f"{limits.MAX_UNPACKED // MB:,} MB, and {limits.MAX_RATIO} times the packed size.",
            field="file",
        )


def _worksheets(archive: zipfile.ZipFile) -> Iterator[Sheet]:
    for name, height, rows in visible_sheets(archive):
        yield Sheet(name, rows, _share_of(height), in_workbook=True)


def _share_of(height: int) -> Callable[[int], float]:
    return lambda row: min(1, row / height)


def _text_members(archive: zipfile.ZipFile, encoding: str | None) -> Iterator[Sheet]:
    paths = {member: PurePosixPath(member.filename.replace("\\", "/")) for member in archive.infolist()}
    paths = {
        member: path
        for member, path in paths.items()
        if not any(part.startswith((".", "__MACOSX")) for part in path.parts)
    }
    if packed := [path.name for path in paths.values() if path.suffix.lower() in (".xlsx", ".xls", ".zip")]:
        raise Invalid(f"The ZIP holds {packed[0]}. Unpack it and upload that file by itself.", field="file")
    tables = [member for member, path in paths.items() if path.suffix.lower() in (".csv", ".tsv")]
    tables = tables or [member for member, path in paths.items() if path.suffix.lower() == ".txt"]
    if not tables:
        raise Invalid("The archive holds no CSV file. Upload a CSV, XLSX or ZIP of CSVs.", field="file")
    total, done = sum(member.file_size for member in tables) or 1, 0
    for member in tables:
        with archive.open(member) as file:
            found = encoding or detect_encoding(file)

            def share_read(_: int, done: int = done, file: IO[bytes] = file) -> float:
                return (done + file.tell()) / total

            name = "".join(filter(str.isprintable, paths[member].name))[:200]
            yield Sheet(name, _intact(read_rows(file, found)), share_read, found, in_archive=True)
        done += member.file_size


def _intact(rows: Iterator[Row]) -> Generator[Row, None, None]:
    try:
        yield from rows
    except _DAMAGE as error:
        raise _damaged() from error


def _too_many_files() -> TooLarge:
    return TooLarge(f"The archive holds more than {limits.MAX_ARCHIVE_MEMBERS:,} files.", field="file")


def _damaged() -> Invalid:
    return Invalid("The ZIP or XLSX file is damaged or cut short. Download or save it again.", field="file")

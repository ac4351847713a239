"""The file: a gzipped tar of a header, the data folder's files, and a tally, in one stream."""

import gzip
import io
import re
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple, TypeVar

from msgspec import DecodeError, Struct, json

from mailyard.errors import Invalid

FORMAT = 1
_HEADER, _TALLY = "mailyard-backup.json", "tally.json"
_NAME = re.compile(r"[\w-]+\.(db|key|pem)|blobs/[\w-]+/[0-9a-f]{2}/[0-9a-f]{64}/(?!\.\.?$)[^/\0]+")
_DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, DecodeError)
_LONGEST_NOTE = 2**16
_BLOCK = 2**20

Note = TypeVar("Note", bound=Struct)


class Header(Struct, frozen=True):
    format: int
    release: str
    taken_at: datetime
    has_key: bool
    proofs: list[str]
    """Sealed, so that a wrong secret key is refused before anything is unpacked."""


class Tally(Struct):
    files: int = 0
    links: int = 0
    bytes: int = 0


class Entry(NamedTuple):
    name: str
    content: IO[bytes] | None
    same_as: str
    """If it has no content: an earlier entry, to which it is a hard link."""


class ArchiveWriter:
    def __init__(self, tar: tarfile.TarFile, taken_at: datetime) -> None:
        self.tally = Tally()
        self._tar = tar
        self._taken_at = int(taken_at.timestamp())

    def add(self, name: str, content: BinaryIO) -> None:
        self.tally.files += 1
        self.tally.bytes += self._put(name, content)

    def link(self, name: str, same_as: str) -> None:
        self.tally.links += 1
        self._put(name, None, same_as)

    def note(self, name: str, value: Struct) -> None:
        self._put(name, io.BytesIO(json.encode(value)))

    def _put(self, name: str, content: BinaryIO | None, same_as: str = "") -> int:
        info = tarfile.TarInfo(name)
        info.mode, info.mtime = 0o600, self._taken_at
        if content:
            info.size = content.seek(0, io.SEEK_END)
            content.seek(0)
        else:
            info.type, info.linkname = tarfile.LNKTYPE, same_as
        self._tar.addfile(info, content)
        _forget_members(self._tar)
        return info.size


@contextmanager
def writing(file: BinaryIO, header: Header) -> Iterator[ArchiveWriter]:
    with (
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=file) as stream,
        tarfile.open(fileobj=stream, mode="w|", format=tarfile.GNU_FORMAT) as tar,
    ):
        writer = ArchiveWriter(tar, header.taken_at)
        writer.note(_HEADER, header)
        yield writer
        writer.note(_TALLY, writer.tally)


@contextmanager
def reading(path: Path) -> Iterator[tuple[Header, Iterator[Entry]]]:
    """The file is known to be whole only once its entries have run out."""
    fault = f"{path} is not a backup of Mailyard."
    try:
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            header = _note(tar, tar.next(), _HEADER, Header)
            if header.format > FORMAT:
                raise Invalid(f"{path} was written by a newer Mailyard ({header.release}). Upgrade first.")
            fault = f"{path} is damaged or cut short."
            yield header, _entries(tar, stream)
    except _DAMAGE as error:
        raise Invalid(fault) from error


def _entries(tar: tarfile.TarFile, stream: gzip.GzipFile) -> Iterator[Entry]:
    seen = Tally()
    while (info := tar.next()) and info.name != _TALLY:
        _forget_members(tar)
        if _NAME.fullmatch(info.name) and info.isreg():
            seen.files += 1
            seen.bytes += info.size
            yield Entry(info.name, tar.extractfile(info), "")
        elif _NAME.fullmatch(info.name) and info.islnk() and _NAME.fullmatch(info.linkname):
            seen.links += 1
            yield Entry(info.name, None, info.linkname)
        else:
            raise tarfile.ReadError(info.name)
    if _note(tar, info, _TALLY, Tally) != seen:
        raise tarfile.ReadError(_TALLY)
    while stream.read(_BLOCK):  # gzip compares its checksum at the very end.
        pass


def _note(tar: tarfile.TarFile, info: tarfile.TarInfo | None, name: str, kind: type[Note]) -> Note:
    if not (info and info.name == name and info.isreg() and (content := tar.extractfile(info))):
        raise tarfile.ReadError(name)
    return json.decode(content.read(_LONGEST_NOTE), type=kind)


def _forget_members(tar: tarfile.TarFile) -> None:
    """tarfile remembers each, even of a stream."""
    tar.members.clear()  # type: ignore[attr-defined]

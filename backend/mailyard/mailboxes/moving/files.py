"""The mail in a file, an archive or a directory. Nothing is unpacked to disk, and no link is followed."""

import gzip
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from mailyard.errors import Invalid, TooLarge
from mailyard.mailboxes.moving import maildir, mbox
from mailyard.mailboxes.moving.model import MAX_UNPACKED, Item, Skipped
from mailyard.mailboxes.moving.places import place
from mailyard.sizes import GB

NOT_MAIL = "This is not an mbox, or a zip or tar archive of mboxes or Maildirs."
_MAX_INDEX = 32 * 2**20
"""Of a zip's list of files or one of a tar's headers, which the libraries hold whole."""
_BLOCK = 256 * 1024
_DAMAGE = (
    EOFError,
    NotImplementedError,
    UnicodeError,
    gzip.BadGzipFile,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)
_BOOKKEEPING = re.compile(
    r"(^|/)(dovecot[^/]*|courier[^/]*|maildir(folder|size)|subscriptions|\.(_[^/]*|DS_Store|uidvalidity"
    r"|mbsyncstate)|table_of_contents|[^/]*\.msf)$"
)


def check(file: IO[bytes]) -> None:
    """What its first bytes can tell."""
    start = file.read(512)
    file.seek(0)
    if not (start.startswith((b"PK\x03\x04", b"\x1f\x8b")) or _is_tar(start) or mbox.is_mbox(start)):
        raise Invalid(NOT_MAIL, field="file")


class Files:
    def __init__(self, limit: int = MAX_UNPACKED) -> None:
        self.percent = 0
        self._limit = limit
        self._unpacked = 0
        self._header_ends: int | None = None

    def in_directory(self, root: Path) -> Iterator[Item]:
        def files() -> Iterator[Path]:
            return (one for one in root.rglob("*") if one.is_file() and not one.is_symlink())

        total = sum(1 for _ in files())
        for done, path in enumerate(files()):
            self.percent = 100 * done // total
            with path.open("rb") as file:
                yield from _member(file, PurePosixPath(path.relative_to(root)))

    def in_file(self, file: IO[bytes], name: str) -> Iterator[Item]:
        check(file)
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        try:
            for item in self._unpack(file, name):
                self.percent = 100 * file.tell() // size
                yield item
        except _DAMAGE:
            raise Invalid("The archive is damaged or cut short.", field="file") from None

    def _unpack(self, file: IO[bytes], name: str) -> Iterator[Item]:
        magic = file.read(2)
        file.seek(0)
        if magic == b"PK":
            yield from self._zip(file)
            return
        packed = magic == b"\x1f\x8b"
        stream = io.BufferedReader(_Metered(gzip.GzipFile(fileobj=file, mode="rb") if packed else file, self))
        if _is_tar(stream.peek(512)):
            yield from self._tar(stream)
        elif mbox.is_mbox(stream.peek(512)):
            yield from _member(stream, PurePosixPath(PurePosixPath(name.removesuffix(".gz")).name))
        else:
            raise Invalid(NOT_MAIL, field="file")

    def _zip(self, file: IO[bytes]) -> Iterator[Item]:
        with zipfile.ZipFile(_Sipped(file)) as archive:
            members = [one for one in archive.infolist() if not one.filename.endswith("/")]
            self.count(sum(one.file_size for one in members))  # It never reads past what is declared.
            for member in members:
                if member.flag_bits & 0x61 or member.compress_type not in (zipfile.ZIP_STORED, zlib.DEFLATED):
                    yield Skipped(member.filename, "It is encrypted, or not packed with Deflate.")
                    continue
                with archive.open(member) as content:
                    yield from _member(content, PurePosixPath(member.filename))

    def _tar(self, stream: IO[bytes]) -> Iterator[Item]:
        self._header_ends = self._unpacked + _MAX_INDEX
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            while member := archive.next():
                self._header_ends = None
                archive.members.clear()  # type: ignore[attr-defined]  # Or it would remember each.
                if member.isreg() and not member.issparse() and (content := archive.extractfile(member)):
                    yield from _member(content, PurePosixPath(member.name))
                    while content.read(_BLOCK):
                        pass
                elif not member.isdir():
                    yield Skipped(member.name, "It is not a plain file.")
                self._header_ends = self._unpacked + _MAX_INDEX

    def count(self, size: int) -> None:
        self._unpacked += size
        if self._unpacked > self._limit:
            raise TooLarge(f"The file unpacks to more than {self._limit / GB:g} GB. Import it in parts.")
        if self._header_ends and self._unpacked > self._header_ends:
            raise tarfile.HeaderError


def _member(file: IO[bytes], path: PurePosixPath) -> Iterator[Item]:
    if _BOOKKEEPING.search(str(path)):
        return
    if maildir.holds(path):
        yield maildir.read(file, path)
        return
    stream = io.BufferedReader(_Metered(file, None))
    if mbox.is_mbox(start := stream.peek(512)):
        yield from mbox.read(stream, str(path), place(_mbox_folder(path)))
    elif start:
        yield Skipped(str(path), "It is neither an mbox nor in a Maildir.")


def _mbox_folder(path: PurePosixPath) -> str:
    """Thunderbird keeps subfolders in Name.sbd, and Apple Mail writes Name.mbox/mbox."""
    levels = [one for one in path.parts[:-1] if one.endswith((".sbd", ".mbox"))]
    levels += [] if levels and path.name == "mbox" else [path.name]
    return "/".join(re.sub(r"\.(sbd|mbox|mbx)$", "", one) for one in levels)


def _is_tar(start: bytes) -> bool:
    return start[257:262] == b"ustar" and not mbox.is_mbox(start)


class _Metered(io.RawIOBase):
    def __init__(self, file: IO[bytes] | gzip.GzipFile, meter: Files | None) -> None:
        self._file = file
        self._meter = meter

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._file.read(len(buffer))
        if self._meter:
            self._meter.count(len(block))
        buffer[: len(block)] = block
        return len(block)


class _Sipped(io.RawIOBase):
    """Refuses the one read with which `zipfile` would load an outsize list of files."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        if whence == io.SEEK_SET and offset < 0:
            raise zipfile.BadZipFile
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        if size > 2 * _MAX_INDEX:
            raise TooLarge("The zip holds too many files. Pack them as a tar archive.")
        return self._file.read(size)

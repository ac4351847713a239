"""A message's header as it was written, which is what signatures cover."""

import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO

from mailyard.mail.authentication.body import CRLF
from mailyard.mail.characters import with_crlf
from mailyard.mail.mime.parts import MAX_HEADER

_FIRST_READ = 16 * 1024
_EMPTY_LINE = re.compile(rb"\n\r?\n")
_FIELD_END = re.compile(rb"\r\n(?![ \t])")


@dataclass(frozen=True)
class Header:
    raw: bytes
    """With its empty line, so the body starts at its length."""
    whole: bool
    """False if it runs on past MAX_HEADER."""

    def named(self, name: bytes) -> list[bytes]:
        """The fields of this lower-case name, from the top: each whole, but for its final CRLF."""
        return self._fields.get(name, [])

    @cached_property
    def _fields(self) -> dict[bytes, list[bytes]]:
        fields: dict[bytes, list[bytes]] = {}
        for field in _FIELD_END.split(with_crlf(self.raw).removeprefix(BOM_UTF8).removesuffix(CRLF)):
            name, colon, _ = field.partition(b":")
            if colon:
                fields.setdefault(name.rstrip().lower(), []).append(field)
        return fields


def read_header(content: BinaryIO) -> Header:
    content.seek(0)
    start = content.read(_FIRST_READ)
    if (end := header_end(start)) is None:
        start += content.read(MAX_HEADER - len(start))
        end = header_end(start)
    return Header(start[:end], whole=end is not None or not content.read(1))


def header_end(start: bytes) -> int | None:
    """Where the body begins, if it does within `start`."""
    if start.startswith((CRLF, b"\n")):
        return start.index(b"\n") + 1
    found = _EMPTY_LINE.search(start)
    return found.end() if found else None

"""The hashes of a message's body (RFC 6376 3.4.3 to 3.4.5), made a block at a time."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import BinaryIO

from mailyard.mail.characters import with_crlf

BLOCK = 64 * 1024
CRLF = b"\r\n"


@dataclass(frozen=True, slots=True)
class BodyHashes:
    length: int
    digests: dict[int | None, bytes]
    """Of the first so many bytes, or under None of them all."""


class Body:
    """Read at most once for each canonical form, and only when asked. `lengths` are the l= tags to come."""

    def __init__(self, content: BinaryIO, start: int, lengths: Collection[int]) -> None:
        self._content = content
        self._start = start
        self._lengths = lengths
        self._hashes: dict[bool, BodyHashes] = {}

    def hashes(self, relaxed: bool) -> BodyHashes:
        if relaxed not in self._hashes:
            self._content.seek(self._start)
            blocks = iter(partial(self._content.read, BLOCK), b"")
            self._hashes[relaxed] = _hash(canonical(blocks, relaxed), self._lengths)
        return self._hashes[relaxed]


def canonical(blocks: Iterable[bytes], relaxed: bool) -> Iterator[bytes]:
    """A bare LF counts as CRLF, which is what it was when it was signed (RFC 6376 5.3)."""
    empty, line_ends = True, 0  # Line ends are owed until something follows them.
    for block in _evened(blocks, relaxed):
        end = _before_final_line_ends(block)
        if end:
            for done in range(0, line_ends, BLOCK):
                yield CRLF * min(BLOCK, line_ends - done)
            yield block[:end]
            empty, line_ends = False, 0
        line_ends += (len(block) - end) // 2
    if not (empty and relaxed):
        yield CRLF


def _evened(blocks: Iterable[bytes], relaxed: bool) -> Iterator[bytes]:
    """Line ends and, if `relaxed`, white space. `bytes` methods do it many times faster than `re`."""
    held = b""
    for block in chain(blocks, [CRLF]):
        block = held + block
        if relaxed:
            block = block.replace(b"\t", b" ")
        spaced = relaxed and b" " in block
        while spaced and b"  " in block:
            block = block.replace(b"  ", b" ")
        # What a final space or CR means depends on the next block.
        settled = block.removesuffix(b"\r").removesuffix(b" ")
        held = block[len(settled) :]
        settled = with_crlf(settled)
        yield settled.replace(b" \r\n", CRLF) if spaced else settled


def _before_final_line_ends(block: bytes) -> int:
    if not block.endswith(CRLF):
        return len(block)
    end = len(block.rstrip(CRLF))
    return max(end, block.rfind(b"\r\r", end) + 1)  # A bare CR is text.


def _hash(blocks: Iterable[bytes], lengths: Collection[int]) -> BodyHashes:
    whole, length = hashlib.sha256(), 0
    digests: dict[int | None, bytes] = {0: whole.digest()}
    for block in blocks:
        for wanted in lengths:
            if length < wanted <= length + len(block):
                part = whole.copy()
                part.update(block[: wanted - length])
                digests[wanted] = part.digest()
        whole.update(block)
        length += len(block)
    digests[None] = whole.digest()
    return BodyHashes(length, digests)

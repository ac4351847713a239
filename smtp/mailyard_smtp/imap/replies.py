"""How a command ends."""

from collections.abc import Iterable
from dataclasses import dataclass

import structlog

from mailyard.errors import Conflict, NotFound, OverLimit, Refusal, TooLarge, Unavailable
from mailyard.mailboxes.folder_names import Taken
from mailyard.mailboxes.syncing.filing import Gone, OverQuota
from mailyard_smtp.imap.syntax import Malformed, write

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Status:
    text: str = "Done."
    code: bytes = b""
    """Without its brackets."""
    word: bytes = b"OK"

    def line(self, tag: bytes = b"*") -> bytes:
        code = b"[%b] " % self.code if self.code else b""
        return b"%b %b %b%b\r\n" % (tag, self.word, code, write.text(self.text))


Replies = Iterable[bytes | Status]
"""Bytes go on the wire as they are. A Status is for the tagged line, which is a plain OK without one."""


class No(Refusal):
    """A refusal with a code of its own (RFC 5530)."""

    def __init__(self, code: bytes, cause: str) -> None:
        super().__init__(cause)
        self.code = code


class Bye(Exception):
    """It ends the session. Without a text nothing more is sent, as after a failure inside a literal."""

    def __init__(self, text: str = "", code: bytes = b"") -> None:
        self.line = Status(text, code, b"BYE").line() if text else b""


_CODES = {
    Unavailable: b"UNAVAILABLE",
    NotFound: b"NONEXISTENT",
    Taken: b"ALREADYEXISTS",
    OverQuota: b"OVERQUOTA",
    OverLimit: b"OVERQUOTA",
    Gone: b"EXPUNGEISSUED",
    TooLarge: b"LIMIT",
    Conflict: b"CANNOT",
}


def failure(error: Exception) -> Status:
    if isinstance(error, Malformed):
        return Status(str(error), word=b"BAD")
    if isinstance(error, No):
        return Status(error.cause, error.code, b"NO")
    if isinstance(error, Refusal):
        code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), b"CANNOT")
        return Status(error.cause, code, b"NO")
    log.error("a command failed", exc_info=error)
    return Status("Something went wrong here.", b"SERVERBUG", b"NO")

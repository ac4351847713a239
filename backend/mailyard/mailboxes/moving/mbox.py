"""The mbox format (RFC 4155), with the quoting that can be undone: mboxrd."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import IO

from mailyard.mail.characters import with_crlf
from mailyard.mailboxes.model import MAX_MESSAGE_BYTES
from mailyard.mailboxes.moving.model import TOO_LARGE, Found, Skipped
from mailyard.mailboxes.moving.status_fields import sorted_out
from mailyard.stores.mailboxes.records import Role

# Some programs quote nothing, so a line that merely starts with "From " is not enough.
_SEPARATOR = re.compile(
    rb"From (?:-? ?\r?\n|(?P<sender>\S+) +\w{3},? (?P<month>\w{3}) +(?P<day>\d\d?) "
    rb"(?P<time>\d\d?:\d\d(?::\d\d)?) (?:(?P<zone>[-+]\d{4}|[A-Z]{3,4}) )?(?P<year>\d{4})"
    rb"(?: (?P<late_zone>[-+]\d{4}))?)"
)
_QUOTED = re.compile(rb">++From ")
_TO_QUOTE = re.compile(rb"^(?=>*+From )", re.MULTILINE)
_LINE = 64 * 1024


def is_mbox(start: bytes) -> bool:
    return bool(_SEPARATOR.match(start))


def read(file: IO[bytes], name: str, folder: str | Role) -> Iterator[Found | Skipped]:
    for number, (separator, text) in enumerate(_split(file), 1):
        where = f"{name}, message {number}"
        if text is None:
            yield Skipped(where, TOO_LARGE)
            continue
        raw = with_crlf(text)
        raw = raw[:-2] if raw.endswith(b"\r\n\r\n") else raw
        yield from sorted_out(Found(where, raw, folder, received_at=_date(separator)))


def entry(raw: bytes, received_at: datetime, fields: bytes) -> bytes:
    text = b"".join(_TO_QUOTE.sub(b">", lines) for lines in _in_blocks(raw.replace(b"\r\n", b"\n")))
    separator = f"From MAILER-DAEMON {received_at.astimezone(UTC).ctime()}\n".encode()
    return b"".join([separator, fields, text, b"\n" if text.endswith(b"\n") else b"\n\n"])


def _in_blocks(text: bytes) -> Iterator[bytes]:
    """Of whole lines. A substitution takes about 200 bytes for each match, and a sender chooses how many."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + _LINE) + 1 or len(text)
        yield text[start:end]
        start = end


def _split(file: IO[bytes]) -> Iterator[tuple[re.Match[bytes], bytes | None]]:
    """A message that is too large is None, and is never held whole."""
    separator, text, before = None, bytearray(), b"\n"
    while True:
        line = file.readline(_LINE)
        match = _SEPARATOR.match(line) if line.startswith(b"From ") and before.endswith(b"\n") else None
        if not line or (match and (match["year"] or not before.strip())):
            if separator:
                yield separator, bytes(text) if len(text) <= MAX_MESSAGE_BYTES else None
            if not line:
                return
            separator, text = match, bytearray()
        elif len(text) <= MAX_MESSAGE_BYTES:
            text += line[1:] if _QUOTED.match(line) and before.endswith(b"\n") else line
        before = line


def _date(separator: re.Match[bytes]) -> datetime | None:
    if separator["sender"] in (None, b"-"):  # Thunderbird's, which tells when the file was written.
        return None
    zone = separator["zone"] or separator["late_zone"] or b"+0000"
    try:
        at = parsedate_to_datetime(
            b" ".join([*separator.group("day", "month", "year", "time"), zone]).decode()
        )
    except ValueError:
        return None
    return at if at.tzinfo else at.replace(tzinfo=UTC)

"""A message in a Maildir, whose path says its folder, its flags and when it came."""

import re
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import IO

from mailyard.mail import utf7
from mailyard.mail.characters import with_crlf
from mailyard.mailboxes.model import MAX_MESSAGE_BYTES
from mailyard.mailboxes.moving.model import TOO_LARGE, Found, Skipped
from mailyard.mailboxes.moving.places import place
from mailyard.stores.mailboxes.records import ANSWERED, DELETED, DRAFT, FLAGGED, FORWARDED, SEEN

_FLAGS = {"S": SEEN, "R": ANSWERED, "F": FLAGGED, "D": DRAFT, "T": DELETED, "P": FORWARDED}
_INFO = re.compile(r"[:;!_]2,([A-Za-z]*)$")  # Where a name cannot hold a colon, another mark stands in.
_DELIVERED = re.compile(r"[0-9]{9,10}(?=\.)")


def holds(path: PurePosixPath) -> bool:
    return path.parent.name in ("cur", "new")


def read(file: IO[bytes], path: PurePosixPath) -> Found | Skipped:
    raw = file.read(MAX_MESSAGE_BYTES + 1)
    if len(raw) > MAX_MESSAGE_BYTES:
        return Skipped(str(path), TOO_LARGE)
    info, delivered = _INFO.search(path.name), _DELIVERED.match(path.name)
    flags = frozenset(flag for letter, flag in _FLAGS.items() if info and letter in info[1])
    # mbsync names a file by when it fetched it, so only the Date field tells.
    at = datetime.fromtimestamp(int(delivered[0]), UTC) if delivered and ",U=" not in path.name else None
    return Found(str(path), with_crlf(raw), place(_folder(path.parts[:-2])), flags, at)


def _folder(levels: tuple[str, ...]) -> str:
    if levels and levels[-1].startswith("."):  # Maildir++
        return utf7.decode_loosely(levels[-1][1:].removeprefix("INBOX.").replace(".", "/"))
    roots = [at for at, level in enumerate(levels) if level.lower() in ("maildir", "mail")]
    return utf7.decode_loosely("/".join(levels[roots[0] + 1 :] if roots else levels))

"""The mail of another IMAP account. Nothing there is changed, and nothing is marked as read."""

import hashlib
import imaplib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from itertools import islice
from typing import Any

from mailyard.errors import Refusal
from mailyard.mail import utf7
from mailyard.mailboxes.folder_names import SHARED
from mailyard.mailboxes.model import MAX_MESSAGE_BYTES
from mailyard.mailboxes.moving.model import TOO_LARGE, Found, Item, Reached, Skipped
from mailyard.mailboxes.moving.places import place
from mailyard.mailboxes.moving.remote import Account, Remote, quoted, sign_in
from mailyard.providers.guard import Guard
from mailyard.stores.mailboxes.records import Role

MAX_FOLDER = 2_000_000
"""Messages, whose UIDs are held at once."""

_LISTED = re.compile(rb'\(([^)]*)\) (?:"\\?(.)"|NIL) (.*)', re.IGNORECASE)
_ROLES = {f"\\{role}": role for role in Role if role.standard} | {"\\all": Role.ARCHIVE}
_VIEWS = {"\\noselect", "\\nonexistent", "\\flagged", "\\important"}
_OTHERS = (f"{SHARED}/", "Other Users/")
_WINDOW, _AT_ONCE, _BYTES_AT_ONCE = 20_000, 100, 8 * 2**20


class Dropped(Refusal):
    def __init__(self) -> None:
        super().__init__("The connection to the server was lost. Import again to fetch the rest.")


@dataclass(frozen=True, slots=True)
class _Folder:
    spelt: str
    name: str
    place: str | Role
    is_all: bool


class AccountMail:
    def __init__(self, account: Account, guard: Guard, reached: Callable[[str], int]) -> None:
        """`reached` gives the last UID that earlier runs had from a folder."""
        self.percent = 0
        self._account = account
        self._guard = guard
        self._reached = reached

    def items(self) -> Iterator[Item]:
        remote = sign_in(self._account, self._guard)
        try:
            folders = sorted(_folders(remote), key=lambda one: one.is_all)
            sizes = [_examine(remote, one) or 0 for one in folders]
            for at, folder in enumerate(folders):
                for item, share in self._folder(remote, folder):
                    self.percent = int(100 * (sum(sizes[:at]) + share * sizes[at]) / (sum(sizes) or 1))
                    yield item
        except (OSError, ValueError, imaplib.IMAP4.error):
            raise Dropped from None
        finally:
            remote.hang_up()

    def _folder(self, remote: Remote, folder: _Folder) -> Iterator[tuple[Item, float]]:
        if (total := _examine(remote, folder)) is None:
            yield Skipped(folder.name, "The server would not open this folder."), 1
            return
        if total > MAX_FOLDER:
            yield Skipped(folder.name, f"It has more than {MAX_FOLDER:,} messages. Import it as a file."), 1
            return
        which = (self._account.host.lower(), self._account.username, folder.spelt)
        key = hashlib.sha256(repr((*which, remote.response("UIDVALIDITY")[1][-1])).encode()).hexdigest()
        after, whole = self._reached(key), True
        uids = [uid for uid in _uids(remote, total) if uid > after]
        for start in range(0, len(uids), _AT_ONCE):
            some, share = uids[start : start + _AT_ONCE], start / len(uids)
            for item in _messages(remote, folder, some):
                whole &= isinstance(item, Found) or item.reason == TOO_LARGE
                yield item, share
            if whole:  # Else the next run asks again for what was withheld.
                yield Reached(key, some[-1]), share


def _folders(remote: Remote) -> Iterator[_Folder]:
    status, lines = remote.list()
    if status != "OK":
        raise Dropped
    for line in lines:
        if listed := _LISTED.match(line[0] if isinstance(line, tuple) else line or b""):
            raw = line[1] if isinstance(line, tuple) else re.sub(rb'\\(.)|"', rb"\1", listed[3])
            marks, spelt = set(listed[1].decode().lower().split()), raw.decode("latin-1")
            levels = utf7.decode_loosely(raw.decode(errors="replace")).split((listed[2] or b"/").decode())
            name = "/".join(levels)
            if not (marks & _VIEWS or name.startswith(_OTHERS)):
                short = name.removeprefix("INBOX/") if listed[2] == b"." else name  # As Courier roots them.
                role = next((role for mark, role in _ROLES.items() if mark in marks), None)
                yield _Folder(spelt, name, role or place(short), "\\all" in marks)


def _examine(remote: Remote, folder: _Folder) -> int | None:
    name: Any = quoted(folder.spelt).encode("latin-1")
    status, counts = remote.select(name, readonly=True)
    return int(counts[-1] or 0) if status == "OK" else None


def _uids(remote: Remote, total: int) -> list[int]:
    """From the end, so that an expunge meanwhile can repeat one but hide none."""
    uids: set[int] = set()
    for last in range(total, 0, -_WINDOW):
        status, lines = remote.uid("SEARCH", f"{max(1, last - _WINDOW + 1)}:{last}")
        if status != "OK":
            raise Dropped
        remote.untagged_responses.clear()
        said = b" ".join(filter(None, lines))
        uids.update(int(uid[0]) for uid in islice(re.finditer(rb"\d{1,10}", said), _WINDOW))
    return sorted(uids)


def _messages(remote: Remote, folder: _Folder, uids: Sequence[int]) -> Iterator[Found | Skipped]:
    facts = {
        uid: text for uid, text, _ in _fetch(remote, uids, "FLAGS INTERNALDATE RFC822.SIZE") if _size(text)
    }
    groups: list[list[int]] = [[]]
    held = 0
    for uid in uids:
        if (size := _size(facts.get(uid, ""))) > MAX_MESSAGE_BYTES:
            yield Skipped(f"{folder.name}, UID {uid}", TOO_LARGE)
            continue
        if (held := held + size) > _BYTES_AT_ONCE:
            groups.append([])
            held = size
        groups[-1].append(uid)
    for group in filter(None, groups):
        bodies = {uid: body for uid, _, body in _fetch(remote, group, "BODY.PEEK[]") if body}
        for uid in group:
            where = f"{folder.name}, UID {uid}"
            if uid in bodies and uid in facts:
                flags = frozenset(_value(r"FLAGS \(([^)]*)", facts[uid]).split())
                at = _date(facts[uid])
                yield Found(where, bodies[uid], folder.place, flags, at, if_nowhere_else=folder.is_all)
            else:
                yield Skipped(where, "The server did not give it.")


def _fetch(remote: Remote, uids: Sequence[int], what: str) -> Iterator[tuple[int, str, bytes]]:
    status, lines = remote.uid("FETCH", ",".join(map(str, uids)), f"(UID {what})")
    parts = iter((lines if status == "OK" else remote.response("FETCH")[1]) or [])
    remote.untagged_responses.clear()
    for part in parts:
        text, body, rest = bytearray(), b"", part
        while isinstance(rest, tuple):  # Each literal ends a part. A server may add items unasked.
            body = rest[1] if not body or b"BODY[]" in rest[0].upper() else body
            text += rest[0]
            rest = next(parts, b"")
        if uid := _value(r"[( ]UID (\d+)", said := (text + (rest or b"")).decode("latin-1")):
            yield int(uid), said, body


def _value(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.IGNORECASE)
    return found[1] if found else ""


def _size(facts: str) -> int:
    return int(_value(r"RFC822\.SIZE (\d+)", facts) or 0)


def _date(facts: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(_value(r'INTERNALDATE "([^"]*)', facts).replace("-", " ", 2))
    return None

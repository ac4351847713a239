"""Merging several records, each newest first, into pages. The cursor holds the place in each."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

import msgspec

from mailyard.paging import Page, Paging, bad_cursor, cursor_after
from mailyard.stores.schema import from_microseconds, to_microseconds

_LATEST = 2**57
"""In microseconds, and well within what a datetime holds."""


class Kind(StrEnum):
    CAMPAIGN = "campaign"
    SEQUENCE_EMAIL = "sequence_email"
    NOTIFICATION = "notification"
    OPENED = "opened"
    CLICKED = "clicked"
    REPLIED = "replied"
    UNSUBSCRIBED = "unsubscribed"
    BOUNCED = "bounced"
    COMPLAINED = "complained"
    SIGNED_UP = "signed_up"
    CONFIRMED = "confirmed"
    JOINED = "joined"
    ENTERED_SEQUENCE = "entered_sequence"
    LEFT_SEQUENCE = "left_sequence"
    SUPPRESSED = "suppressed"
    LIFTED = "lifted"
    MOVED = "moved"


@dataclass(frozen=True, slots=True)
class Entry:
    at: datetime
    kind: Kind
    title: str = ""
    """The campaign's name, the notification's subject, or the list's or form's name."""
    detail: str = ""
    state: str | None = None
    """Of a message."""
    campaign_id: str | None = None
    run_id: str | None = None
    notification_id: str | None = None
    list_id: str | None = None
    sequence_id: str | None = None
    form_id: str | None = None
    address: str | None = None
    """That a campaign's message went to."""


Place = tuple[datetime, str]


@dataclass(frozen=True, slots=True)
class Found:
    place: Place
    entry: Callable[[], Entry] | None
    """Called only if it is shown. None says that the record was searched this far, and has more."""


Record = Callable[[Place | None, int], Iterable[Found]]
"""Gives at least so many that are older than the place, unless it ends or says how far it searched."""


def merge(records: Mapping[str, Record], paging: Paging) -> Page[Entry]:
    places, entries = _read(paging.after), list[Entry]()
    each = [
        [(name, found) for found in record(places.get(name), paging.limit + 1)]
        for name, record in records.items()
    ]
    for name, found in heapq.merge(*each, key=lambda pair: pair[1].place[0], reverse=True):
        if len(entries) == paging.limit:
            break
        places[name] = found.place
        if found.entry is None:
            break
        entries.append(found.entry())
    else:
        return Page(entries, None)
    plain = {name: (to_microseconds(at), key) for name, (at, key) in places.items()}
    return Page(entries, cursor_after(msgspec.json.encode(plain).decode()))


def held_whole(entries: Sequence[Entry]) -> Record:
    """A short record. Of two entries at one instant, the later in it is the newer."""
    places, seen = dict[Place, Entry](), Counter[datetime]()
    for one in entries:
        seen[one.at] += 1
        places[one.at, f"{seen[one.at]:05}"] = one

    def record(before: Place | None, count: int) -> list[Found]:
        older = sorted((place for place in places if before is None or place < before), reverse=True)
        return [Found(place, giving(places[place])) for place in older[:count]]

    return record


def giving(entry: Entry) -> Callable[[], Entry]:
    return lambda: entry


def _read(cursor: str | None) -> dict[str, Place]:
    try:
        plain = msgspec.json.decode(cursor or "{}", type=dict[str, tuple[int, str]])
        if all(abs(at) < _LATEST and "\0" not in key for at, key in plain.values()):
            return {name: (from_microseconds(at), key) for name, (at, key) in plain.items()}
    except (msgspec.DecodeError, OverflowError):
        pass
    raise bad_cursor()

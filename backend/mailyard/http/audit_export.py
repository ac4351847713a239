"""The audit log as CSV."""

from collections.abc import Iterator

from litestar.response import Stream
from msgspec import json

from mailyard.accounts.audit.entries import Entry
from mailyard.audience.spreadsheet import csv_file
from mailyard.batches import batched
from mailyard.http.downloads import csv_download

_HEADER = ["at", "action", "actor_kind", "actor_id", "actor", "ip", "target_id", "target", "details", "id"]
_BLOCK = 1000


def audit_csv(entries: Iterator[Entry]) -> Stream:
    blocks = (map(_cells, some) for some in batched(entries, _BLOCK))
    return csv_download("audit log", csv_file(_HEADER, blocks))


def _cells(entry: Entry) -> list[str | None]:
    who = [entry.actor.kind, entry.actor.id, entry.actor.name, entry.ip]
    what = [entry.target_id, entry.target, json.encode(entry.details).decode()]
    return [entry.at.isoformat(), entry.action, *who, *what, entry.id]

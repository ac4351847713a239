"""What an archive shows of each table: neither secrets, nor the machinery of work in progress."""

import base64
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import DecodeError, Raw, json
from sqlalchemy import Column, Table

from mailyard.notifications.history.upkeep import without_secrets
from mailyard.notifications.model import Request
from mailyard.tenancy.holdings import holdings

_SECRET = re.compile(r"sealed|secret|digest$|token|_hash$|^(auth|p256dh|search_text)$")

_LEFT_OUT = {
    # Ways in.
    "mailbox_tokens",
    "sessions",
    # Each recipient's own copy, with links that act for them and perhaps a one-time code.
    "captured_messages",
    "letters.html",
    "letters.text",
    "notices.content",
    # Queues, caches and what a filter has learned.
    "batch_reviews",
    "chunk_contacts",
    "chunk_recipients.cohorts",
    "feedback_evidence.original",
    "hits",
    "ledger_chores",
    "list_growth_stops",
    "notice_waits",
    "parked_messages",
    "route_pins",
    "routing_agenda",
    "routing_releases",
    "routing_waits",
    "spam_counts",
    "spam_lessons",
    "stale_copies",
    "tenant_exports",
}


def exported_tables() -> list[Table]:
    return [holding.table for name, holding in sorted(holdings().items()) if name not in _LEFT_OUT]


def exported_columns(table: Table) -> list[Column[Any]]:
    return [one for one in table.c if not (_SECRET.search(one.name) or str(one) in _LEFT_OUT)]


def reader_of(column: Column[Any]) -> Callable[[Any], object]:
    """What turns its value into one that JSON can hold."""
    return _request if str(column) == "notifications.request" else _plain


def _request(stored: bytes) -> Request:
    request = json.decode(stored, type=Request)
    return without_secrets(request) if request.sensitive else request


def _plain(value: object) -> object:
    if not isinstance(value, bytes):
        return value
    with suppress(DecodeError, UnicodeDecodeError):
        return Raw(json.format(value, indent=-1))
    return {"base64": base64.b64encode(value).decode()}

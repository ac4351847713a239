"""Notifications and notices, to and from their rows."""

from dataclasses import fields
from typing import Any

from msgspec import json
from sqlalchemy import Row, bindparam, select

from mailyard.notifications.model import Consent, Content, Notice, Notification, Request, Stage, Status
from mailyard.notifications.tables import notices, notifications
from mailyard.providers.model import Channel
from mailyard.stores.schema import Key

_OF_NOTIFICATION = [field.name for field in fields(Notification)]
_OF_NOTICE = [field.name for field in fields(Notice)]
NOTIFICATIONS = select(*(notifications.c[name] for name in _OF_NOTIFICATION))
NOTICES = select(*(notices.c[name] for name in _OF_NOTICE))
IDS = bindparam("ids", expanding=True, type_=Key)
NOTIFICATIONS_BY_ID = NOTIFICATIONS.where(notifications.c.id.in_(IDS))
NOTICES_BY_ID = NOTICES.where(notices.c.id.in_(IDS))
NOTICES_BY_NOTIFICATION = NOTICES.where(notices.c.notification_id.in_(IDS))
_request = json.Decoder(Request).decode
_addresses = json.Decoder(tuple[str, ...]).decode
_content = json.Decoder(Content).decode
_consent = json.Decoder(Consent).decode


def read_notification(row: Row[*tuple[Any, ...]]) -> Notification:
    """Of `NOTIFICATIONS`."""
    values = dict(zip(_OF_NOTIFICATION, row, strict=True))
    values |= {"status": Status(values["status"]), "request": _request(values["request"])}
    return Notification(**values)


def read_notice(row: Row[*tuple[Any, ...]]) -> Notice:
    """Of `NOTICES`."""
    values = dict(zip(_OF_NOTICE, row, strict=True))
    values |= {
        "channel": Channel(values["channel"]),
        "stage": Stage(values["stage"]),
        "addresses": _addresses(values["addresses"]),
        "content": values["content"] and _content(values["content"]),
        "consent": values["consent"] and _consent(values["consent"]),
    }
    return Notice(**values)


def row_of(value: Notification | Notice) -> dict[str, object]:
    row = {
        name: getattr(value, name) for name in (_OF_NOTICE if isinstance(value, Notice) else _OF_NOTIFICATION)
    }
    encoded = ("request", "addresses", "content", "consent")
    return row | {name: json.encode(row[name]) for name in encoded if row.get(name) is not None}

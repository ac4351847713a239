"""What a notification needs after it is stored: to be findable by address, purged, and rid of its files.

Each is stored with a `review_at` of zero, and is looked at until nothing is left to do. So acceptance pays
nothing for this, and whatever a crash leaves undone is found again.
"""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import json
from msgspec.structs import replace
from sqlalchemy import Select, bindparam, select

from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.delivery.tables import captured
from mailyard.notifications.history.records import Record, read_records
from mailyard.notifications.history.tables import addressed
from mailyard.notifications.model import Notification, Request
from mailyard.notifications.tables import notices, notifications
from mailyard.stores.blobs import Blobs
from mailyard.stores.database import Database
from mailyard.stores.schema import from_microseconds

FILES_KEPT = timedelta(days=7)
"""After a notification's last change."""
CAPTURED_KEPT = timedelta(hours=1)
"""The capture outbox stands in for the recipient, so a sensitive one stays there long enough to be read."""
_NEW = from_microseconds(0)
_LATER = timedelta(minutes=10)
_SOON = timedelta(seconds=30)
_BATCH = 100
_REST, _LONGEST_REST_SECONDS = 5, 0.1
"""The first is in times the last batch's work."""
_ONE = notifications.update().where(notifications.c.id == bindparam("which"))
_REVIEWED = _ONE.values(review_at=bindparam("again_at"))
_WIPED = _ONE.values(request=bindparam("wiped"))
_COPIES = select(captured.c.id).where(captured.c.id.between(bindparam("first"), bindparam("last")))


def without_secrets(request: Request) -> Request:
    mail = request.envelope and replace(request.envelope, headers={}, files=(), unsubscribe_url=None)
    return replace(request, data={}, content=None, envelope=mail)


def is_purged(record: Record) -> bool:
    request = record.notification.request
    blank = all(one.content is None for one in (*record.notices, *record.digests.values()))
    return request.sensitive and record.finished and blank and request == without_secrets(request)


class Upkeep:
    def __init__(self, database: Database, blobs: Blobs, clock: Clock) -> None:
        self._database = database
        self._blobs = blobs
        self._clock = clock

    def purge_if_due(self, notification: Notification) -> None:
        """With the sensitive ones that were folded into it."""
        if not (notification.request.sensitive or notification.request.digest):
            return
        with self._database.read() as connection:
            records = read_records(connection, [notification.id])
        self._purge(records)
        members = [member for one in records for some in one.secret_members.values() for member in some]
        for ids in batched(members, _BATCH):
            with self._database.read() as connection:
                records = read_records(connection, ids)
            self._purge(records)

    def catch_up(self, tenant_id: str) -> None:
        """Make all that the tenant has sent so far findable by address."""
        while self._review(select(notifications.c.id).filter_by(review_at=_NEW, tenant_id=tenant_id)):
            pass

    def sweep(self) -> None:
        """It rests between batches, or a busy minute's backlog would hold up acceptance for a second."""
        began = time.monotonic()
        while self._review(select(notifications.c.id).where(notifications.c.review_at <= self._clock())):
            time.sleep(min(_LONGEST_REST_SECONDS, _REST * (time.monotonic() - began)))
            began = time.monotonic()

    def _review(self, due: Select[str]) -> bool:
        """One batch. Says whether there may be more."""
        with self._database.read() as connection:
            records = read_records(connection, connection.scalars(due.limit(_BATCH)).all())
        if not records:
            return False
        self._purge(records)
        times = [{"which": one.notification.id, "again_at": self._tend(one)} for one in records]
        entries = [
            {
                "tenant_id": one.notification.tenant_id,
                "address": to,
                "notification_id": one.notification.id,
            }
            for one in records
            for to in one.addresses
        ]
        with self._database.write() as connection:
            connection.execute(_REVIEWED, times)
            if entries:
                connection.execute(self._database.insert(addressed).on_conflict_do_nothing(), entries)
        return len(records) == _BATCH

    def _tend(self, record: Record) -> datetime | None:
        """Free its files, and drop its captured copies, if it is time. Says when to look again."""
        now, request = self._clock(), record.notification.request
        if not record.finished:
            # A sensitive one may be cancelled long before it is due.
            return now + _SOON if request.sensitive else max(now, record.notification.send_at) + _LATER
        if request.sensitive:
            if now < record.updated_at + CAPTURED_KEPT:
                return record.updated_at + CAPTURED_KEPT
            self._uncapture(record)
        elif request.envelope and request.envelope.files:
            if now < record.updated_at + FILES_KEPT:
                return record.updated_at + FILES_KEPT
            self._unpin(record.notification)
        return None

    def _purge(self, records: Sequence[Record]) -> None:
        due = [one for one in records if one.notification.request.sensitive and one.finished]
        if not (due := [one for one in due if not is_purged(one)]):
            return
        for record in due:
            self._unpin(record.notification)  # First, since afterwards nothing names the files.
        requests = [
            {"which": one.notification.id, "wiped": json.encode(without_secrets(one.notification.request))}
            for one in due
        ]
        theirs = {notice.id for one in due for notice in (*one.notices, *one.digests.values())}
        with self._database.write() as connection:
            connection.execute(_WIPED, requests)
            connection.execute(notices.update().where(notices.c.id.in_(theirs)).values(content=None))

    def _uncapture(self, record: Record) -> None:
        """A copy's id is its notice's, followed by the number of its address if it is no email."""
        names = [f"cap_{one.id.partition('_')[2]}" for one in (*record.notices, *record.digests.values())]
        spans = [{"first": name, "last": f"{name}z"} for name in names]
        with self._database.read() as connection:
            copies = [copy for span in spans for copy in connection.scalars(_COPIES, span)]
        if copies:
            with self._database.write() as connection:
                connection.execute(captured.delete().where(captured.c.id.in_(copies)))

    def _unpin(self, notification: Notification) -> None:
        mail = notification.request.envelope
        for file in mail.files if mail else ():
            self._blobs.unpin(notification.tenant_id, file.digest, pin=notification.id)

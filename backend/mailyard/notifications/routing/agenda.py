"""The notifications that the router is not done with, and when each is next due.

An entry is stored with its notification, so it is both the outbox and the timer. A message on the bus only
says which tenant has something due, and losing one loses nothing.
"""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import bindparam, func, select, union

from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.errors import Conflict, NotFound, Unavailable
from mailyard.notifications import topics
from mailyard.notifications.model import Notification, Priority, Stage, Status
from mailyard.notifications.routing.reach import emails_of, person_key
from mailyard.notifications.routing.tables import agenda, releases, waits
from mailyard.notifications.rows import NOTICES, NOTIFICATIONS, read_notice, read_notification, row_of
from mailyard.notifications.tables import notices, notifications
from mailyard.stores.bus import Bus, Message
from mailyard.stores.database import Database
from mailyard.stores.group_commit import GroupCommit

TOPIC = "notifications.due"
LOOK_SECONDS = 0.1
"""How often `look` runs."""
_BUSY_SECONDS, _QUIET_LOOK_SECONDS = 3, 0.75
_MOST_IDS = 10_000

_DUE = agenda.c.due_at <= bindparam("now")
_TENANTS = union(select(agenda.c.tenant_id).where(_DUE), select(releases.c.tenant_id))
_NEXT = [
    select(agenda.c.notification_id)
    .where(agenda.c.tenant_id == bindparam("tenant_id"), agenda.c.bulk == bulk, _DUE)
    .order_by(agenda.c.due_at)
    .limit(bindparam("limit"))
    for bulk in (False, True)
]
_place = func.row_number().over(
    partition_by=agenda.c.person, order_by=(agenda.c.send_at, agenda.c.notification_id)
)
# Reading no further than those that earned the turn keeps a turn's cost apart from the backlog's size.
_EARNED = (
    select(agenda.c.person, func.max(agenda.c.send_at).label("until"))
    .where(agenda.c.notification_id.in_(bindparam("ids", expanding=True)))
    .group_by(agenda.c.person)
    .subquery()
)
_OLDEST_OF_EACH = (
    select(agenda.c.notification_id)
    .join_from(_EARNED, agenda, (agenda.c.person == _EARNED.c.person) & (agenda.c.send_at <= _EARNED.c.until))
    .where(_DUE)
    .order_by(_place)
    .limit(bindparam("limit"))
)
_MOVE = (
    agenda.update()
    .where(agenda.c.notification_id.in_(bindparam("ids", expanding=True)))
    .values(due_at=bindparam("at"), bulk=bindparam("gives_way"), version=agenda.c.version + 1)
)

_Rows = list[dict[str, object]]


class Agenda:
    def __init__(self, database: Database, bus: Bus, clock: Clock) -> None:
        self._database = database
        self._bus = bus
        self._clock = clock
        self._insert_notifications = database.insert(notifications).on_conflict_do_nothing()
        self._insert_entries = database.insert(agenda).on_conflict_do_nothing()
        self._insert_together = GroupCommit(self._insert)
        self._last_added = self._last_work = self._last_look = 0.0

    def add(self, batch: Sequence[Notification], default_expiry: Collection[str]) -> None:
        """Of one tenant. Durable on return."""
        if not batch:
            return
        entries: _Rows = [
            {
                "notification_id": one.id,
                "tenant_id": one.tenant_id,
                "person": person_key(one.tenant_id, one.request.person),
                "send_at": one.send_at,
                "due_at": one.send_at,
                "bulk": one.send_at > one.created_at
                or (len(batch) > 1 and one.request.priority is Priority.NORMAL),
                "default_expiry": one.id in default_expiry,
                "version": 0,
                "emails": emails_of(one.request),
            }
            for one in batch
        ]
        rows = [row_of(one) | {"default_expiry": one.id in default_expiry} for one in batch]
        self._insert_together((rows, entries))
        # In a stream of requests, `call_due` speaks for all since its last look, and saves each a commit.
        before, self._last_added = self._last_added, time.monotonic()
        if self._last_added - before > LOOK_SECONDS:
            with suppress(Unavailable):
                self.call([batch[0].tenant_id])

    def stored(self, tenant_id: str, ids: Collection[str]) -> list[Notification]:
        theirs = NOTIFICATIONS.where(notifications.c.tenant_id == tenant_id, notifications.c.id.in_(ids))
        with self._database.read() as connection:
            return [read_notification(row) for row in connection.execute(theirs.order_by(notifications.c.id))]

    def cancel(self, tenant_id: str, notification_id: str) -> None:
        theirs = (notifications.c.tenant_id == tenant_id) & (notifications.c.id == notification_id)
        with self._database.write() as connection:
            status = connection.scalar(select(notifications.c.status).where(theirs))
            if status is None:
                raise NotFound("notification")
            if status == Status.CANCELLED:
                return
            move = {"ids": [notification_id], "at": self._clock(), "gives_way": False}
            with_router = connection.execute(_MOVE, move).rowcount
            its = NOTICES.where(
                notices.c.notification_id == notification_id, notices.c.stage == Stage.RELEASED
            )
            with_lanes = [read_notice(row) for row in connection.execute(its)]
            if not (with_router or with_lanes):
                raise Conflict("This notification has finished, so there is nothing left to cancel.")
            connection.execute(notifications.update().where(theirs).values(status=Status.CANCELLED))
        with suppress(Unavailable):  # Then one that waits for a retry is ended when that is due.
            self._bus.publish([topics.release(notice) for notice in with_lanes])

    def move(self, notification_ids: Collection[str], after: timedelta = timedelta()) -> None:
        """Make them due. A turn that has read one of them before this starts over."""
        move = {"ids": sorted(notification_ids), "at": self._clock() + after, "gives_way": bool(after)}
        with self._database.write() as connection:
            connection.execute(_MOVE, move)

    def holds(self, reaches: Collection[str]) -> bool:
        """Whether quiet hours hold anything for these people."""
        held = select(waits.c.reach).where(waits.c.reach.in_(reaches), waits.c.quiet_until > self._clock())
        with self._database.read() as connection:
            return connection.scalar(held.limit(1)) is not None

    def free(self, reaches: Collection[str], past: datetime | None = None) -> None:
        """Make due all that quiet hours hold for these people, or only what they hold `past` a time."""
        now = self._clock()
        held = waits.update().where(waits.c.reach.in_(reaches), waits.c.quiet_until > (past or now))
        with self._database.write() as connection:
            ids = connection.scalars(held.values(quiet_until=now).returning(waits.c.notification_id)).all()
            for some in batched(ids, _MOST_IDS):
                connection.execute(_MOVE, {"ids": some, "at": now, "gives_way": True})

    def call(self, tenant_ids: Collection[str]) -> None:
        self._bus.publish([Message(TOPIC, tenant_id) for tenant_id in tenant_ids])

    def call_due(self) -> None:
        """For what has come due, and for whatever a crash has kept from the bus."""
        if tenant_ids := self.tenants_due():
            self._last_work = time.monotonic()
            self.call(tenant_ids)

    def look(self) -> None:
        """`call_due`, but more seldom while this process sees no work."""
        now = time.monotonic()
        if now - self._last_work < _BUSY_SECONDS or now - self._last_look >= _QUIET_LOOK_SECONDS:
            self._last_look = now
            self.call_due()

    def tenants_due(self, within: timedelta = timedelta()) -> Sequence[str]:
        with self._database.read() as connection:
            return connection.scalars(_TENANTS, {"now": self._clock() + within}).all()

    def next_of(self, tenant_ids: Collection[str], share: int) -> tuple[list[str], set[str]]:
        """Up to `share` due notifications for each tenant, and the tenants that may have more.

        A person's come oldest first, whichever of them has earned the turn.
        """
        self._last_work = time.monotonic()
        now, earned, busy = self._clock(), list[str](), set[str]()
        with self._database.read() as connection:
            for tenant_id in tenant_ids:
                found: list[str] = []
                for query in _NEXT:
                    if room := share - len(found):
                        found += connection.scalars(
                            query, {"tenant_id": tenant_id, "now": now, "limit": room}
                        )
                earned += found
                if len(found) == share:
                    busy.add(tenant_id)
            if not earned:
                return [], busy
            oldest = {"ids": earned, "now": now, "limit": share * len(tenant_ids)}
            return list(connection.scalars(_OLDEST_OF_EACH, oldest)), busy

    def _insert(self, batches: Sequence[tuple[_Rows, _Rows]]) -> None:
        with self._database.write() as connection:
            connection.execute(self._insert_notifications, [row for rows, _ in batches for row in rows])
            connection.execute(self._insert_entries, [entry for _, entries in batches for entry in entries])

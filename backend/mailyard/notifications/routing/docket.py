"""The cases of one turn, and the rest of what judging them reads from the database and writes to it."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from msgspec import json
from sqlalchemy import Connection, Executable, bindparam, func, select

from mailyard.notifications import topics
from mailyard.notifications.model import Notice, Stage, Status
from mailyard.notifications.people.people import Cap
from mailyard.notifications.routing.cases import Case, Wait, Window
from mailyard.notifications.routing.reach import emails_of
from mailyard.notifications.routing.tables import agenda, releases, waits
from mailyard.notifications.rows import (
    IDS,
    NOTICES_BY_NOTIFICATION,
    NOTIFICATIONS_BY_ID,
    read_notice,
    read_notification,
    row_of,
)
from mailyard.notifications.tables import notices, notifications
from mailyard.providers.model import Channel
from mailyard.stores.database import Database

MAX_DIGEST_MEMBERS = 500

_OURS = agenda.c.notification_id.in_(IDS)
_VERSIONS = select(agenda.c.notification_id, agenda.c.version, agenda.c.default_expiry).where(_OURS)
_LOCKED_VERSIONS = _VERSIONS.order_by(agenda.c.notification_id).with_for_update()
_WAITS = select(waits).where(waits.c.notification_id.in_(IDS))
_STAGES = select(notices.c.id, notices.c.stage).where(notices.c.id.in_(IDS))
_MEMBERS = select(waits.c.notification_id).where(waits.c.digest_id.in_(IDS))
_HELD = waits.c.reach.in_(IDS) & (waits.c.quiet_until > bindparam("now"))
_FIRST_HELD = select(waits.c.reach, func.min(waits.c.notification_id)).where(_HELD).group_by(waits.c.reach)
_OPEN_WINDOW = (
    select(waits.c.digest_id, waits.c.closes_at, func.count())
    .filter_by(reach=bindparam("reach"), digest_key=bindparam("key"))
    .where(waits.c.quiet_until.is_(None), waits.c.closes_at > bindparam("now"))
    .group_by(waits.c.digest_id, waits.c.closes_at)
    .order_by(waits.c.digest_id.desc())
    .limit(1)
)
_COUNT = select(func.count()).where(
    notices.c.reach == bindparam("reach"),
    notices.c.counted_at > bindparam("since"),
    notices.c.stage.in_([Stage.RELEASED, Stage.SENT, Stage.UNKNOWN]),
)
_COUNT_IN_CATEGORY = _COUNT.where(notices.c.category == bindparam("category"))
_INSERT_WAITS = waits.insert()
_UPDATE_NOTICE = notices.update().where(notices.c.id == bindparam("which"), notices.c.stage == Stage.WAITING)
_UPDATE_NOTIFICATION = notifications.update().where(notifications.c.id == bindparam("which"))
_UPDATE_ENTRY = agenda.update().where(agenda.c.notification_id == bindparam("which"))
_MARK_ROUTED = notifications.update().where(notifications.c.id.in_(IDS)).values(status=Status.ROUTED)
_DELETE_ENTRIES = agenda.delete().where(_OURS)
_DELETE_WAIT = waits.delete().where(waits.c.notice_id == bindparam("which"))


class Overtaken(Exception):
    """What this turn has read was changed by another, or by a cancellation."""


def read_cases(connection: Connection, ids: Collection[str]) -> list[Case]:
    """Those that are on the agenda. Versions are read first, so that any later change shows in them."""
    entries = {row.notification_id: row for row in connection.execute(_VERSIONS, {"ids": list(ids)})}
    cases, these = {}, {"ids": list(entries)}
    for one in map(read_notification, connection.execute(NOTIFICATIONS_BY_ID, these).all()):
        cases[one.id] = Case(one, one, entries[one.id].version, entries[one.id].default_expiry)
    if routed := [one for one, case in cases.items() if case.stored.status is not Status.ACCEPTED]:
        held = {row.notice_id: row for row in connection.execute(_WAITS, {"ids": routed})}
        for notice in map(read_notice, connection.execute(NOTICES_BY_NOTIFICATION, {"ids": routed}).all()):
            case = cases[notice.notification_id]
            case.notices[notice.channel] = notice
            if row := held.get(notice.id):
                window = Window(row.digest_id, row.digest_key, row.closes_at) if row.digest_id else None
                case.waits[notice.channel] = Wait(row.quiet_until, window)
    return list(cases.values())


class Docket:
    """Judging takes too long for a transaction. So `save` checks that what was read still holds."""

    def __init__(self, database: Database, ids: Collection[str], now: datetime) -> None:
        self.now = now
        self.released: list[tuple[Notice, str]] = []
        self._database = database
        self._counts: dict[tuple[str, Cap], int] = {}
        self._counted = Counter[tuple[str, str | None]]()
        self._windows: dict[tuple[str, str], tuple[Window, int]] = {}
        with database.read() as connection:
            cases = read_cases(connection, ids)
            windows = (wait.window for case in cases for wait in case.waits.values())
            if closing := list({one.id for one in windows if one and one.closes_at <= now}):
                members = set(connection.scalars(_MEMBERS, {"ids": closing}))
                cases += read_cases(connection, members - set(ids))
            leads = list({one.folded_into for case in cases for one in case.notices.values()} - {None})
            stages = connection.execute(_STAGES, {"ids": leads}).all() if leads else ()
        self.leads = {notice_id: Stage(stage) for notice_id, stage in stages}
        """The stages of the notices that others are folded into."""
        self.cases = sorted(cases, key=lambda case: (case.stored.send_at, case.stored.id))

    def first_held(self) -> Iterable[tuple[Case, Channel]]:
        """The oldest of what quiet hours hold for each person here, unless it is in this turn."""
        reaches = {case.reach(one): one for case in self.cases for one in case.request.channels}
        with self._database.read() as connection:
            firsts = connection.execute(_FIRST_HELD, {"ids": list(reaches), "now": self.now}).all()
            absent = {one for _, one in firsts} - {case.stored.id for case in self.cases}
            cases = {case.stored.id: case for case in read_cases(connection, absent)} if absent else {}
        return [(cases[one], reaches[reach]) for reach, one in firsts if one in cases]

    def join(self, reach: str, key: str, seconds: int, notice_id: str) -> Window:
        """The digest that is gathering, or a new one."""
        if (reach, key) not in self._windows:
            with self._database.read() as connection:
                row = connection.execute(_OPEN_WINDOW, {"reach": reach, "key": key, "now": self.now}).first()
            if row:
                self._windows[reach, key] = Window(row[0], key, row[1]), row[2]
        window, members = self._windows.get((reach, key), (None, 0))
        if window is None or members >= MAX_DIGEST_MEMBERS:
            window, members = Window(notice_id, key, self.now + timedelta(seconds=seconds)), 0
        self._windows[reach, key] = window, members + 1
        return window

    def is_full(self, reach: str, cap: Cap) -> bool:
        if (reach, cap) not in self._counts:
            with self._database.read() as connection:
                self._counts[reach, cap] = self._count(connection, reach, cap)
        return self._counts[reach, cap] + self._counted[reach, cap.category] >= cap.count

    def release(self, case: Case, channel: Channel) -> None:
        self.released.append((case.notices[channel], case.request.trace))
        if not case.critical:
            self._counted.update((case.reach(channel), one) for one in {None, case.request.category})

    def save(self) -> None:
        """Raises Overtaken."""
        new = [self._notice(case, one) for case in self.cases for one in case.new]
        writes, released = self._writes(), [_release(notice, trace) for notice, trace in self.released]
        versions = {case.stored.id: case.version for case in self.cases}
        with self._database.write() as connection:
            for tenant_id in sorted({case.stored.tenant_id for case in self.cases}):
                self._database.lock(connection, f"routing {tenant_id}")
            stored = connection.execute(_LOCKED_VERSIONS, {"ids": list(versions)})
            if {row.notification_id: row.version for row in stored} != versions:
                raise Overtaken
            if any(self._count(connection, *cap) > count for cap, count in self._counts.items()):
                raise Overtaken
            self._database.insert_at_once(connection, notices, new)
            self._database.insert_at_once(connection, releases, released)
            for statement, rows in writes:
                if rows:
                    connection.execute(statement, rows)

    def _count(self, connection: Connection, reach: str, cap: Cap) -> int:
        these = {"reach": reach, "since": self.now - timedelta(seconds=cap.seconds), "category": cap.category}
        return connection.scalar(_COUNT_IN_CATEGORY if cap.category else _COUNT, these) or 0

    def _writes(self) -> list[tuple[Executable, list[dict[str, object]]]]:
        changed = [(case, channel) for case in self.cases for channel in case.changed]
        old = [(case, channel) for case, channel in changed if channel not in case.new]
        moved = [case for case in self.cases if case.notification != case.stored]
        return [
            (_UPDATE_NOTICE, [_by_id(self._notice(case, one)) for case, one in old]),
            (_DELETE_WAIT, [{"which": case.notices[one].id} for case, one in old]),
            (_INSERT_WAITS, [_wait(case, one) for case, one in changed if one in case.waits]),
            (
                _MARK_ROUTED,
                _ids(case for case in moved if case.notification.status is not case.stored.status),
            ),
            (
                _UPDATE_NOTIFICATION,
                [_expiry(case) for case in moved if case.notification.expires_at != case.stored.expires_at],
            ),
            (
                _UPDATE_NOTIFICATION,
                [
                    {"which": case.stored.id, "request": json.encode(case.request)}
                    for case in moved
                    if case.request != case.stored.request
                ],
            ),
            (_DELETE_ENTRIES, _ids(case for case in self.cases if not case.wakes)),
            (_UPDATE_ENTRY, [_entry(case) for case in self.cases if case.wakes]),
        ]

    def _notice(self, case: Case, channel: Channel) -> dict[str, object]:
        notice = case.notices[channel]
        counts = notice.stage is Stage.RELEASED and not case.critical
        counted: dict[str, object] = {"reach": case.reach(channel), "category": case.request.category}
        counted["people"] = len(notice.addresses)
        return row_of(notice) | counted | {"counted_at": self.now if counts else None, "updated_at": self.now}


def _by_id(row: dict[str, object]) -> dict[str, object]:
    return {"which": row.pop("id"), **row}


def _ids(cases: Iterable[Case]) -> list[dict[str, object]]:
    ids = [case.stored.id for case in cases]
    return [{"ids": ids}] if ids else []


def _expiry(case: Case) -> dict[str, object]:
    return {"which": case.stored.id, "expires_at": case.notification.expires_at}


def _release(notice: Notice, trace: str) -> dict[str, object]:
    message = topics.release(notice)
    carried = {"topic": message.topic, "key": message.key, "body": message.body, "trace": trace}
    return {"tenant_id": notice.tenant_id, **carried}


def _entry(case: Case) -> dict[str, object]:
    email = case.notices.get(Channel.EMAIL)
    emails = emails_of(case.request) if email is None or email.stage is Stage.WAITING else 0
    entry = {"which": case.stored.id, "due_at": case.due_at, "bulk": True, "version": case.version + 1}
    return entry | {"emails": emails}


def _wait(case: Case, channel: Channel) -> dict[str, object]:
    wait = case.waits[channel]
    return {
        "notice_id": case.notices[channel].id,
        "notification_id": case.stored.id,
        "reach": case.reach(channel),
        "quiet_until": wait.quiet_until,
        "digest_id": wait.window and wait.window.id,
        "digest_key": wait.window and wait.window.key,
        "closes_at": wait.window and wait.window.closes_at,
    }

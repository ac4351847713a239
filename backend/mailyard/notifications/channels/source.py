"""A channel's lane. Each notice that the router has released is one batch of the ledger."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta

import structlog
from sqlalchemy import select

from mailyard.delivery.errands import ErrandSource
from mailyard.delivery.lanes import Lane
from mailyard.delivery.source import Hold, Verdict
from mailyard.errors import Unavailable
from mailyard.notifications import topics
from mailyard.notifications.channels.briefing import Briefing
from mailyard.notifications.channels.carriage import Origin
from mailyard.notifications.channels.carriages import CARRIAGES
from mailyard.notifications.channels.desk import Desk
from mailyard.notifications.channels.errand import NoticeErrand
from mailyard.notifications.channels.fleet import Fleet
from mailyard.notifications.channels.passage import Passage
from mailyard.notifications.channels.rations import Rations
from mailyard.notifications.channels.room import Room
from mailyard.notifications.channels.waits import Place
from mailyard.notifications.model import Notice, Notification, Stage, Status
from mailyard.notifications.rows import (
    IDS,
    NOTICES_BY_ID,
    NOTIFICATIONS_BY_ID,
    read_notice,
    read_notification,
)
from mailyard.notifications.tables import notices, notifications
from mailyard.providers.model import Channel
from mailyard.stores.bus import Message
from mailyard.stores.ledger.deliveries import State

LANES = {
    channel: Lane(
        topic,
        (5, 30, 120, 300, 900, 1800),
        timedelta(days=3650),  # A notice's retries end at its own expiry.
        State.UNKNOWN if channel is Channel.SMS else State.DEFERRED,
        ordered=True,
    )
    for channel, topic in topics.LANES.items()
}
_WANTED = (
    select(notices.c.id)
    .join(notifications)
    .where(notices.c.id.in_(IDS), notices.c.stage == Stage.RELEASED.value)
    .where(notifications.c.status != Status.CANCELLED.value)
)

log = structlog.get_logger()


class NoticeSource(ErrandSource[NoticeErrand]):
    def __init__(self, channel: Channel, desk: Desk, fleet: Fleet) -> None:
        self._channel = channel
        self._desk = desk
        self._fleet = fleet
        self._room = Room(desk.stores.signals, desk.clock)
        self._rations = Rations(desk.stores.database, desk.clock)

    def open(self, messages: Sequence[Message]) -> list[NoticeErrand | None]:
        desk, named = self._desk, [message.body.decode().partition(" ") for message in messages]
        ids = [notice_id for notice_id, _, _ in named]
        with desk.stores.database.read() as connection:
            found = {
                row.id: read_notice(row) for row in connection.execute(NOTICES_BY_ID, {"ids": ids}).all()
            }
            rows = connection.execute(
                NOTIFICATIONS_BY_ID, {"ids": [one.notification_id for one in found.values()]}
            )
            parents = {row.id: read_notification(row) for row in rows.all()}
            places = desk.waits.places(connection, ids)
        briefing, errands = Briefing(desk, list(found.values())), list[NoticeErrand | None]()
        for notice_id, _, after in named:
            notice, place = found.get(notice_id), places.get(notice_id)
            if notice and (parent := parents.get(notice.notification_id)):
                errands.append(self._errand(briefing, parent, notice, place, after))
            else:
                desk.waits.leave(self._channel, notice_id, place)
                errands.append(None)
        occupied = desk.waits.occupied({line for errand in errands if errand for line in errand.lines})
        for errand in filter(None, errands):
            errand.may_be_behind = not occupied.isdisjoint(errand.lines)
        return errands

    def check(self, wanted: Mapping[NoticeErrand, Sequence[str]]) -> dict[NoticeErrand, Verdict]:
        with self._desk.stores.database.read() as connection:
            live = set(connection.scalars(_WANTED, {"ids": [errand.id for errand in wanted]}))
        asks = {errand: {address: errand.ask(address) for address in wanted[errand]} for errand in wanted}
        terms = self._desk.people.terms_of({ask for its in asks.values() for ask in its.values()})
        verdicts = {
            errand: errand.check(
                {address: terms[ask] for address, ask in its.items()}, wanted=errand.id in live
            )
            for errand, its in asks.items()
        }
        return self._rations.book(verdicts, asks, terms) if self._channel is Channel.EMAIL else verdicts

    def close(self, holds: Mapping[NoticeErrand, Hold | None]) -> None:
        self._count_for_warm_up(holds)
        entries = self._desk.stores.deliveries.read_many([errand.id for errand in holds])
        closed = [errand.close(entries[errand.id], hold) for errand, hold in holds.items()]
        finished = [one for one in closed if one]
        if self._channel is Channel.EMAIL:
            self._rations.give_back(finished)
        self._desk.endings.end(finished)

    def _errand(
        self, briefing: Briefing, parent: Notification, notice: Notice, place: Place | None, after: str
    ) -> NoticeErrand | None:
        if notice.stage is Stage.RELEASED:
            carriage = CARRIAGES[notice.channel](briefing, parent, notice)
            return NoticeErrand(carriage, Passage(carriage, self._fleet, self._room, place, after), place)
        if notice.stage.final:
            self._desk.waits.leave(notice.channel, notice.id, place)
            self._desk.endings.wind_up(parent, notice)
        return None

    def _count_for_warm_up(self, errands: Iterable[NoticeErrand]) -> None:
        warm_up, spent = self._desk.warm_up, Counter[Origin]()
        for errand in errands:
            spent.update(errand.carriage.spent)
            errand.carriage.spent.clear()
        try:
            for (tenant_id, domain, source), count in spent.items():
                if ramps := warm_up.limits(tenant_id, domain, [source] if source else []).via(source):
                    warm_up.count(ramps, count)
        except Unavailable:
            log.warning("emails could not be counted for the warm-up")

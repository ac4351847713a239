"""The router works in turns: read what is due, judge it, store the verdicts, tell the lanes.

A turn is safe to repeat, and to run beside another.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import timedelta

import structlog
from sqlalchemy import bindparam, select

from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.errors import Unavailable
from mailyard.notifications import topics
from mailyard.notifications.devices.devices import Devices
from mailyard.notifications.history.history import History
from mailyard.notifications.model import Notice, Person, Priority
from mailyard.notifications.people.people import People
from mailyard.notifications.routing.agenda import Agenda
from mailyard.notifications.routing.docket import Docket, Overtaken
from mailyard.notifications.routing.judge import Judge
from mailyard.notifications.routing.reach import user_reach
from mailyard.notifications.routing.tables import releases
from mailyard.notifications.routing.wording import Wording
from mailyard.notifications.tables import notices
from mailyard.providers.model import Channel
from mailyard.stores.adapters import Stores
from mailyard.stores.bus import Message
from mailyard.stores.ledger.deliveries import WAITING, Decision, Delivery, State

TURN = 64
"""Notifications in one turn, shared out among the tenants that have some due."""
SET_ASIDE = timedelta(minutes=5)

_RELEASES = (
    select(releases).where(releases.c.tenant_id.in_(bindparam("ids", expanding=True))).order_by(releases.c.id)
)
_FOLDED = select(notices.c.notification_id).where(notices.c.folded_into.in_(bindparam("ids", expanding=True)))
_DELETE_RELEASES = releases.delete().where(releases.c.id.in_(bindparam("ids", expanding=True)))
_MOST_IDS = 10_000

log = structlog.get_logger()


class Router:
    def __init__(
        self,
        stores: Stores,
        agenda: Agenda,
        people: People,
        devices: Devices,
        history: History,
        wording: Wording,
        clock: Clock,
    ) -> None:
        self._database = stores.database
        self._bus = stores.bus
        self._ledger = stores.deliveries
        self._agenda = agenda
        self._people = people
        self._devices = devices
        self._history = history
        self._wording = wording
        self._clock = clock

    def handle(self, messages: Sequence[Message]) -> None:
        """Each names a tenant. One with more than its share goes to the back of the line."""
        tenant_ids = {message.key for message in messages}
        ids, busy = self._agenda.next_of(tenant_ids, max(1, TURN // len(tenant_ids)))
        if ids:
            self._settle_apart(ids)
        self._publish(tenant_ids)
        self._agenda.call(busy)

    def handle_ended(self, messages: Sequence[Message]) -> None:
        """Each names a notification whose next channel may now have its turn. So may those of its digest."""
        with self._database.read() as connection:
            folded = connection.scalars(
                _FOLDED, {"ids": [message.body.decode() for message in messages]}
            ).all()
        self._agenda.move({*folded, *(message.key for message in messages)})

    def settle(self, notification_ids: Collection[str]) -> None:
        """If this is overtaken, they stay on the agenda."""
        docket = Docket(self._database, notification_ids, self._clock())
        if not docket.cases:
            return
        judge = Judge(docket, self._people, self._devices, self._wording)
        with suppress(Overtaken):
            if freed := judge.freed():
                self._agenda.free(freed)  # Then they go first, in the next turn.
                raise Overtaken
            judge.judge()
            docket.save()
            for case in docket.cases:
                if any(case.notices[channel].stage.final for channel in case.changed):
                    self._history.purge_if_due(case.notification)
            for notice in judge.given_up.values():
                self._give_up(notice)

    def reconsider(self, tenant_id: str, user: Person) -> None:
        """After a change to the user's quiet hours or zone, which may now end sooner."""
        reaches = [user_reach(tenant_id, user.id, channel) for channel in Channel]
        if self._agenda.holds(reaches):
            terms = self._people.terms(tenant_id, user, Channel.EMAIL, None, Priority.NORMAL)
            self._agenda.free(reaches, past=terms.quiet_until)

    def _give_up(self, notice: Notice) -> None:
        """The ledger leaves an attempt that is under way alone, so the next channel never doubles it."""
        entries = self._ledger.read(notice.id)
        decisions = {}
        for address in notice.addresses:
            if (delivery := entries.get(address) or Delivery(address)).state in WAITING:
                cause = f"It was given up for the next channel. {delivery.reply or notice.reason}"
                decisions[address] = Decision(State.FAILED, cause.strip())
        self._ledger.decide(notice.id, decisions)
        self._bus.publish([topics.release(notice)])  # Its lane ends it, and says so.

    def _settle_apart(self, ids: Sequence[str]) -> None:
        """A fault that we did not foresee holds up only the notification that has it."""
        try:
            self.settle(ids)
        except Unavailable:
            raise
        except Exception:
            if len(ids) == 1:
                log.exception("a notification could not be routed, and is set aside", notification=ids[0])
                self._agenda.move(ids, SET_ASIDE)
            else:
                for one in ids:
                    self._settle_apart([one])

    def _publish(self, tenant_ids: Collection[str]) -> None:
        """With any that an earlier turn stored and died before publishing, so they keep their place."""
        with self._database.read() as connection:
            rows = connection.execute(_RELEASES, {"ids": list(tenant_ids)}).all()
        if rows:
            self._bus.publish([Message(row.topic, row.key, row.body, row.trace) for row in rows])
            with self._database.write() as connection:
                for some in batched(rows, _MOST_IDS):
                    connection.execute(_DELETE_RELEASES, {"ids": [row.id for row in some]})

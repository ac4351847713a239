"""Notices that have failed, or whose fate is unknown, and sending them again."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct, json
from sqlalchemy import Row, Select, case, select

from mailyard.accounts.allowance import Allowance
from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid, NotFound, Refusal
from mailyard.notifications.channels.waits import recall
from mailyard.notifications.history.upkeep import FILES_KEPT
from mailyard.notifications.model import Envelope, Stage, Status
from mailyard.notifications.tables import notices, notifications
from mailyard.paging import Page, Paging
from mailyard.providers.model import Channel
from mailyard.stores.adapters import Stores
from mailyard.stores.ledger.deliveries import State

STAGES = (Stage.FAILED, Stage.UNKNOWN)
MAX_REPLAYED = 200
NEW_LIFETIME = timedelta(hours=24)
_AS_GOOD_AS_EXPIRED = timedelta(minutes=1)
_SHOWN = ("id", "notification_id", "user_id", "channel", "stage", "reason", "addresses", "updated_at")
_LETTERS = select(
    *(notices.c[name] for name in _SHOWN), notices.c.content.is_(None).label("empty"), notifications.c.status
).join(notifications)


class _Mail(Struct):
    """As much of a request as tells whether it has attachments."""

    envelope: Envelope | None = None


@dataclass(frozen=True, slots=True)
class DeadLetter:
    id: str
    """The notice's."""
    notification_id: str
    user_id: str | None
    channel: Channel
    state: Stage
    reason: str
    addresses: Sequence[str]
    ended_at: datetime
    obstacle: str | None
    """Why it cannot be replayed."""


class DeadLetters:
    def __init__(self, stores: Stores, allowance: Allowance, clock: Clock) -> None:
        self._stores = stores
        self._allowance = allowance
        self._clock = clock

    def page(self, tenant_id: str, paging: Paging, *, channel: str = "", state: str = "") -> Page[DeadLetter]:
        """Newest first."""
        if channel and channel not in tuple(Channel):
            raise Invalid(f"The channel must be one of: {', '.join(Channel)}.", field="channel")
        if state and state not in STAGES:
            raise Invalid(f"The state must be one of: {', '.join(STAGES)}.", field="state")
        query = _letters(self._clock()).where(notices.c.tenant_id == tenant_id).order_by(notices.c.id.desc())
        if channel:
            query = query.where(notices.c.channel == channel)
        if paging.after:
            query = query.where(notices.c.id < paging.after)
        with self._stores.database.read() as connection:
            found = [  # A query for each stage, so that each reads one page of the index.
                _letter(row)
                for stage in ([state] if state else STAGES)
                for row in connection.execute(query.where(notices.c.stage == stage).limit(paging.limit + 1))
            ]
        return paging.page(sorted(found, key=lambda one: one.id, reverse=True), lambda one: one.id)

    def replay(self, tenant_id: str, notice_id: str) -> None:
        """Its lane judges consent again."""
        stores, now = self._stores, self._clock()
        with stores.database.read() as connection:
            this = _letters(now).where(notices.c.tenant_id == tenant_id, notices.c.id == notice_id)
            row = None if "\0" in notice_id else connection.execute(this).first()
        if row is None:
            raise NotFound("dead letter")
        letter = _letter(row)
        if letter.obstacle:
            raise Conflict(letter.obstacle)
        emails = len(letter.addresses) if letter.channel is Channel.EMAIL else 0
        self._allowance.require_sends(tenant_id, emails)
        # The ledger first. After a crash here it is still a dead letter, and can be replayed.
        stores.deliveries.requeue(notice_id, (State.FAILED, State.UNKNOWN))
        release = notices.update().where(notices.c.id == notice_id, notices.c.stage.in_(STAGES))
        renew = notifications.update().filter_by(id=letter.notification_id)
        renew = renew.where(notifications.c.expires_at < now + _AS_GOOD_AS_EXPIRED)
        with stores.database.write() as connection:
            connection.execute(release.values(stage=Stage.RELEASED.value, reason="", updated_at=now))
            connection.execute(renew.values(expires_at=now + NEW_LIFETIME))
            stores.timers.set(connection, recall(letter.channel, notice_id), now)

    def replay_many(self, tenant_id: str, notice_ids: Sequence[str]) -> dict[str, Refusal]:
        """Oldest first. Gives those that cannot be replayed, and why."""
        if not 0 < len(notice_ids) <= MAX_REPLAYED:
            raise Invalid(f"Choose from 1 to {MAX_REPLAYED} dead letters.", field="ids")
        refused: dict[str, Refusal] = {}
        for notice_id in sorted(set(notice_ids)):
            try:
                self.replay(tenant_id, notice_id)
            except (Conflict, NotFound) as refusal:
                refused[notice_id] = refusal
        return refused


def _letters(now: datetime) -> Select[*tuple[Any, ...]]:
    old_mail = (notices.c.channel == Channel.EMAIL.value) & (notices.c.updated_at <= now - FILES_KEPT)
    return _LETTERS.add_columns(case((old_mail, notifications.c.request)).label("old_mail"))


def _letter(row: Row[*tuple[Any, ...]]) -> DeadLetter:
    addresses, obstacle = json.decode(row.addresses, type=list[str]), None
    if row.stage not in STAGES:
        obstacle = "Only what has failed, or is unknown, can be replayed."
    elif row.status == Status.CANCELLED:
        obstacle = "Its notification was cancelled, so it cannot be replayed."
    elif row.empty or not addresses:
        obstacle = "Its content was purged or never written, so it cannot be replayed."
    elif row.old_mail and (mail := json.decode(row.old_mail, type=_Mail).envelope) and mail.files:
        obstacle = f"Its attachments were kept for {FILES_KEPT.days} days, so it cannot be replayed."
    channel, stage = Channel(row.channel), Stage(row.stage)
    return DeadLetter(
        row.id,
        row.notification_id,
        row.user_id,
        channel,
        stage,
        row.reason,
        addresses,
        row.updated_at,
        obstacle,
    )

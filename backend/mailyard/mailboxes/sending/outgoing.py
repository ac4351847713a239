"""The record of a message on its way out.

    waiting ─▶ released ─▶ (finished)
     │  ▲
     ▼  │ the owner releases it
     held          waiting | held ─▶ cancelled

Each change is committed with a timer for the outbox role, and each step that follows from it is safe to
repeat. So whoever dies between two steps, the role takes the next.
"""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from msgspec import Struct, json
from sqlalchemy import ColumnElement, Connection, select

from mailyard.clock import Clock
from mailyard.delivery.chores import forget_batches
from mailyard.errors import NotFound, Unavailable
from mailyard.mail.addresses import NamedAddress
from mailyard.mail.reports import Failure
from mailyard.mailboxes.sending.manuscripts import Manuscript
from mailyard.mailboxes.sending.model import TOPIC, Stage
from mailyard.mailboxes.sending.tables import outgoing
from mailyard.stores.adapters import Stores
from mailyard.stores.bus import Message
from mailyard.stores.mailboxes.records import Source
from mailyard.stores.schema import to_microseconds

UNSENT = (Stage.WAITING, Stage.HELD)
LATE_AFTER = timedelta(hours=4)
_AUTOMATIC_KEPT = timedelta(days=30)
_SWEEP_ROWS = 500
_QUERIED = [column.name for column in outgoing.c if column.name not in ("record", "typed")]


class Outgoing(Struct, kw_only=True, omit_defaults=True):
    """Stored as JSON, so a new field needs a default."""

    id: str
    """Also its batch in the ledger."""
    tenant_id: str
    mailbox_id: str
    message_id: str
    """Of the writer's own copy."""
    source: Source
    """What its recipients get, less the signature."""
    sender: NamedAddress
    recipients: Sequence[str]
    subject: str
    created_at: datetime
    send_at: datetime
    automatic: bool = False
    bcc: Sequence[NamedAddress] = ()
    attachment_ids: Sequence[str] = ()
    draft_id: str | None = None
    original_id: str | None = None
    forwards: bool = False
    member_id: str | None = None
    written_by: NamedAddress | None = None
    submitted_as: str | None = None
    """Its Message-ID, if a mail client wrote it."""

    stage: Stage = Stage.WAITING
    reason: str = ""
    filed: bool = False
    """Its writer has a copy, and the draft is gone."""
    alerted_at: datetime | None = None
    reviewed: bool = False
    """The workspace's owner has released or discarded it."""
    returned_id: str | None = None
    """The draft that it becomes when it is taken back."""
    released_at: datetime | None = None
    outsiders: int = 0
    remote: Sequence[str] = ()
    """The recipients who are reached through the personal lane."""
    dispatched: bool = False
    """The others have it, and the lane has been told."""
    reports: Sequence[Sequence[str]] = ()
    """The failed recipients of each report."""
    reports_made: int = 0
    delays: Sequence[Failure] = ()
    """Those whom its one notice of delay names."""
    delay_told: bool = False
    finished: bool = False
    """Nothing is left to do, and its blob may go."""

    @property
    def late_at(self) -> datetime | None:
        """When its writer is told of those who still wait. None once that is done."""
        return None if self.automatic or self.delay_told else (self.released_at or self.send_at) + LATE_AFTER

    def derived_id(self, kind: str, name: str) -> str:
        """Like `new_id`, but the same each time that a step is repeated."""
        digest = hashlib.sha256(f"{self.id} {name}".encode()).hexdigest()
        return f"{kind}_{to_microseconds(self.created_at):013x}{digest[:14]}"


@dataclass(slots=True)
class Amendment:
    message: Outgoing
    connection: Connection
    timers: dict[str, datetime] = field(default_factory=dict)
    """By topic."""


class Records:
    def __init__(self, stores: Stores, clock: Clock) -> None:
        self._database = stores.database
        self._timers = stores.timers
        self._clock = clock

    def insert(self, connection: Connection, message: Outgoing, manuscript: Manuscript | None) -> bool:
        """False if its message or its draft has been sent already."""
        row = _row(message) | {"typed": manuscript and json.encode(manuscript)}
        insert = self._database.insert(outgoing).values(row).on_conflict_do_nothing()
        if connection.scalar(insert.returning(outgoing.c.id)) is None:
            return False
        self._timers.set(connection, Message(TOPIC, message.id), self._clock())
        return True

    def find(self, outgoing_id: str) -> Outgoing | None:
        return next(iter(self.where(outgoing.c.id == outgoing_id)), None)

    def behind(self, mailbox_id: str, message_ids: Collection[str]) -> list[Outgoing]:
        """Those whose writer's copies these are."""
        copies = outgoing.c.message_id.in_([one for one in message_ids if one.isprintable()])
        return self.where((outgoing.c.mailbox_id == mailbox_id) & copies & ~outgoing.c.automatic)

    def where(self, which: ColumnElement[bool], limit: int | None = None) -> list[Outgoing]:
        """Oldest first."""
        query = select(outgoing.c.record).where(which).order_by(outgoing.c.id).limit(limit)
        with self._database.read() as connection:
            return [json.decode(record, type=Outgoing) for record in connection.scalars(query)]

    def newest(self, tenant_id: str, limit: int) -> list[Outgoing]:
        """Up to `limit` in each stage, which is how the index has them. Newest first."""
        theirs = select(outgoing.c.record).filter_by(tenant_id=tenant_id).order_by(outgoing.c.id.desc())
        with self._database.read() as connection:
            found = [
                json.decode(record, type=Outgoing)
                for stage in Stage
                for record in connection.scalars(theirs.filter_by(stage=stage.value).limit(limit))
            ]
        return sorted(found, key=lambda one: one.id, reverse=True)

    def manuscript(self, outgoing_id: str) -> Manuscript | None:
        with self._database.read() as connection:
            typed = connection.scalar(select(outgoing.c.typed).filter_by(id=outgoing_id))
        return None if typed is None else json.decode(typed, type=Manuscript)

    @contextmanager
    def amend(self, outgoing_id: str) -> Iterator[Amendment]:
        """A transaction on the record as it now stands. Timers that are due do not wait for the scheduler."""
        with self._database.write() as connection:
            record = connection.scalar(select(outgoing.c.record).filter_by(id=outgoing_id).with_for_update())
            if record is None:
                raise NotFound("message")
            amendment = Amendment(json.decode(record, type=Outgoing), connection)
            yield amendment
            row = _row(amendment.message)
            if amendment.message.finished or amendment.message.stage is Stage.RELEASED:
                row["typed"] = None
            connection.execute(outgoing.update().filter_by(id=outgoing_id).values(row))
            for topic, due_at in amendment.timers.items():
                self._timers.set(connection, Message(topic, outgoing_id), due_at)
        for topic, due_at in amendment.timers.items():
            if due_at <= self._clock():
                self.hurry(topic, outgoing_id)

    def hurry(self, topic: str, outgoing_id: str) -> None:
        with suppress(Unavailable):  # Then the scheduler fires it.
            self._timers.fire(Message(topic, outgoing_id))

    def sweep(self) -> None:
        """A person's message keeps its record, for its recipients' states. An automatic one need not."""
        old = outgoing.c.created_at < self._clock() - _AUTOMATIC_KEPT
        some = select(outgoing.c.id).where(outgoing.c.automatic, old, outgoing.c.finished).limit(_SWEEP_ROWS)
        gone = outgoing.delete().where(outgoing.c.id.in_(some)).returning(outgoing.c.tenant_id, outgoing.c.id)
        with self._database.write() as connection:
            for tenant_id, batch in connection.execute(gone).all():
                forget_batches(connection, tenant_id, [batch])


def _row(message: Outgoing) -> dict[str, object]:
    return {name: getattr(message, name) for name in _QUERIED} | {"record": json.encode(message)}

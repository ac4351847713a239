"""Mail that is too dangerous for Junk. It stays until someone in its workspace releases or deletes it.

    held ─▶ releasing ─▶ released        held ─▶ deleted

A release is decided by one write, which fixes the id of the new arrival. The steps after it are safe to
repeat, and the sweep finishes them after a crash. A closed row stays a while, so that ingest may repeat too.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

import structlog
from msgspec import json
from msgspec.structs import replace
from sqlalchemy import ColumnElement, func, select

from mailyard.clock import Clock
from mailyard.errors import NotFound
from mailyard.ids import new_id
from mailyard.mail.mime import ParsedMessage
from mailyard.mailboxes.arrivals import Arrival
from mailyard.mailboxes.contents import Contents, new_pin
from mailyard.mailboxes.screening.tables import quarantined
from mailyard.paging import Page, Paging
from mailyard.stores.adapters import Stores
from mailyard.stores.mailboxes import KEEP_RECEIPTS

_BATCH = 100
_MAX_SHOWN = 500

log = structlog.get_logger()


class State(StrEnum):
    HELD = "held"
    RELEASING = "releasing"
    RELEASED = "released"
    DELETED = "deleted"


@dataclass(frozen=True, slots=True)
class Quarantined:
    id: str
    state: State
    arrival: Arrival
    """Its source has the quarantine's pin. From a release on, its id and time are those of the release."""
    sender: str
    subject: str
    reasons: Sequence[str]


_HELD = quarantined.c.state == State.HELD
_CLOSED = quarantined.c.state.in_([State.RELEASED, State.DELETED])


class Quarantine:
    def __init__(self, stores: Stores, contents: Contents, clock: Clock) -> None:
        self._database = stores.database
        self._blobs = stores.blobs
        self._bus = stores.bus
        self._contents = contents
        self._clock = clock

    def put(self, arrival: Arrival, message: ParsedMessage, reasons: Sequence[str]) -> None:
        """Once for an arrival, and for its retransmissions."""
        item_id, digest = f"qua_{arrival.id.partition('_')[2]}", arrival.source.digest
        twin = (quarantined.c.mailbox_id == arrival.mailbox_id) & (quarantined.c.digest == digest) & _HELD
        if self._read((quarantined.c.id == item_id) | twin):
            return
        row = {
            "id": item_id,
            "tenant_id": arrival.tenant_id,
            "mailbox_id": arrival.mailbox_id,
            "digest": digest,
            "state": State.HELD,
            "changed_at": self._clock(),
            "arrival": json.encode(self._pinned(arrival, item_id)),
            "sender": str(message.sender or arrival.mail_from)[:_MAX_SHOWN],
            "subject": message.subject[:_MAX_SHOWN],
            "reasons": list(reasons),
        }
        with self._database.write() as connection:
            connection.execute(self._database.insert(quarantined).on_conflict_do_nothing(), row)
        log.warning("a message was quarantined", id=item_id, mailbox=arrival.mailbox_id, reasons=reasons)

    def page(self, tenant_id: str, paging: Paging, mailbox_id: str | None = None) -> Page[Quarantined]:
        """Newest first."""
        which = _of(tenant_id) & _HELD
        if mailbox_id:
            which &= quarantined.c.mailbox_id == mailbox_id
        if paging.after:
            which &= quarantined.c.id < paging.after
        return paging.page(self._read(which, paging.limit + 1), lambda item: item.id)

    def count(self, tenant_id: str) -> int:
        with self._database.read() as connection:
            return connection.execute(select(func.count()).where(_of(tenant_id), _HELD)).scalar_one()

    def get(self, tenant_id: str, item_id: str) -> Quarantined:
        return self._one(tenant_id, item_id, State.HELD)

    def find(self, item_id: str) -> Quarantined | None:
        """In any workspace and any state."""
        return next(iter(self._read(quarantined.c.id == item_id)), None)

    def message(self, item: Quarantined) -> ParsedMessage:
        return self._contents.parsed(item.arrival.tenant_id, item.arrival.source)

    def release(self, tenant_id: str, item_id: str) -> Quarantined:
        """To its mailbox. To release it again changes nothing."""
        item = self._one(tenant_id, item_id, State.HELD, State.RELEASING, State.RELEASED)
        if item.state is State.HELD:
            arrival = replace(item.arrival, id=new_id("msg"), received_at=self._clock(), released=True)
            self._move(item, State.RELEASING, arrival=json.encode(arrival))
            item = self._one(tenant_id, item_id, State.RELEASING, State.RELEASED)
        if item.state is State.RELEASING:
            self._deliver(item)
        return item

    def delete(self, tenant_id: str, item_id: str) -> None:
        if not self._close(self.get(tenant_id, item_id), State.DELETED):
            raise NotFound("quarantined message")

    def delete_through(self, tenant_id: str, newest_id: str) -> int:
        """This one and all that are older, but none that came since the user looked."""
        deleted = 0
        while some := self._read(_of(tenant_id) & _HELD & (quarantined.c.id <= newest_id)):
            deleted += sum(self._close(item, State.DELETED) for item in some)
        return deleted

    def holds(self, item_id: str) -> bool:
        return bool(self._read((quarantined.c.id == item_id) & ~_CLOSED))

    def sweep(self) -> None:
        for item in self._read(quarantined.c.state == State.RELEASING):
            self._deliver(item)
        old = _CLOSED & (quarantined.c.changed_at < self._clock() - KEEP_RECEIPTS)
        batch = select(quarantined.c.id).where(old).limit(10 * _BATCH)
        with self._database.write() as connection:
            connection.execute(quarantined.delete().where(quarantined.c.id.in_(batch)))

    def _deliver(self, item: Quarantined) -> None:
        """Ingest files an arrival once, however often it is published."""
        with suppress(NotFound):  # Then someone else has finished this, and the reader has deleted it.
            self._bus.publish([self._pinned(item.arrival, item.arrival.id).message()])
        self._close(item, State.RELEASED)

    def _pinned(self, arrival: Arrival, holder_id: str) -> Arrival:
        source = replace(arrival.source, pin=new_pin(arrival.mailbox_id, holder_id))
        self._blobs.pin(arrival.tenant_id, source.digest, [source.pin])
        return replace(arrival, source=source)

    def _close(self, item: Quarantined, state: State) -> bool:
        if moved := self._move(item, state, sender="", subject=""):
            self._contents.release(item.arrival.tenant_id, item.arrival.source)
        return moved

    def _move(self, item: Quarantined, state: State, **values: object) -> bool:
        """Unless someone else has moved it since it was read."""
        update = quarantined.update().filter_by(id=item.id, state=item.state)
        with self._database.write() as connection:
            return bool(
                connection.execute(update, {"state": state, "changed_at": self._clock(), **values}).rowcount
            )

    def _one(self, tenant_id: str, item_id: str, *states: State) -> Quarantined:
        if found := self._read(
            _of(tenant_id) & (quarantined.c.id == item_id) & quarantined.c.state.in_(states)
        ):
            return found[0]
        raise NotFound("quarantined message")

    def _read(self, which: ColumnElement[bool], limit: int = _BATCH) -> list[Quarantined]:
        query = quarantined.select().where(which).order_by(quarantined.c.id.desc()).limit(limit)
        with self._database.read() as connection:
            rows = connection.execute(query).all()
        return [
            Quarantined(
                row.id,
                State(row.state),
                json.decode(row.arrival, type=Arrival),
                row.sender,
                row.subject,
                row.reasons,
            )
            for row in rows
        ]


def _of(tenant_id: str) -> ColumnElement[bool]:
    return quarantined.c.tenant_id == tenant_id

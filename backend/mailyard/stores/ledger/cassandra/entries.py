"""A delivery as it is stored, and the rules that change it. One that does not apply gives the entry back."""

from collections.abc import Collection
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from mailyard.ids import new_id
from mailyard.stores.ledger.deliveries import (
    WAITING,
    Decision,
    Delivery,
    Ending,
    Settlement,
    State,
    Ticket,
)
from mailyard.stores.ledger.erased import unnamed

SETBACKS = (State.DEFERRED, State.UNKNOWN, State.FAILED)


class Past(Struct, frozen=True, array_like=True):
    id: str
    at: datetime
    kind: str
    detail: str


class Entry(Struct, frozen=True, omit_defaults=True):
    state: State
    updated_at: datetime
    attempts: int = 0
    reply: str = ""
    first_attempt_at: datetime | None = None
    retry_at: datetime | None = None
    token: str | None = None
    """It outlasts an abandoned claim, so that a late settlement can still say what happened."""
    holder: tuple[str, datetime] | None = None
    """The owner and the deadline of a claim that stands."""
    provider_id: str = ""
    past: tuple[Past, ...] = ()
    """The states that a later one may replace. They are in the row, so no crash parts them from it."""

    def delivery(self, address: str) -> Delivery:
        ticket = Ticket(self.token, *self.holder) if self.token and self.holder else None
        times = (self.updated_at, self.first_attempt_at, self.retry_at)
        return Delivery(address, self.state, self.attempts, self.reply, *times, ticket, self.provider_id)

    def endings(self) -> list[Ending]:
        endings = [Ending(one.at, State(one.kind), one.detail) for one in self.past if one.kind in SETBACKS]
        if self.state is State.SENT:
            endings.append(Ending(self.updated_at, self.state, self.reply))
        return endings


def claimed(attempt: int, ticket: Ticket, now: datetime, entry: Entry | None) -> Entry | None:
    old = entry or Entry(State.QUEUED, now)
    if old.state not in WAITING or old.attempts != attempt - 1:
        return entry
    return replace(
        old,
        state=State.SENDING,
        updated_at=now,
        attempts=attempt,
        first_attempt_at=old.first_attempt_at or now,
        retry_at=None,
        token=ticket.token,
        holder=(ticket.owner, ticket.deadline),
    )


def settled(settlement: Settlement, now: datetime, entry: Entry | None) -> Entry | None:
    state = settlement.state
    if not entry or entry.token != settlement.token:
        return entry
    if entry.state is not State.SENDING and state not in (State.SENT, State.FAILED):
        return entry
    ended = replace(entry, state=state, updated_at=now, retry_at=settlement.retry_at, token=None, holder=None)
    if state is State.SENT:
        return replace(ended, reply=settlement.reply, retry_at=None, provider_id=settlement.provider_id)
    if state is State.QUEUED:
        first = None if entry.first_attempt_at == entry.updated_at else entry.first_attempt_at
        return replace(ended, attempts=entry.attempts - 1, first_attempt_at=first)
    return _recorded(replace(ended, reply=settlement.reply))


def decided(decision: Decision, now: datetime, entry: Entry | None) -> Entry | None:
    old = entry or Entry(State.QUEUED, now)
    if old.state not in WAITING:
        return entry
    new = replace(old, state=decision.state, reply=decision.reason, updated_at=now, retry_at=None)
    if decision.state in WAITING:
        return replace(new, retry_at=decision.retry_at or now, first_attempt_at=old.first_attempt_at or now)
    return _recorded(new) if decision.state is State.FAILED else new


def abandoned(token: str, state: State, reason: str, now: datetime, entry: Entry | None) -> Entry | None:
    if not entry or entry.state is not State.SENDING or entry.token != token:
        return entry
    retry_at = now if state is State.DEFERRED else None
    return _recorded(
        replace(entry, state=state, reply=reason, updated_at=now, retry_at=retry_at, holder=None)
    )


def resolved(state: State, reply: str, now: datetime, entry: Entry | None) -> Entry | None:
    if not entry or entry.state is not State.UNKNOWN:
        return entry
    new = replace(entry, state=state, reply=reply, updated_at=now, token=None)
    return _recorded(new) if state is State.FAILED else new


def requeued(states: Collection[State], now: datetime, entry: Entry | None) -> Entry | None:
    if not entry or entry.state not in states:
        return entry
    past = (*entry.past, Past(new_id("evt"), now, "requeued", "The owner asked to send it again."))
    return replace(entry, state=State.QUEUED, reply="", updated_at=now, first_attempt_at=None, past=past)


def anonymised(address: str, entry: Entry) -> Entry:
    past = tuple(replace(one, detail=unnamed(one.detail, address)) for one in entry.past)
    return replace(entry, reply=unnamed(entry.reply, address), past=past, provider_id="")


def _recorded(entry: Entry) -> Entry:
    latest = Past(new_id("evt"), entry.updated_at, entry.state.value, entry.reply)
    return replace(entry, past=(*entry.past, latest))

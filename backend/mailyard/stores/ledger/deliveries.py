"""What became of each recipient.

Deliveries are kept in batches: a campaign's chunk, or a single message. Whoever made the batch
records who is in it, so a recipient with no entry here is simply queued.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from hashlib import sha256
from typing import Protocol


class State(StrEnum):
    QUEUED = "queued"
    SENDING = "sending"
    DEFERRED = "deferred"
    SENT = "sent"
    FAILED = "failed"
    UNKNOWN = "unknown"
    SUPPRESSED = "suppressed"
    CANCELLED = "cancelled"


WAITING = (State.QUEUED, State.DEFERRED)
OPEN = (*WAITING, State.SENDING)


@dataclass(frozen=True, slots=True)
class Ticket:
    """The right to send, shared by the claims of one commit."""

    token: str
    owner: str
    """The name of the claimant's lease."""
    deadline: datetime


@dataclass(slots=True)
class Delivery:
    address: str
    state: State = State.QUEUED
    attempts: int = 0
    reply: str = ""
    """The server's last reply, or our own reason."""
    updated_at: datetime | None = None
    first_attempt_at: datetime | None = None
    retry_at: datetime | None = None
    ticket: Ticket | None = None
    provider_id: str = ""
    """What the provider that took it calls it."""


@dataclass(slots=True)
class Claim:
    batch: str
    address: str
    attempt: int
    """It wins only if the delivery is waiting, after exactly one attempt fewer."""


@dataclass(slots=True)
class Settlement:
    """How an attempt ended. QUEUED takes the claim back: nothing was tried, and it does not count."""

    batch: str
    address: str
    token: str
    state: State
    reply: str = ""
    retry_at: datetime | None = None
    provider_id: str = ""
    """Kept if it was sent."""


@dataclass(frozen=True, slots=True)
class Decision:
    """An end for a delivery, with no attempt. A waiting state only postpones it, and starts its horizon."""

    state: State
    reason: str
    retry_at: datetime | None = None
    """For a waiting state. With none, it is due at once."""


@dataclass(frozen=True, slots=True)
class Event:
    at: datetime
    kind: str
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Note:
    batch: str
    address: str
    event: Event

    @property
    def id(self) -> str:
        """The same for each event of this kind and detail."""
        return "nte_" + sha256(f"{self.event.kind} {self.event.detail}".encode()).hexdigest()[:16]


@dataclass(slots=True)
class Ending:
    """How one attempt ended, or that the delivery was given up."""

    at: datetime
    state: State
    reply: str


@dataclass(frozen=True, slots=True)
class Tally:
    """Of the entries that a batch has."""

    counts: Mapping[State, int]
    next_retry_at: datetime | None
    updated_at: datetime | None
    postponed: int = 0
    """Those who are QUEUED until a time."""


class Deliveries(Protocol):
    def exchange(
        self, settlements: Sequence[Settlement], claims: Sequence[Claim], ticket: Ticket
    ) -> list[bool]:
        """Settle, then claim, durably. Says which of the claims won.

        A settlement counts only under the token of the delivery's latest claim. Once that claim has been
        abandoned, only SENT and FAILED count. Safe to repeat.
        """

    def decide(self, batch: str, decisions: Mapping[str, Decision]) -> None:
        """By address. A delivery that is not waiting stays as it is."""

    def abandon(self, batch: str, abandoned: Sequence[Delivery], state: State, reason: str) -> None:
        """End the claims that these deliveries were read with, in UNKNOWN or DEFERRED."""

    def resolve(self, batch: str, address: str, state: State, reply: str) -> bool:
        """Evidence turns UNKNOWN into SENT or FAILED. False, and no change, in any other state."""

    def requeue(self, batch: str, states: Collection[State]) -> int:
        """Queue the deliveries in these states again, at their owner's wish. Says how many."""

    def read(self, batch: str) -> dict[str, Delivery]: ...

    def read_many(self, batches: Collection[str]) -> dict[str, dict[str, Delivery]]:
        """What `read` gives for each of up to a few hundred small batches, even one with no entry."""

    def find(self, batch: str, address: str) -> Delivery | None: ...

    def endings(self, batches: Collection[str]) -> dict[tuple[str, str], list[Ending]]:
        """By batch and address: each time that it was deferred, unknown, failed or sent.

        A list only ever grows at its end. A postponement is in none.
        """

    def locate(self, provider_id: str) -> list[tuple[str, str]]:
        """The batch and address of each delivery that a provider gave this id."""

    def tally(self, batch: str) -> Tally: ...

    def note(self, batch: str, address: str, event: Event) -> None:
        """Add something that happened later, such as an unsubscribe."""

    def note_once(self, notes: Sequence[Note]) -> None:
        """Up to a few hundred. Of a delivery's events with one kind and detail, only the first is kept."""

    def timeline(self, batch: str, address: str) -> list[Event]:
        """Oldest first."""

    def anonymise(self, batch: str, address: str, alias: str) -> None:
        """Move a delivery that is not being sent to `alias`, in one step. Safe to repeat.

        Its state, times and endings stay, with `unnamed` replies. Its notes and its provider's id go.
        """

    def forget(self, batches: Collection[str]) -> None:
        """Drop all that is known of these batches. Their addresses then count as queued."""

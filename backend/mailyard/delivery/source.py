"""What the dispatcher asks of the features that have something to send."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol

from mailyard.delivery.parcel import Parcel
from mailyard.mail.addresses import NamedAddress
from mailyard.mail.message import Email
from mailyard.stores.bus import Message
from mailyard.stores.ledger.deliveries import Decision, State, Tally
from mailyard.stores.ledger.suppressions import Suppression

_LOOK_AGAIN = timedelta(seconds=2)


@dataclass(frozen=True, slots=True)
class Hold:
    """Nothing of this batch may go for now, through no fault of any recipient."""

    reason: str
    until: datetime
    patient: bool = False
    """However long it lasts, nothing is given up."""


Verdict = Hold | Mapping[str, Decision]
"""A hold on the whole batch, or an end for some of the addresses. The others may go."""


Embargo = Callable[[str], Hold | None]
"""Given a tenant: why none of its batches may go, on any lane."""


class Unwritable(Exception):
    """No message can be made for this recipient."""


class Batch(Protocol):
    id: str
    """Its name in the ledger."""
    tenant_id: str
    sender: NamedAddress
    addresses: Sequence[str]
    allowance: int | None
    """The most that may be attempted before it is closed."""
    alone: bool
    """As of its last `check`, only its own successors could be waiting on its lane."""

    def check(self, addresses: Sequence[str]) -> Verdict:
        """The batch's own gate. It sees each address before `write` does."""

    def ration(self, addresses: Sequence[str], *, claiming: bool) -> Verdict:
        """The last gate, for those whom all the others let through. If `claiming`, they are about to go."""

    def is_stopped_by(self, suppression: Suppression) -> bool: ...

    def write(self, address: str) -> Email | Parcel:
        """Raises Unwritable. Runs on the event loop, so it must not wait for anything."""

    def close(self, hold: Hold | None) -> None:
        """Durably arrange for whatever is still open in the ledger to come again.

        It is called once more if attempts end afterwards.
        """


class Source(Protocol):
    def open(self, message: Message) -> Batch | None:
        """None if the message is out of date."""


class Gate(Protocol):
    def check(self, batch: Batch, addresses: Sequence[str]) -> Verdict:
        """Asked just before each claim. If it raises, nothing is sent."""


def next_due(tally: Tally, size: int, now: datetime) -> datetime | None:
    """When a batch of `size` recipients next needs a dispatcher, or None if all have reached an end."""
    counts = tally.counts
    if counts.get(State.QUEUED, 0) > tally.postponed or sum(counts.values()) < size:
        return now
    # Someone else's claim will be settled or abandoned soon.
    claimed = now + _LOOK_AGAIN if counts.get(State.SENDING) else None
    return min(filter(None, (claimed, tally.next_retry_at)), default=None)

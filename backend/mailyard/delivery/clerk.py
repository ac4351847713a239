"""The dispatcher's dealings with the stores. `open`, `close`, `postpone` and `exchange` block."""

import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from mailyard.clock import Clock
from mailyard.delivery.lanes import Lane
from mailyard.delivery.source import Embargo, Hold, Verdict
from mailyard.delivery.transport import Outcome, Result
from mailyard.delivery.turns import Delay, Turn
from mailyard.ids import new_id
from mailyard.meters import LaneMeters
from mailyard.stores.bus import Received
from mailyard.stores.ledger.deliveries import (
    WAITING,
    Claim,
    Decision,
    Deliveries,
    Delivery,
    Settlement,
    State,
    Ticket,
)

CLAIM_LIFETIME = timedelta(minutes=20)
"""Longer than all the waits of one SMTP transaction together."""


@dataclass(slots=True)
class Attempt:
    turn: Turn
    delivery: Delivery
    token: str
    won: bool = False


class Clerk(ABC):
    at_once: int
    """The most turns that it opens or closes together."""

    def __init__(self, lane: Lane, deliveries: Deliveries, embargo: Embargo, clock: Clock) -> None:
        self.lane = lane
        self.clock = clock
        self._deliveries = deliveries
        self._embargo = embargo
        self._meters = LaneMeters(lane.topic, State)

    @abstractmethod
    def open(self, received: Sequence[Received]) -> dict[Received, Turn | None]:
        """Line up the recipients who are due. None for a message that is out of date."""

    @abstractmethod
    def close(self, turns: Sequence[Turn]) -> None:
        """Durably arrange for whatever of them is still open in the ledger to come again."""

    def ticket(self, owner: str) -> Ticket:
        return Ticket(new_id("tok"), owner, self.clock() + CLAIM_LIFETIME)

    def postpone(self, turn: Turn) -> None:
        """Record the turn's delays."""
        delays, turn.delays, now = turn.delays, [], self.clock()
        decisions = {one.address: self._decision(one, delay, now) for one, delay in delays}
        self._deliveries.decide(turn.batch.id, decisions)

    def exchange(
        self, settlements: Sequence[Settlement], attempts: Sequence[Attempt], ticket: Ticket
    ) -> None:
        """Record what has finished and claim what goes next, in one commit. Marks the attempts that won."""
        wanted = defaultdict(list)
        for attempt in attempts:
            wanted[attempt.turn].append(attempt.delivery.address)
        cleared = self._clear(wanted)
        attempts = [one for one in attempts if one.delivery.address in cleared[one.turn]]
        claims = [
            Claim(one.turn.batch.id, one.delivery.address, one.delivery.attempts + 1) for one in attempts
        ]
        if settlements or claims:
            began = time.monotonic()
            for attempt, won in zip(
                attempts, self._deliveries.exchange(settlements, claims, ticket), strict=True
            ):
                attempt.won = won
            self._meters.note_round(time.monotonic() - began, (one.state for one in settlements))

    def settlement(self, attempt: Attempt, outcome: Outcome) -> Settlement:
        delivery, reply, retry_at = attempt.delivery, outcome.reply, None
        match outcome.result:
            case Result.ACCEPTED:
                state = State.SENT
            case Result.REFUSED:
                state = State.FAILED
            case Result.DEFERRED:
                state = State.DEFERRED
            case Result.IN_DOUBT:
                state = self.lane.in_doubt
            case Result.UNTRIED | Result.BLOCKED:
                state = State.QUEUED
        if state is State.DEFERRED:
            now, attempts = self.clock(), delivery.attempts + 1
            retry_at = self.lane.retry_at(
                attempts, delivery.first_attempt_at or now, now, outcome.retry_after
            )
            if retry_at is None:
                state, reply = State.FAILED, f"Given up after {attempts} attempts. The last reply: {reply}"
        batch = attempt.turn.batch.id
        return Settlement(batch, delivery.address, attempt.token, state, reply, retry_at, outcome.provider_id)

    def _decision(self, delivery: Delivery, delay: Delay, now: datetime) -> Decision:
        if delay.seconds is None:
            return Decision(State.FAILED, delay.reason)
        since = now if delay.kept else delivery.first_attempt_at or now
        if retry_at := self.lane.postponed_until(delay.seconds, since, now, backing_off=delay.failing):
            tried = delay.failing or delivery.attempts
            return Decision(State.DEFERRED if tried else State.QUEUED, delay.reason, retry_at)
        return Decision(State.FAILED, f"Given up after {self.lane.horizon_in_words}. {delay.reason}")

    def _due(self, addresses: Sequence[str], entries: Mapping[str, Delivery]) -> list[Delivery]:
        now = self.clock()
        everyone = (entries.get(address) or Delivery(address) for address in addresses)
        return [one for one in everyone if one.state in WAITING and (one.retry_at or now) <= now]

    @abstractmethod
    def _clear(self, wanted: Mapping[Turn, Sequence[str]]) -> dict[Turn, set[str]]:
        """Ask the gates about these addresses, and heed them."""

    def _heed(self, turn: Turn, addresses: Sequence[str], verdicts: Sequence[Verdict]) -> set[str]:
        """Those whom every gate lets through. The others are recorded, or the turn is put on hold."""
        cleared = set(addresses)
        for verdict in verdicts:
            if isinstance(verdict, Hold):
                turn.hold = verdict
                return set()
            if verdict:
                self._deliveries.decide(turn.batch.id, verdict)
                cleared.difference_update(verdict)
        return cleared

"""The clerk of a lane of errands. They are small and many, so those at hand share each query and commit."""

from collections import deque
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from mailyard.clock import Clock
from mailyard.delivery.apart import together_or_apart
from mailyard.delivery.claims import Claims
from mailyard.delivery.clerk import Clerk
from mailyard.delivery.errands import ErrandSource
from mailyard.delivery.lanes import Lane
from mailyard.delivery.source import Embargo, Hold, Verdict
from mailyard.delivery.turns import Turn, Ways
from mailyard.stores.bus import Received
from mailyard.stores.ledger.deliveries import Deliveries

_ASK_AGAIN = timedelta(seconds=10)


class ErrandClerk(Clerk):
    at_once = 64

    def __init__(
        self,
        lane: Lane,
        source: ErrandSource[Any],
        ways: Ways,
        deliveries: Deliveries,
        claims: Claims,
        embargo: Embargo,
        clock: Clock,
    ) -> None:
        super().__init__(lane, deliveries, embargo, clock)
        self._source = source
        self._ways = ways
        self._claims = claims

    def open(self, received: Sequence[Received]) -> dict[Received, Turn | None]:
        errands = self._source.open([one.message for one in received])
        entries = self._claims.recover_many([errand.id for errand in errands if errand], self.lane)
        turns: dict[Received, Turn | None] = dict.fromkeys(received)
        for one, errand in zip(received, errands, strict=True):
            if errand:
                hold = self._embargo(errand.tenant_id)
                due = deque(() if hold else self._due(errand.addresses, entries[errand.id]))
                turns[one] = Turn(one, errand, self._ways(errand), errand, queue=due, hold=hold)
        return turns

    def close(self, turns: Sequence[Turn]) -> None:
        self._source.close({turn.errand: turn.hold for turn in turns})

    def _clear(self, wanted: Mapping[Turn, Sequence[str]]) -> dict[Turn, set[str]]:
        def check(turns: Sequence[Turn]) -> dict[Turn, Verdict]:
            verdicts = self._source.check({turn.errand: wanted[turn] for turn in turns})
            return {
                turn: self._embargo(turn.batch.tenant_id) or verdicts.get(turn.errand, {}) for turn in turns
            }

        verdicts = together_or_apart(check, list(wanted), "an errand could not be checked", self.lane.topic)
        unchecked = Hold("We could not check whether it may be sent.", self.clock() + _ASK_AGAIN)
        return {turn: self._heed(turn, wanted[turn], [verdicts.get(turn, unchecked)]) for turn in wanted}

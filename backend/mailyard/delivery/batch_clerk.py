"""The clerk of a lane of email batches, each of which is large enough to pay for its own queries."""

from collections.abc import Mapping, Sequence

from mailyard import tracing
from mailyard.clock import Clock
from mailyard.delivery.claims import Claims
from mailyard.delivery.clerk import Clerk
from mailyard.delivery.errands import Errand
from mailyard.delivery.gates import Senders
from mailyard.delivery.lanes import Lane
from mailyard.delivery.source import Batch, Embargo, Gate, Hold, Source
from mailyard.delivery.turns import Turn, Ways
from mailyard.stores.bus import Received
from mailyard.stores.ledger.deliveries import Deliveries


class BatchClerk(Clerk):
    at_once = 1

    def __init__(
        self,
        lane: Lane,
        source: Source,
        ways: Ways,
        gates: Sequence[Gate],
        senders: Senders,
        deliveries: Deliveries,
        claims: Claims,
        embargo: Embargo,
        clock: Clock,
    ) -> None:
        super().__init__(lane, deliveries, embargo, clock)
        self._source = source
        self._ways = ways
        self._gates = gates
        self._senders = senders
        self._claims = claims

    def open(self, received: Sequence[Received]) -> dict[Received, Turn | None]:
        return {one: self._open(one) for one in received}

    def close(self, turns: Sequence[Turn]) -> None:
        for turn in turns:
            with tracing.within(turn.received.message.trace):
                _batch(turn).close(turn.hold)

    def _clear(self, wanted: Mapping[Turn, Sequence[str]]) -> dict[Turn, set[str]]:
        return {turn: self._screen(turn, addresses, claiming=True) for turn, addresses in wanted.items()}

    def _screen(self, turn: Turn, addresses: Sequence[str], *, claiming: bool) -> set[str]:
        batch = _batch(turn)
        if hold := self._embargo(batch.tenant_id):
            return self._heed(turn, addresses, [hold])
        verdicts = [batch.check(addresses), *(gate.check(batch, addresses) for gate in self._gates)]
        cleared = list(self._heed(turn, addresses, verdicts))
        return self._heed(turn, cleared, [batch.ration(cleared, claiming=claiming)])

    def _open(self, received: Received) -> Turn | None:
        batch = self._source.open(received.message)
        if batch is None:
            return None
        due = self._due(batch.addresses, self._claims.recover(batch.id, self.lane))
        turn = Turn(received, batch, course := self._ways(batch))
        # Those who may not be sent to need no connection to be told so.
        cleared = self._screen(turn, [delivery.address for delivery in due], claiming=False)
        signer = course.hold or self._senders.signer(batch.tenant_id, batch.sender, leaving=course.own)
        if isinstance(signer, Hold):
            turn.hold = turn.hold if turn.hold and turn.hold.patient else signer
        else:
            turn.signer = signer
            ready = [one for one in due if one.address in cleared][: batch.allowance]
            turn.queue.extend(ready[: course.admit(len(ready))])
            turn.hold = turn.hold or course.hold
        return turn


def _batch(turn: Turn) -> Batch:
    assert not isinstance(turn.batch, Errand)
    return turn.batch

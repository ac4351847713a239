"""One lane's sending loop.

Takes batches from the bus and works in rounds. A round settles every attempt that has finished and
claims the recipients for whom each batch's way out has a free session, in a single commit. A way never has
more than two deliveries in `sending` for each of the lane's sessions, which is all that a crash can leave
in doubt.

If a store fails, nothing new is claimed, and the settlements are kept until they can be written.
"""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar, TypeVarTuple

import structlog

from mailyard.delivery.clerk import Attempt, Clerk
from mailyard.delivery.errands import Errand
from mailyard.delivery.porter import Porter, Return
from mailyard.delivery.source import Hold, Unwritable
from mailyard.delivery.transport import Outcome, Result, Send, Session
from mailyard.delivery.turns import Turn, Way
from mailyard.stores.bus import Subscription
from mailyard.stores.leases.tenure import Tenure
from mailyard.stores.ledger.deliveries import Settlement

SLICE_SECONDS = 1.0
"""A batch that takes longer gives way to the next on the bus, so a slow relay is shared fairly."""
_LONG_SLICE_SECONDS = 5.0
"""Of one that keeps no other tenant waiting. Each turn reads its whole batch from the ledger, twice."""
_LINGER_SECONDS = 0.005
"""How long a free session waits for the busy ones, to share their commit."""
_FRESH_SECONDS = 0.1
"""A second claim that has waited longer is taken back, and its recipient passes the gates again."""
_ADMISSION_SECONDS = 0.004
"""How long the intake waits for each errand to get room. Or it would outrun even a brisk provider, and send a
backlog to the timers."""
_PAUSE_SECONDS = 1.0
_RESTING_SECONDS = 3.0
_BLOCKED_FOR = timedelta(seconds=10)
_UNTRIED = Outcome(Result.UNTRIED)

_Pair = tuple[list[Attempt], Session]
T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
log = structlog.get_logger()


class Dispatcher:
    def __init__(
        self,
        clerk: Clerk,
        subscription: Subscription,
        sessions: int,
        tenure: Tenure,
        changed: asyncio.Event,
        fence: Callable[[Turn], Hold | None] | None = None,
    ) -> None:
        """The ways set `changed` when they may have a session to offer."""
        self._clerk = clerk
        self._porter = Porter(clerk, subscription)
        self._tenure = tenure
        self._fence = fence
        self._sessions = sessions
        self._round_due = changed
        self._hungry = asyncio.Event()
        self._has_turns = asyncio.Event()
        self._ways: set[Way] = set()
        self._threads = ThreadPoolExecutor(2, clerk.lane.topic)
        self._tasks = asyncio.TaskGroup()
        self._turns: list[Turn] = []
        self._finished: list[tuple[Turn, Settlement]] = []
        self._leaving: list[Return] = []
        """Those that are being handed back, and those that wait for that."""
        self._on_the_wire = 0
        self._admitting = 0
        self._slice_began = -math.inf
        self._linger: asyncio.TimerHandle | None = None

    async def run(self, stop: threading.Event) -> None:
        """Until `stop`, and then until all that is on the wire has been settled."""
        self._stop = stop
        with self._threads:
            async with self._tasks:
                intake = self._spawn(self._take_batches())
                intake.add_done_callback(lambda _: self._round_due.set())
                ticks = self._spawn(self._tick())
                while self._turns or self._admitting or self._leaving or not intake.done():
                    await self._round_due.wait()
                    await self._round()
                ticks.cancel()
                for way in self._ways:
                    way.close()

    async def _take_batches(self) -> None:
        while not self._stop.is_set():
            if not self._runs_low() and time.monotonic() < self._slice_began + self._slice_seconds():
                self._hungry.clear()
                await self._hungry.wait()
                continue
            if self._ways and all(way.outage for way in self._ways):
                # Leave the work to dispatchers that can connect, if there are any.
                await asyncio.sleep(SLICE_SECONDS * 1.5)
            if admissions := self._take_in(await self._in_thread(self._porter.fetch)):
                await asyncio.wait(admissions, timeout=len(admissions) * _ADMISSION_SECONDS)

    def _take_in(self, turns: Sequence[Turn]) -> list[asyncio.Task[None]]:
        """Gives the admissions that are under way."""
        admissions = []
        for turn in turns:
            self._ways.add(turn.way)
            self._has_turns.set()
            if turn.errand:
                self._admitting += 1
                admissions.append(self._spawn(self._admit(turn, turn.errand)))
                self._slice_began = math.inf  # Errands are short, so none has to give way.
            else:
                if not self._runs_low():
                    for slow in self._turns:
                        slow.overdue = True
                self._turns.append(turn)
                self._slice_began = time.monotonic()
                self._round_due.set()
        return admissions

    async def _admit(self, turn: Turn, errand: Errand) -> None:
        try:
            admitted = await errand.admit([one.address for one in turn.queue])
            turn.queue = deque(one for one in turn.queue if one.address in admitted)
        except Exception:
            log.exception("an errand could not be admitted", batch=errand.id)
            turn.hold = Hold("A store could not be reached.", self._clerk.clock() + _BLOCKED_FOR)
        self._admitting -= 1
        self._turns.append(turn)
        self._has_turns.set()
        self._round_due.set()

    async def _hand_back(self) -> None:
        """Those that leave meanwhile share the next commit."""
        while returns := self._leaving[: self._clerk.at_once]:
            self._take_in(await self._in_thread(self._porter.hand_back, returns, not self._stop.is_set()))
            del self._leaving[: len(returns)]
        if self._stop.is_set():
            self._round_due.set()

    async def _round(self) -> None:
        self._round_due.clear()
        if self._linger:
            self._linger.cancel()
            self._linger = None
        ticket = self._clerk.ticket(self._tenure.name)
        finished, self._finished = self._finished, []
        next_up = self._line_up(ticket.token)
        delayed = [turn for turn in self._turns if turn.delays]
        if finished or next_up or delayed:
            settlements, attempts = [one for _, one in finished], [one for hand, _ in next_up for one in hand]
            try:
                # On the loop, which is this lane's own: the free sessions wait for the commit anyway,
                # and going through a thread costs more than the commit does.
                for turn in delayed:
                    self._clerk.postpone(turn)
                self._clerk.exchange(settlements, attempts, ticket)
            except Exception:
                log.exception("the ledger could not be written", lane=self._clerk.lane.topic)
                self._finished[:0] = finished
                for attempt in attempts:  # The claim may have been stored all the same.
                    self._finish(attempt, _UNTRIED)
                for hand, session in next_up:
                    hand[0].turn.way.put(session)
                for turn in self._turns:
                    turn.queue.clear()
                await asyncio.sleep(_PAUSE_SECONDS)
                self._round_due.set()
                return
        for turn, _ in finished:
            turn.unsettled -= 1
        self._start(next_up)
        self._tidy()

    def _start(self, next_up: list[_Pair]) -> None:
        """Render all, then sign all, then send all: each step runs faster while its code is in the cache."""
        written = [
            (hand[0].turn.way, session, [(one, email) for one in hand if (email := self._write(one))])
            for hand, session in next_up
        ]
        for way, session, emails in written:
            sends = [
                (one, session.prepare(one.turn.batch.tenant_id, email, one.turn.signer))
                for one, email in emails
            ]
            self._on_the_wire += 1
            self._spawn(self._work(way, session, sends))

    def _write(self, attempt: Attempt) -> Any:
        """What the lane's sessions take: an Email or a Parcel, or an errand's call. Else None."""
        if not attempt.won:
            attempt.turn.unsettled -= 1
            return None
        try:
            return attempt.turn.batch.write(attempt.delivery.address)
        except Unwritable as error:
            self._finished.append(
                (attempt.turn, self._clerk.settlement(attempt, Outcome(Result.REFUSED, str(error))))
            )
            return None

    def _line_up(self, token: str) -> list[_Pair]:
        """Pair the next recipients with the free sessions."""
        pairs: list[_Pair] = []
        for turn in self._turns if self._fence else ():
            if turn.queue and self._is_fenced(turn):
                turn.queue.clear()
        if self._stop.is_set() or self._tenure.token is None:
            for turn in self._turns:
                if turn.overdue:
                    turn.queue.clear()
            return pairs
        for way, turns in self._by_way().items():
            for turn, deliveries, session in way.line_up(turns):
                turn.unsettled += len(deliveries)
                pairs.append(([Attempt(turn, one, token) for one in deliveries], session))
        return pairs

    def _tidy(self) -> None:
        """Hand back the batches that are done or cannot go on, and get ready for the rest."""
        now = time.monotonic()
        for turn in list(self._turns):
            if turn.queue and (outage := turn.way.outage):
                turn.hold = Hold(outage, self._clerk.clock() + timedelta(seconds=SLICE_SECONDS))
                turn.note(Outcome(Result.BLOCKED, outage))
            turn.overdue |= turn.course.own and now - turn.opened_at > _LONG_SLICE_SECONDS
            if turn.hold or self._stop.is_set():
                turn.queue.clear()
            if turn.queue and not turn.lingering:
                continue
            turn.emptied_at = turn.emptied_at or now
            may_leave = turn.lingering or now - turn.emptied_at >= SLICE_SECONDS
            if done := not (turn.unsettled or turn.queue):
                self._turns.remove(turn)
                if turn.errand:
                    turn.errand.leave()
            elif turn.handed_back or self._clerk.lane.ordered or not may_leave:
                continue
            # A recipient on whom the relay hangs must not keep its batch's place on the bus.
            if not self._leaving:
                self._spawn(self._hand_back())
            self._leaving.append(Return(turn, not turn.handed_back, done))
            turn.handed_back = True
        for way, turns in self._by_way().items():
            way.grow(turns)
        if self._runs_low():
            self._hungry.set()

    async def _work(self, way: Way, session: Session, sends: list[tuple[Attempt, Send]]) -> None:
        claimed_at = time.monotonic()
        for number, (attempt, send) in enumerate(sends, 1):
            stale = number > 1 and (time.monotonic() - claimed_at > _FRESH_SECONDS or not session.usable)
            if stale or attempt.turn.hold or self._tenure.token is None or self._is_fenced(attempt.turn):
                self._finish(attempt, _UNTRIED)
            else:
                outcome = await send()
                way.note(session, outcome, (time.monotonic() - claimed_at) / number)
                self._finish(attempt, outcome)
        way.put(session)
        self._on_the_wire -= 1
        if not self._on_the_wire:
            self._round_due.set()
        elif not self._linger:
            self._linger = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._round_due.set)

    def _is_fenced(self, turn: Turn) -> bool:
        """Whether its tenant has left this region, which puts it on hold."""
        hold = self._fence(turn) if self._fence else None
        turn.hold = turn.hold or hold
        return hold is not None

    def _finish(self, attempt: Attempt, outcome: Outcome) -> None:
        turn = attempt.turn
        if outcome.result is Result.UNTRIED and not turn.handed_back:
            turn.queue.appendleft(attempt.delivery)
        # An errand keeps its own waits, and its other recipients may be at other destinations.
        elif outcome.result is Result.BLOCKED and not (turn.errand and outcome.narrow):
            pause = max(_BLOCKED_FOR, timedelta(seconds=outcome.retry_after or 0))
            turn.hold = Hold(outcome.reply, self._clerk.clock() + pause)
        turn.note(outcome)
        self._finished.append((turn, self._clerk.settlement(attempt, outcome)))

    async def _tick(self) -> None:
        """Notice what only time changes: a slice or a pause that is over, a lease that is back, a stop."""
        while True:
            if not self._turns:
                self._has_turns.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._has_turns.wait(), _RESTING_SECONDS if self._ways else None)
            await asyncio.sleep(SLICE_SECONDS / 2)
            self._hungry.set()
            if self._turns:
                self._round_due.set()
            for way in self._ways:
                way.rest()
            self._ways = {way for way in self._ways if not way.retired} | {turn.way for turn in self._turns}

    def _by_way(self) -> dict[Way, list[Turn]]:
        turns: dict[Way, list[Turn]] = {}
        for turn in self._turns:
            turns.setdefault(turn.way, []).append(turn)
        return turns

    def _slice_seconds(self) -> float:
        alone = all(not isinstance(turn.batch, Errand) and turn.batch.alone for turn in self._turns)
        return _LONG_SLICE_SECONDS if alone else SLICE_SECONDS

    def _runs_low(self) -> bool:
        shared = (turn for turn in self._turns if not turn.course.own)
        return sum(max(0, len(turn.queue) - turn.blocked) for turn in shared) < 4 * self._sessions

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        return self._tasks.create_task(work)

    async def _in_thread(self, call: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, call, *arguments)

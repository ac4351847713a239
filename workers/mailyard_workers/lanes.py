"""Running lanes. Each has a thread and an event loop of its own, so none waits for another."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

import uvloop

from mailyard.clock import Clock
from mailyard.delivery.batch_clerk import BatchClerk
from mailyard.delivery.clerk import Clerk
from mailyard.delivery.dispatcher import Dispatcher
from mailyard.delivery.errand_clerk import ErrandClerk
from mailyard.delivery.errands import Calls, ErrandSource
from mailyard.delivery.gates import SuppressionGate
from mailyard.delivery.lanes import Lane
from mailyard.delivery.pool import Pool
from mailyard.delivery.source import Hold, Source
from mailyard.delivery.transport import Transport
from mailyard.delivery.turns import Course, Ways
from mailyard.providers.http import Http
from mailyard.stores.leases.roster import Roster
from mailyard.stores.leases.tenure import Tenure
from mailyard.yard import Yard

LEASE = timedelta(seconds=8)
CALLS = 512


@dataclass(frozen=True, slots=True)
class Berth:
    """What a lane's ways out are made with."""

    lane: Lane
    sessions: int
    http: Http
    clock: Clock
    changed: Callable[[], None]

    def pool(self, transport: Transport) -> Pool:
        return Pool(transport, self.sessions, self.clock, self.changed)

    def only(self, transport: Transport) -> Ways:
        course = Course(self.pool(transport))
        return lambda batch: course


Outfit = Callable[[Berth], tuple[Source | ErrandSource[Any], Ways]]
"""What a lane sends, and by what. It is called on the lane's loop."""


def run_errands(
    yard: Yard,
    stop: threading.Event,
    lane: Lane,
    source: Callable[[Http], ErrandSource[Any]],
    calls: int = CALLS,
) -> None:
    """Until `stop`, with at most so many `calls` in flight."""
    run_lanes(yard, stop, [(lane, errands(source), calls)])


def errands(source: Callable[[Http], ErrandSource[Any]]) -> Outfit:
    return lambda berth: (source(berth.http), berth.only(Calls()))


def run_lanes(yard: Yard, stop: threading.Event, lanes: Sequence[tuple[Lane, Outfit, int]]) -> None:
    """Each with its number of sessions. One lease says that all their claims are alive.

    It is named for the first lane, so that the campaigns' window can count the dispatchers of bulk mail.
    """

    def run(lane: Lane, outfit: Outfit, sessions: int) -> None:
        try:
            uvloop.run(_dispatch(yard, stop, tenure, lane, outfit, sessions))
        finally:
            stop.set()

    roster = Roster(yard.stores.leases, yard.regions.lease(lanes[0][0].topic))
    with roster.place(LEASE) as tenure, ThreadPoolExecutor(len(lanes)) as threads:
        for running in [threads.submit(partial(run, *lane)) for lane in lanes]:
            running.result()


async def _dispatch(
    yard: Yard, stop: threading.Event, tenure: Tenure, lane: Lane, outfit: Outfit, sessions: int
) -> None:
    stores, http = yard.stores, Http(yard.guard, clock=yard.clock)
    lane = lane.with_schedule(yard.settings.retry_schedule)
    changed = asyncio.Event()
    source, ways = outfit(Berth(lane, sessions, http, yard.clock, changed.set))
    clerk = _clerk(yard, lane, source, ways)
    try:
        with closing(stores.bus.subscribe(lane.topic)) as subscription, yard.regions.fence() as fence:
            await Dispatcher(clerk, subscription, sessions, tenure, changed, fence).run(stop)
    finally:
        await http.close()


def _clerk(yard: Yard, lane: Lane, source: Source | ErrandSource[Any], ways: Ways) -> Clerk:
    def embargo(tenant_id: str) -> Hold | None:
        return yard.recovery.hold.on_lanes() or yard.usage.suspensions.hold(tenant_id)

    deliveries = yard.stores.deliveries
    if isinstance(source, ErrandSource):
        return ErrandClerk(lane, source, ways, deliveries, yard.claims, embargo, yard.clock)
    gates = (yard.senders, SuppressionGate(yard.stores.suppressions))
    return BatchClerk(lane, source, ways, gates, yard.senders, deliveries, yard.claims, embargo, yard.clock)

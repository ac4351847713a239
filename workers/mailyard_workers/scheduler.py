"""The scheduler. Takes campaigns and timers that are due; gives runs, and messages on the bus.

One leads at a time. If it dies, its successor finds the same rows and carries on.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from mailyard.regions import lookout
from mailyard.regions.regions import InRegion
from mailyard.yard import Yard
from mailyard_workers.repeat import lead


def run(yard: Yard, stop: threading.Event) -> None:
    def tick(fence: int) -> None:
        yard.firing.fire_due(fence)
        yard.stores.timers.fire_due()
        yard.stores.jobs.wake_forgotten()

    def due_within(span: timedelta) -> bool:
        return yard.firing.due_within(span) or yard.stores.timers.due_within(span)

    if isinstance(yard.regions, InRegion):
        _run_in_region(yard, yard.regions, stop)
    else:
        lead(yard.stores, "scheduler", 1, tick, stop, due_within)


def _run_in_region(yard: Yard, region: InRegion, stop: threading.Event) -> None:
    """Firing writes only to the shared database, and compares its leaders' tokens, so all regions have one
    leader for it. What goes on a bus is left to the tenant's own region."""

    def feed_the_bus(_: int) -> None:
        while region.take_up_parked() and not stop.is_set():
            pass
        yard.stores.timers.fire_those(region.handles)
        yard.stores.jobs.wake_forgotten(region.serves)

    duties: list[tuple[str, float, Callable[[int], None]]] = [
        ("scheduler", 1, yard.firing.fire_due),
        (region.lease("timers"), 0.5, feed_the_bus),
        (region.lease("steward"), 0.5, lambda _: region.steward.tend()),
        (region.lease("lookout"), lookout.EVERY_SECONDS, lambda _: region.lookout.look()),
    ]
    with ThreadPoolExecutor(len(duties), "scheduler") as threads:
        loops = [threads.submit(lead, yard.stores, *duty, stop) for duty in duties]
        for loop in loops:
            loop.add_done_callback(lambda _: stop.set())
    for loop in loops:
        loop.result()

"""Tracking's loops. The web role passes hits to the bus, and loses a fifth of a second's if it is killed.
The feedback role stores and counts them, and loses none."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from mailyard.campaigns.tracking import hits
from mailyard.errors import Unavailable
from mailyard.stores.bus.consume import consume_many
from mailyard.yard import Yard
from mailyard_workers.repeat import lead

_FLUSH_SECONDS = 0.2
_REFRESH_SECONDS = 5
_AT_ONCE = 4

log = structlog.get_logger()


@contextmanager
def serving(yard: Yard) -> Iterator[None]:
    """Around a web server. Each store has its own thread, so that an outage of one holds up nothing else."""
    tracking, done = yard.tracking, threading.Event()

    def refresh() -> None:
        tracking.seals.prepare()
        tracking.link_domains.refresh()

    def read_on() -> None:
        _attempt(refresh)
        while not done.wait(_REFRESH_SECONDS):
            _attempt(refresh)

    def flush_on() -> None:
        while not done.is_set():
            tracking.hits.flush_wanted.wait()
            if not done.wait(_FLUSH_SECONDS) and not _attempt(tracking.hits.flush):
                done.wait(1)
        if not _attempt(tracking.hits.flush):
            log.warning("the last opens and clicks could not be put on the bus")

    threads = [threading.Thread(target=one, name="tracking") for one in (read_on, flush_on)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        tracking.hits.flush_wanted.set()
        for thread in threads:
            thread.join()


def store(yard: Yard, stop: threading.Event) -> None:
    consume_many(yard.stores.bus, hits.TOPIC, yard.tracking.counter.store, stop, most=_AT_ONCE)


def count(yard: Yard, stop: threading.Event) -> None:
    def catch_up(_: int) -> None:
        while not stop.is_set() and yard.tracking.counter.count_some(yard.regions.reviews):
            pass

    lead(yard.stores, yard.regions.lease("tracking"), 0.5, catch_up, stop)


def upkeep(yard: Yard, stop: threading.Event) -> None:
    """Apart from the rest, since it waits for DNS."""

    def tick(_: int) -> None:
        yard.tracking.counter.sweep()
        yard.tracking.link_domains.check_some()

    lead(yard.stores, "tracking upkeep", 60, tick, stop)


def _attempt(step: Callable[[], None]) -> bool:
    try:
        step()
    except Unavailable:
        return False
    except Exception:
        log.exception("a step of tracking failed, and will be tried again")
        return False
    return True

"""The loop of a role that acts by the clock, on one host at a time."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

import structlog

from mailyard.errors import Unavailable
from mailyard.stores.adapters import Stores
from mailyard.stores.leases.tenure import Tenure
from mailyard.stores.lull import LONGEST_NAP_SECONDS

LEASE = timedelta(seconds=5)
_SELDOM_SECONDS, _LONG_LEASE = 5, timedelta(seconds=30)
"""What is done this seldom can wait for a successor, and its lease costs fewer renewals."""

log = structlog.get_logger()


def lead(
    stores: Stores,
    name: str,
    seconds: float,
    tick: Callable[[int], object],
    stop: threading.Event,
    due_within: Callable[[timedelta], bool] = lambda _: False,
) -> None:
    """While we hold the lease `name`, call `tick` with its fencing token every so many seconds.

    In a lull it naps between ticks, unless something is `due_within` the time of a nap.
    """
    lull = stores.database.lull
    with Tenure(stores.leases, name, LEASE if seconds < _SELDOM_SECONDS else _LONG_LEASE) as tenure:
        while not stop.is_set():
            token = tenure.token
            if token is not None:
                try:
                    tick(token)
                except Exception:
                    log.exception("a tick failed, and the next will try again", role=name)
            with suppress(Unavailable):
                if lull.is_on() and not due_within(timedelta(seconds=LONGEST_NAP_SECONDS + 2 * seconds)):
                    lull.nap()
            # On the beat of the wall clock, so that a fire set for 09:00:00 goes just after it.
            stop.wait(seconds - time.time() % seconds if token is not None else 0.5)

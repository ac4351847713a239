"""The stepper of sequences. Takes those who are due; gives their next place, and runs that mail them.

One leads in each region. It keeps nothing between turns, so it can die at any moment.
"""

import threading
import time

from mailyard.yard import Yard
from mailyard_workers.repeat import lead

_LONGEST_TICK = 3
"""Seconds. Then it looks whether it still leads."""


def run(yard: Yard, stop: threading.Event) -> None:
    def tick(_: int) -> None:
        until = time.monotonic() + _LONGEST_TICK
        while yard.stepper.advance(yard.regions.sends) and time.monotonic() < until and not stop.is_set():
            pass

    lead(yard.stores, yard.regions.lease("stepper"), 0.5, tick, stop)

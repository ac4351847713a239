"""The reconciler. Takes the unfinished runs and the ledger; gives released chunks and finished runs.

One leads in each region. It keeps nothing between rounds, so it can die at any moment.
"""

import threading

from mailyard.yard import Yard
from mailyard_workers.repeat import lead


def run(yard: Yard, stop: threading.Event) -> None:
    name = yard.regions.lease("reconciler")
    lead(yard.stores, name, 0.5, lambda _: yard.reconciler.reconcile(yard.regions.sends), stop)

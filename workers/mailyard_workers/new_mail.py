"""New mail. Takes mailboxes' wake-ups; gives pushes to their devices, on one host at a time.

A successor goes on from what each device was last told.
"""

import asyncio
import threading

import structlog
import uvloop

from mailyard.new_mail.herald import Herald
from mailyard.providers.http import Http
from mailyard.stores.leases.tenure import Tenure
from mailyard.yard import Yard
from mailyard_workers.repeat import LEASE

_STEP_SECONDS, _NAP_SECONDS = 0.5, 3

log = structlog.get_logger()


def run(yard: Yard, stop: threading.Event) -> None:
    with Tenure(yard.stores.leases, yard.regions.lease("new mail"), LEASE) as tenure:
        while not stop.wait(_STEP_SECONDS):
            try:
                if tenure.token:
                    uvloop.run(_lead(yard, tenure, stop))
            except Exception:
                log.exception("devices may hear of new mail late")


async def _lead(yard: Yard, tenure: Tenure, stop: threading.Event) -> None:
    http = Http(yard.guard, clock=yard.clock)
    herald = Herald(yard.stores, yard.new_mail, yard.devices, yard.channels.pusher(http), yard.clock)
    try:
        while tenure.token and not stop.is_set():
            herald.step()
            await asyncio.sleep(_STEP_SECONDS)
            await asyncio.to_thread(yard.stores.database.lull.nap, _NAP_SECONDS)
    finally:
        await herald.finish()
        await http.close()

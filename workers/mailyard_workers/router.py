"""The router. Takes notifications that are due; gives notices, and a message to a lane for each that may go.

All that it has yet to do is on its agenda in the database, so after a crash it finds the same work there.
"""

import threading
from concurrent.futures import ThreadPoolExecutor

from mailyard.notifications.routing.agenda import LOOK_SECONDS, TOPIC
from mailyard.notifications.routing.router import TURN
from mailyard.notifications.topics import ENDED
from mailyard.stores.bus.consume import consume_many
from mailyard.yard import Yard
from mailyard_workers.repeat import lead


def run(yard: Yard, stop: threading.Event) -> None:
    stores, routing = yard.stores, yard.routing
    with ThreadPoolExecutor(3, "router") as threads:
        loops = [
            threads.submit(
                lead,
                stores,
                yard.regions.lease("router"),
                LOOK_SECONDS,
                lambda _: routing.agenda.look(),
                stop,
                lambda span: bool(routing.agenda.tenants_due(span)),
            ),
            threads.submit(consume_many, stores.bus, TOPIC, routing.router.handle, stop, most=TURN),
            threads.submit(consume_many, stores.bus, ENDED, routing.router.handle_ended, stop, most=TURN),
        ]
        for loop in loops:
            loop.add_done_callback(lambda _: stop.set())
    for loop in loops:
        loop.result()

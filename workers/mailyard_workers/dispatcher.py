"""The dispatcher. Takes batches from each lane; gives messages to the way out, and results to the ledger.

Its lease says that its claims are alive. If it dies, the claims that it held become `unknown` and
the rest of its batches go to another dispatcher.
"""

import threading
from collections.abc import Collection

from mailyard.delivery.lanes import BULK, PERSONAL, TRANSACTIONAL, Lane
from mailyard.delivery.source import Source
from mailyard.mail.trail import Stream
from mailyard.mail.way_out import Direct
from mailyard.yard import Yard
from mailyard_workers.lanes import Outfit, run_lanes
from mailyard_workers.ways import SINGLE_DIRECT_SESSIONS, ways_out

TRANSACTIONAL_CONNECTIONS = 2
PERSONAL_CONNECTIONS = 4
SINGLE = (TRANSACTIONAL, PERSONAL)


def run(
    yard: Yard, stop: threading.Event, *, connections: int, lanes: Collection[Lane] = (BULK, *SINGLE)
) -> None:
    """`connections` is this process's share of the bulk connections."""

    def outfit(source: Source, stream: Stream) -> Outfit:
        return lambda berth: (source, ways_out(yard, stream, berth))

    def sessions(to_a_relay: int) -> int:
        return SINGLE_DIRECT_SESSIONS if isinstance(yard.settings.way_out, Direct) else to_a_relay

    known = [
        (BULK, outfit(yard.campaign_source, Stream.BULK), connections),
        (
            TRANSACTIONAL,
            outfit(yard.system_letters, Stream.TRANSACTIONAL),
            sessions(TRANSACTIONAL_CONNECTIONS),
        ),
        (PERSONAL, outfit(yard.sending.source, Stream.PERSONAL), sessions(PERSONAL_CONNECTIONS)),
    ]
    run_lanes(yard, stop, [one for one in known if one[0] in lanes])

"""Requests for tracked URLs, on their way from the web role to the bus."""

import threading
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

import msgspec
import structlog

from mailyard.batches import batched
from mailyard.stores.bus import Bus, Message

TOPIC = "feedback.hits"
MAX_WAITING = 100_000
"""About 40 MB. Only an outage of the bus fills it."""
_IN_A_MESSAGE = 500

log = structlog.get_logger()


class Hit(NamedTuple):
    run_id: str
    chunk: int
    position: int
    at: datetime
    link_key: str
    """Empty for an open."""
    machine: str


class Hits:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._lock = threading.Lock()
        self._waiting: dict[tuple[str, int, int, str, str], Hit] = {}
        self._dropped = 0
        self.flush_wanted = threading.Event()

    def add(self, hit: Hit) -> None:
        """It waits for nothing. Repeats between two flushes are one, so one URL cannot fill the room."""
        with self._lock:
            if not self._waiting:
                self.flush_wanted.set()
            if len(self._waiting) < MAX_WAITING:
                self._waiting.setdefault(
                    (hit.run_id, hit.chunk, hit.position, hit.link_key, hit.machine), hit
                )
            else:
                self._dropped += 1

    def flush(self) -> None:
        """If it raises, the hits wait for the next flush."""
        with self._lock:
            taken = self._waiting.copy()
        if not taken:
            return
        by_run = defaultdict(list)
        for hit in taken.values():
            by_run[hit.run_id].append(hit)
        self._bus.publish(
            [
                Message(TOPIC, run_id, msgspec.json.encode(some))
                for run_id, hits in by_run.items()
                for some in batched(hits, _IN_A_MESSAGE)
            ]
        )
        with self._lock:
            for key in taken:
                self._waiting.pop(key, None)
            if not self._waiting:
                self.flush_wanted.clear()
            dropped, self._dropped = self._dropped, 0
        if dropped:
            log.warning("opens and clicks went uncounted while the bus was away", count=dropped)


def read(message: Message) -> list[Hit]:
    return msgspec.json.decode(message.body, type=list[Hit])

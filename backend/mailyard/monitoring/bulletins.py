"""Each process posts its meters as a note, so that any web role can show them all.

A note holds totals since the process began, and each series is labelled with its process. So a counter
never runs backwards, whichever web host is asked, and a lost note loses no count.
"""

import os
import shutil
import socket
import threading
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec import DecodeError, Struct, msgpack
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from mailyard import meters
from mailyard.errors import Unavailable
from mailyard.monitoring.gauges import gauge
from mailyard.stores.lull import Lull
from mailyard.stores.signals import Signals

EVERY_SECONDS = 5.0
_NAP_SECONDS = 20.0
LIFETIME = timedelta(seconds=45)
ROLES = (
    "web",
    "mx",
    "submission",
    "imap",
    "pop3",
    "ingest",
    "outbox",
    "scheduler",
    "fanout",
    "reconciler",
    "jobs",
    "feedback",
    "router",
    "dispatcher",
)
"""Each is shown even while no process runs it."""
_BOARD = "meters"


class _Family(Struct, array_like=True):
    name: str
    documentation: str
    type: str
    samples: list[tuple[str, dict[str, str], float]]


class _Bulletin(Struct):
    process: str
    roles: list[str]
    families: list[_Family]


class Process(Struct, frozen=True):
    host: str
    pid: str
    roles: list[str]
    started_at: datetime | None
    memory: int | None
    """Resident, in bytes."""


class Bulletins:
    def __init__(self, signals: Signals, data_dir: Path) -> None:
        self._signals = signals
        self._data_dir = data_dir

    def keep_posting(self, roles: Collection[str], stop: threading.Event, lull: Lull) -> None:
        """The first comes after a wait, so a process that keeps crashing makes no series each time."""
        process = f"{_here()}{'+'.join(roles)}/{os.getpid()}"
        while not stop.wait(EVERY_SECONDS):
            with suppress(Unavailable):
                self.post(process, roles)
            lull.nap(_NAP_SECONDS)

    def post(self, process: str, roles: Collection[str]) -> None:
        families = [
            _Family(
                one.name,
                one.documentation,
                one.type,
                [(each.name, each.labels, each.value) for each in one.samples if "_created" not in each.name],
            )
            for one in (*meters.REGISTRY.collect(), *self._disk())
        ]
        self._signals.post(
            _BOARD, process, msgpack.encode(_Bulletin(process, list(roles), families)), LIFETIME
        )

    def any_posted(self) -> bool:
        return bool(self._signals.notes(_BOARD))

    def read(self) -> list[Metric]:
        merged: dict[str, Metric] = {}
        running = Counter(dict.fromkeys(ROLES, 0))
        if not (bulletins := list(self._heard())):  # Not even our own, so no role can be called missing.
            raise Unavailable("No process has been heard from.")
        for bulletin in bulletins:
            running.update(bulletin.roles)
            for family in bulletin.families:
                # A scraper takes `process_…` for figures of the one process that it asks.
                prefix = "" if family.name.startswith("mailyard_") else "mailyard_"
                blank = Metric(prefix + family.name, family.documentation, family.type)
                metric = merged.setdefault(blank.name, blank)
                for name, labels, value in family.samples:
                    metric.add_sample(prefix + name, labels | {"process": bulletin.process}, value)
        return [gauge("role_processes", "The processes that run a role.", "role", running), *merged.values()]

    def processes(self) -> list[Process]:
        """Those that have lately posted."""
        found = []
        for one in self._heard():
            values = {name: value for family in one.families for name, _, value in family.samples}
            start, memory = (
                values.get("process_start_time_seconds"),
                values.get("process_resident_memory_bytes"),
            )
            host, pid = one.process.partition("/")[0], one.process.rpartition("/")[2]
            started_at = datetime.fromtimestamp(start, UTC) if start else None
            found.append(Process(host, pid, one.roles, started_at, int(memory) if memory else None))
        return found

    def roles_here(self) -> set[str]:
        """Those that a process of this host has lately run for long enough to post."""
        return {role for one in self._heard() if one.process.startswith(_here()) for role in one.roles}

    def _heard(self) -> Iterator[_Bulletin]:
        for note in self._signals.notes(_BOARD):
            with suppress(DecodeError):  # Of another release, during an upgrade.
                yield msgpack.decode(note, type=_Bulletin)

    def _disk(self) -> Iterator[Metric]:
        with suppress(OSError, ZeroDivisionError):
            disk = shutil.disk_usage(self._data_dir)
            words = "The share of the data folder's disk that is free."
            yield GaugeMetricFamily("mailyard_disk_free_ratio", words, disk.free / (disk.free + disk.used))


def _here() -> str:
    return f"{socket.gethostname()}/"

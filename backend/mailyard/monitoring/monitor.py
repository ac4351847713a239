"""Which stores are up, and all the metrics. Neither waits longer than one probe's patience."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from prometheus_client import Metric

from mailyard.clock import Clock
from mailyard.monitoring import gauges
from mailyard.monitoring.bulletins import Bulletins
from mailyard.monitoring.probes import Answer, Probe
from mailyard.stores.adapters import Stores
from mailyard.stores.bus.dead_letters import DeadLetters
from mailyard.stores.disk import has_room
from mailyard.stores.servers import Server

ESSENTIAL = ("database", "cassandra")
"""With any other store down, a web host still takes notifications and unsubscribes."""


@dataclass(frozen=True, slots=True)
class Scrape:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


class Monitor:
    def __init__(self, stores: Stores, data_dir: Path, clock: Clock) -> None:
        self.bulletins = Bulletins(stores.signals, data_dir)
        self._pings = {name: Probe(name, partial(_ping, one)) for name, one in stores.servers.items()}
        self._room = Probe("disk", partial(has_room, data_dir))
        sources: dict[str, Callable[[], list[Metric]]] = {
            "database": lambda: gauges.of_database(stores.database, clock()),
            "bus": lambda: gauges.of_bus(stores.bus),
            "dead_letters": lambda: gauges.of_dead_letters(DeadLetters(stores.bus, clock)),
            "processes": self.bulletins.read,
        }
        self._sources = {name: Probe(name, read) for name, read in sources.items()}

    async def stores_down(self) -> list[str]:
        """With `disk` if the data folder's is full. That is not essential, since mail can still be read."""
        answers = {**self._ping_all(), "disk": self._room.ask()}
        return [name for name, answer in answers.items() if not await answer.wait()]

    async def scrape(self) -> Scrape:
        """Figures that cannot be read are left out, since a stale one would hide the trouble."""
        pings = self._ping_all()
        answers = {name: source.ask() for name, source in self._sources.items()}
        found = {name: await answer.wait() for name, answer in answers.items()}
        up = {name: bool(await answer.wait()) for name, answer in pings.items()}
        read = {name: families is not None for name, families in found.items()}
        return Scrape(
            [
                gauges.gauge("store_up", "Whether this web host can reach a store.", "store", up),
                gauges.gauge("source_up", "Whether a source's figures are in this scrape.", "source", read),
                *(family for families in found.values() for family in families or ()),
            ]
        )

    def _ping_all(self) -> Mapping[str, Answer[bool]]:
        return {name: probe.ask() for name, probe in self._pings.items()}


def _ping(server: Server) -> bool:
    server.ping()
    return True

"""Gauges of each process and of the bus, and whether they rise under a steady load."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import quantiles

ALLOWED = {"MB": 6, "files": 12, "threads": 4, "messages": 10, "timers": 10, "kB": 256}
"""Pools of threads and connections, and SQLite's page caches, fill slowly up to their limits."""
_FEWEST_SAMPLES = 20


@dataclass(frozen=True)
class Sample:
    at: float
    name: str
    life: int
    """A process's id."""
    gauges: dict[str, float]


@dataclass(frozen=True)
class Trend:
    name: str
    seconds: float
    levels: dict[str, tuple[float, float]]
    """Each gauge's level early and late."""

    @property
    def breaches(self):
        return [
            f"{self.name} creeps: from {early:.0f} to {late:.0f} {gauge}"
            for gauge, (early, late) in self.levels.items()
            if late - early > ALLOWED[gauge]
        ]


def gauges_of(process):
    return {
        "MB": process.memory_info().rss / 1e6,
        "files": process.num_fds(),
        "threads": process.num_threads(),
    }


def trends(samples):
    """Of each name's longest life. After a quarter's warm-up, the second is held against the last."""
    lives = defaultdict(lambda: defaultdict(list))
    for one in samples:
        lives[one.name][one.life].append(one)
    return [_trend(name, max(its.values(), key=len)) for name, its in lives.items()]


def _trend(name, life):
    assert len(life) >= _FEWEST_SAMPLES, f"{name} never lived long enough to be judged"
    quarter = len(life) // 4
    parts = life[quarter : 2 * quarter], life[-quarter:]
    levels = {gauge: tuple(_level(part, gauge) for part in parts) for gauge in life[0].gauges}
    return Trend(name, life[-1].at - life[0].at, levels)


def _level(samples, gauge):
    """The lower quartile: a leak lifts the floor, and a burst or a backlog after a kill does not."""
    return quantiles([one.gauges[gauge] for one in samples], n=4, method="inclusive")[0]

"""Steady traffic of every kind, and the kills that meet it."""

import time
from contextlib import suppress
from datetime import UTC, datetime

import psutil

from tests.faults import apps, books, streams
from tests.faults.stage import Traffic
from tests.soak import campaigns, creep
from tests.soak.kills import WHOLE
from tests.soak.stores import Stores
from tests.support.server import eventually, is_alive, roles_of

_KINDS = (
    campaigns.Campaigns,
    campaigns.Bounces,
    streams.Notifications,
    streams.Incoming,
    streams.Outgoing,
    streams.Imports,
    streams.Reading,
    apps.Submitted,
    apps.Keyed,
    apps.Appended,
    apps.Fetched,
    apps.Followed,
)
_SAMPLE_SECONDS = 2


class Soak(Traffic):
    campaign = None
    """The newest."""

    def __init__(self, stage):
        super().__init__(stage, "soak", _KINDS)
        self.server, self.stores = stage.cluster, Stores(stage.cluster.settings["data_dir"])
        self.samples, self.killed, self.bulk_crashes, self.bounced = [], [], [], {}
        self._cpu_seconds, self._months = {}, {_month()}

    def begin(self):
        self.stage.relay.holds_campaigns_up = True
        first, *others = self.streams
        first.thread.start()
        eventually(lambda: self.campaign and len(self.campaign.arrivals()) >= 40, 120)
        for stream in others:
            stream.thread.start()
        self._began = time.monotonic()

    def seconds(self):
        return time.monotonic() - self._began

    def watch_until(self, seconds):
        while (left := seconds - self.seconds()) > 0:
            time.sleep(min(left, _SAMPLE_SECONDS))
            self._sample()

    def kill(self, victim):
        if victim == WHOLE:
            self.server.kill()
        else:
            [process] = eventually(lambda: [one for one in self._processes() if _name(one) == victim])
            process.kill()
            eventually(lambda: not is_alive(process))
        self.killed.append(victim)
        if victim in (WHOLE, "dispatcher"):
            self.bulk_crashes.append(time.monotonic())
        if victim == WHOLE:
            eventually(self.server.start(wait=False).is_ready, 180, every=0.5)

    def settle(self):
        self.stage.relay.holds_campaigns_up = False
        self.missed.forbid(
            "a client gave up", (one.name for one in self.streams if not one.thread.is_alive())
        )
        for stream in self.streams:
            stream.enough.set()
        for stream in self.streams:
            stream.thread.join(120)
        self.expect("not settled", {one.name: one.is_settled for one in self.streams})
        self.expect("not drained", {"the bus": lambda: not self.stores.bus()["messages"]})
        self.expect(
            "not equal", {"usage and the ledger": lambda: self.metered() == self.stores.states()["sent"]}
        )

    def metered(self):
        usage = (self.api.get("/usage", params={"month": one}) for one in self._months | {_month()})
        return sum(one.raise_for_status().json()["sends"]["used"] for one in usage)

    def cores(self):
        return sum(self._cpu_seconds.values()) / self.samples[-1].at

    def install_books(self):
        balance, log = books.Balance() + self.missed, self.server.output.splitlines()
        balance.forbid(
            "deliveries with no end", self.stores.states().keys() & {"queued", "sending", "deferred"}
        )
        balance.forbid("dead letters", self.stores.dead_letters())
        balance.forbid("damaged files", self.stores.damage())
        balance.forbid("tracebacks", (line for line in log if "Traceback (most" in line))
        balance.forbid(
            "deaths of their own", (one for one in log if "has died" in one and "status=-9" not in one)
        )
        return balance

    def _processes(self):
        supervisor = psutil.Process(self.server.process.pid)
        return [supervisor, *filter(is_alive, supervisor.children())]

    def _sample(self):
        at = self.seconds()
        self.samples.append(creep.Sample(at, "bus", 0, self.stores.bus()))
        for process in self._processes():
            with suppress(psutil.Error):
                if name := _name(process):
                    self.samples.append(creep.Sample(at, name, process.pid, creep.gauges_of(process)))
                self._cpu_seconds[process.pid] = sum(process.cpu_times()[:2])


def _name(process):
    with suppress(psutil.Error):
        return roles_of(process)


def _month():
    return f"{datetime.now(UTC):%Y-%m}"

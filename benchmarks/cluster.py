"""The same loads on the built-in stores and on the cluster's. docs/scaling.md gives the method."""

import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.cluster_loads import Install
from benchmarks.cluster_servers import Servers
from benchmarks.figures import Figure, ratios

LOADS = {"campaign": Install.campaign, "received": Install.mail, "notification": Install.notify}
IDLE_SECONDS = 3
_OURS = "Mailyard"


def measure(rounds):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        servers = Servers(stack)
        embedded = Install(stack, folder / "embedded")
        cluster = Install(stack, folder / "cluster", **servers.settings)
        yield from _cpu(embedded, cluster, servers, rounds)
        with servers.counted() as (settings, counts), cluster.restarted(**settings):
            yield from _requests_and_bytes(cluster, servers, counts)


def _cpu(embedded, cluster, servers, rounds):
    def of_cluster():
        roles = cluster.cpu()
        return {_OURS: roles.total()} | {f"  {name}": one for name, one in roles.items()} | servers.cpu()

    def of_embedded():
        return {_OURS: embedded.cpu().total()}

    meters = {embedded: of_embedded, cluster: of_cluster}
    idle = {install: _idle(meter) for install, meter in meters.items()}
    names = {embedded: "embedded", cluster: "cluster"}
    for install, name in names.items():
        yield Figure(f"Idle CPU, {name}", [1000 * idle[install][_OURS]], "ms/s")
    for kind, load in LOADS.items():
        whole, net, rates = defaultdict(list), defaultdict(list), defaultdict(list)
        for _, (install, meter) in product(range(rounds), meters.items()):
            used, seconds, messages, rate = _run(load, install, meter)
            whole[install].append(1e6 * used[_OURS] / messages)
            rates[install].append(rate)
            for part, amount in used.items():
                net[install, part].append(1e6 * max(0, amount - idle[install][part] * seconds) / messages)
        for install, name in names.items():
            yield Figure(f"Rate, {kind}, {name}", rates[install], "msg/s")
            yield Figure(f"CPU, {kind}, {name}", whole[install], "µs")
            noise = median(net[install, _OURS]) / 200
            for part in idle[install]:
                if median(net[install, part]) > noise:
                    yield Figure(f"  above idle: {part}", net[install, part], "µs")
        over, target = ratios(whole[cluster], whole[embedded]), 1.5 if kind == "campaign" else None
        yield Figure(f"CPU, {kind}, cluster over embedded", over, "×", at_most=target)
    embedded.check_mail()


def _requests_and_bytes(cluster, servers, counts):
    """Once, and apart from the CPU, since the proxies and the flushes cost some."""
    servers.flush_often()
    stored, idle = servers.stored(), _idle(counts)
    for name, rate in idle.items():
        yield Figure(f"Idle requests: {name}", [rate], "/s")
    for kind, load in LOADS.items():
        used, seconds, messages, _ = _run(load, cluster, counts)
        for name, amount in used.items():
            above = max(0, amount - idle[name] * seconds)
            yield Figure(f"Requests, {kind}: {name}", [1000 * amount / messages], "/1,000")
            if above != amount:
                yield Figure("  above idle", [1000 * above / messages], "/1,000")
        before, stored = stored, servers.stored()
        for name, size in stored.items():
            if size - before[name] >= messages:
                yield Figure(f"Stored, {kind}: {name}", [(size - before[name]) / messages], "bytes")
    cluster.check_mail()


def _idle(meter):
    """What each of its readings gains in a second. One of the three looks may meet the minute's upkeep."""
    looks = [_gain(meter) for _ in range(3)]
    return {name: median(look[name] for look in looks) for name in looks[0]}


def _gain(meter):
    start, before = time.monotonic(), meter()
    time.sleep(IDLE_SECONDS)
    return {name: (value - before[name]) / (time.monotonic() - start) for name, value in meter().items()}


def _run(load, install, meter):
    """What the readings gained, in how many seconds, for how many messages, and the rate of those."""
    start, before = time.monotonic(), meter()
    messages = load(install)
    rate = messages / (time.monotonic() - start)
    install.settle()
    used = {name: value - before[name] for name, value in meter().items()}
    return used, time.monotonic() - start, messages, rate

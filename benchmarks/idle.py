"""What an embedded install takes to start, and while idle. docs/performance.md gives the method."""

import compileall
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.figures import Figure, cpu_seconds, family
from tests.support.server import Server

SETTLE_SECONDS, WATCH_SECONDS = 20, 60
"""Upkeep runs once a minute."""


def measure(rounds):
    for folder in ("backend", "workers", "smtp", "alembic"):  # As installing a wheel does.
        compileall.compile_dir(Path(__file__).parents[1] / folder, quiet=1)
    firsts, agains, shares, megabytes = zip(*(_round() for _ in range(rounds)), strict=True)
    yield Figure("Ready, on an empty folder", firsts, "s", at_most=5)
    yield Figure("Ready, on the same folder again", agains, "s", at_most=5)
    yield Figure("Idle CPU", shares, "% core", at_most=2)
    yield Figure("Idle memory of all processes", megabytes, "MB", at_most=500)


def _round():
    with TemporaryDirectory() as folder:
        server = Server(folder, mx_processes=None)
        try:
            first = _start(server)
            server.workspace()
            server.stop()
            again = _start(server)
            time.sleep(SETTLE_SECONDS)
            before = cpu_seconds(server.process.pid)
            time.sleep(WATCH_SECONDS)
            share = 100 * (cpu_seconds(server.process.pid) - before) / WATCH_SECONDS
            memory = sum(one.memory_full_info().pss for one in family(server.process.pid))
            return first, again, share, memory / 2**20
        finally:
            server.kill()


def _start(server):
    began = time.monotonic()
    server.start()
    return time.monotonic() - began

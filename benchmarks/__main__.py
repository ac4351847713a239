"""`make bench`: each figure beside its peer and its target. docs/performance.md gives the method."""

import argparse
import os
import platform
import sys

from benchmarks import (
    audience,
    bounces,
    caches,
    clicks,
    cluster,
    direct,
    idle,
    imap,
    large_mailbox,
    live,
    notifications,
    receiving,
    reports,
    segments,
    sending,
    sequences,
    spam,
)

BENCHMARKS = {
    "idle": idle.measure,
    "sending": sending.measure,
    "clicks": clicks.measure,
    "audience": audience.measure,
    "segments": segments.measure,
    "reports": reports.measure,
    "sequences": sequences.measure,
    "receiving": receiving.measure,
    "mailbox": large_mailbox.measure,
    "imap": imap.measure,
    "live": live.measure,
    "spam": spam.measure,
    "direct": direct.measure,
    "bounces": bounces.measure,
    "caches": caches.measure,
    "notifications": notifications.measure,
    "cluster": cluster.measure,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--only", choices=BENCHMARKS, action="append", help="run only this one")
parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of this many")
options = parser.parse_args()

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
missed = False
for name in options.only or BENCHMARKS:
    print(f"\n{name}", flush=True)
    for figure in BENCHMARKS[name](options.rounds):
        print(f"  {figure}", flush=True)
        missed |= not figure.holds
sys.exit(missed)

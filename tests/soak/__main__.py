"""The soak: `make soak`, or `make soak WITH="--minutes 5 --seed 7"`. See docs/stress.md."""

import json
import shutil
import signal
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path

import click

from tests.faults.stage import SETTINGS, Relay, Stage
from tests.soak import creep, kills
from tests.soak.run import Soak
from tests.support.dns import DnsServer
from tests.support.doors import certificate_settings
from tests.support.server import Server, eventually

_COLUMNS = ("accepted", "delivered", "suppressed", "unknown", "doubled", "refused")
_LATEST_SECONDS = 15
"""A kill that a slow restart has delayed by more is left out, or it would cut the spared stretches short."""


@click.command()
@click.option("--minutes", type=click.FloatRange(2, 50), default=20, show_default=True)
@click.option("--seed", default=1, show_default=True, help="It decides who is killed when.")
@click.option("--keep", is_flag=True, help="Keep the data, the log and the samples even if all is well.")
def main(minutes, seed, keep):
    """Run all three products on one embedded install, kill its processes at random, and check the books."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the server is stopped.
    folder = Path(tempfile.mkdtemp(prefix="mailyard-soak-"))
    click.echo(f"The log is in {folder}, and stays there if something fails.")
    with ExitStack() as stack:
        soak = Soak(_set_up(stack, folder))
        soak.begin()
        planned = kills.schedule(seed, minutes * 60)
        for at, victim in planned:
            if soak.seconds() > at + _LATEST_SECONDS:
                continue
            soak.watch_until(at)
            click.echo(f"{time.strftime('%X')} kill -9 {victim}")
            soak.kill(victim)
        soak.watch_until(minutes * 60)
        (folder / "samples.json").write_text(json.dumps([asdict(one) for one in soak.samples]))
        soak.missed.forbid("never killed", {victim for _, victim in planned} - set(soak.killed))
        soak.settle()
        breaches = _audit(soak) + _creep(soak)
    click.echo("\n".join(["", *(breaches or ["Every promise held."])]))
    if breaches:
        raise SystemExit(1)
    if not keep:
        shutil.rmtree(folder)


def _set_up(stack, folder):
    relay = Relay().start()
    stack.callback(relay.stop)
    dns = stack.enter_context(closing(DnsServer()))
    ours = {"delivery_url": relay.url, "dns_server": dns.address, "mailbox_daily_limit": 100_000}
    server = Server(folder, **SETTINGS, **certificate_settings(folder), **ours)
    stack.callback(server.kill)
    eventually(server.start(wait=False).is_ready, 180, every=0.5)
    return Stage(server, {}, relay)


def _audit(soak):
    breaches = soak.install_books().breaches
    click.echo(f"\n{'':16}" + "".join(f"{column:>11}" for column in _COLUMNS))
    for stream in soak.streams:
        balance = stream.books(may_hang_up=True)
        click.echo(f"{stream.name:16}" + "".join(f"{getattr(balance, column):11}" for column in _COLUMNS))
        breaches += balance.breaches
    click.echo(f"\nKills: {dict(Counter(soak.killed))}")
    click.echo(f"Ledger: {soak.stores.states()}. Metered: {soak.metered()}.")
    click.echo(f"The server used {soak.cores():.2f} of a core.\n")
    return breaches


def _creep(soak):
    trends = creep.trends(soak.samples)
    for one in trends:
        levels = (f"{early:7.1f} → {late:5.1f} {gauge:8}" for gauge, (early, late) in one.levels.items())
        click.echo(f"{one.name:28}{one.seconds:5.0f} s {''.join(levels)}")
    return [breach for one in trends for breach in one.breaches]


if __name__ == "__main__":
    main()

"""`mailyard migrate`."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Literal

import click

from mailyard.cli.output import answer, json_option
from mailyard.errors import Misconfigured, Unavailable
from mailyard.settings import load_settings
from mailyard.stores.adapters import Stores
from mailyard.stores.versions import Versioned
from mailyard.yard import Yard
from mailyard_workers.logs import configure_logs


@dataclass(frozen=True, slots=True)
class _Outcome:
    store: str
    state: Literal["ready", "unavailable", "refused", "untouched"]
    detail: str = ""


@click.command()
@json_option
def migrate(as_json: bool) -> None:
    """Make or update every store's tables, topics and buckets. Safe to repeat, and on several hosts."""
    settings = load_settings()
    configure_logs(settings.log_level)
    with closing(Yard(settings)) as yard:
        stores = yard.stores
        outcomes = [_attempt(_look, stores, name) for name in stores.servers]
        if all(one.state == "ready" for one in outcomes):
            outcomes = [_attempt(_migrate, stores, name) for name in stores.servers]
        else:
            outcomes = [_Outcome(one.store, "untouched") if one.state == "ready" else one for one in outcomes]
    ready = all(one.state == "ready" for one in outcomes)
    lines = [f"{one.store}: {one.state}. {one.detail}".strip() for one in outcomes]
    answer(as_json, {"ready": ready, "stores": list(map(asdict, outcomes))}, *lines)
    if not ready:
        raise SystemExit(1)


def _look(stores: Stores, name: str) -> None:
    if isinstance(server := stores.servers[name], Versioned):
        server.refuse_if_newer()


def _migrate(stores: Stores, name: str) -> None:
    stores.servers[name].migrate()
    if name == "database":
        stores.vault.check()
    stores.servers[name].ping()


def _attempt(step: Callable[[Stores, str], None], stores: Stores, name: str) -> _Outcome:
    try:
        step(stores, name)
    except Unavailable as outage:
        return _Outcome(name, "unavailable", outage.cause)
    except Misconfigured as refusal:
        return _Outcome(name, "refused", refusal.cause)
    return _Outcome(name, "ready")

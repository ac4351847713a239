"""`mailyard recovery`: the hold on sending after a restore."""

from contextlib import AbstractContextManager
from dataclasses import asdict, replace

import click

from mailyard.cli.install import migrated_yard
from mailyard.cli.output import answer, json_option
from mailyard.recovery.recovery import Waiting
from mailyard.settings import load_settings
from mailyard.stores.folder import require_install
from mailyard.yard import Yard

HELD = "Sending is held, since a backup was restored. See `mailyard recovery status`."


@click.group()
def recovery() -> None:
    """Hold and release sending after a restore."""


@recovery.command()
@json_option
def begin(as_json: bool) -> None:
    """After restoring stores with their own tools, and before `serve`: do as `restore` does.

    It holds all sending, pauses what was under way, and makes mail clients fetch their folders again.
    """
    with _restored_yard() as yard:
        yard.recovery.begin()
        waiting = yard.recovery.waiting()
    answer(as_json, value_of(waiting), *lines_of(waiting))


@recovery.command()
@json_option
def status(as_json: bool) -> None:
    """Say whether sending is held, and what is waiting."""
    with _restored_yard() as yard:
        waiting = yard.recovery.waiting()
    answer(as_json, value_of(waiting), *lines_of(waiting))


@recovery.command()
@click.option(
    "--nothing-lost",
    is_flag=True,
    help="Nothing was sent after the backup, so resume the paused campaigns and sequences too.",
)
@json_option
def release(nothing_lost: bool, as_json: bool) -> None:
    """Let the install send again."""
    with _restored_yard() as yard:
        was = yard.recovery.release(nothing_lost=nothing_lost)
        now = replace(yard.recovery.waiting(), queues=was.queues)
    resumed = [f"Campaigns and sequences resumed: {len(was.paused):,}"] if nothing_lost else []
    lines = ["Sending is released. These go within five minutes:", *_queues(was), *resumed, *_paused(now)]
    answer(as_json, value_of(now), *lines)


def _restored_yard() -> AbstractContextManager[Yard]:
    require_install(settings := load_settings())
    return migrated_yard(settings)


def value_of(waiting: Waiting) -> dict[str, object]:
    held = waiting.held
    return {
        "held": held is not None,
        "held_since": held and held.since.isoformat(timespec="seconds"),
        "waiting": {one.key: one.waiting for one in waiting.queues},
        "paused": list(map(asdict, waiting.paused)),
    }


def lines_of(waiting: Waiting) -> list[str]:
    if not waiting.held:
        return ["Sending is not held.", *_paused(waiting)]
    return [
        "Sending is held. Incoming mail and unsubscribes go on. These wait, and some may be repeats:",
        *_queues(waiting),
        *_paused(waiting),
        "Opt-outs, erasures and revoked keys from after the backup are missing. Enter them again.",
        "Then run: mailyard recovery release",
    ]


def _queues(waiting: Waiting) -> list[str]:
    return [f"{one.waiting:>9,}  {one.label}" for one in waiting.queues]


def _paused(waiting: Waiting) -> list[str]:
    lines = [f"  {one.id}  {one.workspace}: {one.name}" for one in waiting.paused]
    return ["These stay paused until their owners resume them:", *lines] if lines else []

"""`mailyard dead-letters`: the messages that kept failing, and were set aside."""

from collections.abc import Callable, Sequence

import click
import msgspec

from mailyard.cli.install import migrated_yard
from mailyard.cli.output import answer, json_option
from mailyard.stores.bus import DeadLetter

_topic_option = click.option("--topic", help="Those that came from this topic.")


def _choice_options(command: Callable[..., None]) -> Callable[..., None]:
    ids = click.argument("ids", nargs=-1, metavar="[ID]...")
    everything = click.option("--all", "everything", is_flag=True, help="Every dead letter.")
    return ids(_topic_option(everything(json_option(command))))


@click.group("dead-letters")
def dead_letters() -> None:
    """Messages between roles that kept failing. Mend the cause, then replay them."""


@dead_letters.command("list")
@_topic_option
@json_option
def list_(topic: str | None, as_json: bool) -> None:
    """Show them, the oldest first."""
    with migrated_yard() as yard:
        letters = yard.console.dead_letters.chosen(topic=topic)
    _show(letters, as_json, *([_line(one) for one in letters] or ["There are no dead letters."]))


@dead_letters.command()
@_choice_options
def replay(ids: Sequence[str], topic: str | None, everything: bool, as_json: bool) -> None:
    """Put them back on their topics."""
    _check(ids, topic, everything)
    with migrated_yard() as yard:
        dead = yard.console.dead_letters
        letters = dead.chosen(ids, topic)
        dead.replay(letters)
    _show(letters, as_json, f"Replayed {len(letters):,}.")


@dead_letters.command()
@_choice_options
@click.option("--yes", is_flag=True, help="Do not ask first.")
def discard(ids: Sequence[str], topic: str | None, everything: bool, as_json: bool, yes: bool) -> None:
    """Delete them for good. One from mailbox.ingest is mail that was accepted and never filed."""
    _check(ids, topic, everything)
    with migrated_yard() as yard:
        dead = yard.console.dead_letters
        letters = dead.chosen(ids, topic)
        if letters and not yes:
            click.confirm(f"Discard {len(letters):,}? Their work will never be done.", abort=True, err=True)
        dead.discard(letters)
    _show(letters, as_json, f"Discarded {len(letters):,}.")


def _check(ids: Sequence[str], topic: str | None, everything: bool) -> None:
    if bool(ids) + bool(topic) + everything != 1:
        raise click.UsageError("Give ids, --topic or --all.")


def _show(letters: Sequence[DeadLetter], as_json: bool, *lines: str) -> None:
    fields = ("id", "topic", "key", "error", "failed_at")
    answer(as_json, [{name: one[name] for name in fields} for one in msgspec.to_builtins(letters)], *lines)


def _line(letter: DeadLetter) -> str:
    return (
        f"{letter.id}  {letter.failed_at:%Y-%m-%d %H:%M} UTC  {letter.topic}  {letter.key!r}  {letter.error}"
    )

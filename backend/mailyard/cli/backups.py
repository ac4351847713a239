"""`mailyard backup` and `mailyard restore`."""

import signal
from pathlib import Path

import click

from mailyard.accounts.audit.actors import COMMAND_LINE, acting
from mailyard.backups.backup import back_up
from mailyard.backups.restore import restore as restore_from
from mailyard.cli import recovery
from mailyard.cli.output import answer, json_option
from mailyard.clock import system_clock
from mailyard.settings import Settings, load_settings
from mailyard_workers.logs import configure_logs

_file_argument = click.argument("file", type=click.Path(path_type=Path))


@click.command()
@_file_argument
@json_option
def backup(file: Path, as_json: bool) -> None:
    """Write the whole install to one file. The server may go on running."""
    settings = _prepare()
    header, tally = back_up(settings, file, system_clock)
    size, taken_at = file.stat().st_size, header.taken_at.isoformat(timespec="seconds")
    answer(
        as_json,
        {"file": str(file), "bytes": size, "taken_at": taken_at, "holds_secret_key": header.has_key},
        f"{file} holds {settings.data_dir} as of {taken_at}: {tally.files:,} files in {size / 1e6:,.1f} MB.",
        "It holds the secret key too, so keep it private."
        if header.has_key
        else "It does not hold MAILYARD_SECRET_KEY, and cannot be restored without it.",
    )


@click.command()
@_file_argument
@json_option
def restore(file: Path, as_json: bool) -> None:
    """Fill an empty data folder from a backup. Sending is held until `mailyard recovery release`."""
    settings = _prepare()
    with acting(COMMAND_LINE):
        header, waiting = restore_from(settings, file, system_clock)
    taken_at = header.taken_at.isoformat(timespec="seconds")
    answer(
        as_json,
        {"data_dir": str(settings.data_dir), "taken_at": taken_at, **recovery.value_of(waiting)},
        f"{settings.data_dir} is back as of {taken_at}.",
        *recovery.lines_of(waiting),
    )


def _prepare() -> Settings:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that what is half done is removed.
    settings = load_settings()
    configure_logs(settings.log_level)
    return settings

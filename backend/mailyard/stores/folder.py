"""Who has the data folder. The kernel keeps the answer, so a killed process leaves nothing behind."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from mailyard.errors import Conflict, Misconfigured
from mailyard.settings import Settings

IN_USE, RESTORING = "in-use.lock", "restoring"


def require_install(settings: Settings) -> None:
    """For a command that would otherwise make an empty install, and report its work on that as done."""
    if not (settings.database_url or (settings.data_dir / "database.db").exists()):
        raise Misconfigured(
            f"There is no install in MAILYARD_DATA_DIR ({settings.data_dir.absolute()}). "
            "Run this with the server's settings."
        )


@contextmanager
def usable(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise Misconfigured(f"MAILYARD_DATA_DIR ({folder}) cannot be used: {error.strerror}.") from error


@contextmanager
def holding(folder: Path, *, alone: bool = False) -> Iterator[None]:
    """Servers and commands share it, forked children with them. A copy or a rotation has it alone."""
    with locked(folder, alone=alone):
        if (folder / RESTORING).exists():
            raise Conflict(f"A restore into {folder} was cut short. Run `mailyard restore` again.")
        yield


@contextmanager
def locked(folder: Path, *, alone: bool) -> Iterator[None]:
    with ExitStack() as held:
        with usable(folder):
            lock = held.enter_context((folder / IN_USE).open("a+b"))
            try:
                fcntl.flock(lock, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Conflict(
                    f"Mailyard is running in {folder}. Stop it first."
                    if alone
                    else f"A copy, a restore or a rotation is at work in {folder}. Wait until it is done."
                ) from None
        yield

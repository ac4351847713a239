"""What a backup and a restore both ask first, and how they report a disk's faults."""

from collections.abc import Iterator
from contextlib import contextmanager

from mailyard.errors import Misconfigured, Unavailable
from mailyard.settings import EMBEDDED, Settings


def require_embedded(settings: Settings) -> None:
    if named := [f"MAILYARD_{name.upper()}" for name in EMBEDDED if getattr(settings, name)]:
        raise Misconfigured(
            f"A backup file holds only the built-in stores, and this install sets {' and '.join(named)}. "
            "Use each server's own backups, and `mailyard recovery begin` after restoring them."
        )


@contextmanager
def disk_faults(outcome: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        raise Unavailable(f"{outcome}: {error.strerror or error}{place}.") from error

"""Keeping what is unpinned while a backup runs, since the rows that it took may still name it.

The folder is there only during a backup. Each folder in it is laid out like the blobs' own.
"""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mailyard.ids import new_id


class Spared:
    def __init__(self, root: Path) -> None:
        self.folder = root / "spared"
        self._root = root
        self._lock = root.with_name("backup.lock")

    @contextmanager
    def sparing(self) -> Iterator[None]:
        """One backup at a time. Another waits."""
        with self._lock.open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._drop()
            self.folder.mkdir(exist_ok=True)
            try:
                yield
            finally:
                self._drop()

    def take(self, path: Path) -> None:
        """Move a pin or a tenant's whole folder here, if a backup is running."""
        if self.folder.exists() and path.exists():
            with suppress(FileNotFoundError):  # It is gone already, or the backup has just ended.
                place = (
                    self.folder / (new_id("gone") if path.is_dir() else "pins") / path.relative_to(self._root)
                )
                place.parent.mkdir(parents=True, exist_ok=True)
                path.rename(place)

    def sweep(self) -> None:
        """After a backup that was killed."""
        if self.folder.exists():
            with self._lock.open("ab") as lock, suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._drop()

    def _drop(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)  # A pin may come meanwhile. The next sweep has it.

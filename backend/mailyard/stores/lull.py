"""Letting the loops of an install on SQLite sleep while nothing happens.

SQLite cannot tell another process of a change, so each loop polls, and together they would take a tenth of a
core. Instead, whoever makes work touches one file. The supervisor watches its time, and rouses its children.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

AFTER_SECONDS = 5.0
LONGEST_NAP_SECONDS = 10.0


class Lull:
    def __init__(self, folder: Path | None = None) -> None:
        """With no folder, or until `watch` runs, there never is one."""
        self._file = folder and folder / "last-work"
        self._awake = threading.Event()
        self._awake.set()
        self._worked_at = 0.0
        self._touch_after = 0.0

    def end(self) -> None:
        """Say that there may be work, once it is stored."""
        if self._file and (now := time.monotonic()) >= self._touch_after:
            self._touch_after = now + AFTER_SECONDS / 5  # No lull can begin so soon.
            with suppress(OSError):  # Then the work waits for the end of a nap.
                self._file.touch()

    def last_work(self) -> float | None:
        """When any process last said so, if that can be told."""
        try:
            return self._file.stat().st_mtime if self._file else None
        except OSError:
            return None

    def is_on(self) -> bool:
        return not self._awake.is_set()

    def nap(self, longest: float = LONGEST_NAP_SECONDS) -> None:
        """In a lull, wait for its end. Work that only time brings is late by at most half the lull so far."""
        self._awake.wait(min(longest, (time.time() - self._worked_at) / 2))

    def watch(self, stop: threading.Event, until_roused: Callable[[], object]) -> None:
        """`until_roused` returns once `last_work` has changed or `stop` is set, and perhaps sooner."""
        self.end()
        while not stop.wait(AFTER_SECONDS - self._look()):
            while self._look() >= AFTER_SECONDS and not stop.is_set():
                self._awake.clear()
                until_roused()
            self._awake.set()

    def _look(self) -> float:
        """How long it has been quiet."""
        worked_at, now = self.last_work(), time.time()
        self._worked_at = now if worked_at is None else worked_at
        return max(0, now - self._worked_at)

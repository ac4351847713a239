"""Letting the loops of an install on SQLite sleep while nothing happens.

SQLite cannot tell another process of a change, so each loop polls, and together they would take a tenth of a
core. Instead, whoever makes work touches one file, and one thread in each process watches its time.
"""

import threading
import time
from contextlib import suppress
from pathlib import Path

AFTER_SECONDS = 5.0
LONGEST_NAP_SECONDS = 10.0
_LOOK_SECONDS = 0.35


class Lull:
    def __init__(self, file: Path | None = None) -> None:
        """With no file, or until `watch` runs, there never is one."""
        self._file = file
        self._awake = threading.Event()
        self._awake.set()
        self._quiet_seconds = 0.0
        self._touch_after = 0.0

    def end(self) -> None:
        """Say that there may be work, once it is stored."""
        if self._file and (now := time.monotonic()) >= self._touch_after:
            self._touch_after = now + AFTER_SECONDS / 5  # No lull can begin so soon.
            with suppress(OSError):  # Then the work waits for the end of a nap.
                self._file.touch()

    def nap(self, longest: float = LONGEST_NAP_SECONDS) -> None:
        """In a lull, wait for its end. Work that only time brings is late by at most half the lull so far."""
        self._awake.wait(min(longest, self._quiet_seconds / 2))

    def watch(self, stop: threading.Event) -> None:
        self.end()
        while not stop.wait(AFTER_SECONDS - self._look()):
            while self._look() >= AFTER_SECONDS and not stop.is_set():
                self._awake.clear()
                time.sleep(_LOOK_SECONDS)  # Half the cost of a wait on `stop`.
            self._awake.set()

    def _look(self) -> float:
        try:
            self._quiet_seconds = max(0, time.time() - self._file.stat().st_mtime) if self._file else 0
        except OSError:
            self._quiet_seconds = 0
        return self._quiet_seconds

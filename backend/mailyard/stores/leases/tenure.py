"""Keeping a lease, or waiting in line for it, from a background thread."""

import threading
import time
from contextlib import suppress
from datetime import timedelta
from typing import ClassVar, Self

from mailyard.errors import Unavailable
from mailyard.ids import new_id
from mailyard.stores.leases import Leases


class Tenure:
    def __init__(self, leases: Leases, name: str, lifetime: timedelta) -> None:
        self.name = name
        self.holder = new_id("hol")
        self._leases = leases
        self._lifetime = lifetime
        self._term: tuple[int | None, float] = (None, 0)

    @property
    def token(self) -> int | None:
        """The fencing token, or None unless the lease is surely ours at this moment."""
        token, valid_until = self._term
        return token if time.monotonic() < valid_until else None

    def __enter__(self) -> Self:
        with suppress(Unavailable):
            self.acquire()
        self._keeper = _Keeper.join(self, self._leases, self._lifetime)
        return self

    def __exit__(self, *_: object) -> None:
        self._keeper.leave(self)
        self._term = (None, 0)
        with suppress(Unavailable):  # Then it runs out by itself.
            self._leases.release(self.name, self.holder)

    def acquire(self) -> None:
        asked_at = time.monotonic()
        self.note(self._leases.acquire(self.name, self.holder, self._lifetime), asked_at)

    def note(self, token: int | None, asked_at: float) -> None:
        """Counted from before the request, so that we stop trusting the lease before the store does."""
        self._term = (token, asked_at + self._lifetime.total_seconds())


class _Keeper:
    """One thread and one request for all the tenures of a process that have the same lifetime."""

    _running: ClassVar[dict[tuple[Leases, timedelta], "_Keeper"]] = {}
    _roll = threading.Lock()

    def __init__(self, leases: Leases, lifetime: timedelta) -> None:
        self._leases = leases
        self._lifetime = lifetime
        self._tenures: set[Tenure] = set()
        self._renewing = threading.Lock()
        self._ended = threading.Event()
        threading.Thread(target=self._keep, name="leases", daemon=True).start()

    @classmethod
    def join(cls, tenure: Tenure, leases: Leases, lifetime: timedelta) -> "_Keeper":
        with cls._roll:
            if (keeper := cls._running.get((leases, lifetime))) is None:
                keeper = cls._running[leases, lifetime] = cls(leases, lifetime)
            keeper._tenures.add(tenure)
        return keeper

    def leave(self, tenure: Tenure) -> None:
        with self._renewing, self._roll:  # Or a renewal under way could take it again after its release.
            self._tenures.remove(tenure)
            if not self._tenures:
                del self._running[self._leases, self._lifetime]
                self._ended.set()

    def _keep(self) -> None:
        while not self._ended.wait(self._lifetime.total_seconds() / 4):
            with self._renewing, suppress(Unavailable):
                with self._roll:
                    tenures = list(self._tenures)
                self._renew(tenures)

    def _renew(self, tenures: list[Tenure]) -> None:
        held = {one.holder: one.name for one in tenures if one.token is not None}
        asked_at = time.monotonic()
        tokens = self._leases.renew(held, self._lifetime) if held else {}
        for one in tenures:
            if one.holder in held:
                one.note(tokens.get(one.holder), asked_at)
        for one in tenures:
            if one.holder not in tokens:
                one.acquire()

"""The leases port: who leads, who is still alive, and which region has a tenant.

A name's fencing token grows with each new tenure. It is never less than the time in microseconds, so it
also grows across a store that was lost, restored or exchanged for another adapter.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Holding:
    holder: str
    token: int


class Leases(Protocol):
    def acquire(self, name: str, holder: str, lifetime: timedelta) -> int | None:
        """Take or renew a lease. Gives its fencing token, or None while someone else holds it."""

    def renew(self, names: Mapping[str, str], lifetime: timedelta) -> dict[str, int]:
        """Renew leases that were taken for `lifetime`, given by their holders. Gives each one's token, by its
        holder, and leaves out those that have been lost."""

    def release(self, name: str, holder: str) -> None: ...

    def held(self, names: Collection[str]) -> set[str]:
        """Those of `names` that someone holds now, or may have had no chance to renew."""

    def assign(self, name: str, holder: str, replacing: int | None) -> int | None:
        """Give a lease that never lapses, if its token is still `replacing`, or None while no one has it.

        Gives the new token, or None if someone else came first.
        """

    def holdings(self, prefix: str) -> dict[str, Holding]:
        """Every lease whose name starts so, at one moment, by the rest of its name."""

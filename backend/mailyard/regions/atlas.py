"""The seats in the leases store. A process reads them all at once, and trusts that for a few seconds."""

import threading
import time

import structlog
from msgspec import json
from sqlalchemy import select

from mailyard.errors import Unavailable
from mailyard.regions.placement import DEFAULT, Placement, Seat, View
from mailyard.regions.tables import seats
from mailyard.stores.database import Database
from mailyard.stores.leases import Holding, Leases

REFRESH_SECONDS = 1.0
TRUST_SECONDS = 5.0
"""Shorter than a process's presence, so a process that a move has stopped waiting for no longer sends."""
SEATS = "regions/seats/"
_UNREADABLE = "The workspace's active region cannot be read. Try again in a moment."

log = structlog.get_logger()


class Atlas:
    def __init__(self, leases: Leases, database: Database, region: str) -> None:
        self.region = region
        self._leases = leases
        self._database = database
        self._view: View | None = None
        self._reading = threading.Lock()
        self._failed_at = float("-inf")

    def cached(self, seconds: float) -> View | None:
        """The last view, unless it is older than that. This call alone does not wait."""
        view = self._view
        return view if view and time.monotonic() - view.asked_at < seconds else None

    def view(self) -> View:
        """A recent one. Through a short outage the last will do."""
        if view := self.cached(REFRESH_SECONDS):
            return view
        if self._reading.locked() and (view := self.cached(TRUST_SECONDS)):
            return view
        try:
            return self.read(REFRESH_SECONDS)
        except Unavailable:
            if view := self.cached(TRUST_SECONDS):
                return view
            raise

    def read(self, seconds: float = 0) -> View:
        """One that was asked for at most so long before this call. Callers share a read, or its failure."""
        since = time.monotonic() - seconds
        with self._reading:
            if self._view and self._view.asked_at > since:
                return self._view
            if self._failed_at > since:
                raise Unavailable(_UNREADABLE)
            try:
                self._view = self._fetch()
            except Unavailable as outage:
                self._failed_at = time.monotonic()
                raise Unavailable(_UNREADABLE) from outage
            return self._view

    def place(self, name: str, placement: Placement, before: Seat) -> bool:
        """False if the seat has changed since it was `before`, which may be the default."""
        holder = json.encode(placement).decode()
        return self._assign(name, holder, before.token if before.name == name else None)

    def copies(self) -> dict[str, Holding]:
        """As this region's database has them."""
        with self._database.read() as connection:
            return {row.name: Holding(row.holder, row.token) for row in connection.execute(select(seats))}

    def copy(self, seat: Seat) -> None:
        self._copy(seat.name, Holding(json.encode(seat.placement).decode(), seat.token))

    def _fetch(self) -> View:
        for _ in range(5):
            # The copies first: each is written after its seat, so one that is ahead proves a loss.
            asked_at, copies, found = time.monotonic(), self.copies(), self._leases.holdings(SEATS)
            lost = {
                name: copy
                for name, copy in copies.items()
                if name not in found or found[name].token < copy.token
            }
            for name, copy in lost.items():
                log.warning("the leases store had lost a tenant's region, which is put back", seat=name)
                self._assign(name, copy.holder, found[name].token if name in found else None, copy.token)
            if lost:
                continue
            if DEFAULT in found:
                return View({name: _seat(name, holding) for name, holding in found.items()}, asked_at)
            self._assign(DEFAULT, json.encode(Placement(self.region)).decode(), None)
        raise Unavailable(_UNREADABLE)

    def _assign(self, name: str, holder: str, replacing: int | None, mending: int = 0) -> bool:
        token = self._leases.assign(SEATS + name, holder, replacing)
        if token is not None:
            self._copy(name, Holding(holder, token), mending)
        return token is not None

    def _copy(self, name: str, holding: Holding, mending: int = 0) -> None:
        values = {"holder": holding.holder, "token": holding.token}
        older = seats.c.token <= max(holding.token, mending)
        insert = self._database.insert(seats).values(name=name, **values)
        with self._database.write() as connection:
            connection.execute(
                insert.on_conflict_do_update(index_elements=["name"], set_=values, where=older)
            )


def give_up_seat(leases: Leases, database: Database, tenant_id: str) -> None:
    """Of a deleted tenant. The copy goes first, or the seat would count as lost and be put back."""
    with database.write() as connection:
        connection.execute(seats.delete().filter_by(name=tenant_id))
    if holding := leases.holdings(SEATS).get(tenant_id):
        leases.release(SEATS + tenant_id, holding.holder)


def _seat(name: str, holding: Holding) -> Seat:
    return Seat(name, json.decode(holding.holder, type=Placement), holding.token)

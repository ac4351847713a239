"""How the install's moving parts stand, from the same readings as its metrics."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from mailyard.accounts.audit.log import AuditLog
from mailyard.campaigns.reconciler import Reconciler, Round
from mailyard.clock import Clock
from mailyard.monitoring import gauges
from mailyard.monitoring.bulletins import Bulletins, Process
from mailyard.regions.atlas import SEATS
from mailyard.regions.moves import Region
from mailyard.regions.regions import InRegion, Regions
from mailyard.stores.adapters import Stores
from mailyard.stores.bus.dead_letters import DeadLetters
from mailyard.stores.schema import from_microseconds


@dataclass(frozen=True, slots=True)
class Lane:
    topic: str
    waiting: int
    lag: timedelta
    """The age of its oldest message."""
    dead: int


@dataclass(frozen=True, slots=True)
class Lease:
    name: str
    holder: str
    token: int

    @property
    def since(self) -> datetime:
        """A token starts from the time of its tenure."""
        return from_microseconds(self.token)


@dataclass(frozen=True, eq=False)
class Machinery:
    stores: Stores
    bulletins: Bulletins
    reconciler: Reconciler
    install: Regions
    audit: AuditLog
    clock: Clock

    def lanes(self) -> list[Lane]:
        """Any other topic is among them while something of it waits or is dead."""
        backlog, dead = gauges.backlogs(self.stores.bus), DeadLetters(self.stores.bus, self.clock).counts()
        lanes = {topic: Lane(topic, 0, timedelta(), count) for topic, count in dead.items()}
        lanes |= {
            topic: Lane(topic, one.waiting, one.age, dead.get(topic, 0)) for topic, one in backlog.items()
        }
        return [lanes[topic] for topic in sorted(lanes)]

    def overdue(self) -> Mapping[str, timedelta]:
        with self.stores.database.read() as connection:
            return gauges.overdue(connection, self.clock())

    def workers(self) -> list[Process]:
        return self.bulletins.processes()

    def leases(self) -> list[Lease]:
        """Less those that place workspaces in regions, of which each workspace may have one."""
        held = self.stores.leases.holdings("").items()
        return [
            Lease(name, one.holder, one.token) for name, one in sorted(held) if not name.startswith(SEATS)
        ]

    def regions(self) -> list[Region]:
        return self.install.moves.regions() if isinstance(self.install, InRegion) else []

    def parked(self) -> int:
        return sum(self.install.parking.counts().values()) if isinstance(self.install, InRegion) else 0

    def reconcile(self) -> Round:
        """A round that does not wait for work to fall silent first. It is safe beside the leader's."""
        done = self.reconciler.reconcile(self.install.sends, silence=timedelta())
        self.audit.write(None, "install.reconciled", runs=done.runs, republished=done.republished)
        return done

"""Which domains and addresses are warming up, and what each has sent today.

A campaign's batch books its messages before it claims any, and gives back those that it did not send. So
processes cannot overshoot together, and a crash can only make a day's sending smaller.
"""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime, time

from sqlalchemy import Connection, bindparam, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.clock import Clock
from mailyard.delivery.warm_up.ramp import STEPS, Ramp, last_day
from mailyard.delivery.warm_up.tables import ramps
from mailyard.domains.domains import Domains
from mailyard.errors import Conflict, Invalid
from mailyard.mail.addresses import readable
from mailyard.mail.trail import Stream
from mailyard.mail.way_out import Direct
from mailyard.settings import Settings
from mailyard.stores.database import Database

INSTALL = "install"
"""The owner of source addresses."""
_EVERY = "*"
"""The ramp that an owner's domains or addresses start from, until each has its own."""
_ADDRESSES = "*addresses"
"""While a tenant's ramp of this name is not warm, it meets even the address ramps that no one imposed."""
_SOME = select(ramps).where(
    ramps.c.owner.in_([bindparam("tenant"), INSTALL]), ramps.c.name.in_(bindparam("names", expanding=True))
)


@dataclass(frozen=True, slots=True)
class Limits:
    """The ramps that are still climbing, of those that some mail would meet."""

    domain: Ramp | None
    addresses: dict[str, Ramp]

    def via(self, address: str | None) -> list[Ramp]:
        return [ramp for ramp in (self.domain, self.addresses.get(address or "")) if ramp]


class WarmUp:
    def __init__(self, database: Database, domains: Domains, settings: Settings, clock: Clock) -> None:
        self._database = database
        self._domains = domains
        self._clock = clock
        self._audit = AuditLog(database, clock)
        direct = isinstance(settings.way_out, Direct)
        self.pools = {
            stream: [origin.address or origin.name for origin in settings.pool(stream)] if direct else []
            for stream in Stream
        }
        """Each stream's source addresses, in the pool's order. One that the system chooses has our name."""

    def domains(self, tenant_id: str) -> list[Ramp]:
        return self._some(tenant_id, [domain.name for domain in self._domains.all(tenant_id)])

    def addresses(self, tenant_id: str = INSTALL) -> list[Ramp]:
        """To a tenant, those that do not limit it are warm."""
        names = list(dict.fromkeys(address for pool in self.pools.values() for address in pool))
        if tenant_id == INSTALL:
            return self._some(INSTALL, names)
        with self._database.read() as connection:
            return self._met(self._read(connection, tenant_id, names), tenant_id, names)

    def enrol(self, connection: Connection, tenant_id: str) -> None:
        """Put a new tenant's domains, and the addresses that its mail leaves from, on ramps it may lift."""
        for owner, name in ((tenant_id, _EVERY), (tenant_id, _ADDRESSES), (INSTALL, _EVERY)):
            self._store(connection, Ramp(owner, name, False, 0, self._today()))

    def lift_addresses(self, tenant_id: str) -> None:
        """From now on the tenant meets only the address ramps that the operator started."""
        with self._database.write() as connection:
            connection.execute(ramps.update().filter_by(owner=tenant_id, name=_ADDRESSES).values(warm=True))

    def set_tenant(self, tenant_id: str, *, warm: bool) -> None:
        """The operator's word, for all its domains, also those that it adds later."""
        with self._database.write() as connection:
            self._lock(connection, [tenant_id])
            connection.execute(ramps.update().filter_by(owner=tenant_id).values(warm=warm, imposed=not warm))
            self._store(connection, Ramp(tenant_id, _EVERY, warm, 0, self._today(), imposed=not warm))

    def set_domain(
        self, tenant_id: str, name: str, *, warm: bool, daily_limit: int | None = None, operator: bool = False
    ) -> Ramp:
        ramp = self._set(tenant_id, self._domains.named(tenant_id, name).name, warm, daily_limit, operator)
        if not operator:  # The console records its own decisions.
            action = "warm_up.stopped" if warm else "warm_up.started"
            self._audit.write(tenant_id, action, ramp.name, daily_limit=daily_limit)
        return ramp

    def set_address(self, address: str, *, warm: bool, daily_limit: int | None = None) -> Ramp:
        if not (known := [ramp.name for ramp in self.addresses()]):
            raise Invalid("Only direct delivery has addresses to warm up. A provider warms its own.")
        if address not in known:
            raise Invalid(f"The address must be one of: {', '.join(known)}.", field="address")
        return self._set(INSTALL, address, warm, daily_limit, operator=True)

    def limits(self, tenant_id: str, domain: str, addresses: Collection[str]) -> Limits:
        with self._database.read() as connection:
            found = self._read(connection, tenant_id, [domain, *addresses])
        own, pool = self._ramp(found, tenant_id, domain), self._met(found, tenant_id, addresses)
        return Limits(None if own.warm else own, {ramp.name: ramp for ramp in pool if not ramp.warm})

    def book(self, under: Sequence[Ramp], wanted: int) -> tuple[int, list[Ramp]]:
        """For a campaign: how many may go, and the ramps that they are booked under."""
        with self._database.write() as connection:
            current = self._locked(connection, under)
            booked = min([wanted, *(ramp.room for ramp in current)])
            for ramp in current if booked else ():
                self._store(connection, replace(ramp, bulk=ramp.bulk + booked))
        return booked, current

    def give_back(self, under: Sequence[Ramp], unsent: int) -> None:
        with self._database.write() as connection:
            self._lock(connection, [ramp.owner for ramp in under])
            for ramp in under:
                that_day = ramps.update().filter_by(owner=ramp.owner, name=ramp.name, day=ramp.day)
                connection.execute(that_day.values(bulk=ramps.c.bulk - unsent))

    def count(self, under: Sequence[Ramp], sent: int) -> None:
        """Transactional or personal mail. It never waits, and leaves that much less for campaigns."""
        with self._database.write() as connection:
            for ramp in self._locked(connection, under):
                self._store(connection, replace(ramp, single=ramp.single + sent))

    def finish(
        self, tenant_id: str, domain: str, messages: int, start: datetime | None, *, direct: bool
    ) -> datetime | None:
        """When the last day of a campaign of this size begins. None if it can all go at its start."""
        pool = self.pools[Stream.BULK] if direct else []
        first = max(self._today(), start.astimezone(UTC).date()) if start else self._today()
        limits = self.limits(tenant_id, domain, pool)
        cold = limits.addresses.values() if set(pool) == set(limits.addresses) else ()
        day = last_day(
            messages, limits.domain and limits.domain.on(first), [one.on(first) for one in cold], first
        )
        return datetime.combine(day, time(), UTC) if day > first else None

    def _set(self, owner: str, name: str, warm: bool, daily_limit: int | None, operator: bool) -> Ramp:
        """It goes on from where it was, or else from the highest step within `daily_limit`."""
        if daily_limit is not None and daily_limit < STEPS[0]:
            raise Invalid(f"The ramp starts at {STEPS[0]} messages a day.", field="daily_limit")
        with self._database.write() as connection:
            self._lock(connection, [owner])
            ramp = self._ramp(self._read(connection, owner, [name]), owner, name)
            if ramp.imposed and not ramp.warm and not operator:
                raise Conflict(f"Only the operator can change the ramp of {readable(name)}, having set it.")
            ramp = replace(ramp, warm=warm, imposed=operator and not warm)
            if daily_limit:
                ramp = replace(ramp, step=sum(step <= daily_limit for step in STEPS) - 1)
            self._store(connection, ramp)
        return ramp

    def _some(self, owner: str, names: Sequence[str]) -> list[Ramp]:
        with self._database.read() as connection:
            found = self._read(connection, owner, names)
        return [self._ramp(found, owner, name) for name in names]

    def _locked(self, connection: Connection, stale: Sequence[Ramp]) -> list[Ramp]:
        """As they are now, less those that have become warm."""
        self._lock(connection, [ramp.owner for ramp in stale])
        now = (
            self._ramp(self._read(connection, one.owner, [one.name]), one.owner, one.name) for one in stale
        )
        return [ramp for ramp in now if not ramp.warm]

    def _lock(self, connection: Connection, owners: Collection[str]) -> None:
        for owner in sorted(owners):
            self._database.lock(connection, f"warm-up {owner}")

    def _read(
        self, connection: Connection, tenant_id: str, names: Sequence[str]
    ) -> dict[tuple[str, str], Ramp]:
        rows = connection.execute(_SOME, {"tenant": tenant_id, "names": [_EVERY, _ADDRESSES, *names]})
        return {(row.owner, row.name): Ramp(*row) for row in rows}

    def _ramp(self, found: dict[tuple[str, str], Ramp], owner: str, name: str) -> Ramp:
        if ramp := found.get((owner, name)):
            return ramp.on(self._today())
        if usual := found.get((owner, _EVERY)):
            return replace(usual, name=name, day=self._today())
        return Ramp(owner, name, True, 0, self._today())

    def _met(self, found: dict[tuple[str, str], Ramp], tenant_id: str, names: Collection[str]) -> list[Ramp]:
        """These addresses' ramps, as the tenant's mail meets them."""
        enrolled = (mark := found.get((tenant_id, _ADDRESSES))) and not mark.warm
        pool = (self._ramp(found, INSTALL, name) for name in names)
        return [ramp if enrolled or ramp.imposed else replace(ramp, warm=True) for ramp in pool]

    def _store(self, connection: Connection, ramp: Ramp) -> None:
        connection.execute(self._database.upsert(ramps), asdict(ramp))

    def _today(self) -> date:
        return self._clock().astimezone(UTC).date()

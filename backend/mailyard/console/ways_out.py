"""The install's source addresses, and every workspace's provider accounts. No secret is unsealed."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import func, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.tables import tenants
from mailyard.delivery.direct.standings import Standing, read_standings
from mailyard.delivery.providers.model import Health
from mailyard.delivery.providers.tables import accounts
from mailyard.delivery.warm_up.ramp import Ramp
from mailyard.delivery.warm_up.warm_up import WarmUp
from mailyard.mail.trail import Stream
from mailyard.paging import Page, Paging
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores

_SHOWN = ("id", "tenant_id", "channel", "kind", "name", "failures", "cause", "down_since", "probe_at")
_FAILING = (accounts.c.failures > 0) | accounts.c.down_since.is_not(None)


@dataclass(frozen=True, slots=True)
class Source:
    ramp: Ramp
    name: str
    """For EHLO."""
    streams: Sequence[Stream]


@dataclass(frozen=True, slots=True)
class Provider:
    id: str
    tenant_id: str
    tenant_name: str
    channel: str
    kind: str
    name: str
    health: Health


@dataclass(frozen=True, eq=False)
class WaysOut:
    stores: Stores
    warm_up: WarmUp
    settings: Settings
    audit: AuditLog

    def sources(self) -> list[Source]:
        """Only direct delivery has any."""
        names = {one.address or one.name: one.name for stream in Stream for one in self.settings.pool(stream)}
        pools = self.warm_up.pools
        return [
            Source(ramp, names[ramp.name], [stream for stream in Stream if ramp.name in pools[stream]])
            for ramp in self.warm_up.addresses()
        ]

    def throttles(self) -> list[Standing]:
        """The destinations that have asked us to slow down."""
        return [one for one in read_standings(self.stores.signals) if one.rate]

    def warm(self, address: str, *, warm: bool, daily_limit: int | None = None) -> Ramp:
        ramp = self.warm_up.set_address(address, warm=warm, daily_limit=daily_limit)
        self.audit.write(
            None, f"warm_up.{'stopped' if warm else 'started'}", address, daily_limit=daily_limit
        )
        return ramp

    def providers(self, paging: Paging, *, failing: bool = False) -> Page[Provider]:
        query = select(*accounts.c[_SHOWN], tenants.c.name.label("tenant_name"))
        query = query.join_from(accounts, tenants, tenants.c.id == accounts.c.tenant_id)
        query = query.where(accounts.c.id > (paging.after or ""), *([_FAILING] if failing else []))
        with self.stores.database.read() as connection:
            rows = connection.execute(query.order_by(accounts.c.id).limit(paging.limit + 1)).all()
        found = [
            Provider(
                row.id,
                row.tenant_id,
                row.tenant_name,
                row.channel,
                row.kind,
                row.name,
                Health(row.failures, row.cause, row.down_since, row.probe_at),
            )
            for row in rows
        ]
        return paging.page(found, lambda one: one.id)

    def failing(self) -> int:
        with self.stores.database.read() as connection:
            return connection.execute(select(func.count()).select_from(accounts).where(_FAILING)).scalar_one()

"""Routes: for each stream of a tenant's email, the accounts that it tries in order, and how fast it goes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import bindparam, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.clock import Clock
from mailyard.delivery.lanes import PERSONAL
from mailyard.delivery.providers.accounts import Accounts
from mailyard.delivery.providers.model import Account, Wake
from mailyard.delivery.providers.tables import accounts, pins, routes
from mailyard.errors import Invalid, NotFound
from mailyard.mail.trail import Stream
from mailyard.providers.model import Channel
from mailyard.stores.database import Database

MAX_RATE = 10_000_000
_CATCH_UP = timedelta(seconds=1)
"""How much unused time may be made up for, since whatever waits is woken only once a second."""
_PIN_LIFETIME = PERSONAL.horizon + timedelta(days=3)
_ROUTE = select(routes).filter_by(tenant_id=bindparam("tenant"), stream=bindparam("which"))
_PINS = select(pins.c.batch, pins.c.account_id).where(pins.c.batch.in_(bindparam("batches")))


@dataclass(frozen=True, slots=True)
class Route:
    stream: Stream
    accounts: Sequence[Account]
    """Empty while its mail is only captured."""
    chosen: bool = False
    """Its accounts are not the default."""
    rate_per_minute: int | None = None

    @property
    def leaves_by_own(self) -> bool:
        return any(account.own for account in self.accounts)


class EmailRoutes:
    def __init__(self, database: Database, accounts: Accounts, wake: Wake, clock: Clock) -> None:
        self._database = database
        self._accounts = accounts
        self._wake = wake
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def all(self, tenant_id: str) -> list[Route]:
        return [self.get(tenant_id, stream) for stream in Stream]

    def own_relays(self, tenant_id: str) -> tuple[str, ...]:
        """The hosts of the tenant's own providers that are on a route."""
        if not any(account.own for account in self._accounts.lineup(tenant_id, Channel.EMAIL)):
            return ()
        ways = (account.way_out for route in self.all(tenant_id) for account in route.accounts)
        return tuple(dict.fromkeys(way.host for way in ways if way))

    def get(self, tenant_id: str, stream: Stream, batch: str = "") -> Route:
        return self.of_batches(tenant_id, stream, [batch])[batch]

    def of_batches(self, tenant_id: str, stream: Stream, batches: Sequence[str]) -> dict[str, Route]:
        """The route of one that is pinned has that one account."""
        email = self._accounts.lineup(tenant_id, Channel.EMAIL)
        by_id = {account.id: account for account in email}
        with self._database.read() as connection:
            row = connection.execute(_ROUTE, {"tenant": tenant_id, "which": stream.value}).first()
            may_be_pinned = any(batches) and len(email) > 1
            pinned = connection.execute(_PINS, {"batches": batches}).all() if may_be_pinned else ()
        ids, rate = (row.account_ids, row.rate_per_minute) if row else ([], None)
        # Many providers forbid bulk mail, so none gets it, or people's own mail, until its owner says so.
        usual = [account for account in email if stream is Stream.TRANSACTIONAL or not account.own]
        route = Route(stream, [by_id[one] for one in ids if one in by_id] if ids else usual, bool(ids), rate)
        own = {batch: Route(stream, [by_id[one]], True, rate) for batch, one in pinned if one in by_id}
        return dict.fromkeys(batches, route) | own

    def set(
        self, tenant_id: str, stream: Stream, account_ids: Sequence[str], rate_per_minute: int | None = None
    ) -> Route:
        """With no accounts, it takes the default ones."""
        if rate_per_minute is not None and not 1 <= rate_per_minute <= MAX_RATE:
            raise Invalid(f"The rate must be between 1 and {MAX_RATE:,} a minute.", field="rate_per_minute")
        if len(set(account_ids)) < len(account_ids):
            raise Invalid("A provider can be on a route only once.", field="provider_ids")
        usable = {account.id for account in self._accounts.lineup(tenant_id, Channel.EMAIL)}
        row = {"tenant_id": tenant_id, "stream": stream.value, "account_ids": list(account_ids)}
        pace = {"rate_per_minute": rate_per_minute, "paced_until": self._clock() - timedelta(minutes=1)}
        with self._database.write() as connection:
            self._database.lock(connection, f"providers {tenant_id}")
            present = connection.scalars(select(accounts.c.id).filter_by(tenant_id=tenant_id))
            if not usable.intersection(present).issuperset(account_ids):
                raise NotFound("email provider", field="provider_ids")
            connection.execute(self._database.upsert(routes), {**row, **pace})
            chosen = {"providers": list(account_ids) or None, "rate_per_minute": rate_per_minute}
            self._audit.record(connection, tenant_id, "route.changed", stream.value, target_id=None, **chosen)
        self._wake(tenant_id, Channel.EMAIL)
        return self.get(tenant_id, stream)

    def pace(self, tenant_id: str, stream: Stream, wanted: int) -> tuple[int, datetime]:
        """Take up to `wanted` messages from the rate, which all processes share. Also says when to return."""
        which = {"tenant": tenant_id, "which": stream.value}
        with self._database.write() as connection:
            row, now = connection.execute(_ROUTE.with_for_update(), which).one(), self._clock()
            if not row.rate_per_minute:
                return wanted, now
            each = timedelta(minutes=1) / row.rate_per_minute
            # A second's worth or nothing, since each turn reads its whole batch.
            handful = math.ceil(row.rate_per_minute / 60)
            start = max(row.paced_until, now - handful * each - _CATCH_UP)
            if (due_at := start + min(wanted, handful) * each) > now:
                return 0, due_at
            taken = min(wanted, (now - start) // each)
            this = routes.update().filter_by(tenant_id=tenant_id, stream=stream.value)
            connection.execute(this.values(paced_until=start + taken * each))
        return taken, now

    def pin(self, batch: str, account: Account) -> None:
        """From now on it goes by this account or not at all, for as long as there is such an account."""
        row = {"batch": batch, "account_id": account.id, "pinned_at": self._clock()}
        with self._database.write() as connection:
            connection.execute(self._database.upsert(pins), row)

    def sweep(self) -> None:
        with self._database.write() as connection:
            connection.execute(pins.delete().where(pins.c.pinned_at < self._clock() - _PIN_LIFETIME))

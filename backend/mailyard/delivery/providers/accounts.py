"""A tenant's accounts with providers. All that was entered is stored sealed."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from msgspec import json
from sqlalchemy import Connection, Row, bindparam, func, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.names import checked_name
from mailyard.clock import Clock
from mailyard.delivery.providers.breakers import end_approvals, mend
from mailyard.delivery.providers.kinds import INSTALL, KINDS, LABELS, kind_named
from mailyard.delivery.providers.model import Account, Failover, Health, Wake
from mailyard.delivery.providers.tables import accounts, quotas, routes
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.ids import new_id
from mailyard.mail.relay_url import RelayUrl
from mailyard.providers.guard import Guard
from mailyard.providers.model import Channel, Kind
from mailyard.stores.adapters import Stores

MAX_PER_CHANNEL = 10
MAX_VALUE = 20_000
_URLS = ("url", "base_url")
_DESTINATIONS = ("host", "port", "tls", "base_url")
_ONE = select(accounts).where(accounts.c.id == bindparam("id"))
_OF_TENANT = select(accounts).filter_by(tenant_id=bindparam("tenant")).order_by("position", "id")
_OF_CHANNEL = _OF_TENANT.filter_by(channel=bindparam("channel"))


class Accounts:
    def __init__(self, stores: Stores, wake: Wake, guard: Guard, clock: Clock, *, sandbox: bool) -> None:
        self._database = stores.database
        self._vault = stores.vault
        self._wake = wake
        self._guard = guard
        self._clock = clock
        self._audit = AuditLog(stores.database, clock)
        self._sandbox = sandbox
        self._unseal = lru_cache(maxsize=1024)(self._unsealed)

    def create(
        self,
        tenant_id: str,
        kind: str,
        values: Mapping[str, str],
        *,
        name: str = "",
        failover: Failover = Failover.AUTOMATIC,
        first: bool = False,
        account_id: str | None = None,
    ) -> Account:
        """It is tried after the others of its channel, unless it is `first`."""
        known, account_id = kind_named(kind), account_id or new_id("prv")
        sealed = self._seal(known, known.fill(dict(values)))
        name = _name(name, known)
        self.lineup(tenant_id, known.channel)  # The install's relay takes its place.
        with self._database.write() as connection:
            self._database.lock(connection, f"providers {tenant_id}")
            others = connection.execute(_OF_CHANNEL, {"tenant": tenant_id, "channel": known.channel}).all()
            if len(others) >= MAX_PER_CHANNEL:
                raise Conflict(f"{LABELS[known.channel]} can have at most {MAX_PER_CHANNEL} providers.")
            places = [0, *(row.position for row in others)]
            position = min(places) - 1 if first else max(places) + 1
            self._insert(connection, account_id, tenant_id, known, name, sealed, failover, position)
            end_approvals(connection, tenant_id, known, position)
            self._audit.record(
                connection, tenant_id, "provider.added", name, target_id=account_id, kind=known.name
            )
        self._wake(tenant_id, known.channel)
        return self.get(tenant_id, account_id)

    def update(
        self,
        tenant_id: str,
        account_id: str,
        values: Mapping[str, str] | None = None,
        *,
        name: str | None = None,
        failover: Failover | None = None,
        first: bool = False,
    ) -> Account:
        """A value that is not given stays. New values get a fresh breaker."""
        account = self.get(tenant_id, account_id)
        kind, changes = account.kind, dict[str, object]()
        if name is not None:
            changes["name"] = _name(name, kind)
        if failover:
            changes["failover"] = failover.value
        with self._database.write() as connection:
            self._database.lock(connection, f"providers {tenant_id}")
            row = connection.execute(_ONE, {"id": account_id}).first()
            if row and values:
                stored, _ = self._unseal(row.kind, row.sealed)
                _require_secrets_again(kind, stored, values)
                if (merged := kind.fill({**stored, **values})) != stored:
                    changes["sealed"] = self._seal(kind, merged)
                    fields = sorted(key for key, value in merged.items() if value != stored.get(key))
                    self._record(connection, account, "provider.credentials_changed", fields=fields)
                    mend(connection, account)
                    connection.execute(quotas.delete().filter_by(account=account_id))
            if first:
                lowest = select(func.min(accounts.c.position)).filter_by(tenant_id=tenant_id)
                changes["position"] = position = (connection.scalar(lowest) or 0) - 1
                end_approvals(connection, tenant_id, kind, position)
            if changes:
                connection.execute(accounts.update().filter_by(id=account_id).values(changes))
        self._wake(tenant_id, kind.channel)
        return self.get(tenant_id, account_id)

    def delete(self, tenant_id: str, account_id: str) -> None:
        account = self.get(tenant_id, account_id)
        if account.kind is INSTALL:
            raise Conflict("The install's relay cannot be removed. Put another provider first.")
        with self._database.write() as connection:
            self._database.lock(connection, f"providers {tenant_id}")
            for route in connection.execute(select(routes).filter_by(tenant_id=tenant_id)).all():
                if account_id in route.account_ids:  # Else its mail might take a way that no one chose.
                    raise Conflict(f"{account.name} is on the {route.stream} route. Take it off first.")
            connection.execute(accounts.delete().filter_by(id=account_id))
            self._record(connection, account, "provider.removed")
            connection.execute(quotas.delete().filter_by(account=account_id))
        self._wake(tenant_id, account.kind.channel)

    def find(self, account_id: str) -> Account | None:
        """Of any tenant. For a provider's callback."""
        if "\0" in account_id:
            return None
        with self._database.read() as connection:
            row = connection.execute(_ONE, {"id": account_id}).first()
        return self._account(row) if row else None

    def get(self, tenant_id: str, account_id: str) -> Account:
        account = self.find(account_id)
        if account is None or account.tenant_id != tenant_id:
            raise NotFound("provider")
        return account

    def of(self, tenant_id: str, kind: str) -> list[Account]:
        """In the order in which they are tried."""
        return [account for account in self.all(tenant_id) if account.kind.name == kind]

    def listed(self, tenant_id: str) -> list[Account]:
        """All, with the install's relay even if it has not been used yet."""
        self.lineup(tenant_id, Channel.EMAIL)
        return self.all(tenant_id)

    def all(self, tenant_id: str) -> list[Account]:
        with self._database.read() as connection:
            rows = connection.execute(_OF_TENANT, {"tenant": tenant_id}).all()
        return [self._account(row) for row in rows if not (self._sandbox and row.kind == INSTALL.name)]

    def lineup(self, tenant_id: str, channel: Channel) -> list[Account]:
        """Those of a channel, in the order in which they are tried."""
        with self._database.read() as connection:
            rows = connection.execute(_OF_CHANNEL, {"tenant": tenant_id, "channel": channel}).all()
        if self._sandbox:
            rows = [row for row in rows if row.kind != INSTALL.name]
        elif channel is Channel.EMAIL and all(row.kind != INSTALL.name for row in rows):
            account_id, sealed = f"prv_{tenant_id.partition('_')[2]}", self._seal(INSTALL, {})
            with self._database.write() as connection:
                self._insert(
                    connection, account_id, tenant_id, INSTALL, INSTALL.label, sealed, Failover.AUTOMATIC, 0
                )
            return self.lineup(tenant_id, channel)
        return [self._account(row) for row in rows]

    def _record(self, connection: Connection, account: Account, action: str, **details: object) -> None:
        self._audit.record(
            connection, account.tenant_id, action, account.name, target_id=account.id, **details
        )

    def _insert(
        self,
        connection: Connection,
        account_id: str,
        tenant_id: str,
        kind: Kind[Any],
        name: str,
        sealed: str,
        failover: Failover,
        position: int,
    ) -> None:
        row = {"id": account_id, "tenant_id": tenant_id, "channel": kind.channel.value, "kind": kind.name}
        row |= {"name": name, "sealed": sealed, "failover": failover.value}
        insert = self._database.insert(accounts).values(**row, position=position, created_at=self._clock())
        connection.execute(insert.on_conflict_do_nothing())

    def _seal(self, kind: Kind[Any], values: Mapping[str, str]) -> str:
        names = [field.name for field in kind.fields]
        for name, value in values.items():
            if name not in names:
                raise Invalid(f"{kind.label} has no setting “{name[:40]}”.", field="settings")
            if len(value) > MAX_VALUE:
                raise Invalid(f"This can have at most {MAX_VALUE:,} characters.", field=name)
        config = kind.read(values)
        if isinstance(config, RelayUrl):
            host = f"[{config.host}]" if ":" in config.host else config.host
            self._guard.check_url(f"https://{host}/", "host")
        for name in _URLS:
            if url := values.get(name, "").strip():
                self._guard.check_url(url, name)
        return self._vault.seal(json.encode(values))

    def _unsealed(self, kind: str, sealed: str) -> tuple[Mapping[str, str], Any]:
        values = json.decode(self._vault.unseal(sealed), type=dict[str, str])
        return values, KINDS.get(kind, INSTALL).read(values)

    def _account(self, row: Row[*tuple[Any, ...]]) -> Account:
        kind = KINDS.get(row.kind, INSTALL)
        values, config = self._unseal(row.kind, row.sealed)
        return Account(
            row.id,
            row.tenant_id,
            kind,
            config,
            row.name,
            {field.name: values.get(field.name, "") for field in kind.fields if not field.secret},
            frozenset(field.name for field in kind.fields if field.secret and values.get(field.name)),
            Failover(row.failover),
            row.approved,
            Health(row.failures, row.cause, row.down_since, row.probe_at),
        )


def _name(typed: str, kind: Kind[Any]) -> str:
    return checked_name(typed) if typed.strip() else kind.label


def _require_secrets_again(kind: Kind[Any], stored: Mapping[str, str], given: Mapping[str, str]) -> None:
    """Else a stored secret could be read by having it sent to another server."""
    if any(given[name].strip() != stored.get(name, "").strip() for name in _DESTINATIONS if name in given):
        for field in kind.fields:
            if field.secret and stored.get(field.name) and field.name not in given:
                raise Invalid("Enter this again, since it will go to another server.", field=field.name)

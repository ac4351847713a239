"""A tenant's own name for tracked links, such as links.example.com.

A CNAME to us does not say which tenant made it, so the name must lie under a domain it has verified.
"""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from sqlalchemy import ColumnElement, Connection, func, or_, select
from sqlalchemy.exc import IntegrityError

from mailyard.accounts.audit.log import AuditLog
from mailyard.campaigns.tracking.seals import key_of
from mailyard.campaigns.tracking.tables import link_domains as table
from mailyard.clock import Clock
from mailyard.domains.domains import Domains
from mailyard.domains.findings import Finding, Status
from mailyard.domains.names import read_name
from mailyard.domains.records import mx_host
from mailyard.errors import Conflict, Invalid, NotFound, Refusal, Unavailable
from mailyard.mail.dns import DnsFailure, Resolver
from mailyard.providers.guard import Guard
from mailyard.providers.http import Http
from mailyard.settings import Settings
from mailyard.stores.database import Database

MAX_REMOVED = 20
_CHECK_EVERY = timedelta(hours=1)
_CHECKS_AT_ONCE = 5
_HANDSHAKE_SECONDS = 10
_CURRENT = table.c.removed_at.is_(None)


@dataclass(frozen=True, slots=True)
class LinkDomain:
    name: str
    finding: Finding
    checked_at: datetime | None

    @property
    def in_use(self) -> bool:
        return self.finding.status is Status.OK


class LinkDomains:
    def __init__(
        self,
        database: Database,
        domains: Domains,
        resolver: Resolver,
        guard: Guard,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._database = database
        self._domains = domains
        self._resolver = resolver
        self._guard = guard
        self._clock = clock
        self._audit = AuditLog(database, clock)
        self._base = urlsplit(settings.public_url)
        self._own_names = {self._base.hostname, settings.mail_host}
        self.target = mx_host(self._base.hostname or "")
        """What the CNAME points to. None while the server has no name."""
        self.served: dict[str, set[str]] = {}
        """As of the last `refresh`: each name ever proved, with the `key_of` each tenant that did."""

    def get(self, tenant_id: str) -> LinkDomain | None:
        with self._database.read() as connection:
            row = connection.execute(select(table).where(table.c.tenant_id == tenant_id, _CURRENT)).first()
        return LinkDomain(row.name, Finding(Status(row.status), row.detail), row.checked_at) if row else None

    def origin(self, tenant_id: str) -> str:
        """Where the tenant's tracked URLs start."""
        domain = self.get(tenant_id)
        return self._origin_of(domain.name) if domain and domain.in_use else self._base.geturl()

    def set(self, tenant_id: str, typed: str) -> LinkDomain:
        """It replaces the one before."""
        name = self._vetted(tenant_id, typed)
        if (current := self.get(tenant_id)) and current.name == name:
            return current
        fresh = {"status": Status.UNCHECKED.value, "detail": "", "checked_at": None, "removed_at": None}
        claim = self._database.insert(table).values(tenant_id=tenant_id, name=name, **fresh)
        others = select(func.count()).where(table.c.tenant_id == tenant_id, table.c.name != name)
        with self._database.write() as connection:
            self._retire(connection, tenant_id)
            if connection.execute(others).scalar_one() > MAX_REMOVED:
                cause = f"You have had {MAX_REMOVED} link domains before. Use one of them again."
                raise Conflict(cause, field="name")
            connection.execute(claim.on_conflict_do_update(index_elements=table.primary_key, set_=fresh))
            self._audit.record(connection, tenant_id, "link_domain.set", name)
        return LinkDomain(name, Finding(), None)

    def remove(self, tenant_id: str) -> None:
        if domain := self.get(tenant_id):
            with self._database.write() as connection:
                self._retire(connection, tenant_id)
                self._audit.record(connection, tenant_id, "link_domain.removed", domain.name)

    def check(self, tenant_id: str) -> LinkDomain:
        """New mail uses the name only while it passes, since a link that fails is worse than a plain one."""
        if (domain := self.get(tenant_id)) is None:
            raise NotFound("link domain")
        this = (table.c.tenant_id == tenant_id) & (table.c.name == domain.name) & _CURRENT
        now = self._clock()
        self._update(this, checked_at=now)
        finding = self._look_up(domain.name)
        if finding.status is Status.OK:
            try:  # Before the handshake, for which the proxy may ask us whether to get a certificate.
                self._update(this & table.c.held.is_(None), held=domain.name, proved_at=now)
            except IntegrityError:
                finding = Finding(Status.WRONG, _taken(domain.name))
        if finding.status is Status.OK and (trouble := self._tls_trouble(domain.name)):
            advice = "The record is right, but this server’s operator must give the name a certificate."
            finding = Finding(Status.WRONG, f"{advice} {trouble}")
        self._update(this, status=finding.status.value, detail=finding.detail)
        return LinkDomain(domain.name, finding, now)

    def check_some(self) -> None:
        stale = or_(table.c.checked_at.is_(None), table.c.checked_at <= self._clock() - _CHECK_EVERY)
        with self._database.read() as connection:
            due = connection.scalars(
                select(table.c.tenant_id).where(_CURRENT, stale).limit(_CHECKS_AT_ONCE)
            ).all()
        for tenant_id in due:
            with suppress(Refusal):
                self.check(tenant_id)

    def is_proved(self, name: str) -> bool:
        query = select(table.c.name).where(table.c.name == name.lower(), table.c.proved_at.is_not(None))
        with self._database.read() as connection:
            return connection.scalar(query.limit(1)) is not None

    def refresh(self) -> None:
        served = defaultdict(set)
        with self._database.read() as connection:
            proved = select(table.c.name, table.c.tenant_id).where(table.c.proved_at.is_not(None))
            for name, tenant_id in connection.execute(proved):
                if name not in self._own_names:  # The operator may have moved the dashboard there since.
                    served[name].add(key_of(tenant_id))
        self.served = dict(served)

    def _vetted(self, tenant_id: str, typed: str) -> str:
        if not self.target:
            raise Conflict("This server has no name for a CNAME to point to. Set MAILYARD_BASE_URL.")
        name = read_name(typed)
        if name in self._own_names or name.startswith(("autoconfig.", "autodiscover.")):
            raise Invalid("This name has another use here. Choose one that is only for links.", field="name")
        verified = [one.name for one in self._domains.all(tenant_id) if one.verified]
        if name in verified:
            raise Invalid(f"A domain that sends mail cannot be a CNAME. Use links.{name}.", field="name")
        if not any(name.endswith(f".{one}") for one in verified):
            example = f", such as links.{verified[0]}" if verified else ""
            raise Invalid(f"Give a name under a domain that you have verified{example}.", field="name")
        return name

    def _retire(self, connection: Connection, tenant_id: str) -> None:
        self._database.lock(connection, f"link domain of {tenant_id}")
        theirs = table.c.tenant_id == tenant_id
        connection.execute(table.delete().where(theirs, table.c.proved_at.is_(None)))
        connection.execute(table.update().where(theirs, _CURRENT).values(held=None, removed_at=self._clock()))

    def _update(self, which: ColumnElement[bool], **values: object) -> None:
        with self._database.write() as connection:
            connection.execute(table.update().where(which).values(values))

    def _look_up(self, name: str) -> Finding:
        """Some DNS hosts answer with the addresses that a CNAME leads to, and do not show it."""
        try:
            aliases = self._resolver.aliases(name)
            if self.target in aliases:
                return Finding(Status.OK)
            addresses = self._resolver.addresses(name)
            if addresses and set(addresses) <= set(self._resolver.addresses(self.target or "")):
                return Finding(Status.OK)
        except DnsFailure as failure:
            raise Unavailable(f"{failure} Nothing has changed. Try again in a moment.") from failure
        if found := aliases or addresses:
            return Finding(Status.WRONG, f"It leads to {', '.join(found[:3])}, not to {self.target}.")
        return Finding(Status.MISSING)

    def _tls_trouble(self, name: str) -> str | None:
        async def shake_hands() -> str | None:
            http = Http(self._guard, deadline=_HANDSHAKE_SECONDS)
            try:
                return await http.reach(self._origin_of(name))
            finally:
                await http.close()

        return asyncio.run(shake_hands()) if self._base.scheme == "https" else None

    def _origin_of(self, name: str) -> str:
        return f"{self._base.scheme}://{name}" + (f":{self._base.port}" if self._base.port else "")


def _taken(name: str) -> str:
    return f"Another workspace uses {name} for its links. It must remove it first."

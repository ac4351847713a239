"""A tenant claims a domain, and proves the claim by publishing the DKIM key that was made for it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Select, select
from sqlalchemy.exc import IntegrityError

from mailyard.accounts.audit.log import AuditLog
from mailyard.clock import Clock
from mailyard.domains.checks import check_authorisation, check_dkim, check_dmarc, check_mx, check_spf
from mailyard.domains.findings import Finding, Status
from mailyard.domains.keyring import Keyring, read_keys
from mailyard.domains.keys import Algorithm, DkimKey, KeyState, SigningKey, new_key_pair
from mailyard.domains.names import read_name
from mailyard.domains.outlet import Outlet
from mailyard.domains.records import DnsRecord, Purpose, mx_host, policies
from mailyard.domains.tables import domains
from mailyard.errors import Conflict, NotFound, Unavailable
from mailyard.ids import new_id
from mailyard.mail.addresses import readable
from mailyard.mail.authentication.deadline import Deadline
from mailyard.mail.dns import DnsFailure, Resolver
from mailyard.paging import Page, Paging
from mailyard.stores.database import Database
from mailyard.stores.vault import Vault

__all__ = ["Domain", "Domains", "SigningKey"]


@dataclass(frozen=True, slots=True)
class Domain:
    id: str
    tenant_id: str
    name: str
    keys: Sequence[DkimKey]
    """The first is the RSA key that signs."""
    created_at: datetime
    verified_at: datetime | None
    checked_at: datetime | None
    findings: Mapping[Purpose, Finding]

    @property
    def verified(self) -> bool:
        return self.verified_at is not None

    @property
    def readable_name(self) -> str:
        return readable(self.name)

    @property
    def ed25519(self) -> bool:
        """A second signature is wanted. Its key may still wait for its record."""
        return any(key.algorithm is Algorithm.ED25519 and not key.keep_until for key in self.keys)

    @property
    def rotating(self) -> bool:
        in_use = [key.algorithm for key in self.keys if not key.keep_until]
        return len(in_use) > len(set(in_use))


class Domains:
    def __init__(
        self,
        database: Database,
        vault: Vault,
        resolver: Resolver,
        clock: Clock,
        outlet: Outlet,
        own_relays: Callable[[str], tuple[str, ...]],
        mail_host: str,
    ) -> None:
        """`own_relays` gives a tenant's. Routes lie above this part, so they are handed in."""
        self._database = database
        self.keyring = Keyring(database, vault, resolver, clock)
        self._resolver = resolver
        self._clock = clock
        self._audit = AuditLog(database, clock)
        self.outlet = outlet
        self._own_relays = own_relays
        self._mx_host = mx_host(mail_host)

    def add(
        self, tenant_id: str, name: str, *, verified: bool = False, domain_id: str | None = None
    ) -> Domain:
        """Claim a domain. `verified` is the operator's word for it, which also proves an earlier claim."""
        name = read_name(name)
        domain_id = domain_id or new_id("dom")
        pair = new_key_pair(Algorithm.RSA)
        claim = self._database.insert(domains).values(
            id=domain_id, tenant_id=tenant_id, name=name, created_at=self._clock(), findings={}
        )
        with self._database.write() as connection:
            if connection.scalar(claim.on_conflict_do_nothing().returning(domains.c.id)):
                self.keyring.store(connection, domain_id, pair, KeyState.SIGNING)
                self._audit.record(connection, tenant_id, "domain.added", name, target_id=domain_id)
            domain = _one(connection, tenant_id, domains.c.name == name)
            if verified:
                self._prove(connection, domain)
            elif domain.id != domain_id:
                raise Conflict(f"You have already added {domain.readable_name}.", field="name")
            return _one(connection, tenant_id, domains.c.id == domain.id)

    def get(self, tenant_id: str, domain_id: str) -> Domain:
        with self._database.read() as connection:
            return _one(connection, tenant_id, domains.c.id == domain_id)

    def named(self, tenant_id: str, name: str) -> Domain:
        with self._database.read() as connection:
            return _one(connection, tenant_id, domains.c.name == read_name(name))

    def all(self, tenant_id: str) -> list[Domain]:
        query = select(domains).where(domains.c.tenant_id == tenant_id).order_by(domains.c.name)
        with self._database.read() as connection:
            return _read(connection, query)

    def page(self, tenant_id: str, paging: Paging) -> Page[Domain]:
        query = select(domains).where(domains.c.tenant_id == tenant_id, domains.c.name > (paging.after or ""))
        with self._database.read() as connection:
            found = _read(connection, query.order_by(domains.c.name).limit(paging.limit + 1))
            return paging.page(found, lambda domain: domain.name)

    def records(self, domain: Domain) -> list[DnsRecord]:
        """The three that every domain has come first."""
        first, *others = (
            DnsRecord("TXT", key.name, key.value, Purpose.DKIM, key.finding, key) for key in domain.keys
        )
        keyless = (
            DnsRecord("TXT", name, value, purpose, domain.findings.get(purpose, Finding()))
            for purpose, (name, value) in policies(domain.name, self._outlet_of(domain)).items()
        )
        return [first, *keyless, *others]

    def mx_record(self, domain: Domain) -> DnsRecord | None:
        """Apart from the rest, since publishing it takes the domain's mail from its present host."""
        finding = domain.findings.get(Purpose.MX, Finding())
        return (
            DnsRecord("MX", domain.name, f"10 {self._mx_host}.", Purpose.MX, finding)
            if self._mx_host
            else None
        )

    def verify(self, tenant_id: str, domain_id: str) -> Domain:
        """Look the records up. A proved domain stays proved: a slip in DNS must not halt its mail."""
        domain = self.get(tenant_id, domain_id)
        resolver, findings, of_keys = Deadline(self._resolver, self._clock), dict(domain.findings), {}
        for key in domain.keys:
            try:
                of_keys[key] = check_dkim(resolver, key.name, domain.name, key.public_key, key.algorithm)
            except DnsFailure as failure:
                if not of_keys:
                    raise Unavailable(f"{failure} Nothing has changed. Try again in a moment.") from failure
        outlet = self._outlet_of(domain)
        for purpose, (name, _) in policies(domain.name, outlet).items():
            with suppress(DnsFailure):
                if purpose is Purpose.DMARC:
                    findings[purpose] = check_dmarc(resolver, domain.name)
                elif purpose is Purpose.REPORTS:
                    findings[purpose] = check_authorisation(resolver, name)
                else:
                    wanted = (outlet if purpose is Purpose.SPF else self.outlet).spf_terms
                    findings[purpose] = check_spf(resolver, name, wanted)
        if self._mx_host:
            with suppress(DnsFailure):
                findings[Purpose.MX] = check_mx(resolver, domain.name, self._mx_host)
        checked = {"findings": msgspec.to_builtins(findings), "checked_at": self._clock()}
        with self._database.write() as connection:
            for key, finding in of_keys.items():
                self.keyring.note(connection, domain.id, key, finding)
            connection.execute(domains.update().where(domains.c.id == domain.id).values(checked))
            if any(
                one.status is Status.OK and key.algorithm is Algorithm.RSA for key, one in of_keys.items()
            ):
                self._prove(connection, domain)
            return _one(connection, tenant_id, domains.c.id == domain.id)

    def delete(self, tenant_id: str, domain_id: str) -> None:
        """Give the name up, and forget its keys."""
        delete = domains.delete().where(domains.c.tenant_id == tenant_id, domains.c.id == domain_id)
        try:
            with self._database.write() as connection:
                if (name := connection.scalar(delete.returning(domains.c.name))) is None:
                    raise NotFound("domain")
                self._audit.record(connection, tenant_id, "domain.removed", name, target_id=domain_id)
        except IntegrityError:
            raise Conflict("This domain has mailboxes or aliases. Delete them first.") from None

    def holder(self, name: str) -> str | None:
        """The tenant that has proved this normalised name."""
        proved = select(domains.c.tenant_id).where(domains.c.name == name, domains.c.verified_at.is_not(None))
        with self._database.read() as connection:
            return connection.execute(proved).scalar()

    def signing_key(self, tenant_id: str, name: str) -> SigningKey | None:
        """The key of the tenant's claim to exactly this normalised name, proved or not."""
        key = self.keyring.signing_key(tenant_id, name)
        if key and self.outlet.is_ses:  # It replaces Feedback-ID, and refuses a second signature.
            return replace(key, second=None, signs_feedback_id=False)
        return key

    def _outlet_of(self, domain: Domain) -> Outlet:
        return replace(self.outlet, own_relays=self._own_relays(domain.tenant_id))

    def _prove(self, connection: Connection, domain: Domain) -> None:
        unproved = domains.update().where(domains.c.id == domain.id, domains.c.verified_at.is_(None))
        try:
            if connection.execute(unproved.values(verified_at=self._clock())).rowcount:
                self._audit.record(
                    connection, domain.tenant_id, "domain.verified", domain.name, target_id=domain.id
                )
        except IntegrityError:
            cause = f"Another workspace has verified {domain.readable_name}. It must remove the domain first."
            raise Conflict(cause, field="name") from None


def _one(connection: Connection, tenant_id: str, which: ColumnElement[bool]) -> Domain:
    found = _read(connection, select(domains).where(domains.c.tenant_id == tenant_id, which))
    if not found:
        raise NotFound("domain")
    return found[0]


def _read(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Domain]:
    rows = connection.execute(query).all()
    keys = read_keys(connection, [row.id for row in rows])
    return [
        Domain(
            row.id,
            row.tenant_id,
            row.name,
            keys[row.id],
            row.created_at,
            row.verified_at,
            row.checked_at,
            msgspec.convert(row.findings, dict[Purpose, Finding]),
        )
        for row in rows
        if row.id in keys  # Or else it was removed between the two queries.
    ]

"""The mail host of each domain that we send to, remembered for a month. It is public, so tenants share it."""

import re
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from sqlalchemy import Connection, bindparam, select

from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.deliverability.insight.mailbox_providers import WELL_KNOWN, Provider, provider_of_host
from mailyard.deliverability.insight.tables import recipient_domains
from mailyard.mail.dns import DnsFailure, Resolver
from mailyard.settings import Settings
from mailyard.stores.database import Database
from mailyard.stores.sweeping import delete_in_batches

_REMEMBERED = timedelta(days=30)
_ASK_AGAIN = timedelta(hours=1)
_LOOK_UPS = 16
_AT_ONCE = 1000
_RESERVED = re.compile(r"(?:^|\.)(?:example(?:\.com|\.net|\.org)?|test|invalid|localhost)$")  # RFC 2606
_KNOWN = select(recipient_domains.c.name, recipient_domains.c.host).where(
    recipient_domains.c.name.in_(bindparam("names", expanding=True))
)


class Hosts:
    def __init__(self, database: Database, settings: Settings, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._sends_out = settings.way_out is not None
        self._has_own_dns = settings.dns_server is not None

    def is_worth_asking(self, domain: str) -> bool:
        """An install that only captures its mail tells no name server whom that is for."""
        has_hosts = self._has_own_dns or not _RESERVED.search(domain)
        return self._sends_out and has_hosts and domain not in WELL_KNOWN

    def known(self, connection: Connection, domains: Collection[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        for some in batched(domains, _AT_ONCE):
            rows = connection.execute(_KNOWN, {"names": some})
            found |= {row.name: row.host for row in rows}
        return found

    def places(self, connection: Connection, domains: Collection[str]) -> dict[str, tuple[Provider, bool]]:
        """The provider of each, and whether a look-up may yet find a better one."""
        asked = set(filter(self.is_worth_asking, domains))
        hosts = self.known(connection, set(domains) - WELL_KNOWN.keys())
        return {
            name: (
                WELL_KNOWN.get(name) or provider_of_host(hosts.get(name, "")),
                name in asked and name not in hosts,
            )
            for name in domains
        }

    def learn(self, domains: Collection[str], resolver: Resolver) -> dict[str, str]:
        def look_up(name: str) -> tuple[str, str, timedelta]:
            try:
                return name, next((host for _, host in resolver.mx(name)), ""), _REMEMBERED
            except DnsFailure:
                return name, "", _ASK_AGAIN

        with ThreadPoolExecutor(_LOOK_UPS, "hosts") as threads:
            answers = list(threads.map(look_up, sorted(domains)))
        now = self._clock()
        rows = [{"name": name, "host": host, "expires_at": now + life} for name, host, life in answers]
        with self._database.write() as connection:
            connection.execute(self._database.upsert(recipient_domains), rows)
        return {name: host for name, host, _ in answers}

    def sweep(self) -> None:
        delete_in_batches(self._database, recipient_domains, recipient_domains.c.expires_at <= self._clock())

"""How the install's mail leaves and comes back, as far as DNS has to know."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address

from mailyard.mail.addresses import BadAddress, normalise_domain
from mailyard.mail.hosts import is_ip_address

_SES = "amazonses.com"
# These relays send from other hosts than the one that takes our mail, and publish the list.
_PROVIDERS = {
    r"email-smtp.*\.amazonaws\.com": _SES,  # Any rented machine is under amazonaws.com too.
    r".+\.sendgrid\.net": "sendgrid.net",
    r".+\.mailgun\.org": "mailgun.org",
    r".+\.postmarkapp\.com": "spf.mtasv.net",
}


@dataclass(frozen=True, slots=True)
class SendingHost:
    """Where direct delivery comes from."""

    name: str
    """As given in EHLO."""
    address: IPv4Address | IPv6Address | None = None
    """None if the system chooses it, or NAT hides it. The name's own addresses then stand for it."""


@dataclass(frozen=True, slots=True)
class Outlet:
    relay_host: str | None = None
    hosts: tuple[SendingHost, ...] = ()
    """Only direct delivery has them."""
    bounce_domain: str | None = None
    reports_address: str | None = None
    own_relays: tuple[str, ...] = ()
    """The hosts of the providers on one tenant's routes."""

    @property
    def provider(self) -> str | None:
        """Where a known provider lists its addresses. Each also puts a return path of its own on mail."""
        host = "" if self.hosts else (self.relay_host or "").lower().removesuffix(".")
        return next((listed_at for name, listed_at in _PROVIDERS.items() if re.fullmatch(name, host)), None)

    @property
    def is_ses(self) -> bool:
        return self.provider == _SES

    @property
    def spf_terms(self) -> list[str]:
        """Those likeliest to cover the ways out, if any can be told."""
        own = (term for relay in self.own_relays for term in Outlet(relay).spf_terms)
        return list(dict.fromkeys([*self._install_terms, *own]))

    @property
    def _install_terms(self) -> list[str]:
        """Those that cost no look-up come first."""
        if self.provider:
            return [f"include:{self.provider}"]
        hosts = [str(one.address or one.name) for one in self.hosts]
        if not hosts and (relay := self.relay_host):
            hosts = [] if is_ip_address(relay) and not ip_address(relay).is_global else [relay]
        return sorted(
            set(filter(None, map(_spf_term, hosts))), key=lambda term: (term.startswith("a:"), term)
        )

    @property
    def spf_value(self) -> str:
        """A soft fail, since the domain may well have senders that we know nothing of."""
        terms = self.spf_terms if self._install_terms else ["a", *self.spf_terms]
        return f"v=spf1 {' '.join(terms)} mx ~all"


def _spf_term(host: str) -> str | None:
    if is_ip_address(host):
        return f"ip{ip_address(host).version}:{ip_address(host)}"
    try:
        return f"a:{normalise_domain(host)}"
    except BadAddress:
        return None

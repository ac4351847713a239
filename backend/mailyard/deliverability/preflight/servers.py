"""The checks of the install, which are the same for all its domains."""

from collections.abc import Iterator
from ipaddress import IPv4Address, IPv6Address, ip_address

from mailyard.deliverability.preflight.report import Check, Judgement, Rule, Verdict, judges
from mailyard.domains.outlet import Outlet, SendingHost
from mailyard.domains.records import mx_host
from mailyard.mail.dns import Resolver
from mailyard.mail.hosts import is_ip_address
from mailyard.mail.relay_url import RelayUrl, Tls
from mailyard.mail.way_out import Direct, WayOut
from mailyard.mailboxes.reception.lookups import confirmed_name

_SET_A_WAY_OUT = "The operator must set MAILYARD_DELIVERY_URL."


def addresses_of(host: SendingHost, resolver: Resolver) -> list[IPv4Address | IPv6Address]:
    if host.address:
        return [host.address]
    return list(map(ip_address, [host.name] if is_ip_address(host.name) else resolver.addresses(host.name)))


def way_out_checks(way_out: WayOut | None, outlet: Outlet, resolver: Resolver) -> Iterator[Check]:
    if way_out is None:
        yield _captured("")
        return
    for host in outlet.hosts:
        yield _reverse_dns(str(host.address or host.name), host, resolver)
        yield _ehlo(host.name, host, resolver)
    if not outlet.hosts:
        yield _relays_reverse_dns("", outlet)
    yield _tls("", way_out, outlet)


@judges(Rule.WAY_OUT)
def _captured(_: str) -> Judgement:
    return Judgement(
        Verdict.WARN, "Mail is only captured, so reverse DNS and TLS were not checked.", _SET_A_WAY_OUT
    )


@judges(Rule.REVERSE_DNS)
def _reverse_dns(_: str, host: SendingHost, resolver: Resolver) -> Judgement:
    names = {ip: confirmed_name(resolver, ip) for ip in addresses_of(host, resolver)}
    if not names:
        found = f"{host.name} has no address, so there is no telling where its mail comes from."
        return Judgement(Verdict.UNKNOWN, found, "The operator must publish its A record.")
    for ip, name in names.items():
        if not name:
            claimed = resolver.names(ip)
            found = (
                f"{ip} names {claimed[0]}, which does not lead back to it."
                if claimed
                else f"{ip} has no PTR record."
            )
            wanted = mx_host(host.name) or "the server’s name"
            advice = f"The operator must have the address’s owner point its PTR record to {wanted}"
            return Judgement(Verdict.FAIL, found, f"{advice}, and give that name this address.")
    return Judgement(
        Verdict.PASS, " ".join(f"{ip} names {name}, which leads back to it." for ip, name in names.items())
    )


@judges(Rule.REVERSE_DNS)
def _relays_reverse_dns(_: str, outlet: Outlet) -> Judgement:
    if outlet.provider:
        return Judgement(
            Verdict.UNKNOWN, "Mail leaves from the provider’s addresses.", "The provider keeps their names."
        )
    advice = "Ask its operator whether each has a PTR record that leads back to it."
    return Judgement(Verdict.UNKNOWN, "Mail leaves from the relay’s addresses.", advice)


@judges(Rule.EHLO)
def _ehlo(name: str, host: SendingHost, resolver: Resolver) -> Judgement:
    if not mx_host(name):
        return Judgement(
            Verdict.FAIL, "It is not a full host name.", "The operator must set MAILYARD_HOSTNAME."
        )
    published = list(map(ip_address, resolver.addresses(name)))
    if not published or (host.address and host.address not in published):
        found = f"It leads to {', '.join(map(str, published)) or 'no address'}."
        return Judgement(
            Verdict.FAIL, found, f"The operator must point it to {host.address or 'this server'}."
        )
    for ip in [host.address] if host.address else published:
        if name not in resolver.names(ip):
            advice = f"The operator should have the address’s owner point its PTR record to {name}."
            return Judgement(Verdict.WARN, f"It leads to {ip}, which does not name it back.", advice)
    return Judgement(Verdict.PASS, "It leads to the sending address, which names it back.")


@judges(Rule.TLS)
def _tls(_: str, way_out: WayOut, outlet: Outlet) -> Judgement:
    if isinstance(way_out, Direct):
        return Judgement(Verdict.PASS, "Direct delivery uses STARTTLS wherever it is offered.")
    if isinstance(way_out, RelayUrl) and way_out.tls is Tls.OFF:
        advice = (
            "Unless it is on a private network, the operator should drop ?tls=off. It must use TLS onward."
        )
        return Judgement(Verdict.WARN, "Mail reaches the relay unencrypted.", advice)
    if outlet.provider:
        return Judgement(
            Verdict.PASS, "Mail reaches the provider over TLS, and it uses TLS onward where offered."
        )
    found = "Mail reaches the relay over TLS. How it travels on cannot be seen from here."
    return Judgement(Verdict.UNKNOWN, found, "Ask the relay’s operator whether it uses STARTTLS.")


@judges(Rule.LINKS)
def links(base_url: str, way_out: WayOut | None) -> Judgement:
    if base_url.startswith("https://"):
        return Judgement(Verdict.PASS, "Unsubscribe links use https.")
    found = "Unsubscribe links use http, which does not count as one-click."
    return Judgement(
        Verdict.FAIL if way_out else Verdict.WARN, found, "Set MAILYARD_BASE_URL to an https address."
    )


@judges(Rule.WAY_BACK)
def way_back(domain: str, mail_host: str, resolver: Resolver) -> Judgement:
    """A domain with no MX record takes mail at its own address (RFC 5321 5.1)."""
    first = next((host for _, host in resolver.mx(domain)), domain)
    theirs = resolver.addresses(first) if first else []
    if set(theirs) & set(map(str, addresses_of(SendingHost(mail_host), resolver))):
        return Judgement(Verdict.PASS, f"Its mail comes to {first}, which is this server.")
    found = f"Its mail goes to {first}, which is not this server." if theirs else "Its mail goes nowhere."
    return Judgement(
        Verdict.WARN, found, f"Publish {domain}. IN MX 10 {mail_host}. and that host’s A record."
    )

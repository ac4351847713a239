"""The ports that the world sees, which a firewall or a load balancer may map to others."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum


class Protocol(StrEnum):
    IMAP = "imap"
    POP3 = "pop3"
    SUBMISSION = "submission"


@dataclass(frozen=True, slots=True)
class Offer:
    protocol: Protocol
    implicit_tls: bool
    port: int

    @property
    def service(self) -> str:
        """As in SRV records (RFC 6186 3, RFC 8314 5.1)."""
        return self.protocol + "s" * self.implicit_tls


_KINDS = {one + "s" * implicit: (one, implicit) for one in Protocol for implicit in (True, False)}
SERVICES = tuple(_KINDS)


def offers_of(ports: Mapping[str, int | None]) -> list[Offer]:
    """From ports by service. Implicit TLS comes first within each protocol (RFC 8314 3)."""
    return [Offer(*kind, port) for service, kind in _KINDS.items() if (port := ports.get(service))]


def parse_offers(entries: Iterable[str]) -> list[Offer]:
    """Each is like `imaps=993`. Raises ValueError."""
    ports: dict[str, int] = {}
    for service, _, port in (entry.partition("=") for entry in entries):
        is_port = port.isdecimal() and len(port) <= 5 and 0 < int(port) < 2**16
        if service not in SERVICES or service in ports or not is_port:
            raise ValueError(
                f"each entry must look like imaps=993, and name one of {', '.join(SERVICES)} once"
            )
        ports[service] = int(port)
    offers = offers_of(ports)
    if ports and not {Protocol.IMAP, Protocol.SUBMISSION} <= {offer.protocol for offer in offers}:
        raise ValueError("it must name imaps or imap, and submissions or submission")
    return offers


def best(offers: Iterable[Offer]) -> dict[Protocol, Offer]:
    chosen: dict[Protocol, Offer] = {}
    for offer in offers:
        chosen.setdefault(offer.protocol, offer)
    return chosen

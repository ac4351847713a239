"""Whom a notification is for, and where each channel finds them."""

import hashlib

from mailyard.mail.addresses import parse_named_address
from mailyard.notifications.model import Person, Request
from mailyard.providers.model import Channel

NAMES = {
    Channel.EMAIL: "email",
    Channel.SMS: "SMS",
    Channel.PUSH: "push",
    Channel.WEBHOOK: "the webhook",
    Channel.IN_APP: "the in-app feed",
}


def addresses_of(request: Request, channel: Channel) -> tuple[str, ...]:
    """None for a push, whose devices are in the registry."""
    person, envelope = request.person, request.envelope
    if channel is Channel.EMAIL and envelope and envelope.to:
        everyone = (*envelope.to, *envelope.cc, *envelope.bcc)
        return tuple(dict.fromkeys(parse_named_address(one).address for one in everyone))
    address = {
        Channel.EMAIL: person.email,
        Channel.SMS: person.phone,
        Channel.WEBHOOK: person.id or person.webhook_url or person.email or person.phone,
        Channel.IN_APP: person.id,
    }.get(channel)
    return (address,) if address else ()


def emails_of(request: Request) -> int:
    """How many sends it may take."""
    return len(addresses_of(request, Channel.EMAIL)) if Channel.EMAIL in request.channels else 0


def person_key(tenant_id: str, person: Person) -> str:
    """Notifications with one key are routed in order."""
    return _key(
        tenant_id, person.id, None if person.id else person.email or person.phone or person.webhook_url
    )


def reach_key(tenant_id: str, request: Request, channel: Channel) -> str:
    """A person on a channel: what caps count and digests gather. Inline, that is an address."""
    if request.person.id:
        return user_reach(tenant_id, request.person.id, channel)
    return _key(tenant_id, channel.value, None, addresses_of(request, channel)[:1])


def user_reach(tenant_id: str, user_id: str | None, channel: Channel) -> str:
    return _key(tenant_id, channel.value, user_id, None)


def _key(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=12).hexdigest()

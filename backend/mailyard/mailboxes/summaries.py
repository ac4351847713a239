"""What is kept of a message beside its bytes. It is bounded, whatever the message holds."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from mailyard.mail.addresses import MAX_ADDRESS, MAX_NAME, NamedAddress
from mailyard.mail.mime import ParsedMessage
from mailyard.mail.quotes import snippet
from mailyard.mailboxes.search.sieve import is_indexed_whole
from mailyard.stores.mailboxes.records import Source, Summary

MAX_SUBJECT = 998
_MAX_PEOPLE = 20
_NEAREST_REFERENCES = 8


def summarise(message: ParsedMessage) -> Summary:
    # The root and the nearest few, as RFC 5537 3.4.4 trims them.
    references = [*message.references[:1], *message.references[-_NEAREST_REFERENCES:]]
    ids = dict.fromkeys(filter(None, [message.message_id, *references]))
    return Summary(
        subject=message.subject[:MAX_SUBJECT],
        snippet=snippet(message.text),
        sender=_people([message.sender])[0] if message.sender else None,
        to=_people(message.to),
        cc=_people(message.cc),
        has_attachments=any(not attachment.inline for attachment in message.attachments),
        thread_keys=tuple(map(thread_key, ids)),
        indexed_whole=is_indexed_whole(message),
        listing=message.listing.decode("latin-1"),
    )


def thread_key(message_id: str) -> str:
    return hashlib.blake2b(message_id.encode(), digest_size=10).hexdigest()


def identified(message: ParsedMessage, source: Source) -> ParsedMessage:
    """With a Message-ID made from its bytes if it has none, so that an answer can refer to it."""
    return (
        message if message.message_id else replace(message, message_id=f"{source.digest[:32]}@no-id.invalid")
    )


def _people(people: Sequence[NamedAddress]) -> tuple[NamedAddress, ...]:
    return tuple(NamedAddress(one.address[:MAX_ADDRESS], one.name[:MAX_NAME]) for one in people[:_MAX_PEOPLE])


def storable_time(at: datetime) -> datetime:
    """A client or an import may give a message any date."""
    return min(max(at, datetime(1970, 1, 1, tzinfo=UTC)), datetime(3000, 1, 1, tzinfo=UTC))

"""What stands in the ledger for a person who was erased."""

import re

ALIAS_DOMAIN = "@erased.example"
"""An alias keeps the person's place in a batch, so that its counts and its positions stay as they were.

The domain is reserved (RFC 2606). Unlike one under .invalid, it passes for an address wherever one is parsed.
"""
BLANK = "[erased]"
ERASED_SOURCE = "Kept under a hash, since the person was erased"
"""Of a suppression."""

_CODES = re.compile(r"(?:^|: )[245]\d\d\b(?:[ -][245]\.\d{1,3}\.\d{1,3})?")


def is_alias(address: str) -> bool:
    return address.endswith(ALIAS_DOMAIN)


def unnamed(reply: str, address: str) -> str:
    """A server may name the person in any way, so only its codes stay. Our own reasons lose the address."""
    if codes := _CODES.search(reply):
        reply = reply[: codes.end()]
    return re.sub(re.escape(address), BLANK, reply, flags=re.IGNORECASE)

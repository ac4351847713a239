"""Refusals as SMTP replies, with enhanced status codes (RFC 3463)."""

import structlog

from mailyard.accounts.limits import TooMany
from mailyard.errors import Barred, Conflict, OverLimit, Refusal, TooLarge, Unavailable
from mailyard.mailboxes.access.credentials import BadGrant
from mailyard.mailboxes.reception.model import Refused
from mailyard_smtp.doors.sasl import BadResponse, UnknownMechanism

_PLAIN_QUOTES = str.maketrans("“”’", '""\'')
_LONGEST = 500  # RFC 5321 4.5.3.1.5

log = structlog.get_logger()


def line(reply: str) -> bytes:
    """One line of ASCII, whatever of the client's it quotes."""
    return " ".join(reply.translate(_PLAIN_QUOTES).split())[:_LONGEST].encode("ascii", "replace") + b"\r\n"


def reply_to(refusal: Refusal, *, signing_in: bool) -> str:
    match refusal:
        case Refused():
            status = refusal.status
        case Unavailable():
            log.error("a submission is deferred", cause=refusal.cause)
            return f"{'454 4.7.0' if signing_in else '451 4.3.0'} That cannot be done now. Try again later."
        case TooMany():
            status = "454 4.7.0" if signing_in else "451 4.7.0"
        case BadGrant():
            status = "535 5.7.8" if signing_in else "421 4.7.0"
        case UnknownMechanism():
            status = "504 5.5.4"
        case BadResponse():
            status = "501 5.5.2"
        case TooLarge():
            status = "552 5.3.4"
        case OverLimit() | Barred():
            status = "550 5.7.0"
        case Conflict():
            status = "552 5.2.2"
        case _:
            status = "550 5.7.1" if refusal.field == "from" else "554 5.6.0"
    return f"{status} {refusal.cause}"

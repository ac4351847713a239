"""The arguments of MAIL and RCPT (RFC 5321 4.1.2), read as loosely as real senders write them."""

import re
from dataclasses import dataclass

from mailyard.mailboxes.model import MAX_MESSAGE_BYTES
from mailyard.mailboxes.reception.model import Refused

MAX_PATH = 900
"""RFC 5321 promises 256, which SRS and VERP outgrow. This much still fits a line of the header."""
EXTENSIONS = (f"SIZE {MAX_MESSAGE_BYTES}", "8BITMIME", "SMTPUTF8", "PIPELINING", "ENHANCEDSTATUSCODES")
TOO_LARGE = ("552 5.3.4", f"A message may have at most {MAX_MESSAGE_BYTES // 2**20} MB.")

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
# A source route is read and ignored (RFC 5321 C).
_PATH = re.compile(
    rf'\s*+(?:<\s*+(?:@[^:<>"]*+:)?+((?:{_QUOTED}|[^<>"\s])*+)\s*+>|((?:{_QUOTED}|[^<>"\s])++)(?!\S))(.*)'
)


@dataclass(frozen=True, slots=True)
class Sender:
    address: str
    size: int
    utf8: bool


def parse_sender(argument: str) -> Sender:
    address, parameters = _path("FROM:", argument, "5.1.7")
    size = parameters.pop("SIZE", "0")
    if not re.fullmatch("[0-9]{1,20}", size):  # RFC 1870 3
        raise Refused("501 5.5.4", "SIZE takes a number of bytes.")
    if int(size) > MAX_MESSAGE_BYTES:
        raise Refused(*TOO_LARGE)
    if parameters.pop("BODY", "7BIT") not in ("7BIT", "8BITMIME"):
        raise Refused("501 5.5.4", "BODY is 7BIT or 8BITMIME.")
    # Some relays pass AUTH= on to servers that never offered it.
    if parameters.keys() - {"SMTPUTF8", "AUTH"}:
        raise Refused("555 5.5.4", "MAIL takes only SIZE, BODY and SMTPUTF8.")
    return Sender(address, int(size), "SMTPUTF8" in parameters)


def parse_recipient(argument: str) -> str:
    address, parameters = _path("TO:", argument, "5.1.3")
    if parameters:
        raise Refused("555 5.5.4", "RCPT takes no parameters.")
    if not address:
        raise Refused("501 5.1.3", "The recipient's address is empty.")
    if quoted := re.fullmatch(rf"({_QUOTED})(@.*)", address):  # "ada"@ and ada@ are one (RFC 5322 3.2.4).
        return re.sub(r"\\(.)", r"\1", quoted[1][1:-1]) + quoted[2]
    return address


def _path(keyword: str, argument: str, fault: str) -> tuple[str, dict[str, str]]:
    if argument[: len(keyword)].upper() != keyword:
        raise Refused("501 5.5.2", f"Write {keyword}<address>.")
    # aiosmtpd hands on bytes that are not UTF-8 as surrogates, which nothing could store.
    found = _PATH.fullmatch(argument[len(keyword) :].encode(errors="replace").decode())
    address = (found[1] or found[2] or "") if found else ""
    if not found or not address.isprintable():
        raise Refused(f"501 {fault}", "The address is malformed.")
    if len(address.encode()) > MAX_PATH:
        raise Refused(f"501 {fault}", f"The address is longer than {MAX_PATH} bytes.")
    pairs = (word.partition("=") for word in found[3].upper().split())
    return address, {name: value for name, _, value in pairs}

"""Email addresses. The normal form is lower case, with an IDNA (ASCII) domain."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import idna
from email_validator import EmailNotValidError, validate_email

from mailyard.mail.characters import CONTROLS

MAX_ADDRESS = 254  # RFC 5321 4.5.3.1.3, less the angle brackets
MAX_NAME = 200

_ATOM = r"[a-z0-9!#$%&'*+/=?^_`{|}~-]+"
_PLAIN_LOCAL_PART = re.compile(rf"{_ATOM}(?:\.{_ATOM})*")


class BadAddress(ValueError):
    """Its message says what is wrong, in a sentence for the user."""


@dataclass(frozen=True, slots=True)
class NamedAddress:
    """An address with the name that is shown beside it (RFC 5322 3.4)."""

    address: str
    name: str = ""

    @property
    def domain(self) -> str:
        return self.address.rpartition("@")[2]

    def __str__(self) -> str:
        """As a person would type it. `parse_named_address` reads it back."""
        if not self.name:
            return self.address
        name = self.name
        if set(name) & set('",<>@\\'):
            name = '"{}"'.format(name.replace("\\", "\\\\").replace('"', '\\"'))
        return f"{name} <{self.address}>"


def normalise(text: str) -> str:
    """The normal form of a bare address, or BadAddress."""
    text = text.strip().lower()
    if len(text) > MAX_ADDRESS:
        raise BadAddress(f"The address is longer than {MAX_ADDRESS} characters.")
    local_part, _, domain = text.rpartition("@")
    # The validator takes 68 µs. Nearly every address has a plain local part and a domain seen before.
    if len(local_part) > 64 or not _PLAIN_LOCAL_PART.fullmatch(local_part):
        local_part, domain = _validate(text)
        if len(local_part.encode()) > 64:
            raise BadAddress("The part before the @-sign is longer than 64 characters.")
    address = f"{local_part}@{normalise_domain(domain)}"
    if len(address) > MAX_ADDRESS:
        raise BadAddress(f"The address is longer than {MAX_ADDRESS} characters.")
    return address


@lru_cache(maxsize=20_000)
def normalise_domain(domain: str) -> str:
    """The normal form of a domain that could receive mail, or BadAddress."""
    return _validate(f"a@{domain}")[1]


def parse_named_address(text: str) -> NamedAddress:
    """Read `ada@example.com` or `Ada Lovelace <ada@example.com>`."""
    text = text.strip()
    if not text.endswith(">") or "<" not in text:
        return NamedAddress(normalise(text))
    name, _, address = text[:-1].rpartition("<")
    name = name.strip()
    if len(name) > 1 and name[0] == name[-1] == '"':
        name = re.sub(r"\\(.)", r"\1", name[1:-1])
    elif "<" in name and "@" in name:
        raise BadAddress("Give one address, not several.")
    if CONTROLS.search(name):
        raise BadAddress("The name cannot hold a line break or another control character.")
    if len(name) > MAX_NAME:
        raise BadAddress(f"The name is longer than {MAX_NAME} characters.")
    return NamedAddress(normalise(address), name)


def readable(address: str) -> str:
    """A normalised address or domain as its owner writes it: `bücher.example`, not `xn--…`."""
    local_part, at, domain = address.rpartition("@")
    if "xn--" in domain:
        with suppress(idna.IDNAError):
            domain = idna.decode(domain)
    return f"{local_part}{at}{domain}"


def _validate(address: str) -> tuple[str, str]:
    try:
        valid = validate_email(address, check_deliverability=False)
    except EmailNotValidError as error:
        raise BadAddress(str(error)) from None
    return valid.local_part, valid.ascii_domain

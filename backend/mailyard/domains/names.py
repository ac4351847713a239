"""A domain's name, read from what a person types or pastes."""

import re

from mailyard.errors import Invalid
from mailyard.mail.addresses import BadAddress, normalise_domain
from mailyard.mail.hosts import is_ip_address

# A DNS name has 253 characters, and the DKIM record's name must fit too.
MAX_NAME = 220

_SCHEME = re.compile(r"^(?:[a-z]+://|mailto:)")
_AFTER_HOST = re.compile(r"[/?#>]")
_PORT = re.compile(r":\d{1,5}$")


def read_name(typed: str) -> str:
    """The normal form of a domain, or of the one in an address or a URL."""
    text = typed.strip().lower()
    if not text:
        raise Invalid("Give a domain, such as example.com.", field="name")
    if len(text) > 2000:
        raise _too_long()
    if text.count("@") > 1 or "," in text:
        raise Invalid("Give one domain at a time.", field="name")
    host = _AFTER_HOST.split(_SCHEME.sub("", text), maxsplit=1)[0].rpartition("@")[2]
    host = _PORT.sub("", host.strip()).removesuffix(".")
    if text.startswith(("http://", "https://")):
        host = host.removeprefix("www.")  # The site is at www, but the addresses are not.
    if is_ip_address(host.strip("[]")):
        raise Invalid("This is an IP address. Give a domain, such as example.com.", field="name")
    if host.startswith("*."):
        raise Invalid("A wildcard cannot send mail. Add each domain that you send from.", field="name")
    if any(len(label) > 63 for label in host.split(".")):
        raise Invalid("A part of the domain is longer than 63 characters.", field="name")
    try:
        name = normalise_domain(host)
    except BadAddress as error:
        cause = re.sub(r"The part after the @-sign|An email address|The email address", "It", str(error))
        cause = cause.replace(" immediately after the @-sign", " at its start").replace(
            "It is not valid. ", ""
        )
        cause = cause.replace("There must be something after the @-sign.", "It holds no domain.")
        raise Invalid(f"This is not a domain such as example.com. {cause}", field="name") from None
    if len(name) > MAX_NAME:
        raise _too_long()
    return name


def _too_long() -> Invalid:
    return Invalid(f"The domain is longer than {MAX_NAME} characters.", field="name")

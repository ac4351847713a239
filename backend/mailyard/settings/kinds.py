"""The kinds of value that a setting can have. Each refuses a wrong one in words that say how to mend it."""

import re
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, IPvAnyNetwork
from pydantic_settings import NoDecode
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from mailyard.mail.addresses import BadAddress, parse_named_address
from mailyard.mail.clamd_url import ClamdUrl
from mailyard.mail.client_set_up.offers import parse_offers
from mailyard.mail.pools import Origin
from mailyard.mail.private_channel import is_private_channel
from mailyard.mail.way_out import TOPIC, parse_way_out
from mailyard.mail.webhook_key import read_key

CAPTURE = "capture:"


def _split_commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _host_name(text: str) -> str:
    name = text.lower().removesuffix(".")
    if len(name) > 253 or not all(re.fullmatch(r"[a-z0-9_-]{1,63}", label) for label in name.split(".")):
        raise ValueError("a host name must look like mail.example.com, in ASCII")
    return name


def _listening_host(text: str) -> str:
    with suppress(ValueError):
        ip_address(text)
        return text
    with suppress(ValueError):
        return _host_name(text)
    raise ValueError("it must be an address of this machine, such as 0.0.0.0 or ::, with no port")


def _origin(text: str) -> str:
    Origin.parse(text)
    return text


def _region(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,39}", name):
        raise ValueError("it must be up to 40 lower-case letters, digits and hyphens, such as eu-west")
    return name


def _sender(text: str) -> str:
    with suppress(BadAddress):
        if parse_named_address(text).address.isascii():
            return text
    raise ValueError("it must look like Mailyard <no-reply@example.com>, with an ASCII address")


def _issuer(url: str) -> str:
    """Plain HTTP would show the client's secret, and let anyone on the way forge a sign-in."""
    parts = urlsplit(url)
    if not is_private_channel(url) or parts.query or parts.fragment:
        raise ValueError("it must look like https://id.example.com, with no query")
    return url


def scheme(*schemes: str) -> AfterValidator:
    """The rest of a store's URL is its adapter's to read."""
    starts = tuple(f"{scheme}://" for scheme in schemes)

    def check(url: str) -> str:
        if not url.startswith(starts):
            raise ValueError(f"it must start with {' or '.join(starts)}")
        # A client would take the start of such a password for the host, and might log the rest.
        if re.search(r"#|[/?\[\]].*@", url.partition("://")[2]):
            raise ValueError("percent-encode its password and the values of its options, such as %2F for /")
        return url

    return AfterValidator(check)


def _with_host(url: str) -> str:
    parts = urlsplit(url)
    if not parts.hostname or parts.port == 0:  # Reading the port refuses any other that is none.
        raise ValueError("it must name a host, and a port above 0 if any")
    return url


def _configuration_set(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ValueError("it must be up to 64 letters, digits, hyphens and underscores")
    return name


def stripe_secret(*starts: str) -> AfterValidator:
    def check(secret: str) -> str:
        if not (secret.startswith(starts) and re.fullmatch(r"[!-~]+", secret)):
            raise ValueError(f"it must start with {' or '.join(starts)}, as Stripe's dashboard shows it")
        return secret

    return AfterValidator(check)


def _absolute(path: Path) -> Path:
    try:
        return path.expanduser().absolute()
    except RuntimeError:
        raise ValueError("it starts with the home folder of a user who does not exist") from None


def _postgresql(url: str) -> str:
    if url and not url.startswith(("postgresql://", "postgres://")):
        raise ValueError("it must start with postgresql://, or be left unset for SQLite")
    try:
        make_url(url or "postgresql://")
    except (ValueError, ArgumentError):
        raise ValueError("it must look like postgresql://user:password@host:port/database") from None
    return url


def _base_url(url: str) -> str:
    """In lower case, since whether cookies are Secure is told by its start."""
    if not re.fullmatch(r"(?ai)https?://([\w-]+(\.[\w-]+)*\.?|\[[0-9a-f:.]+\])(:[0-9]+)?/*", url):
        raise ValueError("it must look like https://mail.example.com, with no path")
    return _with_host(url).lower().rstrip("/")


def _way_out(url: str) -> str:
    if url != CAPTURE:
        parse_way_out(url, "")
    return url


def _offers(entries: tuple[str, ...]) -> tuple[str, ...]:
    parse_offers(entries)
    return entries


def _topics(topics: tuple[str, ...]) -> tuple[str, ...]:
    if not all(map(TOPIC.fullmatch, topics)):
        raise ValueError("each entry must look like arn:aws:sns:eu-west-1:123456789012:mail")
    return topics


def _webhook_key(key: str) -> str:
    if key and not read_key(key):
        raise ValueError("it must be the verification key that SendGrid shows for its signed webhook")
    return key


def _scanner(url: str) -> str:
    if url:
        ClamdUrl.parse(url)
    return url


def _name_server(server: str) -> str:
    if server:
        try:
            parts = urlsplit(f"//{server}")
            ip_address(parts.hostname or ""), parts.port
        except ValueError:
            raise ValueError("it must be an IP address and a port, such as 127.0.0.1:53") from None
    return server


HostName = Annotated[str, AfterValidator(_host_name)]
ListeningHost = Annotated[str, AfterValidator(_listening_host)]
WebUrl = Annotated[str, scheme("https", "http"), AfterValidator(_with_host)]
_commas = BeforeValidator(_split_commas)
Pool = Annotated[tuple[Annotated[str, AfterValidator(_origin)], ...], NoDecode, _commas]
Percent = Annotated[float, Field(gt=0, le=100)]
Port = Annotated[int, Field(ge=1, le=65535)]
_Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600)]
Words = Annotated[tuple[str, ...], NoDecode, _commas]
PublicPorts = Annotated[Words, AfterValidator(_offers)]
SnsTopics = Annotated[Words, AfterValidator(_topics)]
DatabaseUrl = Annotated[str, AfterValidator(_postgresql)]
BaseUrl = Annotated[str, AfterValidator(_base_url)]
DeliveryUrl = Annotated[str, AfterValidator(_way_out)]
WebhookKey = Annotated[str, AfterValidator(_webhook_key)]
ScannerUrl = Annotated[str, AfterValidator(_scanner)]
NameServer = Annotated[str, AfterValidator(_name_server)]
AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
LogLevel = Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)]
Networks = Annotated[tuple[IPvAnyNetwork, ...], NoDecode, _commas]
HostNames = Annotated[tuple[HostName, ...], NoDecode, _commas]
Delays = Annotated[tuple[_Seconds, ...], NoDecode, _commas]
Region = Annotated[str, AfterValidator(_region)]
Sender = Annotated[str, AfterValidator(_sender)]
Issuer = Annotated[str, AfterValidator(_issuer)]
ConfigurationSet = Annotated[str, AfterValidator(_configuration_set)]

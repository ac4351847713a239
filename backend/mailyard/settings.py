"""The operator's settings: `MAILYARD_*` environment variables, or a `.env` file."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from dotenv import dotenv_values
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from mailyard.errors import Misconfigured
from mailyard.mail.addresses import BadAddress, parse_named_address
from mailyard.mail.clamd_url import ClamdUrl
from mailyard.mail.client_set_up.offers import Offer, Protocol, offers_of, parse_offers
from mailyard.mail.pools import Origin
from mailyard.mail.private_channel import is_private_channel
from mailyard.mail.trail import Stream
from mailyard.mail.way_out import TOPIC, WayOut, parse_way_out
from mailyard.mail.webhook_key import read_key

CAPTURE = "capture:"
EMBEDDED = dict.fromkeys(
    ["database_url", "kafka_url", "cassandra_url", "redis_url", "s3_url", "search_url", "etcd_url", "region"]
)
"""The settings that keep every store in the data folder."""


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


def _scheme(*schemes: str) -> AfterValidator:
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


def _stripe_secret(*starts: str) -> AfterValidator:
    def check(secret: str) -> str:
        if not (secret.startswith(starts) and re.fullmatch(r"[!-~]+", secret)):
            raise ValueError(f"it must start with {' or '.join(starts)}, as Stripe's dashboard shows it")
        return secret

    return AfterValidator(check)


_HostName = Annotated[str, AfterValidator(_host_name)]
_ListeningHost = Annotated[str, AfterValidator(_listening_host)]
_WebUrl = Annotated[str, _scheme("https", "http"), AfterValidator(_with_host)]
_commas = BeforeValidator(_split_commas)
_Pool = Annotated[tuple[Annotated[str, AfterValidator(_origin)], ...], NoDecode, _commas]
_Percent = Annotated[float, Field(gt=0, le=100)]
_Port = Annotated[int, Field(ge=1, le=65535)]
_Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MAILYARD_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        str_strip_whitespace=True,
    )

    data_dir: Path = Path("mailyard-data")
    secret_key: str | None = Field(None, min_length=16, repr=False)
    spare_secret_key: str | None = Field(None, min_length=16, repr=False)
    database_url: str | None = Field(None, repr=False)
    kafka_url: Annotated[str, _scheme("kafka", "kafkas")] | None = Field(None, repr=False)
    cassandra_url: Annotated[str, _scheme("cassandra", "cassandras")] | None = Field(None, repr=False)
    redis_url: Annotated[str, _scheme("redis", "rediss")] | None = Field(None, repr=False)
    s3_url: Annotated[str, _scheme("s3", "http", "https")] | None = Field(None, repr=False)
    search_url: Annotated[str, _scheme("http", "https")] | None = Field(None, repr=False)
    etcd_url: Annotated[str, _scheme("http", "https")] | None = Field(None, repr=False)
    region: Annotated[str, AfterValidator(_region)] | None = None
    otlp_url: _WebUrl | None = Field(None, repr=False)
    trace_ratio: float = Field(0.01, ge=0, le=1)
    metrics_token: str | None = Field(None, min_length=16, repr=False)
    host: _ListeningHost = "127.0.0.1"
    http_host: _ListeningHost | None = None
    http_port: int = Field(8000, ge=1, le=65535)
    smtp_port: int = Field(2525, ge=1, le=65535)
    submission_port: _Port = 2587
    imap_port: _Port = 2143
    pop3_port: _Port = 2110
    submission_tls_port: _Port | None = None
    imap_tls_port: _Port | None = None
    pop3_tls_port: _Port | None = None
    public_ports: Annotated[tuple[str, ...], NoDecode, _commas] = ()
    proxy_networks: Annotated[tuple[IPvAnyNetwork, ...], NoDecode, _commas] = ()
    client_connections: int = Field(10_000, ge=1)
    client_connections_per_address: int = Field(500, ge=1)
    hostname: _HostName | None = None
    base_url: str | None = None
    delivery_url: str = Field(CAPTURE, repr=False)
    system_from: Annotated[str, AfterValidator(_sender)] | None = None
    sign_up: Literal["closed", "open"] = "closed"
    workspaces_per_person: int | None = Field(None, ge=0)
    oidc_issuer: Annotated[str, AfterValidator(_issuer)] | None = None
    oidc_client_id: str | None = Field(None, validate_default=True)
    oidc_client_secret: str | None = Field(None, repr=False, validate_default=True)
    oidc_name: str = Field("single sign-on", max_length=40)
    mx_port: int = Field(25, ge=1, le=65535)
    destination_connections: int = Field(10, ge=1, le=1000)
    default_pool: _Pool = ()
    bulk_pool: _Pool = ()
    transactional_pool: _Pool = ()
    personal_pool: _Pool = ()
    bounce_domain: _HostName | None = None
    ses_configuration_set: Annotated[str, AfterValidator(_configuration_set)] | None = None
    sns_topics: Annotated[tuple[str, ...], NoDecode, _commas] = ()
    sendgrid_webhook_key: str | None = None
    pause_at_bounces: _Percent = 3
    pause_at_complaints: _Percent = 0.3
    warn_at_complaints: _Percent = 0.1
    smtp_connections: int = Field(20, ge=1, le=1000)
    dispatchers: int | None = Field(None, ge=1, le=256)
    campaign_window: int | None = Field(None, ge=2, le=1024)
    dns_server: str | None = None
    retry_schedule: Annotated[tuple[_Seconds, ...], NoDecode, _commas] = ()
    api_rate_limit: int = Field(30_000, ge=1)
    allow_networks: Annotated[tuple[IPvAnyNetwork, ...], NoDecode, _commas] = ()
    trusted_networks: Annotated[tuple[IPvAnyNetwork, ...], NoDecode, _commas] = ()
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    mx_processes: int | None = Field(None, ge=1, le=256)
    mx_connections: int = Field(500, ge=1)
    mx_connections_per_client: int = Field(20, ge=1)
    mx_messages_per_minute: int = Field(600, ge=1)
    require_reverse_dns: bool = True
    dns_blocklists: Annotated[tuple[_HostName, ...], NoDecode, _commas] = ()
    greylist_seconds: float = Field(60, ge=0, le=3600)
    authenticate_senders: bool = True
    trusted_arc_sealers: Annotated[tuple[_HostName, ...], NoDecode, _commas] = ()
    clamd_url: str | None = None
    mailbox_daily_limit: int = Field(1000, ge=1)
    stripe_key: Annotated[str, _stripe_secret("sk_", "rk_")] | None = Field(None, repr=False)
    stripe_webhook_secret: Annotated[str, _stripe_secret("whsec_")] | None = Field(None, repr=False)
    stripe_url: _WebUrl = "https://api.stripe.com"
    grace_days: int = Field(7, ge=0, le=90)
    plans_file: Path | None = None
    plan_prices: Annotated[tuple[str, ...], NoDecode, _commas] = ()
    review_new_senders: bool = True
    review_allowance: int = Field(200, ge=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @property
    def most_workspaces(self) -> int:
        """A person who owns this many cannot make another."""
        by_default = 5 if self.sign_up == "open" else 0
        return by_default if self.workspaces_per_person is None else self.workspaces_per_person

    @property
    def public_url(self) -> str:
        """The start of every link, without a final slash."""
        if self.base_url:
            return self.base_url
        host = self.http_host or self.host
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.http_port}"

    @property
    def mail_host(self) -> str:
        """The name that we go by in SMTP, and that MX records point to."""
        return self.hostname or urlsplit(self.public_url).hostname or self.host

    @property
    def offers(self) -> list[Offer]:
        """Where mail clients are told to connect."""
        bound = {one.value: getattr(self, f"{one}_port") for one in Protocol}
        bound |= {f"{one}s": getattr(self, f"{one}_tls_port") for one in Protocol}
        return parse_offers(self.public_ports) or offers_of(bound)

    @property
    def way_out(self) -> WayOut | None:
        """The way out for email, or None while mail is only captured."""
        return None if self.delivery_url == CAPTURE else parse_way_out(self.delivery_url, self.mail_host)

    def pool(self, stream: Stream) -> list[Origin]:
        """Where a stream's mail comes from, when we deliver it ourselves. Never empty."""
        entries = getattr(self, f"{stream}_pool") or self.default_pool
        return [Origin.parse(entry) for entry in entries] or [Origin(self.mail_host)]

    @property
    def dispatcher_count(self) -> int:
        """One per core, as long as each has a few connections to share its commits."""
        wanted = self.dispatchers or min(os.cpu_count() or 1, max(1, self.smtp_connections // 2))
        return min(wanted, self.smtp_connections)

    @property
    def mx_count(self) -> int:
        """One per core. Past a few, they would only queue for the bus."""
        return self.mx_processes or min(os.cpu_count() or 1, 4)

    @property
    def window(self) -> int:
        """How many of a tenant's chunks are on the bus: one being sent and one ready, per dispatcher."""
        return self.campaign_window or max(4, 2 * self.dispatcher_count)

    @field_validator("data_dir", "tls_certificate", "tls_key", "plans_file")
    @classmethod
    def _expand(cls, path: Path | None) -> Path | None:
        try:
            return path and path.expanduser().absolute()
        except RuntimeError:
            raise ValueError("it starts with the home folder of a user who does not exist") from None

    @field_validator("log_level", mode="before")
    @classmethod
    def _lower(cls, level: str) -> str:
        return level.lower()

    @field_validator("database_url")
    @classmethod
    def _postgresql(cls, url: str | None) -> str | None:
        if url and not url.startswith(("postgresql://", "postgres://")):
            raise ValueError("it must start with postgresql://, or be left unset for SQLite")
        try:
            make_url(url or "postgresql://")
        except (ValueError, ArgumentError):
            raise ValueError("it must look like postgresql://user:password@host:port/database") from None
        return url

    @field_validator("base_url")
    @classmethod
    def _http(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        plain = url.isascii() and url.isprintable() and not set(url) & set(" <>\"'?#")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or not plain:
            raise ValueError("it must look like https://mail.example.com, with no path")
        return _with_host(url).rstrip("/")

    @field_validator("delivery_url")
    @classmethod
    def _way_out(cls, url: str) -> str:
        if url != CAPTURE:
            parse_way_out(url, "")
        return url

    @field_validator("oidc_client_id", "oidc_client_secret")
    @classmethod
    def _with_issuer(cls, value: str | None, known: ValidationInfo) -> str | None:
        if known.data.get("oidc_issuer") and not value:
            raise ValueError("it must be set, since MAILYARD_OIDC_ISSUER is")
        return value

    @field_validator("public_ports")
    @classmethod
    def _offers(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        parse_offers(entries)
        return entries

    @field_validator("sns_topics")
    @classmethod
    def _topics(cls, topics: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(TOPIC.fullmatch, topics)):
            raise ValueError("each entry must look like arn:aws:sns:eu-west-1:123456789012:mail")
        return topics

    @field_validator("sendgrid_webhook_key")
    @classmethod
    def _webhook_key(cls, key: str | None) -> str | None:
        if key and not read_key(key):
            raise ValueError("it must be the verification key that SendGrid shows for its signed webhook")
        return key

    @field_validator("clamd_url")
    @classmethod
    def _scanner(cls, url: str | None) -> str | None:
        if url:
            ClamdUrl.parse(url)
        return url

    @field_validator("dns_server")
    @classmethod
    def _name_server(cls, server: str | None) -> str | None:
        if server:
            try:
                parts = urlsplit(f"//{server}")
                ip_address(parts.hostname or ""), parts.port
            except ValueError:
                raise ValueError("it must be an IP address and a port, such as 127.0.0.1:53") from None
        return server


def load_settings() -> Settings:
    try:
        _refuse_typos([*os.environ, *dotenv_values(".env", encoding="utf-8-sig")])
        return Settings()
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "It is not in UTF-8"
        raise Misconfigured(f"The .env file in the working folder cannot be read: {cause}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        raise Misconfigured(f"MAILYARD_{str(fault['loc'][0]).upper()} is wrong: {cause}.") from None


def _refuse_typos(variables: Iterable[str]) -> None:
    """Names that resemble no setting pass: scripts have their MAILYARD_KEY, and Kubernetes adds its own."""
    known = [name.upper() for name in Settings.model_fields]
    for variable in map(str.upper, variables):
        name = variable.removeprefix("MAILYARD_")
        if name == variable or name in known or name.startswith("TEST_"):
            continue
        shuffled = [one for one in known if sorted(one) == sorted(name)]
        if meant := shuffled or get_close_matches(name, known, cutoff=0.82):
            raise Misconfigured(f"{variable} is not a setting. Did you mean MAILYARD_{meant[0]}?")

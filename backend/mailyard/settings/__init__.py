"""The operator's settings: `MAILYARD_*` environment variables, or a `.env` file."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Field, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from mailyard.errors import Misconfigured
from mailyard.mail.client_set_up.offers import Offer, Protocol, offers_of, parse_offers
from mailyard.mail.pools import Origin
from mailyard.mail.trail import Stream
from mailyard.mail.way_out import WayOut, parse_way_out
from mailyard.settings import kinds
from mailyard.settings.env_file import ENCODING, ENV_FILE, read_env_file
from mailyard.settings.kinds import CAPTURE as CAPTURE

EMBEDDED = dict.fromkeys(
    ["database_url", "kafka_url", "cassandra_url", "redis_url", "s3_url", "search_url", "etcd_url", "region"]
)
"""The settings that keep every store in the data folder."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MAILYARD_",
        env_file=ENV_FILE,
        env_file_encoding=ENCODING,
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        str_strip_whitespace=True,
    )

    data_dir: kinds.AbsolutePath = Path("mailyard-data")
    secret_key: str | None = Field(None, min_length=16, repr=False)
    spare_secret_key: str | None = Field(None, min_length=16, repr=False)
    database_url: kinds.DatabaseUrl | None = Field(None, repr=False)
    kafka_url: Annotated[str, kinds.scheme("kafka", "kafkas")] | None = Field(None, repr=False)
    cassandra_url: Annotated[str, kinds.scheme("cassandra", "cassandras")] | None = Field(None, repr=False)
    redis_url: Annotated[str, kinds.scheme("redis", "rediss")] | None = Field(None, repr=False)
    s3_url: Annotated[str, kinds.scheme("s3", "http", "https")] | None = Field(None, repr=False)
    search_url: Annotated[str, kinds.scheme("http", "https")] | None = Field(None, repr=False)
    etcd_url: Annotated[str, kinds.scheme("http", "https")] | None = Field(None, repr=False)
    region: kinds.Region | None = None
    otlp_url: kinds.WebUrl | None = Field(None, repr=False)
    trace_ratio: float = Field(0.01, ge=0, le=1)
    metrics_token: str | None = Field(None, min_length=16, repr=False)
    host: kinds.ListeningHost = "127.0.0.1"
    http_host: kinds.ListeningHost | None = None
    http_port: kinds.Port = 8000
    smtp_port: kinds.Port = 2525
    submission_port: kinds.Port = 2587
    imap_port: kinds.Port = 2143
    pop3_port: kinds.Port = 2110
    submission_tls_port: kinds.Port | None = None
    imap_tls_port: kinds.Port | None = None
    pop3_tls_port: kinds.Port | None = None
    public_ports: kinds.PublicPorts = ()
    proxy_networks: kinds.Networks = ()
    client_connections: int = Field(10_000, ge=1)
    client_connections_per_address: int = Field(500, ge=1)
    hostname: kinds.HostName | None = None
    base_url: kinds.BaseUrl | None = None
    delivery_url: kinds.DeliveryUrl = Field(CAPTURE, repr=False)
    system_from: kinds.Sender | None = None
    sign_up: Literal["closed", "open"] = "closed"
    workspaces_per_person: int | None = Field(None, ge=0)
    oidc_issuer: kinds.Issuer | None = None
    oidc_client_id: str | None = Field(None, validate_default=True)
    oidc_client_secret: str | None = Field(None, repr=False, validate_default=True)
    oidc_name: str = Field("single sign-on", max_length=40)
    mx_port: kinds.Port = 25
    destination_connections: int = Field(10, ge=1, le=1000)
    default_pool: kinds.Pool = ()
    bulk_pool: kinds.Pool = ()
    transactional_pool: kinds.Pool = ()
    personal_pool: kinds.Pool = ()
    bounce_domain: kinds.HostName | None = None
    ses_configuration_set: kinds.ConfigurationSet | None = None
    sns_topics: kinds.SnsTopics = ()
    sendgrid_webhook_key: kinds.WebhookKey | None = None
    pause_at_bounces: kinds.Percent = 3
    pause_at_complaints: kinds.Percent = 0.3
    warn_at_complaints: kinds.Percent = 0.1
    smtp_connections: int = Field(20, ge=1, le=1000)
    dispatchers: int | None = Field(None, ge=1, le=256)
    campaign_window: int | None = Field(None, ge=2, le=1024)
    dns_server: kinds.NameServer | None = None
    retry_schedule: kinds.Delays = ()
    api_rate_limit: int = Field(30_000, ge=1)
    allow_networks: kinds.Networks = ()
    trusted_networks: kinds.Networks = ()
    tls_certificate: kinds.AbsolutePath | None = None
    tls_key: kinds.AbsolutePath | None = None
    mx_processes: int | None = Field(None, ge=1, le=256)
    mx_connections: int = Field(500, ge=1)
    mx_connections_per_client: int = Field(20, ge=1)
    mx_messages_per_minute: int = Field(600, ge=1)
    require_reverse_dns: bool = True
    dns_blocklists: kinds.HostNames = ()
    greylist_seconds: float = Field(60, ge=0, le=3600)
    authenticate_senders: bool = True
    trusted_arc_sealers: kinds.HostNames = ()
    clamd_url: kinds.ScannerUrl | None = None
    mailbox_daily_limit: int = Field(1000, ge=1)
    stripe_key: Annotated[str, kinds.stripe_secret("sk_", "rk_")] | None = Field(None, repr=False)
    stripe_webhook_secret: Annotated[str, kinds.stripe_secret("whsec_")] | None = Field(None, repr=False)
    stripe_url: kinds.WebUrl = "https://api.stripe.com"
    grace_days: int = Field(7, ge=0, le=90)
    plans_file: kinds.AbsolutePath | None = None
    plan_prices: kinds.Words = ()
    review_new_senders: bool = True
    review_allowance: int = Field(200, ge=0)
    log_level: kinds.LogLevel = "info"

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

    @field_validator("oidc_client_id", "oidc_client_secret")
    @classmethod
    def _with_issuer(cls, value: str | None, known: ValidationInfo) -> str | None:
        if known.data.get("oidc_issuer") and not value:
            raise ValueError("it must be set, since MAILYARD_OIDC_ISSUER is")
        return value


def load_settings() -> Settings:
    for variable in (*read_env_file(ENV_FILE, optional=True), *os.environ):
        _refuse_typo(variable.upper())
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        raise Misconfigured(f"MAILYARD_{str(fault['loc'][0]).upper()} is wrong: {cause}.") from None


def ignored_in_file() -> list[str]:
    """The file is not put into the environment, so libraries do not see these either."""
    settings = {f"MAILYARD_{name.upper()}" for name in Settings.model_fields}
    return [name for name in read_env_file(ENV_FILE, optional=True) if name not in {*settings, *os.environ}]


def _refuse_typo(variable: str) -> None:
    """Names that resemble no setting pass: scripts have their MAILYARD_KEY, and Kubernetes adds its own."""
    known = [name.upper() for name in Settings.model_fields]
    name = variable.removeprefix("MAILYARD_")
    if name == variable or name in known or name.startswith("TEST_"):
        return
    shuffled = [one for one in known if sorted(one) == sorted(name)]
    if meant := shuffled or get_close_matches(name, known, cutoff=0.82):
        raise Misconfigured(f"{variable} is not a setting. Did you mean MAILYARD_{meant[0]}?")

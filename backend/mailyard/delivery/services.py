"""A provider's HTTP API as a transport."""

from functools import partial
from ipaddress import ip_network

from mailyard.clock import Clock
from mailyard.delivery.parcel import Parcel
from mailyard.delivery.throttle import Throttle
from mailyard.delivery.transport import Outcome, Result, Send, Transport, TransportDown
from mailyard.errors import Refusal
from mailyard.mail.dkim import Signer
from mailyard.mail.dns import NameServer
from mailyard.mail.message import Email
from mailyard.mail.way_out import SendGridUrl, SesUrl
from mailyard.providers.email import sendgrid, ses
from mailyard.providers.email.service import Mail, Service
from mailyard.providers.guard import Guard
from mailyard.providers.http import Http
from mailyard.settings import Settings
from mailyard.stores.signals import Signals

Config = ses.Config | sendgrid.Config

_ANYWHERE = (ip_network("0.0.0.0/0"), ip_network("::/0"))
_DEADLINE_SECONDS = 60


class ServiceTransport:
    """Its connections are the HTTP client's, so it is its own session."""

    usable = True

    def __init__(self, service: Service, throttle: Throttle) -> None:
        self._service = service
        self._throttle = throttle

    async def connect(self) -> "ServiceTransport":
        if fault := await self._service.reach():
            raise TransportDown(fault)
        await self._throttle.read_quota()
        return self

    def prepare(self, tenant_id: str, email: Email | Parcel, signer: Signer | None) -> Send:
        signer = signer and signer.for_ses
        if isinstance(email, Parcel):
            return partial(self._send_parcel, email, signer)
        raw = email.to_bytes(None if self._service.signs else signer)
        mail = Mail(email.sender.address, email.to.address, raw, email.trail)
        return partial(self._send, mail, bulk=email.unsubscribe_url is not None)

    def close(self) -> None:
        """Nothing is its own to close."""

    async def _send_parcel(self, parcel: Parcel, signer: Signer | None) -> Outcome:
        try:
            # Signed whoever carries it: the content keeps this form for the next way out that asks.
            raw = await parcel.content.signed(signer, international=False)
        except Refusal as error:
            return Outcome(Result.DEFERRED, f"The message cannot be read: {error.cause}")
        return await self._send(Mail(parcel.sender.address, parcel.recipient, raw, parcel.trail), bulk=False)

    async def _send(self, mail: Mail, *, bulk: bool) -> Outcome:
        service = self._service
        if len(mail.raw) > service.max_bytes:
            sizes = f"it is {len(mail.raw) / 2**20:.1f} MB as sent, and {service.label} takes"
            reply = f"552 5.3.4 The message is too large: {sizes} {service.max_bytes // 2**20} MB."
            return Outcome(Result.REFUSED, reply)
        return await self._throttle.admit(bulk) or await service.send(mail)


def service_transport(config: Config, account: str, http: Http, signals: Signals, clock: Clock) -> Transport:
    """For one event loop. The transports of one `account`, which is its id, share its rate."""
    service: Service
    if isinstance(config, ses.Config):
        service = ses.Ses(config, http, clock)
    else:
        service = sendgrid.SendGrid(config, http, clock)
    return ServiceTransport(service, Throttle(service, account, signals, clock))


def install_config(url: SesUrl | SendGridUrl, settings: Settings) -> Config:
    if isinstance(url, SesUrl):
        return ses.Config(url.region, None, settings.ses_configuration_set, settings.sns_topics, url.rate)
    return sendgrid.Config(url.key, settings.sendgrid_webhook_key, url.rate, url.endpoint)


def install_http(settings: Settings, clock: Clock, deadline: float = _DEADLINE_SECONDS) -> Http:
    """Only for the install's own account. Like its relay, that may be at a private address, such as a VPC
    endpoint's: the operator has named it, and no one else can steer it."""
    return Http(Guard(NameServer(settings.dns_server), _ANYWHERE), deadline=deadline, clock=clock)


def install_service(
    url: SesUrl | SendGridUrl, settings: Settings, signals: Signals, clock: Clock
) -> Transport:
    config = install_config(url, settings)
    return service_transport(config, "install", install_http(settings, clock), signals, clock)

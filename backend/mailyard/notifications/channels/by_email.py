"""How a notice travels as email: signed, with a trail, along the transactional route."""

from dataclasses import replace

from msgspec import structs

from mailyard.delivery.capture import CaptureTransport
from mailyard.delivery.courier import Consignment
from mailyard.delivery.parcel import Parcel
from mailyard.delivery.providers.model import Account
from mailyard.delivery.source import Hold
from mailyard.mail.addresses import parse_named_address
from mailyard.mail.pools import member_for
from mailyard.mail.trail import TRAIL_FIELD, Stream
from mailyard.mail.way_out import Direct
from mailyard.notifications.channels import payloads
from mailyard.notifications.channels.briefing import Briefing
from mailyard.notifications.channels.carriage import Carriage, Origin
from mailyard.notifications.channels.endings import BOUNCED
from mailyard.notifications.model import Notice, Notification, Person
from mailyard.providers.model import Pace
from mailyard.providers.outcome import Outcome, Result


class ByEmail(Carriage):
    def __init__(self, briefing: Briefing, notification: Notification, notice: Notice) -> None:
        super().__init__(briefing, notification, notice)
        assert notification.request.envelope, "The acceptor takes no email without a sender."
        self._sender = parse_named_address(notification.request.envelope.sender)
        desk, route = self.desk, briefing.route(notice)
        self.accounts = list(route.accounts)
        if route.rate_per_minute:
            self.pace = Pace("the transactional route", route.rate_per_minute / 60)
        self._signer = briefing.signer(notice.tenant_id, self._sender, leaving=bool(self.accounts))
        self._marks = desk.senders.trails.of(notice.tenant_id, self._sender, Stream.TRANSACTIONAL, notice.id)
        if len(notice.addresses) == 1:  # Several recipients get the same bytes, and so could share no token.
            notification = _with_field(notification, TRAIL_FIELD, self._marks.trail(0).token)
        self._message = payloads.email(notification, notice, self.content, desk.stores.blobs)
        self.kin = self._sender.domain

    def far_end(self, address: str, account: Account) -> str:
        is_direct = not account.own and isinstance(self.desk.settings.way_out, Direct)
        return address.rpartition("@")[2] if is_direct else ""

    def person(self, address: str) -> Person:
        return structs.replace(self.notification.request.person, email=address)

    def obstacle(self) -> str | None:
        return self._signer.reason if isinstance(self._signer, Hold) else None

    def payload(self, address: str, account: Account | None) -> Consignment:
        assert not isinstance(self._signer, Hold)
        notice = self.notice
        trail = self._marks.trail(notice.addresses.index(address))
        parcel = Parcel(
            notice.id,
            notice.created_at,
            self._sender,
            address,
            self.content.subject,
            self._message,
            trail=trail,
        )
        return Consignment(notice.tenant_id, parcel, self._signer)

    async def keep(self, address: str) -> Outcome:
        mail = self.payload(address, None)
        return await CaptureTransport(self.desk.outbox).prepare(mail.tenant_id, mail.parcel, mail.signer)()

    def tried(self, account: Account, outcome: Outcome) -> None:
        desk, notice = self.desk, self.notice
        if outcome.result is Result.IN_DOUBT and len(self.accounts) > 1:
            desk.routes.pin(notice.id, account)
        if outcome.spent:
            pool = [] if account.own else desk.warm_up.pools[Stream.TRANSACTIONAL]
            source = member_for(notice.id, pool) if pool else None
            self.spent.append(Origin(notice.tenant_id, self._sender.domain, source))

    def refused(self, address: str, outcome: Outcome) -> Outcome:
        return outcome if outcome.ominous else replace(outcome, reply=BOUNCED + outcome.reply)


def _with_field(notification: Notification, name: str, value: str) -> Notification:
    request, envelope = notification.request, notification.request.envelope
    assert envelope
    envelope = structs.replace(envelope, headers={**envelope.headers, name: value})
    return replace(notification, request=structs.replace(request, envelope=envelope))

"""The carriage of each channel. Email's is in `by_email`."""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from msgspec import structs

from mailyard.delivery.providers.kinds import KINDS
from mailyard.delivery.providers.model import Account
from mailyard.notifications.channels import payloads
from mailyard.notifications.channels.briefing import Briefing
from mailyard.notifications.channels.by_email import ByEmail
from mailyard.notifications.channels.carriage import Carriage
from mailyard.notifications.channels.endings import BOUNCED
from mailyard.notifications.model import Notice, Notification, Person
from mailyard.notifications.sms.keywords import Keywords
from mailyard.providers.model import Channel, Hook, Platform, Push, Sms
from mailyard.providers.outcome import Outcome, Result
from mailyard.providers.sms.reports import Keyword
from mailyard.stores.ledger.deliveries import Decision, State
from mailyard.stores.ledger.suppressions import EVERYTHING, Reason, Suppression


class BySms(Carriage):
    def __init__(self, briefing: Briefing, notification: Notification, notice: Notice) -> None:
        super().__init__(briefing, notification, notice)
        self.kin = notification.request.template_id

    def person(self, address: str) -> Person:
        return structs.replace(self.notification.request.person, phone=address)

    def obstacle(self) -> str | None:
        return self.desk.pauses.reason(self.notice.tenant_id, self.kin) if self.kin else None

    def payload(self, address: str, account: Account) -> Sms:
        url = f"{account.callback_url(self.desk.settings.public_url)}?notice={self.notice.id}"
        return Sms(self.notice.id, address, self.content.text, self.notification.expires_at, url)

    async def keep(self, address: str) -> Outcome:
        return self._capture(address, address, self.content.text.encode())

    def refused(self, address: str, outcome: Outcome) -> Outcome:
        desk, tenant_id, now = self.desk, self.notice.tenant_id, self.desk.clock()
        if outcome.opted_out:  # As a STOP, so that a later START lifts it.
            stop = Keyword(f"{self.notice.id} {now.isoformat()}", address, True, now)
            Keywords(desk.stores, desk.events, desk.clock).hear(tenant_id, stop, outcome.reply)
        if not outcome.dead:
            return outcome
        entry = Suppression(address, EVERYTHING, Reason.BOUNCED, now, outcome.reply)
        desk.stores.suppressions.add(tenant_id, Channel.SMS.value, [entry])
        return replace(outcome, reply=BOUNCED + outcome.reply)


class ByPush(Carriage):
    def __init__(self, briefing: Briefing, notification: Notification, notice: Notice) -> None:
        super().__init__(briefing, notification, notice)
        self._targets = self.desk.devices.targets(notice.tenant_id, notice.addresses)

    def group(self, address: str) -> Sequence[Account]:
        target = self._targets.get(address)
        return [account for account in self.accounts if target and account.kind.name == target.platform]

    def own_server(self, address: str) -> str:
        target = self._targets[address]
        return urlsplit(target.token).netloc if target.platform is Platform.WEB else ""

    def dead_end(self, address: str) -> Decision | None:
        if address not in self._targets:
            return Decision(State.SUPPRESSED, "The device is no longer registered.")
        return super().dead_end(address)

    def label(self, address: str) -> str:
        return KINDS[self._targets[address].platform].label

    def payload(self, address: str, account: Account | None) -> Push:
        receipt = self.desk.devices.receipt_url(self.notice.tenant_id, self.notice.id, address)
        return payloads.push(self.notification, self.notice, self.content, self._targets[address], receipt)

    async def keep(self, address: str) -> Outcome:
        shown = payloads.shown(self.payload(address, None))
        return self._capture(address, f"{self.notice.user_id} ({address})", shown)

    def refused(self, address: str, outcome: Outcome) -> Outcome:
        if outcome.dead:
            self.desk.devices.remove_dead(self.notice.tenant_id, address)
        return outcome


class ByWebhook(Carriage):
    def group(self, address: str) -> Sequence[Account]:
        with_url = [account for account in self.accounts if account.config.url]
        return with_url if with_url and not self.own_server(address) else self.accounts

    def own_server(self, address: str) -> str:
        return urlsplit(self.notification.request.person.webhook_url or "").netloc

    def payload(self, address: str, account: Account | None) -> Hook:
        return payloads.hook(self.notification, self.notice, self.content)

    async def keep(self, address: str) -> Outcome:
        hook = self.payload(address, None)
        return self._capture(address, hook.url or address, hook.body)


class ByFeed(Carriage):
    def group(self, address: str) -> Sequence[Account]:
        return ()

    def dead_end(self, address: str) -> None:
        return None

    def payload(self, address: str, account: Account) -> object:
        raise TypeError("The feed has no provider.")

    async def keep(self, address: str) -> Outcome:
        self.desk.history.feed.put(self.notification, self.notice)
        return Outcome(Result.ACCEPTED, "Put in the feed.")


CARRIAGES: dict[Channel, type[Carriage]] = {
    Channel.EMAIL: ByEmail,
    Channel.SMS: BySms,
    Channel.PUSH: ByPush,
    Channel.WEBHOOK: ByWebhook,
    Channel.IN_APP: ByFeed,
}

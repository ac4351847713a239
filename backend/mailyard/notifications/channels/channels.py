"""The front of this part: dead letters, each lane's source, and the test of an account."""

import asyncio

from mailyard.accounts.allowance import Allowance
from mailyard.clock import Clock
from mailyard.delivery.capture import CaptureOutbox
from mailyard.delivery.events import Announcer
from mailyard.delivery.gates import Senders
from mailyard.delivery.providers.providers import Providers
from mailyard.delivery.transport import Transport
from mailyard.delivery.warm_up.warm_up import WarmUp
from mailyard.errors import Unavailable
from mailyard.mail.relay_url import RelayUrl
from mailyard.notifications.channels.dead_letters import DeadLetters
from mailyard.notifications.channels.desk import Desk
from mailyard.notifications.channels.endings import Endings
from mailyard.notifications.channels.fleet import Fleet, Relays
from mailyard.notifications.channels.pusher import Pusher
from mailyard.notifications.channels.source import NoticeSource
from mailyard.notifications.channels.waits import Waits
from mailyard.notifications.devices.devices import Devices
from mailyard.notifications.history.history import History
from mailyard.notifications.people.people import People
from mailyard.notifications.sms.pauses import Pauses
from mailyard.providers.guard import Guard
from mailyard.providers.http import Http
from mailyard.providers.model import Channel, Platform
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores


class Channels:
    def __init__(
        self,
        stores: Stores,
        people: People,
        devices: Devices,
        history: History,
        providers: Providers,
        warm_up: WarmUp,
        waits: Waits,
        pauses: Pauses,
        senders: Senders,
        allowance: Allowance,
        outbox: CaptureOutbox,
        guard: Guard,
        events: Announcer,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self.relay: Relays = _no_client
        self.waits = waits
        self.accounts = providers.accounts
        self.dead_letters = DeadLetters(stores, allowance, clock)
        self._guard = guard
        self._clock = clock
        self._desk = Desk(
            stores,
            self.accounts,
            providers.breakers,
            providers.routes,
            warm_up,
            waits,
            Endings(stores, waits, history, events, clock),
            people,
            devices,
            history,
            pauses,
            senders,
            outbox,
            events,
            settings,
            clock,
        )

    def source(self, channel: Channel, http: Http) -> NoticeSource:
        return NoticeSource(channel, self._desk, self._fleet(http))

    def pusher(self, http: Http) -> Pusher:
        return Pusher(self._desk, self._fleet(http))

    def web_push_key(self, tenant_id: str) -> str | None:
        """The public key that browsers subscribe with. Only the first account is ever used."""
        return next((one.config.public_key for one in self.accounts.of(tenant_id, Platform.WEB)), None)

    def test(self, tenant_id: str, account_id: str) -> str | None:
        """Try an account's credentials, reaching no one. Says what is wrong, if anything is."""
        account = self.accounts.get(tenant_id, account_id)

        async def check() -> str | None:
            http = Http(self._guard, clock=self._clock)
            try:
                return await self._fleet(http).check(account)
            finally:
                await http.close()

        return asyncio.run(check())

    def sweep(self) -> None:
        """Every wait has a timer, so nothing is left over."""

    def _fleet(self, http: Http) -> Fleet:
        return Fleet(http, self.relay, self._desk.stores.signals, self._clock)


def _no_client(_: RelayUrl | None) -> Transport:
    raise Unavailable("This process has no SMTP client.")

"""Notifications: their people, devices, channels and routing."""

from mailyard.clock import Clock
from mailyard.mail.dns import Resolver
from mailyard.new_mail.new_mail import NewMail
from mailyard.notifications.channels.channels import Channels
from mailyard.notifications.devices.devices import Devices
from mailyard.notifications.history.history import History
from mailyard.notifications.people.people import People
from mailyard.notifications.routing.routing import Routing
from mailyard.notifications.sms.callbacks import Callbacks
from mailyard.notifications.sms.pauses import Pauses
from mailyard.settings import Settings
from mailyard.yard.mailboxes import WithMailboxes


class WithNotifications(WithMailboxes):
    def __init__(self, settings: Settings, clock: Clock, resolver: Resolver | None) -> None:
        super().__init__(settings, clock, resolver)
        stores, guard, events = self.stores, self.guard, self.events

        self.people = people = People(stores, guard, events, settings, clock)
        self.devices = devices = Devices(stores, guard, events, settings, clock)
        self.new_mail = NewMail(
            stores.mail,
            self.directory,
            self.mail_sessions,
            devices,
            clock,
            lambda tenant_id: self._hold.is_off() and self.regions.sends(tenant_id),
        )
        self.history = history = History(stores, settings, clock)
        self.sms_pauses = pauses = Pauses(self.stores.database, clock)
        self.channels = Channels(
            stores,
            people,
            devices,
            history,
            self.providers,
            self.warm_up,
            self._waits,
            pauses,
            self.senders,
            self.allowance,
            self.outbox,
            guard,
            events,
            settings,
            clock,
        )
        self.sms_callbacks = Callbacks(stores, self.channels, pauses, events, settings, clock)
        self.routing = Routing(
            stores, people, devices, history, self.variants, self.senders, self.allowance, clock
        )

"""What all three products send through, and sign-up for an account, which needs it."""

from functools import partial

from mailyard.campaigns.capped_contacts import follow_contacts
from mailyard.clock import Clock
from mailyard.delivery.capture import CaptureOutbox
from mailyard.delivery.claims import Claims
from mailyard.delivery.gates import Senders
from mailyard.delivery.letters import Letters
from mailyard.delivery.marketing_cap.cap import MarketingCap
from mailyard.delivery.system_letters import SystemLetters
from mailyard.delivery.trails import Trails
from mailyard.delivery.warm_up.warm_up import WarmUp
from mailyard.entry.entry import Entry
from mailyard.mail.dns import Resolver
from mailyard.settings import Settings
from mailyard.yard.audience import WithAudience


class WithDelivery(WithAudience):
    def __init__(self, settings: Settings, clock: Clock, resolver: Resolver | None) -> None:
        super().__init__(settings, clock, resolver)
        stores, database = self.stores, self.stores.database

        deliveries = stores.deliveries
        self.trails = Trails(stores, self.domains, self.resolver, settings, clock)
        self.senders = Senders(self.domains, self.trails, clock, captured=settings.way_out is None)
        self.claims = Claims(deliveries, stores.leases, clock)
        self.letters = Letters(database, deliveries, stores.timers, self.senders, clock)
        self.system_letters = SystemLetters(stores, self.letters, self.trails, settings, clock)
        self.marketing_cap = MarketingCap(database, clock)
        self._intake.observers.append(partial(follow_contacts, self.marketing_cap))
        self.outbox = CaptureOutbox(database)
        self.warm_up = WarmUp(database, self.domains, settings, clock)
        self.entry = Entry(
            stores,
            self.tenants,
            self.users,
            self.sessions,
            self.system_mail,
            self.limits,
            [self.allowance.enrol, self.warm_up.enrol],
            settings,
            clock,
        )

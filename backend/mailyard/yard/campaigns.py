"""Campaigns, from their checks to their unsubscribes."""

from mailyard.campaigns.ab.trials import Trials
from mailyard.campaigns.admission import Admission
from mailyard.campaigns.campaigns import Campaigns
from mailyard.campaigns.checks import Checks
from mailyard.campaigns.chunks import Chunks
from mailyard.campaigns.copies import Copies
from mailyard.campaigns.copy_erasure import CopyErasure
from mailyard.campaigns.fanout import FanOut
from mailyard.campaigns.firing import Firing
from mailyard.campaigns.guard import RunGuard
from mailyard.campaigns.links import UnsubscribeLinks
from mailyard.campaigns.press import Press
from mailyard.campaigns.reach import Reach
from mailyard.campaigns.reactions import Reactions
from mailyard.campaigns.recipients import Recipients
from mailyard.campaigns.reconciler import Reconciler
from mailyard.campaigns.runs import Runs
from mailyard.campaigns.source import CampaignSource
from mailyard.campaigns.specimens import Specimens
from mailyard.campaigns.tracking.link_domains import LinkDomains
from mailyard.campaigns.tracking.preferences import Preferences as TrackingPreferences
from mailyard.campaigns.tracking.tracking import Tracking
from mailyard.campaigns.unsubscribes import Unsubscribes
from mailyard.campaigns.waves import Waves
from mailyard.campaigns.window import Window
from mailyard.clock import Clock
from mailyard.delivery.lanes import BULK
from mailyard.mail.dns import Resolver
from mailyard.sequences.facts import Facts
from mailyard.settings import Settings
from mailyard.stores.leases.roster import Roster
from mailyard.yard.delivery import WithDelivery


class WithCampaigns(WithDelivery):
    def __init__(self, settings: Settings, clock: Clock, resolver: Resolver | None) -> None:
        super().__init__(settings, clock, resolver)
        stores, database, deliveries = self.stores, self.stores.database, self.stores.deliveries
        events = self.events

        self.run_guard = RunGuard(database, settings)
        self._chunks = chunks = Chunks(
            database, deliveries, self.claims, self.run_guard, self.marketing_cap, events, clock
        )
        dispatchers = (
            None if settings.campaign_window else Roster(stores.leases, self.regions.lease(BULK.topic))
        )
        self._window = window = Window(database, stores.bus, settings.window, clock, dispatchers)
        links = UnsubscribeLinks(stores.vault, settings.public_url)
        self._checks = checks = Checks(
            self.lists,
            self.segments,
            self.members,
            self.templates,
            self.senders,
            self.providers.routes,
            TrackingPreferences(database),
        )
        self.runs = Runs(database, deliveries, clock)
        self.reach = Reach(self.lists, self.segments, self.census, self.members)
        self.reactions = Reactions(database)
        self.trials = Trials(database, clock)
        self.reactions.observers.append(self.trials.observe)
        self.waves = Waves(database, clock)
        link_domains = LinkDomains(database, self.domains, self.resolver, self.guard, settings, clock)
        self.tracking = Tracking(stores, link_domains, self.reactions, chunks, events, clock)
        self.press = Press(self.templates, self.brands, links, self.tracking, clock)
        self.specimens = Specimens(self.templates, self.press, self.members, self.reach)
        self.recipients = Recipients(database, deliveries, self.reactions)
        self.copies = Copies(
            database, self.runs, self.recipients, self.members, self.press, self.trails, self.trials
        )
        self.copy_erasure = CopyErasure(database, stores.jobs, clock)
        self._intake.observers.append(self.copy_erasure.observe)
        admission = Admission(self.allowance, self.reach, clock)
        self.campaigns = Campaigns(database, checks, admission, self.runs, chunks, clock)
        self.lists.guards.append(self.campaigns.refuse_if_list_is_needed)
        self.segments.guards.append(self.campaigns.refuse_if_segment_is_needed)
        self.firing = Firing(database, self.imports, admission, stores.timers, clock)
        self.fan_out = FanOut(database, self.members, window, stores.bus, clock)
        self._facts = facts = Facts(database, deliveries, stores.suppressions, clock)
        self.campaign_source = CampaignSource(
            database,
            self.members,
            self.press,
            chunks,
            window,
            self.trails,
            self.marketing_cap,
            facts.still_due,
            clock,
        )
        self.reconciler = Reconciler(
            database, deliveries, stores.bus, self.runs, chunks, window, self.trials, clock
        )
        self.unsubscribes = Unsubscribes(
            database,
            links,
            stores.suppressions,
            self.tenants,
            self.lists,
            self.runs,
            self.recipients,
            events,
            clock,
        )

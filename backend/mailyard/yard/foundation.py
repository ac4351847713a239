"""The stores, and what every feature may use."""

from dataclasses import replace

from mailyard.clock import Clock
from mailyard.events.events import Events
from mailyard.mail.dns import NameServer, Resolver
from mailyard.monitoring.monitor import Monitor
from mailyard.privacy.opt_outs import HashedSuppressions
from mailyard.providers.guard import Guard
from mailyard.recovery.hold import SendingHold
from mailyard.regions.regions import open_regions
from mailyard.reports.turnover import CountedSuppressions
from mailyard.settings import Settings
from mailyard.stores.adapters import open_stores


class Foundation:
    def __init__(self, settings: Settings, clock: Clock, resolver: Resolver | None) -> None:
        self.settings = settings
        self.clock = clock
        self.resolver = resolver or NameServer(settings.dns_server)
        self.regions = regions = open_regions(open_stores(settings, clock), settings.region, clock)
        database = regions.stores.database
        counted = CountedSuppressions(regions.stores.suppressions, database, clock)
        self._suppressions = suppressions = HashedSuppressions(counted, regions.stores.vault, database, clock)
        self.stores = stores = replace(regions.stores, suppressions=suppressions)

        self.guard = guard = Guard(self.resolver, settings.allow_networks)
        self.events = Events(stores, guard, clock)
        self.monitor = Monitor(stores, settings.data_dir, clock)
        self._hold = SendingHold(database, clock)

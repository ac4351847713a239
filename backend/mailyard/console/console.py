"""The parts of the console, wired together."""

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.operators import Operators
from mailyard.audience.lists import Lists
from mailyard.campaigns.catalogue import Catalogue
from mailyard.campaigns.recipients import Recipients
from mailyard.campaigns.reconciler import Reconciler
from mailyard.campaigns.runs import Runs
from mailyard.campaigns.specimens import Specimens
from mailyard.clock import Clock
from mailyard.console.audit_trail import AuditTrail
from mailyard.console.dead_letters import DeadLetterOffice
from mailyard.console.decisions import Decisions
from mailyard.console.dossiers import Dossiers
from mailyard.console.machinery import Machinery
from mailyard.console.messages.automated import CampaignMail, LetterMail, NotificationMail
from mailyard.console.messages.finder import Finder
from mailyard.console.messages.hosted import HostedMail
from mailyard.console.roll import Roll
from mailyard.console.ways_out import WaysOut
from mailyard.deliverability.feedback.ties import Ties
from mailyard.delivery.warm_up.warm_up import WarmUp
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.screening.quarantine import Quarantine
from mailyard.mailboxes.sending.outgoing import Records
from mailyard.monitoring.bulletins import Bulletins
from mailyard.notifications.history.history import History
from mailyard.regions.regions import Regions
from mailyard.sequences.people import Enrolled
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores
from mailyard.stores.bus.dead_letters import DeadLetters
from mailyard.usage.usage import Usage


class Console:
    def __init__(
        self,
        stores: Stores,
        regions: Regions,
        usage: Usage,
        warm_up: WarmUp,
        lists: Lists,
        specimens: Specimens,
        recipients: Recipients,
        reconciler: Reconciler,
        enrolled: Enrolled,
        history: History,
        directory: Directory,
        quarantine: Quarantine,
        ties: Ties,
        settings: Settings,
        clock: Clock,
    ) -> None:
        database, deliveries = stores.database, stores.deliveries
        audit, bulletins = AuditLog(database, clock), Bulletins(stores.signals, settings.data_dir)
        self.operators = Operators(database, clock)
        self.roll = Roll(database, usage, settings, clock)
        self.decisions = Decisions(self.roll, usage.standings, warm_up, audit)
        self.dossiers = Dossiers(database, lists, Catalogue(database), specimens, audit)
        self.machinery = Machinery(stores, bulletins, reconciler, regions, audit, clock)
        self.dead_letters = DeadLetterOffice(DeadLetters(stores.bus, clock), audit)
        self.ways_out = WaysOut(stores, warm_up, settings, audit)
        self.audit_trail = AuditTrail(database)
        self.finder = Finder(
            stores,
            ties,
            CampaignMail(database, Runs(database, deliveries, clock), recipients, enrolled),
            NotificationMail(database, deliveries, history),
            LetterMail(database, deliveries),
            HostedMail(stores, directory, Records(stores, clock), quarantine),
            audit,
        )

"""One install: its stores, and each feature wired to the stores that it needs.

Pages, API routes, commands and roles all reach the features through a `Yard`.
"""

from dataclasses import replace
from functools import partial

from mailyard.accounts.allowance import Allowance
from mailyard.accounts.api_keys import ApiKeys
from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.factors.factors import Factors
from mailyard.accounts.limits import RateLimits
from mailyard.accounts.links import SignInLinks
from mailyard.accounts.session_list import SessionList, end_sessions
from mailyard.accounts.sessions import Sessions
from mailyard.accounts.system_mail import SystemMail
from mailyard.accounts.tenants import Tenants
from mailyard.accounts.users import Users
from mailyard.audience.bulk import BULK_EDIT_JOB, BulkEdits
from mailyard.audience.changes import Changer
from mailyard.audience.contacts import Contacts
from mailyard.audience.exports import Exports
from mailyard.audience.imports.imports import Imports
from mailyard.audience.imports.job import ImportJob
from mailyard.audience.imports.records import IMPORT_JOB
from mailyard.audience.intake import Intake
from mailyard.audience.lists import PURGE_JOB, Lists
from mailyard.audience.members import Members
from mailyard.audience.search import Search
from mailyard.audience.segments.census import Census
from mailyard.audience.segments.segments import Segments
from mailyard.audience.suppression_list import SuppressionList
from mailyard.campaigns.ab.trials import Trials
from mailyard.campaigns.admission import Admission
from mailyard.campaigns.campaigns import Campaigns
from mailyard.campaigns.capped_contacts import follow_contacts
from mailyard.campaigns.catalogue import Catalogue
from mailyard.campaigns.checks import Checks
from mailyard.campaigns.chunks import Chunks
from mailyard.campaigns.copies import Copies
from mailyard.campaigns.copy_erasure import CUT_JOB, CopyErasure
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
from mailyard.clock import Clock, system_clock
from mailyard.console.console import Console
from mailyard.deliverability.feedback.feedback import Feedback
from mailyard.deliverability.outlook import Outlooks
from mailyard.deliverability.preflight.outlet import outlet_of
from mailyard.deliverability.preflight.preflight import Preflight
from mailyard.deliverability.ses_set_up import SesSetUp
from mailyard.delivery.capture import CaptureOutbox
from mailyard.delivery.claims import Claims
from mailyard.delivery.gates import Senders
from mailyard.delivery.lanes import BULK
from mailyard.delivery.letters import Letters
from mailyard.delivery.marketing_cap.cap import MarketingCap
from mailyard.delivery.providers.providers import Providers
from mailyard.delivery.system_letters import SystemLetters
from mailyard.delivery.trails import Trails
from mailyard.delivery.warm_up.warm_up import WarmUp
from mailyard.domains.domains import Domains
from mailyard.entry.entry import Entry
from mailyard.events.events import Events
from mailyard.mail.dns import NameServer, Resolver
from mailyard.mailboxes.access.app_passwords import AppPasswords
from mailyard.mailboxes.access.credentials import Credentials
from mailyard.mailboxes.access.downloads import Downloads
from mailyard.mailboxes.access.session_list import end_mail_sessions
from mailyard.mailboxes.access.sessions import MailSessions
from mailyard.mailboxes.collector import Collector
from mailyard.mailboxes.contents import Contents
from mailyard.mailboxes.directory.aliases import Aliases
from mailyard.mailboxes.directory.directory import ERASE_JOB, SET_UP_JOB, Directory
from mailyard.mailboxes.directory.routes import Routes
from mailyard.mailboxes.echoes import Echoes
from mailyard.mailboxes.erasure import erase
from mailyard.mailboxes.folders import Folders
from mailyard.mailboxes.ingest import Ingest
from mailyard.mailboxes.moving.imports import MAIL_IMPORT_JOB
from mailyard.mailboxes.moving.moving import Moving
from mailyard.mailboxes.preferences.preferences import Preferences
from mailyard.mailboxes.preferences.vacation import Responder
from mailyard.mailboxes.reader import Reader
from mailyard.mailboxes.reception import tables  # noqa: F401  The MX wires the rest of reception itself.
from mailyard.mailboxes.screening.screening import Screening
from mailyard.mailboxes.search.search import MailSearch
from mailyard.mailboxes.sending.outgoing import Records
from mailyard.mailboxes.sending.sending import Sending
from mailyard.mailboxes.snoozes import Snoozes
from mailyard.mailboxes.writer import Writer
from mailyard.monitoring.monitor import Monitor
from mailyard.new_mail.new_mail import NewMail
from mailyard.notifications.channels.channels import Channels
from mailyard.notifications.channels.waits import Waits
from mailyard.notifications.devices.devices import Devices
from mailyard.notifications.history.history import History
from mailyard.notifications.people.people import People
from mailyard.notifications.routing.routing import Routing
from mailyard.notifications.sms.callbacks import Callbacks
from mailyard.notifications.sms.pauses import Pauses
from mailyard.payments.payments import STRIPE_EVENT_JOB, Payments
from mailyard.privacy.opt_outs import HashedSuppressions
from mailyard.privacy.privacy import Privacy
from mailyard.providers.guard import Guard
from mailyard.recovery.hold import SendingHold
from mailyard.recovery.recovery import Recovery
from mailyard.regions.regions import open_regions
from mailyard.replies.replies import Replies
from mailyard.reports.reports import Reports
from mailyard.reports.turnover import CountedSuppressions, count_members
from mailyard.sequences.checks import SequenceChecks
from mailyard.sequences.facts import Facts
from mailyard.sequences.guard import SequenceGuard
from mailyard.sequences.people import Enrolled
from mailyard.sequences.sequences import Sequences
from mailyard.sequences.stepper import Stepper
from mailyard.sequences.triggers import Triggers
from mailyard.settings import Settings
from mailyard.signup.confirming import SignUps
from mailyard.signup.consents import Consents
from mailyard.signup.forms import Forms
from mailyard.signup.limits import SourceLimits
from mailyard.signup.links import ConfirmLinks
from mailyard.signup.rejoining import Rejoining
from mailyard.signup.requests import SignUpRequests
from mailyard.stores.adapters import open_stores
from mailyard.stores.jobs.queue import Handler
from mailyard.stores.leases.roster import Roster
from mailyard.team.holdings import Holdings
from mailyard.team.team import Team
from mailyard.templates.autosave.copies import WorkingCopies
from mailyard.templates.brand import Brands
from mailyard.templates.design.gallery import Gallery
from mailyard.templates.images.library import Images
from mailyard.templates.templates import Templates
from mailyard.templates.variants import Variants
from mailyard.tenancy.tenancy import Tenancy
from mailyard.usage.usage import Usage


class Yard:
    def __init__(
        self, settings: Settings, clock: Clock = system_clock, resolver: Resolver | None = None
    ) -> None:
        self.settings = settings
        self.clock = clock
        self.resolver = resolver or NameServer(settings.dns_server)
        self.regions = regions = open_regions(open_stores(settings, clock), settings.region, clock)
        database = regions.stores.database
        counted = CountedSuppressions(regions.stores.suppressions, database, clock)
        suppressions = HashedSuppressions(counted, regions.stores.vault, database, clock)
        self.stores = stores = replace(regions.stores, suppressions=suppressions)

        self.guard = guard = Guard(self.resolver, settings.allow_networks)
        self.events = events = Events(stores, guard, clock)
        self.monitor = Monitor(stores, settings.data_dir, clock)
        hold = SendingHold(database, clock)

        # Accounts
        self.system_mail = SystemMail(stores.timers, stores.vault, settings, clock)
        self.limits = RateLimits(stores.signals, clock, settings.api_rate_limit, settings.trusted_networks)
        self.tenants = Tenants(database, clock)
        self.usage = Usage(stores, self.system_mail, settings, clock)
        self.allowance: Allowance = self.usage.limiter
        self.audit = AuditLog(database, clock)
        self.factors = Factors(
            database, stores.vault, self.system_mail, [end_sessions, end_mail_sessions], clock
        )
        self.sessions = Sessions(database, clock)
        self.session_list = SessionList(database, clock)
        self.users = Users(database, self.sessions, self.limits, clock)
        self.sign_in_links = SignInLinks(database, self.tenants, self.sessions, clock)
        self.api_keys = ApiKeys(database, clock)

        # Providers and domains
        waits = Waits(database, stores.timers, clock)
        self.providers = providers = Providers(stores, waits.wake, guard, settings, clock)
        outlet, own_relays = outlet_of(settings), providers.routes.own_relays
        self.domains = Domains(
            database, stores.vault, self.resolver, clock, outlet, own_relays, settings.mail_host
        )

        # Audience
        self.lists = Lists(database, stores.jobs, clock)
        self.segments = Segments(database, self.lists, Catalogue(database).name_of, clock)
        self.lists.guards.append(self.segments.refuse_if_list_is_needed)
        self.census = Census(database, stores.suppressions, self.segments, clock)
        self.members = Members(database, stores.suppressions, clock)
        intake = Intake(database, stores.suppressions, self.allowance, clock)
        intake.observers.append(partial(count_members, database, clock))
        self.contacts = Contacts(database, stores.suppressions, intake, self.lists, clock)
        self.search = Search(database, stores.suppressions, self.lists, self.census)
        changer = Changer(database, intake, self.lists, clock)
        self.bulk_edits = BulkEdits(database, stores.jobs, self.search, changer, clock)
        self.exports = Exports(self.search, self.members)
        self.suppression_list = SuppressionList(stores.suppressions, self.lists, events, self.audit, clock)
        self.imports = Imports(database, stores.blobs, stores.jobs, self.lists, clock)

        # Templates
        self.images = Images(database, stores.blobs, settings.public_url, clock)
        self.brands = Brands(database, self.images)
        self.templates = Templates(database, clock)
        self.gallery = Gallery(self.templates, self.brands, self.images)
        self.working_copies = WorkingCopies(database, clock)
        self.variants = Variants(self.templates, clock)

        # Delivery
        deliveries = stores.deliveries
        self.trails = Trails(stores, self.domains, self.resolver, settings, clock)
        self.senders = Senders(self.domains, self.trails, clock, captured=settings.way_out is None)
        self.claims = Claims(deliveries, stores.leases, clock)
        self.letters = Letters(database, deliveries, stores.timers, self.senders, clock)
        self.system_letters = SystemLetters(stores, self.letters, self.trails, settings, clock)
        self.marketing_cap = MarketingCap(database, clock)
        intake.observers.append(partial(follow_contacts, self.marketing_cap))
        self.outbox = CaptureOutbox(database)
        self.warm_up = WarmUp(database, self.domains, settings, clock)
        self_serve = [self.allowance.enrol, self.warm_up.enrol]
        self.entry = Entry(
            stores,
            self.tenants,
            self.users,
            self.sessions,
            self.system_mail,
            self.limits,
            self_serve,
            settings,
            clock,
        )

        # Campaigns
        self.run_guard = RunGuard(database, settings)
        chunks = Chunks(database, deliveries, self.claims, self.run_guard, self.marketing_cap, events, clock)
        dispatchers = None if settings.campaign_window else Roster(stores.leases, regions.lease(BULK.topic))
        window = Window(database, stores.bus, settings.window, clock, dispatchers)
        links = UnsubscribeLinks(stores.vault, settings.public_url)
        checks = Checks(
            self.lists,
            self.segments,
            self.members,
            self.templates,
            self.senders,
            providers.routes,
            TrackingPreferences(database),
        )
        self.runs = Runs(database, deliveries, clock)
        self.reach = Reach(self.lists, self.segments, self.census, self.members)
        self.reactions = Reactions(database)
        self.trials = Trials(database, clock)
        self.reactions.observers.append(self.trials.observe)
        self.waves = Waves(database, clock)
        link_domains = LinkDomains(database, self.domains, self.resolver, guard, settings, clock)
        self.tracking = Tracking(stores, link_domains, self.reactions, chunks, events, clock)
        self.press = Press(self.templates, self.brands, links, self.tracking, clock)
        self.specimens = Specimens(self.templates, self.press, self.members, self.reach)
        self.recipients = Recipients(database, deliveries, self.runs, self.reactions)
        self.copies = Copies(
            database, self.runs, self.recipients, self.members, self.press, self.trails, self.trials
        )
        self.copy_erasure = CopyErasure(database, stores.jobs, clock)
        intake.observers.append(self.copy_erasure.observe)
        admission = Admission(self.allowance, self.reach, clock)
        self.campaigns = Campaigns(database, checks, admission, self.runs, chunks, clock)
        self.lists.guards.append(self.campaigns.refuse_if_list_is_needed)
        self.segments.guards.append(self.campaigns.refuse_if_segment_is_needed)
        self.firing = Firing(database, self.imports, admission, stores.timers, clock)
        self.fan_out = FanOut(database, self.members, window, stores.bus, clock)
        facts = Facts(database, deliveries, stores.suppressions, clock)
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

        # Mailboxes
        self.contents = contents = Contents(stores.blobs)
        self.reader = reader = Reader(stores.mail, self.allowance)
        self.writer = writer = Writer(stores.mail, contents, stores.signals, stores.bus, clock)
        self.folders = Folders(stores.mail, writer)
        self.directory = directory = Directory(database, self.folders, stores.jobs, self.allowance, clock)
        self.aliases = Aliases(database, clock)
        self.routes = Routes(database, clock)
        self.app_passwords = AppPasswords(database, clock)
        self.credentials = Credentials(
            database, directory, self.app_passwords, self.limits, regions.require, clock
        )
        self.mail_sessions = MailSessions(database, self.credentials, clock)
        self.downloads = Downloads(stores.vault, directory, reader, contents, clock)
        self.snoozes = Snoozes(database, stores.timers, directory, reader, writer, clock)
        self.mail_search = MailSearch(stores, directory, reader, contents)
        self.screening = screening = Screening(stores, directory, reader, contents, settings, clock)
        self.sending = sending = Sending(
            stores,
            directory,
            self.aliases,
            self.routes,
            reader,
            writer,
            contents,
            screening,
            self.senders,
            self.allowance,
            self.letters,
            events,
            settings,
            clock,
        )
        self.preferences = Preferences(database, reader)
        self.responder = Responder(database, self.aliases, sending, clock)
        keepers = {"qua": screening.holds, "upl": sending.holds, "out": sending.holds}
        self.moving = Moving(stores, directory, reader, writer, guard, clock)
        keepers["mim"] = self.moving.imports.holds
        self.collector = Collector(stores.blobs, stores.bus, stores.mail, keepers)
        self.ingest = Ingest(
            stores.mail,
            directory,
            contents,
            screening,
            self.preferences,
            self.responder,
            writer,
            self.collector,
            Echoes(stores, Records(stores, clock)),
            events,
        )

        # The team
        holdings = Holdings(database, directory, self.preferences, sending.outbox, clock)
        further = [partial(self.allowance.enrol, further=True), self.warm_up.enrol]
        self.team = Team(
            stores, holdings, self.system_mail, self.limits, self.allowance, further, settings, clock
        )

        # Notifications
        self.people = people = People(stores, guard, events, settings, clock)
        self.devices = devices = Devices(stores, guard, events, settings, clock)
        self.new_mail = NewMail(
            stores.mail,
            directory,
            self.mail_sessions,
            devices,
            clock,
            lambda tenant_id: hold.is_off() and regions.sends(tenant_id),
        )
        self.history = history = History(stores, settings, clock)
        self.sms_pauses = pauses = Pauses(database, clock)
        self.channels = Channels(
            stores,
            people,
            devices,
            history,
            providers,
            self.warm_up,
            waits,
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

        # Sign-up
        self.forms = Forms(database, self.lists, self.senders, settings.public_url, clock)
        self.lists.guards.append(self.forms.refuse_if_list_is_needed)
        self.consents = Consents(database, clock)
        confirm_links = ConfirmLinks(stores.vault, settings.public_url)
        sources = SourceLimits(stores.signals, settings.trusted_networks, clock)
        self.sign_up_requests = SignUpRequests(
            stores,
            self.forms,
            self.brands,
            self.senders,
            self.letters,
            confirm_links,
            sources,
            self.allowance,
            clock,
        )
        self.unsubscribes.observers.append(self.sign_up_requests.void_rejoining)
        rejoining = Rejoining(stores, self.lists, people.categories, clock)
        self.sign_ups = SignUps(stores, intake, self.consents, rejoining, confirm_links, events, clock)

        # Deliverability
        self.feedback = Feedback(
            stores,
            self.runs,
            chunks,
            self.run_guard,
            self.unsubscribes,
            self.letters,
            contents,
            events,
            settings,
            clock,
        )
        ties, doubts = self.feedback.ties, self.feedback.doubts
        self.replies = Replies(
            stores, ties, doubts, self.runs, self.reactions, self.copies, contents, self.routes
        )
        self.ingest.listeners.append(self.replies.hear)
        self.outlooks = Outlooks(providers, self.warm_up, self.reach)
        self.ses_set_up = SesSetUp(
            database, providers, self.domains, self.letters, self.feedback.evidence, settings.public_url
        )
        self.preflight = Preflight(self.domains, providers.routes, self.resolver, settings, clock)

        # Reports
        triggers = Triggers(database, clock)
        self.enrolments = Enrolled(database, triggers, facts, clock)
        self.reports = Reports(
            stores,
            self.lists,
            self.consents,
            self.runs,
            self.recipients,
            self.tracking,
            self.enrolments,
            history,
            settings,
            clock,
        )
        intake.observers.append(self.reports.addresses.observe)
        self.feedback.observers.append(self.reports.tallies.count_facts)
        self.feedback.observers.append(self.usage.meter.count)
        self.reactions.observers.append(self.reports.tallies.count_reactions)

        # Sequences. Their observers come last, since their lock does.
        tracked = self.tracking.preferences
        sequence_checks = SequenceChecks(checks, self.lists, self.segments, self.forms, tracked)
        self.sequences = Sequences(database, sequence_checks, self.templates, clock)
        self.stepper = Stepper(
            database, facts, SequenceGuard(database, self.run_guard, clock), window, self.allowance, clock
        )
        intake.observers.append(triggers.on_audience)
        self.sign_ups.observers.append(triggers.on_sign_up)
        self.reactions.observers.append(triggers.on_reactions)
        self.lists.guards.append(self.sequences.refuse_if_needed)
        self.segments.guards.append(self.sequences.refuse_if_needed)
        self.forms.guards.append(self.sequences.refuse_if_form_is_needed)

        self.console = Console(
            stores,
            regions,
            self.usage,
            self.warm_up,
            self.lists,
            self.specimens,
            self.recipients,
            self.reconciler,
            self.enrolments,
            history,
            directory,
            screening.quarantine,
            ties,
            settings,
            clock,
        )

        self.privacy = Privacy(
            stores,
            suppressions,
            intake,
            self.imports,
            self.runs,
            chunks,
            history,
            directory,
            writer,
            contents,
            self.mail_search,
            events.posts,
            clock,
        )

        handlers: dict[str, Handler] = {
            **self.privacy.handlers,
            IMPORT_JOB: ImportJob(database, stores.blobs, intake, clock),
            BULK_EDIT_JOB: self.bulk_edits.run,
            MAIL_IMPORT_JOB: self.moving.mover.run,
            CUT_JOB: self.copy_erasure.run,
            PURGE_JOB: self.lists.purge,
            SET_UP_JOB: directory.finish_creating,
            ERASE_JOB: partial(erase, stores.mail, contents, self.mail_search),
        }
        self.payments: Payments | None = None
        if settings.stripe_key:
            self.payments = Payments(
                stores, self.tenants, self.usage, self.system_mail, hold.is_off, settings, clock
            )
            handlers[STRIPE_EVENT_JOB] = self.payments.follow_event
        self.recovery = Recovery(
            stores, hold, self.campaigns, self.sequences, directory, writer, self.payments, self.audit, clock
        )
        suspend = self.usage.standings.suspend
        farewells = [self.payments.close_account] if self.payments else []
        self.tenancy = Tenancy(stores, directory, self.moving, handlers, suspend, farewells, clock)
        self.privacy.archives.append(self.tenancy.exports.discard_finished)
        self.job_handlers = {kind: regions.job(handler) for kind, handler in self.tenancy.handlers.items()}

    def close(self) -> None:
        self.regions.close()
        self.stores.close()

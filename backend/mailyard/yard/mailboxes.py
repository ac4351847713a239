"""Mailboxes, and the team whose members hold them."""

from functools import partial

from mailyard.accounts.tenants import Enrol
from mailyard.clock import Clock
from mailyard.mail.dns import Resolver
from mailyard.mailboxes.access.app_passwords import AppPasswords
from mailyard.mailboxes.access.credentials import Credentials
from mailyard.mailboxes.access.downloads import Downloads
from mailyard.mailboxes.access.sessions import MailSessions
from mailyard.mailboxes.collector import Collector
from mailyard.mailboxes.contents import Contents
from mailyard.mailboxes.directory.aliases import Aliases
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.directory.routes import Routes
from mailyard.mailboxes.echoes import Echoes
from mailyard.mailboxes.folders import Folders
from mailyard.mailboxes.ingest import Ingest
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
from mailyard.settings import Settings
from mailyard.team.holdings import Holdings
from mailyard.team.team import Team
from mailyard.yard.campaigns import WithCampaigns


class WithMailboxes(WithCampaigns):
    def __init__(self, settings: Settings, clock: Clock, resolver: Resolver | None) -> None:
        super().__init__(settings, clock, resolver)
        stores, database, events = self.stores, self.stores.database, self.events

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
            database, directory, self.app_passwords, self.limits, self.regions.require, clock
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
        self.moving = Moving(stores, directory, reader, writer, self.guard, clock)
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
        further: list[Enrol] = [partial(self.allowance.enrol, further=True), self.warm_up.enrol]
        self.team = Team(
            stores, holdings, self.system_mail, self.limits, self.allowance, further, settings, clock
        )

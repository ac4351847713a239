"""One install: its stores, and each feature wired to the stores that it needs.

Pages, API routes, commands and roles all reach the features through a `Yard`. It is built in layers, each
of which extends the one before, and so can use no feature of a later one:

    foundation, accounts, audience, delivery, campaigns, mailboxes, notifications, responses, reports

The last layer is here. It has what spans every product: the console, privacy, payments, tenancy and jobs.
"""

from functools import partial

from mailyard.audience.bulk import BULK_EDIT_JOB
from mailyard.audience.imports.job import ImportJob
from mailyard.audience.imports.records import IMPORT_JOB
from mailyard.audience.lists import PURGE_JOB
from mailyard.campaigns.copy_erasure import CUT_JOB
from mailyard.clock import Clock, system_clock
from mailyard.console.console import Console
from mailyard.mail.dns import Resolver
from mailyard.mailboxes.directory.directory import ERASE_JOB, SET_UP_JOB
from mailyard.mailboxes.erasure import erase
from mailyard.mailboxes.moving.imports import MAIL_IMPORT_JOB
from mailyard.payments.payments import STRIPE_EVENT_JOB, Payments
from mailyard.privacy.privacy import Privacy
from mailyard.recovery.recovery import Recovery
from mailyard.settings import Settings
from mailyard.stores.jobs.queue import Handler
from mailyard.tenancy.tenancy import Tenancy
from mailyard.yard.reports import WithReports


class Yard(WithReports):
    def __init__(
        self, settings: Settings, clock: Clock = system_clock, resolver: Resolver | None = None
    ) -> None:
        super().__init__(settings, clock, resolver)
        stores, regions, history = self.stores, self.regions, self.history
        directory, intake, writer = self.directory, self._intake, self.writer
        contents, hold = self.contents, self._hold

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
            self.screening.quarantine,
            self.feedback.ties,
            settings,
            clock,
        )

        self.privacy = Privacy(
            stores,
            self._suppressions,
            intake,
            self.imports,
            self.runs,
            self._chunks,
            history,
            directory,
            writer,
            contents,
            self.mail_search,
            self.events.posts,
            clock,
        )

        handlers: dict[str, Handler] = {
            **self.privacy.handlers,
            IMPORT_JOB: ImportJob(self.stores.database, stores.blobs, intake, clock),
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

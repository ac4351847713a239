"""The parts of privacy, wired together."""

from collections.abc import Callable

from mailyard.accounts.audit.log import AuditLog
from mailyard.audience.imports.imports import Imports
from mailyard.audience.intake import Intake
from mailyard.campaigns.chunks import Chunks
from mailyard.campaigns.runs import Runs
from mailyard.clock import Clock
from mailyard.delivery.chores import Chores
from mailyard.delivery.claims import Claims
from mailyard.events.posts import Posts
from mailyard.mailboxes.contents import Contents
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.search.search import MailSearch
from mailyard.mailboxes.writer import Writer
from mailyard.notifications.history.history import History
from mailyard.privacy.case import Case, Wait
from mailyard.privacy.erasure import Erasure, Steps
from mailyard.privacy.export import Export
from mailyard.privacy.holdings.audience import Audience
from mailyard.privacy.holdings.campaigns import Campaigns
from mailyard.privacy.holdings.mail import HostedMail
from mailyard.privacy.holdings.notifications import Notifications
from mailyard.privacy.holdings.outbox import Outbox
from mailyard.privacy.holdings.traces import Traces
from mailyard.privacy.opt_outs import HashedSuppressions
from mailyard.privacy.requests import Kind, Requests
from mailyard.privacy.retention.deliveries import DeliveryRecords
from mailyard.privacy.retention.expiry import Expiry
from mailyard.privacy.retention.policies import RETENTION_JOB, Policies
from mailyard.stores.adapters import Stores
from mailyard.stores.jobs.queue import Handler


class Privacy:
    def __init__(
        self,
        stores: Stores,
        suppressions: HashedSuppressions,
        intake: Intake,
        imports: Imports,
        runs: Runs,
        chunks: Chunks,
        history: History,
        directory: Directory,
        writer: Writer,
        contents: Contents,
        search: MailSearch,
        posts: Posts,
        clock: Clock,
    ) -> None:
        self.requests = requests = Requests(stores, clock)
        self.archives: list[Callable[[str], bool]] = []
        """Each deletes a tenant's archives, which may hold the person. False if one is left."""
        self.retention = Policies(stores.database, stores.jobs, clock)
        self.chores = chores = Chores(stores.database, stores.deliveries, clock)
        pseudonyms, audit = suppressions.pseudonyms, AuditLog(stores.database, clock)
        intake.greeters.append(suppressions.reveal)
        audience = Audience(stores, intake, imports)
        campaigns = Campaigns(
            stores, chunks, Claims(stores.deliveries, stores.leases, clock), chores, pseudonyms
        )
        chores.moved.append(campaigns.recount)
        notifications = Notifications(stores, history, pseudonyms, clock)
        mail = HostedMail(stores, directory, writer, contents, search)
        traces = Traces(stores, suppressions, posts, chores, audit, clock)

        listings = {
            "contacts": audience.contacts,
            "lists": audience.memberships,
            "sign_ups": audience.sign_ups,
            "engagement": audience.engagement,
            "sequences": audience.enrolments,
            "rejected_rows": audience.rejected_rows,
            "campaigns": campaigns.messages,
            "users": notifications.users,
            "devices": notifications.devices,
            "feed": notifications.feed,
            "notifications": notifications.messages,
            "sms_keywords": notifications.keywords,
            "suppressions": traces.opt_outs,
            "feedback": traces.feedback,
            "single_messages": traces.letters,
            "webhook_events": traces.events,
            "audit_log": traces.audit_entries,
            "mailboxes": mail.accounts,
        }
        stages: list[Steps] = [
            {  # Nothing new goes to them after these.
                "hashes": traces.shield_opt_outs,
                "letters": traces.erase_letters,
                "contact": audience.erase_contact,
                "users": notifications.erase_users,
            },
            {
                "imports": audience.erase_imports,
                "notifications": notifications.erase,
                "campaigns": campaigns.erase,
                "quarantine": mail.erase_quarantined,
                "mailbox": mail.erase_mailbox,
                "outbox": Outbox(stores, contents, pseudonyms).erase,
                "correspondence": mail.erase_correspondence,
            },
            {"ledger": traces.erase_ledger},
            {  # What the mail that was waited for may still have added.
                "copies": traces.erase_copies,
                "reports": traces.erase_reports,
                "events": traces.erase_events,
                "suppressions": traces.hide_opt_outs,
                "audit": traces.erase_audit,
                "exports": self._erase_exports,
            },
        ]
        expiry = Expiry(
            stores, self.retention, DeliveryRecords(stores, runs, chores, clock), mail, audit, clock
        )
        self.handlers: dict[str, Handler] = {
            Kind.EXPORT.job: Export(requests, stores.blobs, listings, mail.files, clock).run,
            Kind.ERASURE.job: Erasure(requests, stages).run,
            RETENTION_JOB: expiry.run,
        }

    def sweep(self) -> None:
        self.chores.sweep()
        self.requests.sweep()
        self.retention.sweep()

    def _erase_exports(self, case: Case) -> None:
        self.requests.expire_exports_of(case.tenant_id, case.subject)
        for discard in self.archives:
            if not discard(case.tenant_id):
                raise Wait("an export of the workspace")

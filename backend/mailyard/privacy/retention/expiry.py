"""The job that applies a tenant's retention. What it has deleted is its checkpoint."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec import json
from sqlalchemy import select

from mailyard.accounts.audit.log import AuditLog
from mailyard.audience import consent_erasure
from mailyard.audience.consent_tables import sign_ups
from mailyard.audience.tables import lists, memberships
from mailyard.clock import Clock
from mailyard.mailboxes.arrivals import Arrival
from mailyard.mailboxes.screening.tables import quarantined
from mailyard.privacy.case import pages, read
from mailyard.privacy.holdings.mail import HostedMail, mailboxes_of
from mailyard.privacy.retention.deliveries import DeliveryRecords
from mailyard.privacy.retention.policies import Policies
from mailyard.providers.model import Channel
from mailyard.stores.adapters import Stores
from mailyard.stores.jobs.queue import Interrupted, Job
from mailyard.stores.ledger.suppressions import EMAIL, Reason, Removal
from mailyard.stores.mailboxes.records import Role

Checkpoint = Callable[[], None]
_NOT_YET_DONE_WITH = (Role.DRAFTS, Role.SCHEDULED, Role.SNOOZED)
_AT_ONCE = 200


@dataclass(frozen=True, eq=False)
class Expiry:
    stores: Stores
    policies: Policies
    deliveries: DeliveryRecords
    mail: HostedMail
    audit: AuditLog
    clock: Clock

    def run(self, job: Job) -> None:
        policy = self.policies.get(job.tenant_id)

        def checkpoint() -> None:
            job.checkpoint()
            if self.policies.get(job.tenant_id) != policy:  # A period that was a mistake stops at once.
                raise Interrupted

        for days, expire in (
            (policy.audit_days, self._audit),
            (policy.consent_days, self._consent),
            (policy.suppression_days, self._suppressions),
            (policy.mail_days, self._mail),
            (policy.delivery_days, self.deliveries.expire),
        ):
            if days:
                expire(job.tenant_id, self.clock() - timedelta(days=days), checkpoint)
        self.policies.note_applied(job.tenant_id)

    def _audit(self, tenant_id: str, before: datetime, checkpoint: Checkpoint) -> None:
        while self.audit.expire(tenant_id, before):
            checkpoint()

    def _consent(self, tenant_id: str, before: datetime, checkpoint: Checkpoint) -> None:
        """The proof goes. People stay on their lists, with the time and the source of their consent."""
        database = self.stores.database
        old = select(sign_ups.c.id).filter_by(tenant_id=tenant_id).where(sign_ups.c.confirmed_at < before)
        for rows in pages(database, old, sign_ups.c.id, checkpoint, size=50):
            with database.write() as connection:
                consent_erasure.forget(connection, [row.id for row in rows])
        for one in read(database, select(lists.c.id).filter_by(tenant_id=tenant_id)):
            proved = (
                memberships.c.list_id == one["id"],
                memberships.c.consent_at < before,
                memberships.c.consent_ip != "",
            )
            for rows in pages(
                database, select(memberships.c.address).where(*proved), memberships.c.address, checkpoint
            ):
                these = memberships.c.address.in_([row.address for row in rows])
                with database.write() as connection:
                    connection.execute(memberships.update().where(*proved, these).values(consent_ip=""))

    def _suppressions(self, tenant_id: str, before: datetime, checkpoint: Checkpoint) -> None:
        """Bounces and manual entries. What a person has said themselves never expires."""
        port = self.stores.suppressions
        for channel in (EMAIL, Channel.SMS.value):
            for reason in (Reason.BOUNCED, Reason.MANUAL):
                after = None
                while entries := port.scan(tenant_id, channel, after=after, reason=reason, limit=_AT_ONCE):
                    checkpoint()
                    for place, entry in enumerate(one for one in entries if one.created_at < before):
                        at = self.clock() + timedelta(microseconds=place)  # The record is paged by time.
                        port.remove(
                            tenant_id, channel, Removal(entry, at, "Mailyard", "Past the retention period.")
                        )
                    after = entries[-1].address, entries[-1].scope, reason.value

    def _mail(self, tenant_id: str, before: datetime, checkpoint: Checkpoint) -> None:
        store, database = self.stores.mail, self.stores.database
        for mailbox in mailboxes_of(self.stores, self.mail.directory, tenant_id, checkpoint):
            for folder in store.state(mailbox.id).folders.values():
                while folder.role not in _NOT_YET_DONE_WITH and (
                    old := store.newest(mailbox.id, folder.id, (before, ""), _AT_ONCE)
                ):
                    checkpoint()
                    self.mail.writer.remove(mailbox, [one.id for one in old], only_in=folder.id)
        held = select(quarantined.c.id, quarantined.c.arrival).filter_by(tenant_id=tenant_id)
        for rows in pages(
            database, held.where(quarantined.c.changed_at < before), quarantined.c.id, checkpoint
        ):
            for row in rows:
                self.mail.contents.release(tenant_id, json.decode(row.arrival, type=Arrival).source)
            with database.write() as connection:
                connection.execute(quarantined.delete().where(quarantined.c.id.in_([row.id for row in rows])))

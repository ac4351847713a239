"""Letting old delivery records go, in all three products.

A missing row in the ledger means queued. So whatever says who was meant goes first, and the ledger follows.
A run keeps its counters and its reports' totals, and is never counted or sent again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Table, select

from mailyard.campaigns.chunks import batch_id
from mailyard.campaigns.runs import Runs
from mailyard.campaigns.tables import (
    campaigns,
    chunk_contacts,
    chunk_recipients,
    chunks,
    lock_tenant,
    reactions,
    runs,
)
from mailyard.campaigns.tracking.tables import hits
from mailyard.clock import Clock
from mailyard.deliverability.feedback.tables import evidence
from mailyard.delivery.chores import Chores, forget_batches
from mailyard.delivery.tables import letters
from mailyard.mailboxes.sending.tables import outgoing
from mailyard.notifications.history.records import read_records
from mailyard.notifications.tables import notifications
from mailyard.privacy.case import AnyRow, pages, read
from mailyard.privacy.holdings.notifications import delete_notifications
from mailyard.reports.tables import deeds
from mailyard.sequences.enrolments import SENDING
from mailyard.sequences.tables import enrolments, places
from mailyard.stores.adapters import Stores
from mailyard.stores.sweeping import delete_in_batches

Checkpoint = Callable[[], None]


@dataclass(frozen=True, eq=False)
class DeliveryRecords:
    stores: Stores
    runs: Runs
    chores: Chores
    clock: Clock

    def expire(self, tenant_id: str, before: datetime, checkpoint: Checkpoint) -> None:
        database = self.stores.database
        old = select(runs.c.id, runs.c.campaign_id, campaigns.c.sequence_id).join(campaigns)
        old = old.where(
            runs.c.tenant_id == tenant_id, runs.c.finished_at < before, runs.c.purged_at.is_(None)
        )
        for rows in pages(database, old, runs.c.id, checkpoint):
            for run in rows:
                if not self._is_awaited(run, before) and self._close(tenant_id, run.id, before):
                    self._purge(tenant_id, run, checkpoint)
        self._notifications(tenant_id, before, checkpoint)
        self._singles(
            outgoing,
            tenant_id,
            checkpoint,
            outgoing.c.finished,
            outgoing.c.created_at < before,
            outgoing.c.released_at.is_(None) | (outgoing.c.released_at < before),
        )
        self._singles(letters, tenant_id, checkpoint, letters.c.created_at < before)
        self._delete(evidence, (evidence.c.tenant_id == tenant_id) & (evidence.c.at < before), checkpoint)
        self.chores.finish(tenant_id)

    def _is_awaited(self, run: AnyRow, before: datetime) -> bool:
        """A sequence that has been paused since may have yet to read how its email ended."""
        if not run.sequence_id:
            return False
        sending = select(places.c.place).filter_by(sequence_id=run.sequence_id)
        sending = sending.where(places.c.place.endswith(f"/{SENDING}"))
        waiting = select(enrolments.c.address).filter_by(sequence_id=run.sequence_id)
        waiting = waiting.where(enrolments.c.place.in_(sending), enrolments.c.since < before)
        return bool(read(self.stores.database, waiting.limit(1)))

    def _close(self, tenant_id: str, run_id: str, before: datetime) -> bool:
        """False if its owner has just asked to send some of it again."""
        totals = self.runs.reactions(run_id)
        still = runs.update().where(runs.c.id == run_id, runs.c.finished_at < before)
        with self.stores.database.write() as connection:
            lock_tenant(self.stores.database, connection, tenant_id)
            return bool(connection.execute(still.values(kept_reactions=totals)).rowcount)

    def _purge(self, tenant_id: str, run: AnyRow, checkpoint: Checkpoint) -> None:
        database = self.stores.database
        for left in read(database, select(chunk_recipients.c.number).filter_by(run_id=run.id)):
            checkpoint()
            this = {"run_id": run.id, "number": left["number"]}
            with database.write() as connection:
                lock_tenant(database, connection, tenant_id)
                # So that a count which is under way is not stored.
                connection.execute(chunks.update().filter_by(**this).values(version=chunks.c.version + 1))
                for table in (chunk_recipients, chunk_contacts):
                    connection.execute(table.delete().filter_by(**this))
                forget_batches(connection, tenant_id, [batch_id(run.id, left["number"])])
            self.chores.finish(tenant_id)
        self._delete(hits, hits.c.run_id == run.id, checkpoint)
        self._delete(reactions, reactions.c.run_id == run.id, checkpoint)
        of_campaign, what = deeds.c.campaign_id == run.campaign_id, ""
        following = select(deeds.c.what).where(of_campaign).order_by(deeds.c.what).limit(1)
        while found := read(database, following.where(deeds.c.what > what)):  # In the order of its key.
            what = found[0]["what"]
            self._delete(deeds, of_campaign & (deeds.c.what == what) & (deeds.c.run_id == run.id), checkpoint)
        with database.write() as connection:
            connection.execute(runs.update().filter_by(id=run.id).values(purged_at=self.clock()))

    def _notifications(self, tenant_id: str, before: datetime, checkpoint: Checkpoint) -> None:
        """Ids are in order of time, so the walk ends at the first page that is all too young."""
        query = select(notifications.c.id, notifications.c.created_at).filter_by(tenant_id=tenant_id)
        for rows in pages(self.stores.database, query, notifications.c.id, checkpoint, size=25):
            if not (ids := [row.id for row in rows if row.created_at < before]):
                return
            with self.stores.database.read() as connection:
                records = read_records(connection, ids)
            old = [one for one in records if one.finished and one.updated_at < before]
            delete_notifications(self.stores, old, self.clock())
            self.chores.finish(tenant_id)

    def _singles(
        self, table: Table, tenant_id: str, checkpoint: Checkpoint, *old: ColumnElement[bool]
    ) -> None:
        """Rows whose id is their batch."""
        query = select(table.c.id).filter_by(tenant_id=tenant_id).where(*old)
        for rows in pages(self.stores.database, query, table.c.id, checkpoint):
            ids = [row.id for row in rows]
            with self.stores.database.write() as connection:
                connection.execute(table.delete().where(table.c.id.in_(ids)))
                forget_batches(connection, tenant_id, ids)
            self.chores.finish(tenant_id)

    def _delete(self, table: Table, which: ColumnElement[bool], checkpoint: Checkpoint) -> None:
        delete_in_batches(self.stores.database, table, which, checkpoint=checkpoint)

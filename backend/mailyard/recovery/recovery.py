"""Holding an install that has been restored, and releasing it."""

from dataclasses import dataclass
from datetime import datetime

from mailyard.accounts.audit.log import AuditLog
from mailyard.campaigns.campaigns import Campaigns
from mailyard.clock import Clock
from mailyard.errors import Conflict
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.revision import Revision
from mailyard.mailboxes.writer import Writer
from mailyard.payments.payments import Payments
from mailyard.recovery import doubts
from mailyard.recovery.hold import Held, SendingHold
from mailyard.recovery.queues import Queue, queues
from mailyard.sequences.sequences import Sequences
from mailyard.stores.adapters import Stores


@dataclass(frozen=True, slots=True)
class Waiting:
    held: Held | None
    queues: list[Queue]
    paused: list[doubts.Paused]


@dataclass(frozen=True, eq=False)
class Recovery:
    stores: Stores
    hold: SendingHold
    campaigns: Campaigns
    sequences: Sequences
    directory: Directory
    writer: Writer
    payments: Payments | None
    audit: AuditLog
    clock: Clock

    def begin(self, backup_at: datetime | None = None) -> None:
        """Before any role starts on the restored stores. Safe to repeat."""
        database = self.stores.database
        with database.write() as connection:
            self.hold.set(connection, backup_at)
            self.audit.record(connection, None, "sending.held")
        doubts.pause_campaigns(database, self.clock())
        doubts.pause_sequences(database, self.clock())
        for mailbox in self.directory.everyone():
            self.writer.revise(mailbox, Revision.break_with_the_past)

    def waiting(self) -> Waiting:
        return Waiting(self.hold.read(), queues(self.stores), doubts.still_paused(self.stores.database))

    def release(self, *, nothing_lost: bool = False) -> Waiting:
        """Gives what was waiting. `nothing_lost` says that nothing was sent after the backup."""
        waiting = self.waiting()
        if not waiting.held:
            raise Conflict("Sending is not held.")
        if nothing_lost:
            for one in waiting.paused:
                (self.campaigns if one.kind == "campaign" else self.sequences).resume(one.tenant_id, one.id)
        elif self.payments:
            self.payments.waive_unreported()
        with self.stores.database.write() as connection:
            if self.hold.lift(connection):
                self.audit.record(connection, None, "sending.released", nothing_lost=nothing_lost)
        return waiting

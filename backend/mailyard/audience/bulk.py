"""One change to many contacts: to those named, at once, or to all that match, as a job."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import msgspec
from sqlalchemy import Connection, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.audience.changes import Action, Change, Changer
from mailyard.audience.happenings import FEW
from mailyard.audience.search import Search, Selection
from mailyard.audience.tables import bulk_edits, contacts
from mailyard.clock import Clock
from mailyard.errors import Invalid, NotFound
from mailyard.ids import new_id
from mailyard.stores.database import Database
from mailyard.stores.jobs.queue import Interrupted, Job, JobQueue

BULK_EDIT_JOB = "bulk edit"
MAX_NAMED = 1000
_KEPT = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class BulkEdit:
    id: str
    selection: Selection
    change: Change
    done_through: str
    matched: int
    skipped: int
    """Those of `matched` that were at a limit on tags or attributes, and stayed as they were."""
    error: str | None
    created_at: datetime
    finished_at: datetime | None

    @property
    def status(self) -> str:
        return "failed" if self.error else "completed" if self.finished_at else "running"


class BulkEdits:
    def __init__(
        self, database: Database, jobs: JobQueue, search: Search, changer: Changer, clock: Clock
    ) -> None:
        self._database = database
        self._jobs = jobs
        self._search = search
        self._changer = changer
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def apply(
        self, tenant_id: str, contact_ids: Sequence[str], change: Change, edit_id: str | None = None
    ) -> BulkEdit:
        """Ids that are not the tenant's contacts are not matched."""
        if not 0 < len(contact_ids) <= MAX_NAMED:
            raise Invalid(f"Choose from 1 to {MAX_NAMED:,} contacts.", field="contact_ids")
        change = self._changer.checked(tenant_id, change)
        edit_id = edit_id or new_id("edt")
        wanted = [one for one in contact_ids if one.isprintable()]
        with self._database.read() as connection:
            rows = connection.execute(
                select(contacts.c.tenant_id, contacts.c.address).where(contacts.c.id.in_(wanted))
            )
            addresses = sorted(address for owner, address in rows if owner == tenant_id)
        self._changer.record_opt_outs(tenant_id, addresses, change)
        with self._database.write() as connection:
            skipped = self._changer.apply(connection, tenant_id, addresses, change, bulk=len(addresses) > FEW)
            row = self._row(edit_id, tenant_id, Selection(), change)
            row |= {"matched": len(addresses), "skipped": skipped, "finished_at": self._clock()}
            if self._insert(connection, row):
                self._record(connection, tenant_id, edit_id, change, len(addresses))
        return self.get(tenant_id, edit_id)

    def start(
        self, tenant_id: str, selection: Selection, change: Change, edit_id: str | None = None
    ) -> BulkEdit:
        self._search.check(tenant_id, selection)
        edit_id = edit_id or new_id("edt")
        row = self._row(edit_id, tenant_id, selection, self._changer.checked(tenant_id, change))
        with self._database.write() as connection:
            if self._insert(connection, row):
                self._record(connection, tenant_id, edit_id, change, None)
            self._jobs.add(connection, BULK_EDIT_JOB, edit_id, tenant_id)
        self._jobs.wake(edit_id)
        return self.get(tenant_id, edit_id)

    def get(self, tenant_id: str, edit_id: str) -> BulkEdit:
        query = select(bulk_edits).where(bulk_edits.c.id == edit_id, bulk_edits.c.tenant_id == tenant_id)
        with self._database.read() as connection:
            row = connection.execute(query).mappings().first()
        if row is None:
            raise NotFound("bulk edit")
        return msgspec.convert({str(name): value for name, value in row.items()}, BulkEdit)

    def run(self, job: Job) -> None:
        edit = self.get(job.tenant_id, job.id)
        if edit.finished_at:
            return
        error = None
        try:
            self._carry_out(job, edit)
        except NotFound:
            error = "The list was deleted before the change was finished."
        now = self._clock()
        with self._database.write() as connection:
            connection.execute(
                bulk_edits.update().where(bulk_edits.c.id == job.id).values(error=error, finished_at=now)
            )
            connection.execute(bulk_edits.delete().where(bulk_edits.c.finished_at < now - _KEPT))

    def _carry_out(self, job: Job, edit: BulkEdit) -> None:
        after = edit.done_through
        for addresses, through in self._search.steps(job.tenant_id, edit.selection, after=after, size=1000):
            job.checkpoint()
            self._changer.record_opt_outs(job.tenant_id, addresses, edit.change)
            with self._database.write() as connection:
                skipped = self._changer.apply(connection, job.tenant_id, addresses, edit.change, bulk=True)
                progress = bulk_edits.update().where(
                    bulk_edits.c.id == job.id, bulk_edits.c.done_through == after
                )
                progress = progress.values(
                    done_through=through,
                    matched=bulk_edits.c.matched + len(addresses),
                    skipped=bulk_edits.c.skipped + skipped,
                )
                if not connection.execute(progress).rowcount:
                    raise Interrupted
            after = through

    def _insert(self, connection: Connection, row: dict[str, object]) -> bool:
        new = self._database.insert(bulk_edits).values(row).on_conflict_do_nothing()
        return connection.scalar(new.returning(bulk_edits.c.id)) is not None

    def _record(
        self, connection: Connection, tenant_id: str, edit_id: str, change: Change, count: int | None
    ) -> None:
        if change.action is Action.UNSUBSCRIBE:
            details = {"count": count, "scope": change.list_id or "marketing"}
            self._audit.record(
                connection, tenant_id, "suppression.added_in_bulk", target_id=edit_id, **details
            )

    def _row(self, edit_id: str, tenant_id: str, selection: Selection, change: Change) -> dict[str, object]:
        return {
            "id": edit_id,
            "tenant_id": tenant_id,
            "selection": msgspec.to_builtins(selection),
            "change": msgspec.to_builtins(change),
            "created_at": self._clock(),
        }

"""Deleting a tenant.

asked ─▶ access and sending end ─▶ a job erases it ─▶ a day later, the job erases what was written late
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from sqlalchemy import select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.tenants import Tenants
from mailyard.clock import Clock
from mailyard.errors import Invalid, NotFound
from mailyard.stores.adapters import Stores
from mailyard.stores.jobs.queue import Handler, Interrupted, Job, jobs
from mailyard.tenancy.access import end_access
from mailyard.tenancy.erasing import Erasing
from mailyard.tenancy.tables import deletions

DELETE_JOB = "delete tenant"
SETTLING = timedelta(seconds=15)
"""For the requests and the turns of sending that had begun."""
LAST_LOOK = timedelta(days=1)


@dataclass(frozen=True, eq=False)
class Deletion:
    stores: Stores
    suspend: Callable[[str, str], object]
    farewells: Sequence[Callable[[str], None]]
    """They end what the tenant has outside our stores, while its rows still name it. Each may be repeated."""
    tidying: Mapping[str, Handler]
    """The jobs that erase what no row leads to any more. They are finished, and all others dropped."""
    clock: Clock

    def begin(self, tenant_id: str, typed_name: str) -> None:
        """There is no way back. Safe to repeat."""
        database = self.stores.database
        tenant = Tenants(database, self.clock).get(tenant_id)
        if typed_name.split() != tenant.name.split():
            raise Invalid(f"Type the name of the workspace exactly: {tenant.name}", field="name")
        mark = database.insert(deletions).values(tenant_id=tenant_id, asked_at=self.clock())
        with database.write() as connection:
            if not connection.execute(mark.on_conflict_do_nothing().returning(deletions)).first():
                return
            audit = AuditLog(database, self.clock)
            audit.record(connection, None, "workspace.deleted", tenant.name, target_id=tenant_id)
            end_access(connection, tenant_id)
            self.stores.jobs.add(connection, DELETE_JOB, tenant_id, tenant_id)
        self.stores.jobs.wake(tenant_id)
        self._stop_sending(tenant_id)

    def is_begun(self, tenant_id: str) -> bool:
        with self.stores.database.read() as connection:
            return connection.execute(select(deletions).filter_by(tenant_id=tenant_id)).first() is not None

    def is_erased(self, tenant_id: str) -> bool:
        erased_at = select(deletions.c.erased_at).filter_by(tenant_id=tenant_id)
        with self.stores.database.read() as connection:
            return connection.scalar(erased_at) is not None

    def run(self, job: Job) -> None:
        database, tenant_id, now = self.stores.database, job.tenant_id, self.clock()
        with database.read() as connection:
            row = connection.execute(select(deletions).filter_by(tenant_id=tenant_id)).first()
        if row is None:
            return
        self._stop_sending(tenant_id)
        for farewell in self.farewells:
            farewell(tenant_id)
        if now < row.asked_at + SETTLING:
            raise Interrupted
        self._end_other_jobs(job)
        Erasing(self.stores, tenant_id, job.checkpoint).run()
        with database.write() as connection:
            if row.erased_at is None:
                connection.execute(deletions.update().filter_by(tenant_id=tenant_id).values(erased_at=now))
            elif now >= row.erased_at + LAST_LOOK:
                connection.execute(deletions.delete().filter_by(tenant_id=tenant_id))

    def sweep(self) -> None:
        due = select(deletions.c.tenant_id).where(deletions.c.erased_at <= self.clock() - LAST_LOOK)
        with self.stores.database.read() as connection:
            tenant_ids = connection.scalars(due).all()
        for tenant_id in tenant_ids:
            with self.stores.database.write() as connection:
                self.stores.jobs.add(connection, DELETE_JOB, tenant_id, tenant_id)
            self.stores.jobs.wake(tenant_id)

    def stopping(self, handler: Handler) -> Handler:
        """The same job, which ends at its next checkpoint once its tenant is being deleted."""

        def handle(job: Job) -> None:
            def checkpoint() -> None:
                job.checkpoint()
                if self.is_begun(job.tenant_id):
                    raise Interrupted

            if self.is_begun(job.tenant_id):
                raise Interrupted
            handler(replace(job, checkpoint=checkpoint))

        return handle

    def _stop_sending(self, tenant_id: str) -> None:
        with suppress(NotFound):
            self.suspend(tenant_id, "It is being deleted.")

    def _end_other_jobs(self, job: Job) -> None:
        database = self.stores.database
        theirs = (jobs.c.tenant_id == job.tenant_id) & (jobs.c.id != job.id)
        with database.read() as connection:
            others = connection.execute(select(jobs).where(theirs)).all()
        for other in others:
            if self.stores.leases.held([f"job {other.id}"]):
                raise Interrupted
            if tidy := self.tidying.get(other.kind):
                tidy(replace(job, id=other.id))
            with database.write() as connection:
                connection.execute(jobs.delete().filter_by(id=other.id))

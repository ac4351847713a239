"""Long work that must finish even if its process dies. A row stands for it until it has."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

import structlog
from sqlalchemy import Column, Connection, Integer, Table, bindparam, select

from mailyard.clock import Clock
from mailyard.errors import Unavailable
from mailyard.stores.database import Database
from mailyard.stores.disk import deferring_when_full
from mailyard.stores.jobs import JobWaker
from mailyard.stores.leases import Leases
from mailyard.stores.leases.tenure import Tenure
from mailyard.stores.schema import Instant, Key, metadata

_AT_ONCE = 3
_LEASE = timedelta(seconds=8)
_WAKE_AGAIN = timedelta(seconds=15)

log = structlog.get_logger()

jobs = Table(
    "jobs",
    metadata,
    Column("id", Key, primary_key=True),
    Column("kind", Key, nullable=False),
    Column("tenant_id", Key, nullable=False),
    Column("starts", Integer, nullable=False),
    Column("woken_at", Instant, nullable=False),
)
_FORGOTTEN = select(jobs).where(jobs.c.woken_at <= bindparam("before"))


class Interrupted(Exception):
    """The process is stopping, or has lost the job. It will be started again."""


@dataclass(frozen=True, slots=True)
class Job:
    id: str
    """The id of what the job works on, such as an import."""
    tenant_id: str
    starts: int
    """1 the first time. A handler can give up on work that keeps killing its process."""
    checkpoint: Callable[[], None]
    """To be called between steps. Raises Interrupted when the work must stop."""


Handler = Callable[[Job], None]
"""Must be safe to repeat. If it raises, it is called again later."""


class JobQueue:
    def __init__(self, database: Database, waker: JobWaker, leases: Leases, clock: Clock) -> None:
        self._database = database
        self._waker = waker
        self._leases = leases
        self._clock = clock

    def add(self, connection: Connection, kind: str, job_id: str, tenant_id: str) -> None:
        """Record a job in the caller's transaction. Call `wake` after the commit."""
        job = {"id": job_id, "kind": kind, "tenant_id": tenant_id, "starts": 0, "woken_at": self._clock()}
        connection.execute(self._database.insert(jobs).values(job).on_conflict_do_nothing())

    def wake(self, job_id: str) -> None:
        with suppress(Unavailable):  # Then `wake_forgotten` does it.
            self._waker.wake(job_id)

    def wake_forgotten(self, ours: Callable[[str], bool] = lambda tenant_id: True) -> None:
        """Wake each job that has waited a while with no one working on it."""
        now = self._clock()
        with self._database.read() as connection:
            waiting = connection.execute(_FORGOTTEN, {"before": now - _WAKE_AGAIN}).all()
        for job_id in [job.id for job in waiting if ours(job.tenant_id)]:
            if not self._leases.held([f"job {job_id}"]):
                try:
                    self._waker.wake(job_id)
                except Unavailable:  # They stay due.
                    return
            with self._database.write() as connection:
                connection.execute(jobs.update().where(jobs.c.id == job_id).values(woken_at=now))

    def work(self, handlers: Mapping[str, Handler], stop: threading.Event) -> None:
        """Do the jobs that are woken, a few at a time so that a small one need not wait for a large one."""

        def run(job_id: str) -> None:
            try:
                self.run(job_id, handlers, stop)
            except Exception:
                log.exception("a job has failed, and will be started again", job=job_id)

        self._waker.listen(run, _AT_ONCE, stop)

    def run(self, job_id: str, handlers: Mapping[str, Handler], stop: threading.Event) -> None:
        """Do one job here, unless it is finished or in other hands."""
        with Tenure(self._leases, f"job {job_id}", _LEASE) as tenure:
            token = tenure.token
            if token is None:
                return

            def checkpoint() -> None:
                if stop.is_set() or tenure.token != token:
                    raise Interrupted

            this = jobs.update().where(jobs.c.id == job_id)
            with self._database.write() as connection:
                row = connection.execute(this.values(starts=jobs.c.starts + 1).returning(jobs)).first()
            if row is None:
                return
            try:
                with deferring_when_full():
                    handlers[row.kind](Job(job_id, row.tenant_id, row.starts, checkpoint))
            except (Interrupted, Unavailable):
                # Not the job's fault, so this start does not count.
                with self._database.write() as connection:
                    due = self._clock() - _WAKE_AGAIN
                    connection.execute(this.values(starts=row.starts - 1, woken_at=due))
                return
            with self._database.write() as connection:
                connection.execute(jobs.delete().where(jobs.c.id == job_id))

"""A tenant's retention periods, and when they are next applied."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from sqlalchemy import select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.tables import tenants
from mailyard.clock import Clock
from mailyard.errors import Invalid
from mailyard.privacy.tables import policies
from mailyard.stores.database import Database
from mailyard.stores.jobs.queue import JobQueue

RETENTION_JOB = "retention"
FOUR_YEARS = 4 * 365 + 1
MIN_DAYS, MAX_DAYS = 30, 36_500
_EVERY = timedelta(days=1)
_TENANTS_A_SWEEP = 20


@dataclass(frozen=True, slots=True)
class Policy:
    """None is for ever."""

    delivery_days: int | None = FOUR_YEARS
    audit_days: int | None = FOUR_YEARS
    mail_days: int | None = None
    consent_days: int | None = None
    suppression_days: int | None = None

    def __post_init__(self) -> None:
        for name, days in asdict(self).items():
            if days is not None and not MIN_DAYS <= days <= MAX_DAYS:
                raise Invalid(f"Keep them for {MIN_DAYS} to {MAX_DAYS:,} days, or for ever.", field=name)


class Policies:
    def __init__(self, database: Database, jobs: JobQueue, clock: Clock) -> None:
        self._database = database
        self._jobs = jobs
        self._audit = AuditLog(database, clock)
        self._clock = clock

    def get(self, tenant_id: str) -> Policy:
        with self._database.read() as connection:
            return Policy(**connection.scalar(select(policies.c.days).filter_by(tenant_id=tenant_id)) or {})

    def applied_at(self, tenant_id: str) -> datetime | None:
        with self._database.read() as connection:
            at: datetime | None = connection.scalar(
                select(policies.c.applied_at).filter_by(tenant_id=tenant_id)
            )
        return at

    def put(self, tenant_id: str, policy: Policy) -> None:
        """Upkeep applies it within a minute or so."""
        days, before = asdict(policy), asdict(self.get(tenant_id))
        changed = {name: value or "for ever" for name, value in days.items() if value != before[name]}
        if not changed:
            return
        values = {"days": days, "due_at": self._clock()}
        insert = self._database.insert(policies).values(tenant_id=tenant_id, **values)
        with self._database.write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["tenant_id"], set_=values))
            self._audit.record(connection, tenant_id, "retention.changed", **changed)

    def note_applied(self, tenant_id: str) -> None:
        with self._database.write() as connection:
            connection.execute(
                policies.update().filter_by(tenant_id=tenant_id).values(applied_at=self._clock())
            )

    def sweep(self) -> None:
        """Start each tenant's job once a day. With the defaults, it has nothing to do for four years."""
        now = self._clock()
        long_ago = now - timedelta(days=FOUR_YEARS)
        by_default = policies.c.tenant_id.is_(None) & (tenants.c.created_at < long_ago)
        due = select(tenants.c.id).outerjoin(policies, policies.c.tenant_id == tenants.c.id)
        with self._database.read() as connection:
            ids = connection.scalars(
                due.where(by_default | (policies.c.due_at <= now)).limit(_TENANTS_A_SWEEP)
            ).all()
        for tenant_id in ids:
            later = {"due_at": now + _EVERY}
            insert = self._database.insert(policies).values(tenant_id=tenant_id, days={}, **later)
            with self._database.write() as connection:
                connection.execute(insert.on_conflict_do_update(index_elements=["tenant_id"], set_=later))
                self._jobs.add(connection, RETENTION_JOB, job_id := f"retention_{tenant_id}", tenant_id)
            self._jobs.wake(job_id)
        if not now.minute:
            self._audit.expire(None, long_ago)  # The install's own entries.

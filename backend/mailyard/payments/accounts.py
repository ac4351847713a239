"""A tenant's customer at Stripe, and their subscription as we last read it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import select

from mailyard.clock import Clock
from mailyard.payments.tables import accounts
from mailyard.providers.billing.model import OVERDUE, PAID
from mailyard.stores.database import Database

REPORT_EVERY = timedelta(minutes=10)


@dataclass(frozen=True, slots=True)
class Account:
    tenant_id: str
    customer_id: str
    plan: str | None = None
    """The plan subscribed to, paid for or not."""
    status: str | None = None
    """Stripe's word. None without a subscription."""
    period_end: datetime | None = None
    cancel_at: datetime | None = None
    grace_until: datetime | None = None
    """Set while a payment is overdue."""
    lapsed: bool = False
    """The grace period is over."""

    @property
    def paid_up(self) -> bool:
        return self.status in PAID

    @property
    def plan_in_force(self) -> str | None:
        return self.plan if self.paid_up or (self.status in OVERDUE and not self.lapsed) else None


_ACCOUNTS = select(*(accounts.c[name] for name in Account.__match_args__))


class Accounts:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def find(self, tenant_id: str) -> Account | None:
        with self._database.read() as connection:
            row = connection.execute(_ACCOUNTS.where(accounts.c.tenant_id == tenant_id)).first()
        return Account(*row) if row else None

    def of_customer(self, customer_id: str) -> Account | None:
        with self._database.read() as connection:
            row = connection.execute(_ACCOUNTS.where(accounts.c.customer_id == customer_id)).first()
        return Account(*row) if row else None

    def link(self, tenant_id: str, customer_id: str) -> Account:
        now = self._clock()
        insert = self._database.insert(accounts).values(
            tenant_id=tenant_id, customer_id=customer_id, lapsed=False, read_at=now, read_again_at=now
        )
        with self._database.write() as connection:
            connection.execute(
                insert.on_conflict_do_update(index_elements=["tenant_id"], set_={"customer_id": customer_id})
            )
        return Account(tenant_id, customer_id)

    def unlink(self, tenant_id: str) -> None:
        with self._database.write() as connection:
            connection.execute(accounts.delete().where(accounts.c.tenant_id == tenant_id))

    def read_again(self, tenant_id: str, after: timedelta = timedelta()) -> None:
        now = self._clock()
        with self._database.write() as connection:
            this = accounts.update().where(accounts.c.tenant_id == tenant_id)
            connection.execute(this.values(read_at=now, read_again_at=now + after))

    def due(self, owing: Collection[str]) -> list[str]:
        """The tenants whose subscription should be read now, longest unread first."""
        now = self._clock()
        rested = accounts.c.tenant_id.in_(owing) & (accounts.c.read_at <= now - REPORT_EVERY)
        due = select(accounts.c.tenant_id).where((accounts.c.read_again_at <= now) | rested)
        with self._database.read() as connection:
            return list(connection.scalars(due.order_by(accounts.c.read_at)))

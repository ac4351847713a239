import threading

import pytest
from sqlalchemy import select

from mailyard.accounts.audit.tables import entries
from mailyard.settings import Settings
from mailyard.stores.jobs.queue import jobs
from tests.support.stripe.books import PERIOD
from tests.support.stripe.stand_in import StandIn


@pytest.fixture
def stripe(clock):
    stand_in = StandIn(clock)
    yield stand_in
    stand_in.endpoint.close()


@pytest.fixture
def settings(settings, stripe):
    return Settings(data_dir=settings.data_dir, database_url=settings.database_url, **stripe.settings)


@pytest.fixture
def tenant_id(yard, tenant_id):
    with yard.stores.database.write() as connection:
        yard.allowance.enrol(connection, tenant_id)
    return tenant_id


class Customer:
    """A workspace, from both sides of the counter."""

    def __init__(self, yard, stripe, tenant_id, hooks):
        self.yard, self.stripe, self.id, self.hooks = yard, stripe, tenant_id, hooks

    @property
    def plan(self):
        return self.yard.usage.standings.get(self.id).plan.key

    @property
    def account(self):
        return self.yard.payments.accounts.find(self.id)

    @property
    def audit(self):
        query = select(entries).where(entries.c.tenant_id == self.id).order_by("id")
        with self.yard.stores.database.read() as connection:
            rows = connection.execute(query).all()
        ours = ("subscription.", "plan.", "payment.", "grace_period.")
        return [(row.action, row.actor_kind) for row in rows if row.action.startswith(ours)]

    def check_out(self, plan="pro"):
        """The session's id."""
        return self.yard.payments.check_out(self.id, plan, "owner@example.com").split("/")[-1].split("#")[0]

    def subscribe(self, plan="pro"):
        self.subscription = self.stripe.books.pay(self.check_out(plan))
        self.hear()

    def end_period(self):
        self.yard.clock.advance(seconds=PERIOD)
        self.stripe.books.end_period(self.subscription)

    def hear(self, events=None):
        self.stripe.deliver(self.hooks, events)
        self.work()

    def jobs(self):
        with self.yard.stores.database.read() as connection:
            return connection.scalars(select(jobs.c.id)).all()

    def work(self):
        for job_id in self.jobs():
            self.yard.stores.jobs.run(job_id, self.yard.job_handlers, threading.Event())

    def wait(self, **duration):
        self.yard.clock.advance(**duration)
        self.yard.payments.sweep()


@pytest.fixture
def customer(yard, stripe, tenant_id, visitor):
    return Customer(yard, stripe, tenant_id, visitor)

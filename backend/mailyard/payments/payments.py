"""What an owner does about a plan, and what keeps us in step with Stripe. No sender ever waits for this."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta

import structlog

from mailyard.accounts.audit.actors import STRIPE, acting
from mailyard.accounts.limits import TooMany
from mailyard.accounts.system_mail import SystemMail
from mailyard.accounts.tenants import Tenants
from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid, Unavailable
from mailyard.payments.accounts import REPORT_EVERY, Account, Accounts
from mailyard.payments.mirror import Mirror
from mailyard.payments.overage import Overage
from mailyard.payments.turns import Turn, turn_for
from mailyard.providers.billing.model import StripeDown, StripeRefused, Subscription
from mailyard.providers.billing.stripe import Stripe
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores
from mailyard.stores.jobs.queue import Job
from mailyard.usage.letters import OwnersMail
from mailyard.usage.meter import month_of
from mailyard.usage.plans import Plan
from mailyard.usage.usage import Usage

STRIPE_EVENT_JOB = "stripe_event"
ACTS_A_MINUTE = 20
_EVENTS = ("checkout.session.", "customer.subscription.", "customer.deleted", "invoice.")
_SWEEP_SECONDS = 20
_AFTER_CHECKOUT = timedelta(minutes=10)

log = structlog.get_logger()


class Payments:
    def __init__(
        self,
        stores: Stores,
        tenants: Tenants,
        usage: Usage,
        system_mail: SystemMail,
        may_report: Callable[[], bool],
        settings: Settings,
        clock: Clock,
    ) -> None:
        assert settings.stripe_key
        database, grace = stores.database, timedelta(days=settings.grace_days)
        self.stripe = stripe = Stripe(
            settings.stripe_key, settings.stripe_webhook_secret, settings.stripe_url
        )
        self.accounts = Accounts(database, clock)
        self.mirror = Mirror(
            database, stripe, usage.plans, usage.standings, OwnersMail(system_mail), grace, clock
        )
        self._overage = Overage(database, stripe, usage.meter, may_report, clock)
        self._stores = stores
        self._tenants = tenants
        self._usage = usage
        self._page = f"{settings.public_url}/billing"
        self._clock = clock

    # An owner's acts

    def check_out(self, tenant_id: str, plan_key: str, email: str) -> str:
        """The address of the page on which to pay. Any earlier such page stops working."""
        plan, price = self._for_sale(plan_key)
        if self._usage.standings.get(tenant_id).assigned_plan:
            raise Conflict("The operator has set this workspace's plan, so a subscription would add nothing.")
        self._pace(tenant_id)
        with turn_for(self._stores.leases, tenant_id) as turn:
            account = self.accounts.find(tenant_id)
            if not (account and self.stripe.has_customer(account.customer_id)):
                name = self._tenants.get(tenant_id).name
                account = self.accounts.link(tenant_id, self.stripe.create_customer(tenant_id, name, email))
            # In this order, so that a page that is paid meanwhile shows in the reading.
            self.stripe.expire_checkouts(account.customer_id)
            with acting(STRIPE):
                if self.mirror.read(turn, account)[0].status:
                    raise Conflict("This workspace already has a subscription.")
            self.accounts.read_again(tenant_id, _AFTER_CHECKOUT)
            url = self.stripe.open_checkout(
                account.customer_id, tenant_id, price, plan.overage_price, f"{self._page}/return", self._page
            )
            turn.confirm()
            return url

    def portal(self, tenant_id: str) -> str:
        """The address of Stripe's page of invoices and payment methods."""
        if not (account := self.accounts.find(tenant_id)):
            raise Conflict("There are no invoices yet. Choose a plan first.")
        self._pace(tenant_id)
        return self.stripe.open_portal(account.customer_id, f"{self._page}/return")

    def welcome_back(self, tenant_id: str) -> None:
        """From Checkout or the portal."""
        if self.accounts.find(tenant_id):
            self._pace(tenant_id)
            self.accounts.read_again(tenant_id)  # If Stripe does not answer now.
            self.refresh(tenant_id)

    def change_plan(self, tenant_id: str, plan_key: str) -> Plan:
        plan, price = self._for_sale(plan_key)
        with self._changing(tenant_id) as (turn, account, subscription):
            if account.plan != plan.key:
                if not account.paid_up:
                    raise Conflict("Pay the open invoice before you change the plan.")
                self._refuse_refund_of_sends(account, plan)
                self._report(turn, account, subscription)  # At the rate at which they were sent.
                self.stripe.change_prices(subscription, price, plan.overage_price)
        return plan

    def cancel(self, tenant_id: str) -> None:
        """At the end of the period that is paid for, or at once if it is not."""
        with self._changing(tenant_id) as (turn, account, subscription):
            if not account.paid_up:
                self._report(turn, account, subscription)
                self.stripe.cancel_now(subscription)
            elif not account.cancel_at:
                self.stripe.cancel_at_period_end(subscription)

    def resume(self, tenant_id: str) -> None:
        with self._changing(tenant_id) as (_, account, subscription):
            if account.cancel_at:
                self.stripe.resume(subscription)

    def close_account(self, tenant_id: str) -> None:
        """Before a tenant is deleted. It is safe to repeat, and the invoices stay with Stripe."""
        if not (account := self.accounts.find(tenant_id)):
            return
        with turn_for(self._stores.leases, tenant_id) as turn:
            if self.stripe.has_customer(account.customer_id):
                self.stripe.expire_checkouts(account.customer_id)
            for subscription in self.stripe.subscriptions(account.customer_id):
                if subscription.live:
                    self._report(turn, account, subscription)
                    self.stripe.cancel_now(subscription)
            self.accounts.unlink(tenant_id)

    # Keeping in step

    def hear(self, body: bytes, signature: str | None) -> None:
        """A webhook. When this returns, the event is stored as a job, or is none of our business."""
        event = self.stripe.verified_event(body, signature)
        if not (event.customer and event.type.startswith(_EVENTS)):
            return
        if account := self.accounts.of_customer(event.customer):
            with self._stores.database.write() as connection:
                self._stores.jobs.add(connection, STRIPE_EVENT_JOB, event.id, account.tenant_id)
            self._stores.jobs.wake(event.id)

    def follow_event(self, job: Job) -> None:
        try:
            self.refresh(job.tenant_id)
        except StripeDown:  # Upkeep takes over, so that an outage does not fill the jobs' few places.
            self.accounts.read_again(job.tenant_id)

    def refresh(self, tenant_id: str, owed: list[date] | None = None) -> Account | None:
        """Read the subscription from Stripe, and report the overage of the months `owed`."""
        with turn_for(self._stores.leases, tenant_id) as turn, acting(STRIPE):
            if account := self.accounts.find(tenant_id):
                account, subscription = self.mirror.read(turn, account)
                if owed:
                    self._overage.report(turn, account, subscription, owed)
            return account

    def sweep(self) -> None:
        """Catches up on lost events, ends grace periods and reports overage."""
        owing, deadline = self._overage.owing(), time.monotonic() + _SWEEP_SECONDS
        for tenant_id in self.accounts.due(owing):
            try:
                self.refresh(tenant_id, owing.get(tenant_id))
            except Unavailable:
                self.accounts.read_again(tenant_id)  # To the back of the queue.
                return
            except Exception:
                log.exception("a tenant's billing could not be brought up to date", tenant=tenant_id)
                self.accounts.read_again(tenant_id, REPORT_EVERY)
            if time.monotonic() > deadline:
                return

    def waive_unreported(self) -> None:
        """After a restore. Stripe may have been told since the backup, under an id that is lost."""
        for tenant_id, months in self._overage.owing().items():
            if account := self.accounts.find(tenant_id):
                self._overage.waive(account, months)

    @contextmanager
    def _changing(self, tenant_id: str) -> Iterator[tuple[Turn, Account, Subscription]]:
        self._pace(tenant_id)
        with turn_for(self._stores.leases, tenant_id) as turn:
            account, subscription = self.accounts.find(tenant_id), None
            if account:
                with acting(STRIPE):
                    account, subscription = self.mirror.read(turn, account)
            if not (account and subscription and subscription.live):
                raise Conflict("This workspace has no subscription.")
            self.accounts.read_again(tenant_id)  # In case we never learn how the change went.
            yield turn, account, subscription
            self.mirror.read(turn, account)

    def _pace(self, tenant_id: str) -> None:
        """All tenants share the account's rate limit at Stripe."""
        if self._stores.signals.count(f"billing:{tenant_id}", timedelta(minutes=1)).count > ACTS_A_MINUTE:
            raise TooMany("That is a lot of changes at once. Try again in a minute.", 60)

    def _report(self, turn: Turn, account: Account, subscription: Subscription) -> None:
        owed = self._overage.owing().get(account.tenant_id, [])
        with suppress(StripeRefused):  # A meter that is set up wrongly must not keep anyone from leaving.
            self._overage.report(turn, account, subscription, owed)

    def _for_sale(self, key: str) -> tuple[Plan, str]:
        plan = self._usage.plans.find(key)
        if not (plan and plan.stripe_price):
            raise Invalid("That plan is not for sale.", field="plan")
        return plan, plan.stripe_price

    def _refuse_refund_of_sends(self, account: Account, plan: Plan) -> None:
        """Or a large plan could be used up in a day, and the rest of its month be credited."""
        now_on = self._usage.plans.find(account.plan)
        had, would_have = now_on.limits.sends if now_on else None, plan.limits.sends
        sent = self._usage.meter.month(account.tenant_id, month_of(self._clock())).sends
        if would_have is not None and would_have < sent and (had is None or would_have < had):
            raise Conflict(
                f"{plan.name} includes {would_have:,} sends a month, and you have made {sent:,} in this one. "
                "You can change to it when the next month begins."
            )

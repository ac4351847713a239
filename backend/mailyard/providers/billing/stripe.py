"""Our calls to Stripe. The SDK is large, so a process loads it with its first call."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import structlog

from mailyard.providers.billing.model import (
    Event,
    Forged,
    Item,
    Missing,
    StripeDown,
    StripeRefused,
    Subscription,
)

if TYPE_CHECKING:
    import stripe

TIMEOUT_SECONDS = 10

log = structlog.get_logger()


class Stripe:
    def __init__(self, key: str, webhook_secret: str | None, url: str) -> None:
        self._key = key
        self._webhook_secret = webhook_secret
        self._url = url

    @cached_property
    def _client(self) -> "stripe.StripeClient":
        import stripe

        stripe.enable_telemetry = False
        return stripe.StripeClient(
            self._key,
            base_addresses={"api": self._url},
            max_network_retries=0,  # Each caller knows best whether and when to try again.
            http_client=stripe.RequestsClient(timeout=TIMEOUT_SECONDS),
        )

    def verified_event(self, body: bytes, signature: str | None) -> Event:
        import stripe

        try:
            event = self._client.construct_event(body, signature, self._webhook_secret)
        except (stripe.SignatureVerificationError, ValueError):
            raise Forged("This is not an event with a valid, recent signature of Stripe's.") from None
        about = event.to_dict()["data"]["object"]
        return Event(event.id, event.type, about.get("id" if about["object"] == "customer" else "customer"))

    def create_customer(self, tenant_id: str, name: str, email: str) -> str:
        with _calling():
            return self._client.v1.customers.create(
                {"name": name, "email": email, "metadata": {"tenant_id": tenant_id}}
            ).id

    def has_customer(self, customer: str) -> bool:
        try:
            with _calling():
                return "deleted" not in self._client.v1.customers.retrieve(customer)
        except Missing:
            return False

    def subscriptions(self, customer: str) -> list[Subscription]:
        """Ended ones too."""
        try:
            with _calling():
                found = self._client.v1.subscriptions.list(
                    {"customer": customer, "status": "all", "limit": 100}
                )
                return [_subscription(one) for one in found.auto_paging_iter()]
        except Missing:
            return []

    def open_checkout(
        self, customer: str, tenant_id: str, price: str, metered_price: str | None, done: str, back: str
    ) -> str:
        """The page on which to pay."""
        with _calling():
            session = self._client.v1.checkout.sessions.create(
                {
                    "mode": "subscription",
                    "customer": customer,
                    "client_reference_id": tenant_id,
                    "line_items": _lines(price, metered_price),
                    # In classic mode, a change of plan would drop the usage reported so far.
                    "subscription_data": {"billing_mode": {"type": "flexible"}},
                    "success_url": done,
                    "cancel_url": back,
                }
            )
        assert session.url, "An open, hosted session has one."
        return session.url

    def expire_checkouts(self, customer: str) -> None:
        """Afterwards, no page that is still open in some tab can start a subscription."""
        sessions = self._client.v1.checkout.sessions
        with _calling():
            found = sessions.list({"customer": customer, "status": "open", "limit": 100})
            open_ids = [session.id for session in found.auto_paging_iter()]
        for session_id in open_ids:
            try:
                with _calling():
                    sessions.expire(session_id)
            except StripeRefused:
                with _calling():  # It may have been paid this very moment.
                    if sessions.retrieve(session_id).status == "open":
                        raise

    def open_portal(self, customer: str, back: str) -> str:
        with _calling():
            return self._client.v1.billing_portal.sessions.create(
                {"customer": customer, "return_url": back}
            ).url

    def change_prices(self, subscription: Subscription, price: str, metered_price: str | None) -> None:
        """The difference is charged at once. If the card is declined, nothing changes."""
        held, wanted = {item.price for item in subscription.items}, (price, metered_price)
        items = [line for line in _lines(price, metered_price) if line["price"] not in held]
        items += [{"id": item.id, "deleted": True} for item in subscription.items if item.price not in wanted]
        with _calling():
            self._client.v1.subscriptions.update(
                subscription.id,
                {
                    "items": items,
                    "proration_behavior": "always_invoice",
                    "payment_behavior": "error_if_incomplete",
                },
            )

    def cancel_at_period_end(self, subscription: Subscription) -> None:
        with _calling():
            self._client.v1.subscriptions.update(subscription.id, {"cancel_at_period_end": True})

    def resume(self, subscription: Subscription) -> None:
        by_flag = subscription.cancels_at_period_end
        with _calling():
            self._client.v1.subscriptions.update(
                subscription.id, {"cancel_at_period_end": False} if by_flag else {"cancel_at": ""}
            )

    def cancel_now(self, subscription: Subscription) -> None:
        """With a last invoice for metered usage, and no refund."""
        with _calling():
            self._client.v1.subscriptions.cancel(subscription.id, {"invoice_now": bool(subscription.meter)})

    def report(self, meter_id: str, customer: str, identifier: str, quantity: int, at: datetime) -> None:
        """A repeat is harmless only while Stripe remembers the identifier."""
        with _calling():
            meter = self._client.v1.billing.meters.retrieve(meter_id)
        if meter.default_aggregation.formula != "sum" or meter.event_time_window:
            raise StripeRefused(f"The meter {meter_id} must take raw events, and sum them.")
        payload = {
            meter.customer_mapping.event_payload_key: customer,
            meter.value_settings.event_payload_key: str(quantity),
        }
        import stripe

        with _calling():
            try:
                self._client.v1.billing.meter_events.create(
                    {
                        "event_name": meter.event_name,
                        "identifier": identifier,
                        "payload": payload,
                        "timestamp": int(at.timestamp()),
                    }
                )
            except stripe.InvalidRequestError as error:
                # This refusal has no code of its own.
                if f"already exists with identifier {identifier}" not in str(error):
                    raise

    def metered(self, meter_id: str, customer: str, first: datetime, last: datetime) -> float:
        """The sum of a customer's events, from the minute of `first` to the end of the minute of `last`."""
        start, end = (int(time.timestamp()) // 60 * 60 for time in (first, last))
        with _calling():
            summaries = self._client.v1.billing.meters.event_summaries.list(
                meter_id, {"customer": customer, "start_time": start, "end_time": end + 60}
            )
        return sum(summary.aggregated_value for summary in summaries.data)


@contextmanager
def _calling() -> Iterator[None]:
    """Stripe's own words may name the key or the set-up, so only those about a card reach a tenant."""
    import stripe

    try:
        yield
    except stripe.CardError as error:
        raise StripeRefused(f"The payment failed, so nothing has changed. {error.user_message}") from error
    except stripe.InvalidRequestError as error:
        log.warning("Stripe refused a call", cause=str(error))
        kind = Missing if error.code == "resource_missing" else StripeRefused
        raise kind("Stripe refused this. The cause is in the server's log, for its operator.") from error
    except stripe.StripeError as error:
        log.warning("a call to Stripe failed", status=error.http_status, cause=str(error))
        raise StripeDown("Stripe cannot be reached. Try again in a moment.") from error


def _lines(price: str, metered_price: str | None) -> list[Any]:
    """A metered price takes no quantity."""
    return [{"price": price, "quantity": 1}, *([{"price": metered_price}] if metered_price else [])]


def _subscription(found: "stripe.Subscription") -> Subscription:
    return Subscription(
        found.id,
        found.status,
        _items(found.items.data),
        _time(found.created),
        _time(found.cancel_at) if found.cancel_at else None,
        found.cancel_at_period_end,
        _time(found.ended_at) if found.ended_at else None,
    )


def _items(items: Sequence["stripe.SubscriptionItem"]) -> tuple[Item, ...]:
    return tuple(
        Item(
            item.id,
            item.price.id,
            item.price.recurring.meter if item.price.recurring else None,
            _time(item.current_period_end),
        )
        for item in items
    )


def _time(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)

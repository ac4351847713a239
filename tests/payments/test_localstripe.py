"""What localstripe can serve: customers, and webhooks signed by code that is not ours."""

import asyncio

import pytest
from aiohttp.test_utils import TestServer as Loopback
from localstripe import resources, server, webhooks

from mailyard.providers.billing.model import Forged
from mailyard.providers.billing.stripe import Stripe


def test_a_customer_is_made_and_the_event_about_it_is_verified(endpoint, monkeypatch):
    monkeypatch.setattr(resources.Store, "dump_to_disk", lambda _: None)  # To one fixed path.
    monkeypatch.setattr(webhooks, "_webhooks", {})
    webhooks.register_webhook("ours", endpoint.url, "whsec_local", ["customer.created"])

    def use(stripe):
        customer = stripe.create_customer("ten_1", "Søren & Co", "owner@example.com")
        made = resources.Customer._api_retrieve(customer)
        assert (made.name, made.metadata) == ("Søren & Co", {"tenant_id": "ten_1"})
        assert stripe.has_customer(customer)
        assert stripe.subscriptions(customer) == []
        [hook] = endpoint.wait_for(1)
        event = stripe.verified_event(hook.body, hook.headers["stripe-signature"])
        assert (event.type, event.customer) == ("customer.created", customer)
        with pytest.raises(Forged):
            stripe.verified_event(hook.body + b"\n", hook.headers["stripe-signature"])

    async def serve():
        async with Loopback(server.app, host="127.0.0.1") as local:
            await asyncio.to_thread(use, Stripe("sk_test_1", "whsec_local", f"http://127.0.0.1:{local.port}"))

    asyncio.run(serve())

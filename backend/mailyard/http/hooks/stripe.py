"""Stripe's calls: something about a customer has changed."""

from litestar import post
from litestar.concurrency import sync_to_thread
from litestar.exceptions import PermissionDeniedException

from mailyard.http.request import YardRequest
from mailyard.http.selling import only_with_stripe, payments_of
from mailyard.providers.billing.model import Forged


@post("/webhooks/stripe", status_code=200, request_max_body_size=2**20, guards=[only_with_stripe])
async def from_stripe(request: YardRequest) -> dict[str, str]:
    body, signature = await request.body(), request.headers.get("Stripe-Signature")
    try:
        await sync_to_thread(payments_of(request).hear, body, signature)
    except Forged as refusal:
        raise PermissionDeniedException(refusal.cause) from None
    return {}


ROUTES = [from_stripe]

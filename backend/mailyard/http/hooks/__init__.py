"""What providers and devices call. A signature or a token in the URL stands in for a key."""

from litestar.types import ControllerRouterHandler

from mailyard.http.hooks import email, receipts, sms, stripe

ROUTES: list[ControllerRouterHandler] = [*email.ROUTES, *sms.ROUTES, *receipts.ROUTES, *stripe.ROUTES]

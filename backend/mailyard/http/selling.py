"""Billing's routes exist only where there is a Stripe key."""

from typing import Any

from litestar.connection import ASGIConnection
from litestar.exceptions import NotFoundException
from litestar.handlers import BaseRouteHandler

from mailyard.http.request import YardRequest
from mailyard.payments.payments import Payments


async def only_with_stripe(connection: ASGIConnection[Any, Any, Any, Any], _: BaseRouteHandler) -> None:
    """A guard, which answers before any gate does."""
    if connection.app.state.yard.payments is None:
        raise NotFoundException


def payments_of(request: YardRequest) -> Payments:
    assert request.yard.payments, "The route has the guard."
    return request.yard.payments

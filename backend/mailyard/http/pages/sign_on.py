"""Signing in through the operator's OpenID provider."""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from mailyard.entry.admission import Stranger
from mailyard.entry.sign_on import CALLBACK, LIFETIME, SignOn
from mailyard.errors import NotFound
from mailyard.http.site import Html, PageRequest, get
from mailyard.http.site.entering import enter
from mailyard.http.site.request import local_path
from mailyard.providers.oidc.identity import ProviderFault

log = structlog.get_logger()


@get("/sign-on")
def go_to_provider(request: PageRequest) -> Html:
    """A link and not a form, since the pages' policy lets no form lead to another site."""
    sign_on, back = _sign_on(request), local_path(request.query("next"))
    with _explained(request, back):
        url, ticket = sign_on.begin(back, request.client_address)
    request.new_cookies += (request.cookie(_cookie(request), ticket, seconds=LIFETIME.seconds),)
    return request.redirect(url)


@get(CALLBACK)
def return_from_provider(request: PageRequest) -> Html:
    sign_on = _sign_on(request)
    with _explained(request, "/"):
        trip = sign_on.trip(request.cookies.get(_cookie(request), ""), request.query("state"))
    request.new_cookies += (request.cookie(_cookie(request), "", seconds=0),)
    if error := request.query("error"):
        log.info(
            "the provider refused a sign-on", error=error[:100], why=request.query("error_description")[:300]
        )
    with _explained(request, trip.back):
        outcome = sign_on.finish(trip, request.query("code"), request.client_address)
    if isinstance(outcome, Stranger):
        return request.redirect(outcome.path)
    return enter(request, outcome.session_token, trip.back)


def _sign_on(request: PageRequest) -> SignOn:
    if request.yard.entry.sign_on is None:
        raise NotFound("page")
    return request.yard.entry.sign_on


def _cookie(request: PageRequest) -> str:
    """With this prefix, a neighbouring subdomain cannot plant one (RFC 6265bis 4.1.3.2)."""
    return f"{'__Host-' if request.yard.settings.public_url.startswith('https:') else ''}mailyard_sign_on"


@contextmanager
def _explained(request: PageRequest, back: str) -> Iterator[None]:
    with request.on_refusal(lambda _: request.render("entry/sign_on_failed.html", back=back)):
        try:
            yield
        except ProviderFault as fault:
            log.warning("a sign-on failed", cause=fault.detail)
            raise


ROUTES = [go_to_provider, return_from_provider]

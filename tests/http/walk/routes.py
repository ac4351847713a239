"""The application's own table of routes, and who each is for."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from litestar.routes import HTTPRoute

from mailyard.http.rest.callers import Credential
from tests.support.web import shared_app

PUBLIC = {
    # Anyone.
    *("/favicon.ico", "/healthz", "/metrics", "/readyz", "/static/{name}", "/v1/docs", "/v1/openapi.json"),
    *("/.well-known/autoconfig/mail/config-v1.1.xml", "/mail/config-v1.1.xml", "/link-domains/allowed"),
    *(f"/{one}/{two}.xml" for one, two in (["autodiscover"] * 2, ["Autodiscover"] * 2, ["AutoDiscover"] * 2)),
    *("/f/{form_id}", "/f/{form_id}/frame", "/f/colours/{colours}", "/i/{public_name}"),
    # Whoever has been given the link.
    *("/c/{sealed}", "/c/{sealed}/{reader}", "/o/{sealed}/{reader}", "/confirm/{token}"),
    *("/downloads/{token}", "/m/{token}", "/u/{token}"),
    *("/v1/auth/revoke", "/v1/auth/token"),
}
WAYS_IN = {
    *("/sign-in", "/sign-in/{token}", "/setup/{token}", "/mail/sign-in", "/mail/sign-in/{token}"),
    *("/sign-up", "/sign-up/{token}", "/reset", "/reset/{token}", "/sign-on", "/sign-on/callback"),
    *("/sign-in/code", "/mail/sign-in/code", "/invitations/{token}"),
}
"""Public too, but their forms need a CSRF token."""
SIGNED = {
    *(
        f"/webhooks/{one}{end}"
        for one in ("sendgrid", "ses", "sinch", "twilio")
        for end in ("", "/{account_id}")
    ),
    "/receipts/{token}",
    "/webhooks/stripe",
}
"""They take a signature, and no session or key."""


class Door(Enum):
    PUBLIC = auto()
    WAY_IN = auto()
    SIGNATURE = auto()
    KEY = auto()
    TOKEN = auto()
    DASHBOARD = auto()
    WEBMAIL = auto()
    CONSOLE = auto()


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: object

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def door(self):
        """What is not listed above is held to the rules of the place where its path puts it."""
        for listed, door in ((PUBLIC, Door.PUBLIC), (WAYS_IN, Door.WAY_IN), (SIGNED, Door.SIGNATURE)):
            if self.path in listed:
                return door
        place = self.path.split("/")[1]
        if place in ("v1", "emails"):
            credential = getattr(self.handler.resolve_request_class(), "credential", None)
            return Door.TOKEN if credential is Credential.ACCESS_TOKEN else Door.KEY
        return {"mail": Door.WEBMAIL, "operator": Door.CONSOLE}.get(place, Door.DASHBOARD)

    @property
    def scope(self):
        return self.handler.opt["scope"]


@cache
def every_route():
    return [
        Route(method, route.path_format, handler)
        for route in shared_app().routes
        if isinstance(route, HTTPRoute)
        for method, (handler, _) in route.route_handler_map.items()
        if method != "OPTIONS"
    ]


def behind(*doors):
    found = [route for route in every_route() if route.door in doors]
    assert found
    return found

"""Tracking: the workspace's switches, its UTM tags and its link domain."""

from dataclasses import replace

from mailyard.campaigns.model import Content
from mailyard.campaigns.tracking.preferences import Choice
from mailyard.campaigns.tracking.utm import NAMES, Utm
from mailyard.errors import NotFound, Unavailable
from mailyard.http.site import Html, PageRequest, Scope, get, post
from mailyard.http.site.forms import Fields


@get("/tracking")
def tracking(request: PageRequest) -> Html:
    return _page(request)


@post("/tracking")
def save_tracking(request: PageRequest) -> Html:
    fields = request.fields
    with request.on_refusal(_page):
        choice = Choice("opens" in fields, "clicks" in fields, _utm(fields, "utm" in fields))
        request.yard.tracking.preferences.set(request.tenant_id, choice)
    return request.redirect("/tracking", "Saved.")


@post("/tracking/link-domain", scope=Scope.DOMAINS_WRITE)
def set_link_domain(request: PageRequest) -> Html:
    with request.on_refusal(_page):
        request.yard.tracking.link_domains.set(request.tenant_id, request.fields["name"])
    return request.redirect("/tracking#link-domain", "Now publish its record.")


@post("/tracking/link-domain/verify", scope=Scope.DOMAINS_WRITE)
def verify_link_domain(request: PageRequest) -> Html:
    """The open page asks this again and again, and picks the status out of the answer."""
    try:
        checked = request.yard.tracking.link_domains.check(request.tenant_id)
    except NotFound:
        return request.redirect("/tracking", "The link domain has been removed.", "info")
    except Unavailable as refusal:
        return (
            _page(request, refusal.cause)
            if request.htmx
            else request.redirect("/tracking", refusal.cause, "bad")
        )
    if request.htmx:
        return _page(request)
    if checked.in_use:
        return request.redirect("/tracking#link-domain", "Checked. New mail uses the domain.")
    return request.redirect("/tracking#link-domain", "Checked. It is not ready yet.", "warn")


@post("/tracking/link-domain/delete", scope=Scope.DOMAINS_WRITE)
def remove_link_domain(request: PageRequest) -> Html:
    request.yard.tracking.link_domains.remove(request.tenant_id)
    return request.redirect("/tracking", "Removed. Keep its record, so that links in sent mail still work.")


def with_tracking(content: Content, fields: Fields, before: Content | None = None) -> Content:
    """As typed in the fields of tracking/fields.html. A form that lacks them changes nothing."""
    if "utm" not in fields:
        return replace(content, track=before.track, utm=before.utm) if before else content
    enabled = {"on": True, "off": False}.get(fields["utm"])
    return replace(content, track="track" in fields, utm=_utm(fields, enabled))


def _utm(fields: Fields, enabled: bool | None) -> Utm:
    return Utm(enabled, *(fields[f"utm.{name}"].strip() for name in NAMES))


def _page(request: PageRequest, trouble: str = "") -> Html:
    yard, tenant_id = request.yard, request.tenant_id
    return request.render(
        "tracking/tracking.html",
        choice=yard.tracking.preferences.get(tenant_id),
        domain=yard.tracking.link_domains.get(tenant_id),
        target=yard.tracking.link_domains.target,
        verified=[one.name for one in yard.domains.all(tenant_id) if one.verified],
        trouble=trouble,
    )


ROUTES = [tracking, save_tracking, set_link_domain, verify_link_domain, remove_link_domain]

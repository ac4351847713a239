"""Finding a message in any workspace, and its timeline."""

from mailyard.console.messages.model import Sighting
from mailyard.http.site import Html, PageRequest, get
from mailyard.paging import Page


@get("/messages")
def find(request: PageRequest) -> Html:
    if not request.query("q"):
        return _finder_page(request, None)
    with request.on_refusal(_finder_page, None):
        page = request.yard.console.finder.search(
            request.query("q"), request.query("tenant") or None, request.query("cursor") or None
        )
    return _finder_page(request, page)


@get("/messages/timeline")
def timeline(request: PageRequest) -> Html:
    console = request.yard.console
    found = console.finder.open(request.query("key"))
    return request.render("operator/message.html", message=found, names=console.roll.names([found.tenant_id]))


def _finder_page(request: PageRequest, page: Page[Sighting] | None) -> Html:
    ids = {request.query("tenant"), *(one.tenant_id for one in (page.items if page else ()))}
    return request.render("operator/messages.html", page=page, names=request.yard.console.roll.names(ids))


ROUTES = [find, timeline]

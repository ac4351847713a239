"""What became of each person that a campaign was meant for."""

from contextlib import suppress

from litestar.params import FromPath

from mailyard.audience.search import Selection
from mailyard.errors import NotFound
from mailyard.http.pages.campaigns import requested_standing
from mailyard.http.site import Html, PageRequest, get
from mailyard.mail.addresses import BadAddress, normalise
from mailyard.mail.feedback.advice import explain
from mailyard.paging import Paging
from mailyard.stores.ledger.deliveries import OPEN, State
from mailyard.stores.ledger.erased import is_alias


@get("/campaigns/{campaign_id:str}/recipients")
def recipients(request: PageRequest, campaign_id: FromPath[str]) -> Html:
    standing = requested_standing(request, campaign_id)
    if standing.run is None:
        return request.redirect(f"/campaigns/{campaign_id}", "It has no recipients until it is sent.", "info")
    wanted = next((state for state in State if state == request.query("state")), None)
    capped, prefix = request.query("state") == "capped", _address(request.query("q"))
    page = request.yard.recipients.page(standing.run, request.paging(), wanted, prefix, capped=capped)
    return request.render(
        "campaigns/recipients.html",
        standing=standing,
        wanted="capped" if capped else wanted,
        page=page,
        is_alias=is_alias,
        letters=request.yard.trials.letters_for(standing.run, [one.address for one in page.items]),
    )


@get("/campaigns/{campaign_id:str}/recipient")
def recipient(request: PageRequest, campaign_id: FromPath[str]) -> Html:
    """The address is in the query, since it may hold a slash."""
    yard, address = request.yard, _address(request.query("address"))
    standing = requested_standing(request, campaign_id)
    if standing.run is None:
        raise NotFound("recipient")
    found = yard.recipients.get(standing.run, address)
    contacts = yard.search.page(request.tenant_id, Selection(email=address), Paging(1)).items
    return request.render(
        "campaigns/recipient.html",
        recipient=found,
        evidence=yard.feedback.evidence.of_delivery(found.batch, address),
        explain=explain,
        letter=yard.trials.letters_for(standing.run, [address]).get(address),
        starts_at=yard.waves.start_of(found),
        contact=next(iter(contacts), None),
        refresh=5 if found.delivery.state in OPEN else None,
    )


@get("/feedback/{feedback_id:str}")
def report(request: PageRequest, feedback_id: FromPath[str]) -> Html:
    original = request.yard.feedback.evidence.original(request.tenant_id, feedback_id)
    return request.render("campaigns/report.html", text=original.decode(errors="replace"))


def _address(typed: str) -> str:
    """A whole address in its normal form, and the start of one as it is."""
    with suppress(BadAddress):
        return normalise(typed)
    return typed


ROUTES = [recipients, recipient, report]

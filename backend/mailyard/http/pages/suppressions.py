"""The suppression list, and the record of what was taken off it."""

from urllib.parse import urlencode

from litestar.response import Stream

from mailyard.errors import Invalid
from mailyard.http.downloads import csv_download
from mailyard.http.site import Html, PageRequest, Scope, get, post
from mailyard.mail.addresses import readable
from mailyard.stores.ledger.suppressions import Reason


@get("/suppressions")
def suppressions(request: PageRequest) -> Html:
    return _suppressions_page(request)


@post("/suppressions")
def suppress_address(request: PageRequest) -> Html:
    fields, source = request.fields, f"Added by {request.member.email}"
    with request.on_refusal(_suppressions_page):
        entry = request.yard.suppression_list.add(
            request.tenant_id, fields["address"], _reason(fields["reason"]), source=source
        )
    return request.redirect("/suppressions", f"{readable(entry.address)} is suppressed.")


@get("/suppressions/export")
def export_suppressions(request: PageRequest) -> Stream:
    return csv_download("suppressions", request.yard.suppression_list.export(request.tenant_id))


@get("/suppressions/remove", scope=Scope.AUDIENCE_WRITE)
def ask_why(request: PageRequest) -> Html:
    return _removal_page(request)


@post("/suppressions/remove")
def remove_suppression(request: PageRequest) -> Html:
    entries, address = request.yard.suppression_list, request.query("address")
    with request.on_refusal(_removal_page):
        entries.remove(
            request.tenant_id,
            address,
            by=request.member.email,
            note=request.fields["note"],
            reason=_reason(request.query("reason")),
            scope=request.query("scope"),
        )
    if entries.of(request.tenant_id, address):
        warning = "Removed and recorded. The address has other suppressions, which still hold."
        return request.redirect(f"/suppressions?{urlencode({'q': address})}", warning, "warn")
    return request.redirect("/suppressions/removals", "Removed and recorded.")


@get("/suppressions/removals")
def removals(request: PageRequest) -> Html:
    page = request.yard.suppression_list.removals(request.tenant_id, request.paging())
    return request.render(
        "audience/removals.html", page=page, list_names=request.yard.lists.names(request.tenant_id)
    )


def _suppressions_page(request: PageRequest) -> Html:
    reason = _reason(request.query("reason")) if request.query("reason") else None
    page = request.yard.suppression_list.page(
        request.tenant_id, request.paging(), prefix=request.query("q"), reason=reason
    )
    return request.render(
        "audience/suppressions.html", page=page, list_names=request.yard.lists.names(request.tenant_id)
    )


def _removal_page(request: PageRequest) -> Html:
    for entry in request.yard.suppression_list.of(request.tenant_id, request.query("address")):
        if (entry.reason, entry.scope) == (request.query("reason"), request.query("scope")):
            return request.render(
                "audience/removal.html", entry=entry, list_names=request.yard.lists.names(request.tenant_id)
            )
    return request.redirect("/suppressions", "That suppression is no longer there.", "info")


def _reason(text: str) -> Reason:
    if text not in list(Reason):
        raise Invalid(f"The reason must be one of: {', '.join(Reason)}.", field="reason")
    return Reason(text)


ROUTES = [suppressions, suppress_address, export_suppressions, ask_why, remove_suppression, removals]

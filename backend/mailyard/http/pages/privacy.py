"""Exporting and erasing one person, and retention. A person is named only in forms, never in a URL."""

from dataclasses import asdict

from litestar.params import FromPath
from litestar.response import Stream

from mailyard.errors import Invalid
from mailyard.http.downloads import stored_download
from mailyard.http.site import Html, PageRequest, get, post
from mailyard.privacy.requests import Kind, Status
from mailyard.privacy.retention.policies import FOUR_YEARS, Policy
from mailyard.privacy.subjects import Subject

_PERIODS = {30: "30 days", 90: "90 days", 180: "180 days", 365: "1 year", 730: "2 years"}
_PERIODS |= {FOUR_YEARS: "4 years", 2557: "7 years", 3653: "10 years"}


@get("/privacy")
def privacy(request: PageRequest) -> Html:
    return _start_page(request)


@post("/privacy")
def find_person(request: PageRequest) -> Html:
    with request.on_refusal(_start_page):
        subject = _subject(request)
    return _person_page(request, subject)


@post("/privacy/exports")
def export_person(request: PageRequest) -> Html:
    return _start(request, Kind.EXPORT)


@post("/privacy/erasures")
def erase_person(request: PageRequest) -> Html:
    return _start(request, Kind.ERASURE)


@get("/privacy/requests/{request_id:str}")
def privacy_request(request: PageRequest, request_id: FromPath[str]) -> Html:
    found = request.yard.privacy.requests.get(request.tenant_id, request_id)
    refresh = {Status.RUNNING: 2, Status.WAITING: 15}.get(found.status)
    return request.render("privacy/request.html", one=found, refresh=refresh)


@get("/privacy/requests/{request_id:str}/file")
def download_export(request: PageRequest, request_id: FromPath[str]) -> Stream:
    requests = request.yard.privacy.requests
    found = requests.get(request.tenant_id, request_id)
    return stored_download(
        f"{found.id}.zip", "application/zip", found.file_size or 0, requests.download(found)
    )


@get("/privacy/retention")
def retention(request: PageRequest) -> Html:
    return _retention_page(request)


@post("/privacy/retention")
def save_retention(request: PageRequest) -> Html:
    policies = request.yard.privacy.retention
    with request.on_refusal(_retention_page):
        given = {name: request.fields.integer(name) for name in asdict(Policy()) if name in request.fields}
        policies.put(request.tenant_id, Policy(**asdict(policies.get(request.tenant_id)) | given))
    return request.redirect("/privacy/retention", "The periods are saved.")


def _subject(request: PageRequest) -> Subject:
    by, who = request.fields["by"], request.fields["who"]
    if not who.strip() or by not in ("email", "phone", "user_id"):
        raise Invalid("Say who it is.", field="who")
    try:
        return request.yard.privacy.requests.identify(request.tenant_id, **{by: who})
    except Invalid as fault:
        raise Invalid(fault.cause, field="who") from None


def _start(request: PageRequest, kind: Kind) -> Html:
    fields = request.fields
    with request.on_refusal(_start_page):
        subject = _subject(request)
    started = request.yard.privacy.requests.start(
        request.tenant_id,
        kind,
        subject,
        mailbox="mailbox" in fields,
        correspondence="correspondence" in fields,
    )
    return request.redirect(f"/privacy/requests/{started.id}")


def _start_page(request: PageRequest) -> Html:
    page = request.yard.privacy.requests.page(request.tenant_id, request.paging())
    return request.render("privacy/requests.html", page=page)


def _person_page(request: PageRequest, subject: Subject) -> Html:
    return request.render(
        "privacy/person.html", subject=subject, by=request.fields["by"], who=request.fields["who"]
    )


def _retention_page(request: PageRequest) -> Html:
    policies = request.yard.privacy.retention
    days = asdict(policies.get(request.tenant_id))
    periods = {one: f"{one:,} days" for one in days.values() if one} | _PERIODS
    return request.render(
        "privacy/retention.html",
        days=days,
        periods=[*sorted(periods.items()), ("", "For ever")],
        applied_at=policies.applied_at(request.tenant_id),
    )


ROUTES = [
    privacy,
    find_person,
    export_person,
    erase_person,
    privacy_request,
    download_export,
    retention,
    save_retention,
]

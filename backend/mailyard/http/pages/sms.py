"""SMS: paused templates, numbers that get no texts, and where providers send replies."""

from litestar.params import FromPath

from mailyard.errors import NotFound
from mailyard.http.site import Html, PageRequest, Scope, get, post


@get("/sms")
def sms(request: PageRequest) -> Html:
    return _sms_page(request)


@post("/sms")
def suppress_number(request: PageRequest) -> Html:
    fields, source = request.fields, f"Added by {request.member.email}"
    with request.on_refusal(_sms_page):
        entry = request.yard.sms_callbacks.numbers.add(
            request.tenant_id, fields["phone"], fields["reason"], source
        )
    return request.redirect("/sms", f"{entry.address} is suppressed.")


@post("/sms/pauses/{template_id:str}/resume")
def resume_sms(request: PageRequest, template_id: FromPath[str]) -> Html:
    try:
        request.yard.sms_pauses.resume(request.tenant_id, template_id)
    except NotFound:
        request.yard.templates.get(request.tenant_id, template_id)  # Else someone has resumed it already.
    return request.redirect("/sms", "The template's SMS is resumed.")


@get("/sms/remove", scope=Scope.NOTIFICATIONS_WRITE)
def ask_why(request: PageRequest) -> Html:
    return _removal_page(request)


@post("/sms/remove")
def remove_number(request: PageRequest) -> Html:
    numbers, phone = request.yard.sms_callbacks.numbers, request.query("phone")
    with request.on_refusal(_removal_page):
        numbers.remove(
            request.tenant_id,
            phone,
            by=request.member.email,
            note=request.fields["note"],
            reason=request.query("reason"),
        )
    if numbers.of(request.tenant_id, phone):
        return request.redirect("/sms", "Removed. The number has another suppression, which holds.", "warn")
    return request.redirect("/sms", "Removed and recorded.")


def _sms_page(request: PageRequest) -> Html:
    yard, tenant_id = request.yard, request.tenant_id
    page = yard.sms_callbacks.numbers.page(
        tenant_id, request.paging(), start=request.query("q"), reason=request.query("reason")
    )
    return request.render(
        "sms/sms.html",
        page=page,
        pauses=yard.sms_pauses.all(tenant_id),
        urls=yard.sms_callbacks.urls(tenant_id),
    )


def _removal_page(request: PageRequest) -> Html:
    numbers = request.yard.sms_callbacks.numbers
    if entries := numbers.removable(request.tenant_id, request.query("phone"), request.query("reason")):
        return request.render("sms/removal.html", entry=entries[0])
    return request.redirect("/sms", "That suppression is no longer there.", "info")


ROUTES = [sms, suppress_number, resume_sms, ask_why, remove_number]

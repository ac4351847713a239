"""The plans, and the way to Stripe's Checkout and portal."""

from litestar import Router

from mailyard.accounts.allowance import Measure
from mailyard.accounts.limits import TooMany
from mailyard.errors import Unavailable
from mailyard.http.selling import only_with_stripe, payments_of
from mailyard.http.site import Html, PageRequest, get, post


@get("/")
def billing(request: PageRequest) -> Html:
    return _page(request)


@get("/return")
def back_from_stripe(request: PageRequest) -> Html:
    """The browser often comes before the webhook does."""
    try:
        payments_of(request).welcome_back(request.tenant_id)
    except (Unavailable, TooMany):
        return request.redirect("/billing", "Any change that you made will show here shortly.", "info")
    return request.redirect("/billing")


@post("/checkout")
def check_out(request: PageRequest) -> Html:
    with request.on_refusal(_page):
        url = payments_of(request).check_out(request.tenant_id, request.fields["plan"], request.member.email)
    return _leave_for(request, url)


@post("/portal")
def open_portal(request: PageRequest) -> Html:
    with request.on_refusal(_page):
        url = payments_of(request).portal(request.tenant_id)
    return _leave_for(request, url)


@post("/plan")
def change_plan(request: PageRequest) -> Html:
    with request.on_refusal(_page):
        plan = payments_of(request).change_plan(request.tenant_id, request.fields["plan"])
    return request.redirect("/billing", f"You are now on {plan.name}.")


@post("/cancel")
def cancel_subscription(request: PageRequest) -> Html:
    with request.on_refusal(_page):
        payments_of(request).cancel(request.tenant_id)
    return request.redirect("/billing", "Subscription cancelled.")


@post("/resume")
def resume_subscription(request: PageRequest) -> Html:
    with request.on_refusal(_page):
        payments_of(request).resume(request.tenant_id)
    return request.redirect("/billing", "Your subscription will renew.")


def _page(request: PageRequest) -> Html:
    usage = request.yard.usage
    return request.render(
        "billing/billing.html",
        account=payments_of(request).accounts.find(request.tenant_id),
        standing=usage.standings.get(request.tenant_id),
        plans=usage.plans,
        measures=list(Measure),
    )


def _leave_for(request: PageRequest, url: str) -> Html:
    """Not a redirect, which `form-action` would block. Stripe's pages can be on any domain."""
    response = request.render("billing/leaving.html", url=url)
    response.headers["Refresh"] = f"0; url={url}"
    return response


ROUTES = [
    Router(
        "/billing",
        guards=[only_with_stripe],
        route_handlers=[
            billing,
            back_from_stripe,
            check_out,
            open_portal,
            change_plan,
            cancel_subscription,
            resume_subscription,
        ],
    )
]

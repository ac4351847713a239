"""The queue of new senders, and what is needed to judge one."""

from litestar.params import FromPath

from mailyard.accounts.allowance import Measure
from mailyard.campaigns.ab.design import LETTERS
from mailyard.http.headers import strangers_mail_policy
from mailyard.http.site import Html, PageRequest, get, mail_frame, post


@get("/review")
def queue(request: PageRequest) -> Html:
    page = request.yard.usage.standings.awaiting_review(request.paging())
    profiles = request.yard.console.roll.many([one.tenant_id for one in page.items])
    waiting = [profiles[one.tenant_id] for one in page.items if one.tenant_id in profiles]
    return request.render("operator/review.html", page=page, waiting=waiting, Measure=Measure)


@get("/review/{tenant_id:str}")
def sender(request: PageRequest, tenant_id: FromPath[str]) -> Html:
    return _sender_page(request, tenant_id)


@get("/review/{tenant_id:str}/campaigns/{campaign_id:str}/{variant:int}")
def message(
    request: PageRequest, tenant_id: FromPath[str], campaign_id: FromPath[str], variant: FromPath[int]
) -> Html:
    html = request.yard.console.dossiers.message(tenant_id, campaign_id, variant)
    return mail_frame(html, strangers_mail_policy(request.yard.settings.public_url))


@post("/review/{tenant_id:str}/approve")
def approve(request: PageRequest, tenant_id: FromPath[str]) -> Html:
    with request.on_refusal(_sender_page, tenant_id):
        request.yard.console.decisions.approve(tenant_id)
    return request.redirect("/operator/review", f"{request.yard.tenants.get(tenant_id).name} is approved.")


@post("/review/{tenant_id:str}/refuse")
def refuse(request: PageRequest, tenant_id: FromPath[str]) -> Html:
    with request.on_refusal(_sender_page, tenant_id):
        request.yard.console.decisions.refuse(tenant_id, request.fields["reason"])
    name = request.yard.tenants.get(tenant_id).name
    return request.redirect("/operator/review", f"{name} is refused and suspended.")


def _sender_page(request: PageRequest, tenant_id: str) -> Html:
    console = request.yard.console
    profile, dossier = console.roll.get(tenant_id), console.dossiers.of(tenant_id)
    chosen = request.query("campaign") or next((one.id for one in dossier.campaigns), None)
    return request.render(
        "operator/sender.html",
        profile=profile,
        dossier=dossier,
        preview=console.dossiers.preview(tenant_id, chosen) if chosen else None,
        members=console.roll.members(tenant_id),
        domains=request.yard.domains.all(tenant_id),
        letters=LETTERS,
    )


ROUTES = [queue, sender, message, approve, refuse]

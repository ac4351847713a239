"""Every workspace, and one workspace with all that the operator can decide about it."""

from litestar.params import FromPath

from mailyard.accounts.allowance import Measure
from mailyard.console.quotas import quota_text
from mailyard.console.roll import Group
from mailyard.http.site import Html, PageRequest, get, post


@get("/")
def tenants(request: PageRequest) -> Html:
    group = next((one for one in Group if one == request.query("status")), None)
    page = request.yard.console.roll.page(request.paging(), request.query("q"), group)
    return request.render("operator/tenants.html", page=page, group=group, Measure=Measure)


@get("/tenants/{tenant_id:str}")
def tenant(request: PageRequest, tenant_id: FromPath[str]) -> Html:
    return tenant_page(request, tenant_id)


@post("/tenants/{tenant_id:str}/suspend")
def suspend(request: PageRequest, tenant_id: FromPath[str]) -> Html:
    with request.on_refusal(tenant_page, tenant_id):
        request.yard.console.decisions.suspend(tenant_id, request.fields["reason"])
    return _back(request, tenant_id, "It is suspended, and sends nothing more.")


@post("/tenants/{tenant_id:str}/restore")
def restore(request: PageRequest, tenant_id: FromPath[str]) -> Html:
    with request.on_refusal(tenant_page, tenant_id):
        request.yard.console.decisions.restore(tenant_id)
    return _back(request, tenant_id, "It is restored.")


@post("/tenants/{tenant_id:str}/quotas")
def set_quotas(request: PageRequest, tenant_id: FromPath[str]) -> Html:
    with request.on_refusal(tenant_page, tenant_id):
        request.yard.console.decisions.change_quotas(tenant_id, {one: request.fields[one] for one in Measure})
    return _back(request, tenant_id, "The quotas are saved.")


@post("/tenants/{tenant_id:str}/plan")
def assign_plan(request: PageRequest, tenant_id: FromPath[str]) -> Html:
    with request.on_refusal(tenant_page, tenant_id):
        request.yard.console.decisions.assign_plan(tenant_id, request.fields["plan"] or None)
    return _back(request, tenant_id, "The plan is saved.")


@post("/tenants/{tenant_id:str}/warm-up")
def warm(request: PageRequest, tenant_id: FromPath[str]) -> Html:
    warm = "warm" in request.fields
    with request.on_refusal(tenant_page, tenant_id):
        request.yard.console.decisions.warm(tenant_id, request.fields["domain"] or None, warm=warm)
    return _back(request, tenant_id, "The ramp is lifted." if warm else "The ramp has started.")


def tenant_page(request: PageRequest, tenant_id: str) -> Html:
    yard = request.yard
    profile = yard.console.roll.get(tenant_id)
    quotas = profile.standing.quotas
    return request.render(
        "operator/tenant.html",
        profile=profile,
        members=yard.console.roll.members(tenant_id),
        domains=yard.domains.all(tenant_id),
        ramps={ramp.name: ramp for ramp in yard.warm_up.domains(tenant_id)},
        exports=yard.tenancy.exports.all(tenant_id),
        account=yard.payments.accounts.find(tenant_id) if yard.payments else None,
        plans=list(yard.usage.plans),
        quotas={one: quota_text(one, quotas.of(one)) for one in Measure},
    )


def _back(request: PageRequest, tenant_id: str, flash: str) -> Html:
    return request.redirect(f"/operator/tenants/{tenant_id}", flash)


ROUTES = [tenants, tenant, suspend, restore, set_quotas, assign_plan, warm]

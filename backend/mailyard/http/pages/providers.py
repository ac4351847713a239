"""Providers: each channel's accounts, their health, and the switch between them."""

from typing import Any

from litestar.params import FromPath

from mailyard.delivery.providers.kinds import KINDS, LABELS
from mailyard.delivery.providers.model import Failover, group_of
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.http.site import Html, PageRequest, Scope, get, post
from mailyard.providers.model import Kind


@get("/providers")
def providers(request: PageRequest) -> Html:
    front = request.yard.providers
    return request.render(
        "providers/providers.html",
        labels=LABELS,
        kinds=list(KINDS.values()),
        accounts=front.accounts.listed(request.tenant_id),
        routes=front.routes.all(request.tenant_id),
        offers=front.offers(request.tenant_id),
        troubles=front.troubles(request.tenant_id),
    )


@get("/providers/new/{kind:str}", scope=Scope.PROVIDERS_WRITE)
def new_provider(request: PageRequest, kind: FromPath[str]) -> Html:
    return _new_page(request, kind)


@post("/providers/new/{kind:str}")
def add_provider(request: PageRequest, kind: FromPath[str]) -> Html:
    fields, values = request.fields, _typed(request, _kind(kind))
    with request.on_refusal(_new_page, kind):
        account = request.yard.providers.accounts.create(
            request.tenant_id,
            kind,
            values,
            name=fields["name"],
            failover=_failover(request),
            first="first" in fields,
        )
    return request.redirect(f"/providers/{account.id}", f"{account.name} is added. Test it to be sure.")


@get("/providers/{account_id:str}")
def provider(request: PageRequest, account_id: FromPath[str]) -> Html:
    return _account_page(request, account_id)


@post("/providers/{account_id:str}")
def change_provider(request: PageRequest, account_id: FromPath[str]) -> Html:
    accounts, fields = request.yard.providers.accounts, request.fields
    values = _typed(request, accounts.get(request.tenant_id, account_id).kind)
    with request.on_refusal(_account_page, account_id):
        accounts.update(
            request.tenant_id,
            account_id,
            values,
            name=fields["name"],
            failover=_failover(request),
            first="first" in fields,
        )
    return request.redirect(f"/providers/{account_id}", "Saved.")


@post("/providers/{account_id:str}/test")
def test_provider(request: PageRequest, account_id: FromPath[str]) -> Html:
    back = "/providers" if "listed" in request.fields else f"/providers/{account_id}"
    if problem := request.yard.channels.test(request.tenant_id, account_id):
        return request.redirect(back, f"The test failed. {problem}", "bad")
    return request.redirect(back, "The test passed. Nothing was sent to anyone.")


@post("/providers/{account_id:str}/switch")
def switch_provider(request: PageRequest, account_id: FromPath[str]) -> Html:
    try:
        account = request.yard.providers.switch(request.tenant_id, account_id)
    except Conflict as refusal:
        return request.redirect("/providers", refusal.cause, "info")
    return request.redirect("/providers", f"{account.name} takes over until the first recovers.")


@post("/providers/{account_id:str}/delete")
def delete_provider(request: PageRequest, account_id: FromPath[str]) -> Html:
    try:
        request.yard.providers.accounts.delete(request.tenant_id, account_id)
    except Conflict as refusal:
        return request.redirect("/providers", refusal.cause, "bad")
    return request.redirect("/providers", "The provider is removed.")


def _kind(name: str) -> Kind[Any]:
    if name not in KINDS:
        raise NotFound("kind of provider")
    return KINDS[name]


def _typed(request: PageRequest, kind: Kind[Any]) -> dict[str, str]:
    """A secret that is left empty stays as it is."""
    typed = request.fields
    return {one.name: typed[one.name] for one in kind.fields if typed[one.name] or not one.secret}


def _failover(request: PageRequest) -> Failover:
    try:
        return Failover(request.fields["failover"] or Failover.AUTOMATIC)
    except ValueError:
        raise Invalid("Choose when it takes over.", field="failover") from None


def _new_page(request: PageRequest, name: str) -> Html:
    kind = _kind(name)
    accounts = request.yard.providers.accounts.listed(request.tenant_id)
    group = [account for account in accounts if account.group == group_of(kind)]
    return request.render("providers/provider.html", kind=kind, account=None, group=group)


def _account_page(request: PageRequest, account_id: str) -> Html:
    accounts = request.yard.providers.accounts
    account = accounts.get(request.tenant_id, account_id)
    group = [one for one in accounts.all(request.tenant_id) if one.group == account.group]
    quotas = request.yard.providers.quotas
    return request.render(
        "providers/provider.html",
        kind=account.kind,
        account=account,
        group=group,
        with_ses=bool(quotas.config(account)),
        reading=quotas.of(account),
    )


ROUTES = [
    providers,
    new_provider,
    add_provider,
    provider,
    change_provider,
    test_provider,
    switch_provider,
    delete_provider,
]

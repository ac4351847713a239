"""Providers: a tenant's accounts with the services that carry its mail and notifications."""

from dataclasses import asdict
from typing import cast

from litestar import Response, Router
from litestar.params import FromPath, FromQuery, JSONBody

from mailyard.accounts.scopes import covers
from mailyard.delivery.providers.kinds import KINDS
from mailyard.delivery.providers.model import Account
from mailyard.delivery.providers.quotas import Reading
from mailyard.http.api.provider_bodies import (
    NewProvider,
    ProviderChange,
    ProviderKindOut,
    ProviderOut,
    ProviderTestOut,
    QuotaOut,
    SetUpStepOut,
)
from mailyard.http.rest import ApiRequest, Collection, Once, Out, Paged, Scope, delete, get, patch, post
from mailyard.providers.email.quota import room_for_bulk


class _Added(Out):
    id: str


@post("/", scope=Scope.PROVIDERS_WRITE)
def add_provider(request: ApiRequest, data: JSONBody[NewProvider], once: Once) -> Response[ProviderOut]:
    accounts, tenant_id = request.yard.providers.accounts, request.tenant_id

    def add(new: str) -> _Added:
        accounts.create(
            tenant_id,
            data.kind,
            data.settings,
            name=data.name,
            failover=data.failover,
            first=data.first,
            account_id=new,
        )
        return _Added(id=new)

    added = once(
        data, "prv", add
    )  # Only the id is stored with the key: the answer may hold a signing secret.
    account = accounts.get(tenant_id, _Added.model_validate_json(cast(bytes, added.content)).id)
    return Response(_out(request, account), headers=added.headers)


@get("/", scope=Scope.PROVIDERS_READ)
def list_providers(request: ApiRequest, paging: Paged) -> Collection[ProviderOut]:
    """Within a channel, in the order in which they are tried."""
    accounts = request.yard.providers.accounts.listed(request.tenant_id)
    start = next((place for place, one in enumerate(accounts, 1) if one.id == paging.after), 0)
    return Collection.page(paging.page(accounts[start:], lambda one: one.id), lambda one: _out(request, one))


@get("/kinds", scope=Scope.PROVIDERS_READ)
def list_provider_kinds() -> Collection[ProviderKindOut]:
    return Collection(data=[ProviderKindOut.of(kind) for kind in KINDS.values()], next_cursor=None)


@get("/{provider_id:str}", scope=Scope.PROVIDERS_READ)
def get_provider(request: ApiRequest, provider_id: FromPath[str]) -> ProviderOut:
    return _out(request, request.yard.providers.accounts.get(request.tenant_id, provider_id))


@patch("/{provider_id:str}", scope=Scope.PROVIDERS_WRITE)
def change_provider(
    request: ApiRequest, provider_id: FromPath[str], data: JSONBody[ProviderChange]
) -> ProviderOut:
    account = request.yard.providers.accounts.update(
        request.tenant_id,
        provider_id,
        data.settings,
        name=data.name,
        failover=data.failover,
        first=data.first,
    )
    return _out(request, account)


@delete("/{provider_id:str}", scope=Scope.PROVIDERS_WRITE)
def delete_provider(request: ApiRequest, provider_id: FromPath[str]) -> None:
    request.yard.providers.accounts.delete(request.tenant_id, provider_id)


@post("/{provider_id:str}/test", scope=Scope.PROVIDERS_WRITE, status_code=200)
def test_provider(request: ApiRequest, provider_id: FromPath[str]) -> ProviderTestOut:
    """Try its credentials. Nothing is sent to anyone."""
    problem = request.yard.channels.test(request.tenant_id, provider_id)
    return ProviderTestOut(ok=problem is None, problem=problem)


@post("/{provider_id:str}/switch", scope=Scope.PROVIDERS_WRITE, status_code=200)
def switch_to_provider(request: ApiRequest, provider_id: FromPath[str]) -> ProviderOut:
    """Approve a switch that is `offered`. It lasts until a provider before this one recovers."""
    return _out(request, request.yard.providers.switch(request.tenant_id, provider_id))


@get("/{provider_id:str}/set-up", scope=Scope.PROVIDERS_READ)
def get_set_up(
    request: ApiRequest, provider_id: FromPath[str], domain: FromQuery[str | None] = None
) -> Collection[SetUpStepOut]:
    """An SES account's checklist, for a verified `domain`, by default the first."""
    set_up, account = (
        request.yard.ses_set_up,
        request.yard.providers.accounts.get(request.tenant_id, provider_id),
    )
    steps = [SetUpStepOut.of(step) for step in set_up.steps(account, domain)]
    return Collection(data=[*steps, _bounce_test(request, account)], next_cursor=None)


@post("/{provider_id:str}/test-bounce", scope=Scope.PROVIDERS_WRITE, status_code=202)
def send_test_bounce(
    request: ApiRequest, provider_id: FromPath[str], once: Once, domain: FromQuery[str | None] = None
) -> Response[SetUpStepOut]:
    """Send a message to SES's mailbox simulator. The checklist's last step says when its bounce has come."""
    account = request.yard.providers.accounts.get(request.tenant_id, provider_id)

    def send(letter_id: str) -> SetUpStepOut:
        request.yard.ses_set_up.send_test(account, domain, letter_id)
        return _bounce_test(request, account)

    return once(None, "ltr", send)


def _bounce_test(request: ApiRequest, account: Account) -> SetUpStepOut:
    test = request.yard.ses_set_up.test(account)
    return SetUpStepOut(task="test_bounce", state=test.state, words=test.words)


def _quota(reading: Reading | None) -> QuotaOut | None:
    if not (reading and (quota := reading.quota)):
        return None
    return QuotaOut(**asdict(quota), room_for_campaigns=room_for_bulk(quota), read_at=reading.read_at)


def _out(request: ApiRequest, account: Account) -> ProviderOut:
    providers, health = request.yard.providers, account.health
    offered = not account.may_take_over and account.id in providers.offers(account.tenant_id)
    return ProviderOut(
        id=account.id,
        kind=account.kind.name,
        channel=account.kind.channel,
        name=account.name,
        settings=account.settings(may_change=covers(request.key.scopes, Scope.PROVIDERS_WRITE)),
        secrets=sorted(account.secrets),
        callback_url=account.callback_url(request.yard.settings.public_url),
        failover=account.failover,
        switch="approved" if account.approved else "offered" if offered else None,
        health="down" if health.down_since else "failing" if health.failures else "up",
        cause=health.cause or None,
        down_since=health.down_since,
        quota=_quota(providers.quotas.of(account)),
    )


ROUTES = [
    Router(
        "/providers",
        tags=["Providers"],
        route_handlers=[
            add_provider,
            list_providers,
            list_provider_kinds,
            get_provider,
            change_provider,
            delete_provider,
            test_provider,
            switch_to_provider,
            get_set_up,
            send_test_bounce,
        ],
    ),
]

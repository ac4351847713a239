"""Event webhooks: a tenant's endpoints, and the log of what was posted to each."""

from typing import Annotated, cast

from litestar import Response, Router
from litestar.params import FromPath, JSONBody, QueryParameter

from mailyard.events.model import Endpoint
from mailyard.http.api.webhook_bodies import (
    NewWebhook,
    WebhookChange,
    WebhookDeliveryOut,
    WebhookOut,
    WebhookReplay,
    WebhookReplayedOut,
    WebhookRotation,
    WebhookWithSecretOut,
)
from mailyard.http.rest import (
    ApiRequest,
    Collection,
    Once,
    Out,
    Paged,
    Scope,
    delete,
    get,
    patch,
    post,
)

_READ, _WRITE = Scope.WEBHOOKS_READ, Scope.WEBHOOKS_WRITE


class _Added(Out):
    id: str


@post("/", scope=_WRITE)
def create_webhook(
    request: ApiRequest, data: JSONBody[NewWebhook], once: Once
) -> Response[WebhookWithSecretOut]:
    endpoints, tenant_id = request.yard.events.endpoints, request.tenant_id

    def create(new: str) -> _Added:
        return _Added.of(endpoints.create(tenant_id, data.url, data.types, data.description, endpoint_id=new))

    added = once(data, "whk", create)  # Only the id is stored with the key, never the secret.
    endpoint = _endpoint(request, _Added.model_validate_json(cast(bytes, added.content)).id)
    return Response(
        _with_secret(endpoint, endpoints.first_secret(tenant_id, endpoint.id)), headers=added.headers
    )


@get("/", scope=_READ)
def list_webhooks(request: ApiRequest, paging: Paged) -> Collection[WebhookOut]:
    return Collection.page(request.yard.events.endpoints.page(request.tenant_id, paging), WebhookOut.of)


@get("/{webhook_id:str}", scope=_READ)
def get_webhook(request: ApiRequest, webhook_id: FromPath[str]) -> WebhookOut:
    return WebhookOut.of(_endpoint(request, webhook_id))


@patch("/{webhook_id:str}", scope=_WRITE)
def change_webhook(
    request: ApiRequest, webhook_id: FromPath[str], data: JSONBody[WebhookChange]
) -> WebhookOut:
    """Enabling it resumes the deliveries that were pending."""
    return WebhookOut.of(request.yard.events.endpoints.update(request.tenant_id, webhook_id, **dict(data)))


@delete("/{webhook_id:str}", scope=_WRITE)
def delete_webhook(request: ApiRequest, webhook_id: FromPath[str]) -> None:
    request.yard.events.endpoints.delete(request.tenant_id, webhook_id)


@post("/{webhook_id:str}/rotate-secret", scope=_WRITE, status_code=200)
def rotate_webhook_secret(
    request: ApiRequest, webhook_id: FromPath[str], data: JSONBody[WebhookRotation]
) -> WebhookWithSecretOut:
    """During the overlap, each request has a signature by the old secret and one by the new."""
    secret = request.yard.events.endpoints.rotate(request.tenant_id, webhook_id, data.overlap_hours)
    return _with_secret(_endpoint(request, webhook_id), secret)


@post("/{webhook_id:str}/test", scope=_WRITE, status_code=202)
def test_webhook(request: ApiRequest, webhook_id: FromPath[str], once: Once) -> Response[WebhookDeliveryOut]:
    """Send it a `webhook.test` event, ahead of any backlog."""
    posts, endpoint = request.yard.events.posts, _endpoint(request, webhook_id)
    return once(None, "evt", lambda new: WebhookDeliveryOut.of(posts.test(endpoint, new)))


@post("/{webhook_id:str}/replay", scope=_WRITE, status_code=202)
def replay_failed_webhook_deliveries(
    request: ApiRequest, webhook_id: FromPath[str], data: JSONBody[WebhookReplay], once: Once
) -> Response[WebhookReplayedOut]:
    """Send again all that have failed since a time."""

    def replay(_: str) -> WebhookReplayedOut:
        count, more = request.yard.events.posts.replay_failed(_endpoint(request, webhook_id), data.since)
        return WebhookReplayedOut(replayed=count, has_more=more)

    return once(data, "rep", replay)


@get("/{webhook_id:str}/deliveries", scope=_READ)
def list_webhook_deliveries(
    request: ApiRequest,
    webhook_id: FromPath[str],
    paging: Paged,
    only: Annotated[
        str, QueryParameter(name="state", description="`pending`, `delivered` or `failed`.")
    ] = "",
) -> Collection[WebhookDeliveryOut]:
    """Newest first."""
    page = request.yard.events.posts.page(_endpoint(request, webhook_id), paging, only)
    return Collection.page(page, WebhookDeliveryOut.of)


@get("/{webhook_id:str}/deliveries/{delivery_id:str}", scope=_READ)
def get_webhook_delivery(
    request: ApiRequest, webhook_id: FromPath[str], delivery_id: FromPath[str]
) -> WebhookDeliveryOut:
    return WebhookDeliveryOut.of(request.yard.events.posts.get(_endpoint(request, webhook_id), delivery_id))


@post("/{webhook_id:str}/deliveries/{delivery_id:str}/replay", scope=_WRITE, status_code=202)
def replay_webhook_delivery(
    request: ApiRequest, webhook_id: FromPath[str], delivery_id: FromPath[str], once: Once
) -> Response[WebhookDeliveryOut]:
    """Send it again now, under the same `webhook-id`."""
    posts, endpoint = request.yard.events.posts, _endpoint(request, webhook_id)
    return once(None, "rep", lambda _: WebhookDeliveryOut.of(posts.replay(endpoint, delivery_id)))


def _endpoint(request: ApiRequest, webhook_id: str) -> Endpoint:
    return request.yard.events.endpoints.get(request.tenant_id, webhook_id)


def _with_secret(endpoint: Endpoint, secret: str | None) -> WebhookWithSecretOut:
    return WebhookWithSecretOut(**dict(WebhookOut.of(endpoint)), secret=secret)


ROUTES = [
    Router(
        "/webhooks",
        tags=["Webhooks"],
        route_handlers=[
            create_webhook,
            list_webhooks,
            get_webhook,
            change_webhook,
            delete_webhook,
            rotate_webhook_secret,
            test_webhook,
            replay_failed_webhook_deliveries,
            list_webhook_deliveries,
            get_webhook_delivery,
            replay_webhook_delivery,
        ],
    )
]

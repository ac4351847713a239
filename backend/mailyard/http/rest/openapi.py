"""The OpenAPI document and its page. Neither needs a key."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any, cast

from litestar import Litestar, MediaType, Response, Router
from litestar.enums import RequestEncodingType
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.plugins.pydantic import PydanticPlugin
from litestar.routes import HTTPRoute

from mailyard.http.rest import problems
from mailyard.http.rest.callers import MAILBOX_HEADER, Credential
from mailyard.http.rest.idempotency import HEADER, NEEDS_KEY
from mailyard.http.rest.request import RestRequest
from mailyard.http.routing import get
from mailyard.http.site.templates import templates

_DESCRIPTION = (
    "Send an API key, or for the mail in a mailbox its token from `POST /v1/auth/token`, as "
    "`Authorization: Bearer …`. Errors are RFC 9457 problem documents. "
    "Collections take `limit` and `cursor`. A POST that creates or sends something takes `Idempotency-Key`."
)
_PROBLEMS = {
    "400": "The request is malformed.",
    "401": "The key or token is missing, unknown, expired or revoked.",
    "402": "The workspace's plan or quota has no room for it.",
    "403": "The key lacks the scope, the token came from an app password, or the workspace may not send.",
    "404": "There is no such thing in this workspace or mailbox.",
    "409": "The request does not fit the present state, or its idempotency key is in use.",
    "410": "The changes since then are not kept. List the mailbox again.",
    "413": "The request is past a size limit.",
    "415": "The upload is not multipart.",
    "422": "A field is wrong; `errors` names it.",
    "426": "The request is no WebSocket handshake.",
    "429": "The caller is past its rate limit. See Retry-After.",
    "503": "A store cannot be reached. See Retry-After.",
}
_WHICH_MAILBOX = {
    "name": MAILBOX_HEADER,
    "in": "header",
    "schema": {"type": "string"},
    "description": "For a member: a shared mailbox's id or address. The query's `mailbox` does the same.",
}


def router(routers: Sequence[Router]) -> Router:
    built = cache(lambda: document(routers))

    @get("/openapi.json")
    def openapi_json() -> dict[str, Any]:
        return built()

    @get("/docs")
    def docs() -> Response[str]:
        return Response(templates.get_template("api_docs.html").render(), media_type=MediaType.HTML)

    return Router("/v1", route_handlers=[openapi_json, docs])


def document(routers: Sequence[Router]) -> dict[str, Any]:
    # An app of its own, because Litestar's OpenAPI router would answer every unknown path below it.
    config = OpenAPIConfig(
        "Mailyard", version("mailyard"), description=_DESCRIPTION, use_handler_docstrings=True
    )
    app = Litestar(
        routers,
        openapi_config=config,
        plugins=[PydanticPlugin(prefer_alias=True)],
        logging_config=None,
    )
    spec = app.openapi_schema.to_schema()
    for route in app.routes:
        if isinstance(route, HTTPRoute):
            for method, operation in spec["paths"].get(route.path_format, {}).items():
                handler, _ = route.route_handler_map[method.upper()]
                _describe(operation, method, route.path_format, handler)
    components = spec["components"]
    components["securitySchemes"] = {
        kind.openapi_name: {"type": "http", "scheme": "bearer"} for kind in Credential if kind.openapi_name
    }
    components["schemas"]["Problem"] = problems.SCHEMA
    return spec


def _describe(operation: dict[str, Any], method: str, path: str, handler: HTTPRouteHandler) -> None:
    credential = cast(type[RestRequest], handler.resolve_request_class()).credential
    operation["summary"] = handler.handler_name.replace("_", " ").capitalize()
    operation["security"] = [{credential.openapi_name: []}] if credential else []
    operation.setdefault("tags", [path.split("/")[2].capitalize()])
    if scope := handler.opt.get("scope"):
        operation["description"] = f"{operation.get('description', '')}\n\nScope: `{scope}`.".strip()
    for parameter in operation.get("parameters", ()):
        if parameter["name"] == HEADER and handler.opt.get(NEEDS_KEY):
            parameter["required"] = True
    if form := handler.opt.get("form"):  # The model of a form that the route reads itself.
        shape = {RequestEncodingType.URL_ENCODED.value: {"schema": form.model_json_schema()}}
        operation["requestBody"] = {"required": True, "content": shape}
    if credential is Credential.ACCESS_TOKEN:
        operation.setdefault("parameters", []).append(_WHICH_MAILBOX)
    if handler.opt.get("may_redirect"):
        operation["responses"]["302"] = {"description": "The file is in S3, at the address in Location."}
    possible = {
        "401": credential,
        "402": credential and method in ("post", "put"),
        "403": scope or path.startswith("/v1/app-passwords") or (path, method) == ("/v1/messages", "post"),
        "404": credential,
        "409": credential and method != "get",
        "410": path == "/v1/sync",
        "413": method != "get",
        "415": "multipart/form-data" in operation.get("requestBody", {}).get("content", ()),
        "422": credential,
        "426": path == "/v1/ws",
    }
    content = {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for status, meaning in _PROBLEMS.items():
        if possible.get(status, True):
            operation["responses"][status] = {"description": meaning, "content": content}

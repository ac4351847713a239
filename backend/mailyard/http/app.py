"""The ASGI application: the API under /v1, the dashboard, webmail, and the probes."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import structlog
from litestar import Litestar, Request, Response
from litestar.datastructures import State
from litestar.enums import ScopeType
from litestar.exceptions import HTTPException
from litestar.plugins.pydantic import PydanticPlugin
from litestar.types import Scope

from mailyard.http import (
    api,
    client_set_up,
    downloads,
    health,
    hooks,
    mail_api,
    operator,
    pages,
    resend,
    static,
    tracked,
    webmail,
)
from mailyard.http.failures import failure_of
from mailyard.http.headers import add_security_headers
from mailyard.http.origins import with_origin
from mailyard.http.request import YardRequest
from mailyard.http.rest import openapi
from mailyard.http.rest.gate import api_router
from mailyard.http.rest.problems import problem
from mailyard.http.site.error_pages import error_page
from mailyard.http.site.gate import page_routers
from mailyard.http.site.request import Answered, PageRequest
from mailyard.yard import Yard

log = structlog.get_logger()

THREADS = 32  # Handlers mostly wait, for a store or for DNS. asyncio would give two cores six threads.


def create_app(yard: Yard) -> Litestar:
    calls = [api_router(api.ROUTES), *mail_api.routers()]
    return Litestar(
        [
            *calls,
            mail_api.SOCKET,
            openapi.router(calls),
            *page_routers(pages.ROUTES, pages.VISITOR_ROUTES, pages.PUBLIC_ROUTES),
            *webmail.routers(),
            operator.router(),
            *client_set_up.ROUTES,
            *hooks.ROUTES,
            *tracked.ROUTES,
            *resend.ROUTES,
            downloads.message_part,
            static.static_file,
            static.favicon,
            health.alive,
            health.ready,
            health.metrics,
        ],
        state=State({"yard": yard}),
        request_class=YardRequest,
        middleware=[with_origin],
        plugins=[PydanticPlugin(prefer_alias=True)],
        exception_handlers={Exception: _answer},
        after_exception=[_log_socket_failure],
        before_send=[add_security_headers],
        on_startup=[_widen_thread_pool],
        openapi_config=None,
        logging_config=None,
    )


async def _widen_thread_pool() -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS, "http"))


async def _log_socket_failure(error: Exception, scope: Scope) -> None:
    """Litestar closes the socket and calls no exception handler."""
    if scope["type"] == ScopeType.WEBSOCKET and not isinstance(error, HTTPException):
        log.error("a socket failed", route=scope.get("path_template"), exc_info=error)


def _answer(failed: Request[Any, Any, Any], error: Exception) -> Response[Any]:
    if isinstance(error, Answered):
        return error.response
    request = PageRequest(failed.scope)
    failure = failure_of(request, error)
    if request.scope["path"].lstrip("/").partition("/")[0] in ("v1", "readyz", "webhooks", "receipts"):
        return problem(failure)
    return error_page(request, failure)

"""The scope that each page of the dashboard needs. A route keeps it in `opt["scope"]`, as in the API."""

from collections.abc import Iterator, Sequence
from typing import Final, cast

from litestar import Litestar, Router
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler
from litestar.routes import HTTPRoute
from litestar.types import ControllerRouterHandler, Method

from mailyard.accounts.scopes import Scope
from mailyard.accounts.sessions import Session

ANY_MEMBER: Final = None
"""For a person's own pages. They need a session, but no role and no workspace."""

Routes = Sequence[ControllerRouterHandler]


def needing(scope: Scope | None, routes: Routes) -> Routes:
    """Give `scope` to those that declare none. A GET needs only to read the scope's area."""
    for handler in _handlers(routes):
        only_reads = scope is not None and handler.http_methods <= {"GET", "HEAD"}
        handler.opt.setdefault("scope", scope.reading if scope and only_reads else scope)
    return routes


def check_declared(routes: Routes) -> None:
    if silent := [handler.handler_name for handler in _handlers(routes) if "scope" not in handler.opt]:
        raise TypeError(f"These pages declare no scope: {', '.join(silent)}.")


def allows(session: Session, scope: Scope | None) -> bool:
    return scope is ANY_MEMBER or (session.role is not None and session.role.may(scope))


def scope_of(app: Litestar, url: str, method: str) -> Scope | None:
    """What a link or a form leads to needs. Other sites, and routes outside the dashboard, need nothing."""
    path = url.partition("#")[0].partition("?")[0]
    if not path.startswith("/"):
        return None
    try:
        handler = app.asgi_router.handle_routing(path, cast(Method, method))[1]
    except HTTPException:
        return None
    scope: Scope | None = handler.opt.get("scope")
    return scope


def _handlers(routes: Routes) -> Iterator[HTTPRouteHandler]:
    for entry in routes:
        if isinstance(entry, HTTPRouteHandler):
            yield entry
        elif isinstance(entry, Router):
            for route in entry.routes:
                yield from route.route_handlers if isinstance(route, HTTPRoute) else ()

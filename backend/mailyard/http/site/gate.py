"""The way into the dashboard and into webmail: the session, the role, the form, then its CSRF token."""

import hmac
from collections.abc import Awaitable, Callable
from typing import TypeVar, cast
from urllib.parse import parse_qsl, urlencode, urlsplit

from litestar import Router
from litestar.concurrency import sync_to_thread
from litestar.enums import RequestEncodingType
from litestar.exceptions import ClientException, PermissionDeniedException
from litestar.types import BeforeRequestHookHandler

from mailyard.accounts.audit.actors import identify
from mailyard.accounts.roles import Role
from mailyard.accounts.scopes import Scope
from mailyard.accounts.tokens import digest, new_token
from mailyard.errors import Forbidden, Invalid
from mailyard.http.request import NUL_REFUSED
from mailyard.http.site.forms import Fields
from mailyard.http.site.permissions import ANY_MEMBER, Routes, allows, check_declared
from mailyard.http.site.request import SESSION_COOKIE, VISITOR_COOKIE, Answered, PageRequest
from mailyard.mail.addresses import readable

MAX_FORM = 16 * 2**20
MAX_STRANGERS_FORM = 64 * 2**10
MAX_FIELDS = 5000
_IN_ANY_REGION = ("/account", "/account/switch", "/workspaces", "/sign-out")
"""So that a person can leave a workspace that is served elsewhere."""
_HELPERS_NAMED = 3
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")

R = TypeVar("R", bound=PageRequest)


def page_routers(members: Routes, visitors: Routes, public: Routes) -> list[Router]:
    check_declared(members)
    return [
        gated("/", members, PageRequest, _admit_member, MAX_FORM),
        gated("/", visitors, PageRequest, _admit_visitor, MAX_STRANGERS_FORM),
        gated("/", public, PageRequest, _read_form, MAX_STRANGERS_FORM),
    ]


def gated(
    path: str, routes: Routes, kind: type[R], admit: Callable[[R], Awaitable[None]], max_form: int
) -> Router:
    return Router(
        path,
        route_handlers=routes,
        request_class=kind,
        before_request=cast(BeforeRequestHookHandler, admit),
        request_max_body_size=max_form,
    )


async def admit_holder(request: PageRequest, secret: str) -> None:
    """Read the form, and let it change something only if it came from a page made for this secret."""
    request.state.csrf_token = _csrf_token(secret)
    await _read_form(request)
    _check_csrf(request)


async def admit_stranger(request: PageRequest) -> None:
    secret = request.cookies.get(VISITOR_COOKIE)
    if not secret:
        secret = new_token()
        request.new_cookies += (request.cookie(VISITOR_COOKIE, secret),)
    request.state.visitor = True
    await admit_holder(request, secret)


def to_sign_in(request: PageRequest, home: str = "", form: str = "/sign-in") -> Answered:
    """Sign in, then come back: to this page or, from a form or a fragment, to the page that held it."""
    if request.method == "GET" and not request.htmx:
        back = request.url_with()
    else:
        try:
            page = urlsplit(request.headers.get("Referer", ""))
            back = page.path + (f"?{page.query}" if page.query else "")
        except ValueError:
            back = ""
    query = "" if back in ("", "/", home) else f"?{urlencode({'next': back})}"
    return Answered(request.redirect(f"{home}{form}{query}"))


def session_secret(request: PageRequest) -> str:
    """Tied to the workspace, so a form left open before a switch cannot act on the other one."""
    workspace = request.member.workspace
    return f"{request.cookies[SESSION_COOKIE]}:{workspace.id if workspace else ''}"


async def _admit_member(request: PageRequest) -> None:
    await find_session(request)
    if request.signed_in is None:
        raise to_sign_in(request)
    if request.method == "OPTIONS":
        return
    workspace, scope = request.member.workspace, request.route_handler.opt["scope"]
    if workspace is None and scope is not ANY_MEMBER:
        raise Answered(request.redirect("/workspaces"))
    if workspace and request.scope["path"] not in _IN_ANY_REGION:
        await request.refuse_on_standby(workspace.id)
    secret = session_secret(request)
    if not allows(request.member, scope):
        request.state.csrf_token = _csrf_token(secret)  # For the sidebar of the page that says so.
        raise await sync_to_thread(_beyond_role, request, scope)
    await admit_holder(request, secret)


def _beyond_role(request: PageRequest, scope: Scope) -> Forbidden:
    role = request.member.role
    assert role is not None
    # Those who can both do it and change a role.
    helpers = request.yard.tenants.who_may(
        request.tenant_id, Scope.TEAM_WRITE if Role.ADMIN.may(scope) else scope
    )
    names = " or ".join(map(readable, helpers[:_HELPERS_NAMED]))
    return Forbidden(f"Your role here, {role.label.lower()}, does not allow this. Ask {names} for help.")


def _csrf_token(secret: str) -> str:
    return digest(f"csrf:{secret}")


async def _admit_visitor(request: PageRequest) -> None:
    await find_session(request)
    await admit_stranger(request)


async def _read_form(request: PageRequest) -> None:
    request.refuse_nul_in_url()
    if request.method in _SAFE_METHODS:
        return
    if request.content_type[0] == RequestEncodingType.MULTI_PART:
        request.fields = Fields((await request.multipart()).multi_items())
    elif request.content_type[0] == RequestEncodingType.URL_ENCODED:
        request.fields = await sync_to_thread(_url_encoded, await request.body())


def _url_encoded(body: bytes) -> Fields:
    """Litestar's own parser keeps the last 1,024 bodies in a cache, passwords and all."""
    try:
        pairs = parse_qsl(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS)
    except ValueError:
        raise ClientException(f"The form is not UTF-8, or has more than {MAX_FIELDS:,} fields.") from None
    for name, value in pairs:
        if "\0" in name or "\0" in value:
            raise Invalid(NUL_REFUSED, field=name[:200])
    return Fields(pairs)


async def find_session(request: PageRequest) -> None:
    if token := request.cookies.get(SESSION_COOKIE):
        request.state.session = await sync_to_thread(request.yard.sessions.find, token)
    if request.signed_in:
        identify(request.signed_in.actor)


def _check_csrf(request: PageRequest) -> None:
    if request.method in _SAFE_METHODS:
        return
    sent = request.headers.get("X-CSRF-Token") or request.fields["csrf_token"]
    # A neighbouring subdomain can plant a visitor's cookie, but cannot forge this header.
    from_here = request.headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
    if not from_here or not hmac.compare_digest(sent.encode(), request.csrf_token.encode()):
        raise PermissionDeniedException(
            "This form is out of date, so nothing was changed. Go back, reload the page and try again."
        )

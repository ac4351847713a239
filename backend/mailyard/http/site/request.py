"""A request for a page, and the ways to answer it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal
from urllib.parse import quote, urlencode

from litestar import MediaType, Response
from litestar.datastructures import Cookie

from mailyard.accounts.roles import Role
from mailyard.accounts.sessions import Session
from mailyard.errors import NotFound, Refusal
from mailyard.http.failures import refused
from mailyard.http.headers import MAIL_POLICY, frame_headers
from mailyard.http.request import YardRequest
from mailyard.http.site.forms import Fields, FormState
from mailyard.http.site.permissions import allows, scope_of
from mailyard.http.site.templates import render
from mailyard.paging import Paging

Html = Response[str]
Tone = Literal["good", "info", "warn", "bad"]

SESSION_COOKIE = "mailyard_session"
VISITOR_COOKIE = "mailyard_visitor"
FLASH_COOKIE = "mailyard_flash"
_MAX_FLASH = 300  # Percent-encoded, any script then fits in a cookie's 4 KB.


class Answered(Exception):
    """Ends a handler early with a finished answer."""

    def __init__(self, response: Html) -> None:
        self.response = response


class PageRequest(YardRequest):
    fields = Fields()
    refusal: Refusal | None = None
    new_cookies: tuple[Cookie, ...] = ()

    # These two live in the scope, because an error page gets a new request object.
    @property
    def signed_in(self) -> Session | None:
        session: Session | None = self.state.get("session")
        return session

    @property
    def csrf_token(self) -> str:
        return str(self.state.get("csrf_token", ""))

    @property
    def member(self) -> Session:
        assert self.signed_in, "Only a page in ROUTES has a member."
        return self.signed_in

    @property
    def tenant_id(self) -> str:
        return self.member.tenant.id

    @property
    def htmx(self) -> bool:
        return "HX-Request" in self.headers

    def may(self, url: str, method: str = "GET") -> bool:
        """Whether the gate would let the reader's role through to this address."""
        session = self.signed_in
        if session is None or session.role is Role.OWNER:
            return True
        return allows(session, scope_of(self.app, url, method))

    def query(self, name: str) -> str:
        return str(self.query_params.get(name, "")).strip()

    def paging(self, limit: int = 50) -> Paging:
        return Paging(limit, self.query("cursor") or None)

    def url_with(self, **changes: object) -> str:
        """This page's path and query, with some parameters changed. None drops one."""
        kept = [pair for pair in self.query_params.multi_items() if pair[0] not in changes]
        query = urlencode(kept + [pair for pair in changes.items() if pair[1] is not None])
        return quote(self.scope["path"]) + (f"?{query}" if query else "")

    def render(self, template: str, /, **context: Any) -> Html:
        cookies = list(self.new_cookies)
        flash = None
        if self.csrf_token and not self.htmx and FLASH_COOKIE in self.cookies:
            flash = self.cookies[FLASH_COOKIE].partition(":")[::2]
            cookies.append(self.cookie(FLASH_COOKIE, "", seconds=0))
        context = {"request": self, "settings": self.yard.settings, "flash": flash, **context}
        new_state = partial(
            FormState, self.csrf_token, self.scope["path"], self.fields, self.refusal, self.may
        )
        html = render(template, context, first := new_state())
        if first.shut_dialogs:  # The buttons that open them came earlier in the page.
            html = render(template, context, new_state(first.shut_dialogs))
        return Html(html, media_type=MediaType.HTML, status_code=200, cookies=cookies)

    def redirect(self, path: str, flash: str | None = None, tone: Tone = "good") -> Html:
        """Send the browser to another page, which shows `flash` once."""
        cookies = list(self.new_cookies)
        if flash:
            cookies.append(self.cookie(FLASH_COOKIE, quote(f"{tone}:{flash[:_MAX_FLASH]}"), seconds=60))
        # htmx would follow a real redirect itself, and swap a whole page into a fragment's place.
        status, header = (200, "HX-Redirect") if self.htmx else (303, "Location")
        headers = {header: quote(path, safe="/?&=#%+:@,;")}
        return Html("", media_type=MediaType.HTML, status_code=status, headers=headers, cookies=cookies)

    def toast(self, text: str) -> Html:
        """An answer to htmx that leaves the page as it is."""
        return self.render("ui/toast.html", text=text)

    @contextmanager
    def on_refusal(self, page: Callable[..., Html], *arguments: object) -> Iterator[None]:
        """If the block is refused, answer with `page(request, *arguments)`, the typing and the cause."""
        try:
            yield
        except Refusal as refusal:
            if isinstance(refusal, NotFound) and refusal.field is None:
                raise
            self.refusal = refusal
            response, failure = page(self, *arguments), refused(refusal)
            response.status_code = failure.status
            response.headers.update(failure.headers)
            raise Answered(response) from None

    def cookie(self, name: str, value: str, *, seconds: int | None = None, path: str = "/") -> Cookie:
        secure = self.yard.settings.public_url.startswith("https:")
        return Cookie(name, path, value, max_age=seconds, httponly=True, samesite="lax", secure=secure)


def mail_frame(html: str, policy: str = MAIL_POLICY) -> Html:
    """Mail HTML, for `ui.mail_frame`. It may style itself, but runs no script and has no origin."""
    headers = frame_headers(policy)
    # Few pages agree to be framed, so links open a tab. At the start, this would displace the doctype.
    return Html(html + '<base target="_blank">', media_type=MediaType.HTML, status_code=200, headers=headers)


def local_path(target: str, otherwise: str = "/") -> str:
    """`target` if it is a path on this site. Browsers read `//host` and `/\\host` as another site."""
    local = target.startswith("/") and not target.startswith("//") and "\\" not in target
    return target if local and target.isprintable() else otherwise

"""Handing a new dashboard session to the browser."""

from urllib.parse import urlencode

from mailyard.accounts.sessions import LIFETIME
from mailyard.http.site.request import SESSION_COOKIE, Html, PageRequest


def enter(request: PageRequest, token: str, path: str = "/", flash: str | None = None) -> Html:
    """It replaces any that the browser had. If it awaits a code, the way to `path` leads past that page."""
    sessions = request.yard.sessions
    if old := request.cookies.get(SESSION_COOKIE):
        sessions.end(old)
    keep_session(request, token)
    if sessions.awaiting(token):
        path = f"/sign-in/code?{urlencode({'next': path})}"
    return request.redirect(path, flash)


def keep_session(request: PageRequest, token: str) -> None:
    request.new_cookies += (request.cookie(SESSION_COOKIE, token, seconds=int(LIFETIME.total_seconds())),)

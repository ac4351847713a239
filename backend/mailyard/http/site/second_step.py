"""The page that asks for a code, between the first step of a sign-in and its session."""

from collections.abc import Callable
from typing import Protocol
from urllib.parse import urlencode

from mailyard.accounts.factors.factors import RECOVERY_CODE, Holder
from mailyard.http.site.request import Html, PageRequest, local_path


class Waiting(Protocol):
    def awaiting(self, token: str) -> Holder | None: ...
    def admit(self, token: str, second_factor: str) -> str: ...


def second_step(
    request: PageRequest, sessions: Waiting, cookie: str, keep: Callable[[str], None], home: str = ""
) -> Html:
    """Show the form, or take its code. `keep` gives the browser the finished session's token."""
    token = request.cookies.get(cookie, "")
    back = local_path(request.fields["next"] or request.query("next"), home or "/")
    if (holder := sessions.awaiting(token)) is None:
        late = "That took too long. Sign in again." if request.method == "POST" else None
        return request.redirect(f"{home}/sign-in?{urlencode({'next': back})}", late, "warn")
    if request.method != "POST":
        return _form(request, holder, home, back)
    with request.on_refusal(_form, holder, home, back):
        used = request.yard.factors.check(holder, request.fields["code"])
    keep(sessions.admit(token, used))
    if used == RECOVERY_CODE and (factor := request.yard.factors.of(holder.id)):
        left = f"Recovery codes left: {factor.recovery_codes_left}. Make new ones under Security."
        return request.redirect(back, left, "warn")
    return request.redirect(back)


def _form(request: PageRequest, holder: Holder, home: str, back: str) -> Html:
    return request.render("security/code.html", holder=holder, home=home, back=back)

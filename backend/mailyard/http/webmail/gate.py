"""The way into webmail. Its session is a mailbox's, and a member's dashboard session can open one."""

from urllib.parse import urlencode

from litestar.concurrency import sync_to_thread

from mailyard.accounts.audit.actors import identify
from mailyard.http.site.gate import admit_holder, admit_stranger, to_sign_in
from mailyard.http.site.request import Answered
from mailyard.http.webmail.request import HOME, MAIL_COOKIE, OWN, MailRequest
from mailyard.mailboxes.access.sign_in_log import actor_of


async def admit_visitor(request: MailRequest) -> None:
    await sync_to_thread(_find_user, request)
    await admit_stranger(request)


async def admit_user(request: MailRequest) -> None:
    request.refuse_nul_in_url()
    await sync_to_thread(_find_access, request)
    await admit_holder(request, request.cookies[MAIL_COOKIE])


def _find_user(request: MailRequest) -> None:
    if token := request.cookies.get(MAIL_COOKIE):
        request.user = request.yard.mail_sessions.find_in_browser(token, seen=True)


def _find_access(request: MailRequest) -> None:
    _find_user(request)
    if request.user is None:
        awaits_code = request.yard.mail_sessions.awaiting(request.cookies.get(MAIL_COOKIE, ""))
        own = not awaits_code and request.dashboard and request.dashboard.mailbox_id
        if own and request.method == "GET" and not request.htmx:
            raise Answered(request.redirect(f"{OWN}?{urlencode({'next': request.url_with()})}"))
        raise to_sign_in(request, HOME, "/sign-in/code" if awaits_code else "/sign-in")
    identify(actor_of(request.user))
    request.yard.regions.require(request.user.tenant_id)
    mailbox_id = request.path_params.get("mailbox_id", request.user.id)
    request.access = request.yard.mail_sessions.access(request.user, mailbox_id)

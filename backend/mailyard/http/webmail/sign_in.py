"""The ways into a mailbox: its password, or a one-time link, and then any second factor."""

from litestar.params import FromPath

from mailyard.http.site import Html, get, post
from mailyard.http.site.request import SESSION_COOKIE, local_path
from mailyard.http.site.second_step import second_step
from mailyard.http.webmail.request import HOME, MAIL_COOKIE, MailRequest


@get("/sign-in")
def sign_in_form(request: MailRequest) -> Html:
    return request.redirect(_destination(request)) if request.user else _sign_in_page(request)


@post("/sign-in")
def sign_in(request: MailRequest) -> Html:
    address, password = request.fields["address"], request.fields["password"]
    with request.on_refusal(_sign_in_page):
        user = request.yard.mail_sessions.authenticate(address, password, request.client_address)
    request.sign_in(user, "password")
    return request.redirect(_destination(request))


@get("/sign-in/code")
def code_form(request: MailRequest) -> Html:
    return _second_step(request)


@post("/sign-in/code")
def give_code(request: MailRequest) -> Html:
    return _second_step(request)


@get("/sign-in/{token:str}")
def link_button(request: MailRequest) -> Html:
    """Chat and mail programs fetch links to preview them, so only the button spends this one."""
    return request.render("webmail/link.html")


@post("/sign-in/{token:str}")
def redeem_link(request: MailRequest, token: FromPath[str]) -> Html:
    request.sign_in(request.yard.mail_sessions.redeem(token))
    return request.redirect(HOME)


@post("/sign-out")
def sign_out(request: MailRequest) -> Html:
    """Also from the dashboard, if that would only open the mailbox again."""
    is_member = request.dashboard is not None and request.dashboard.mailbox_id == request.access.user.id
    if is_member:
        request.yard.sessions.end(request.cookies[SESSION_COOKIE])
    request.sign_out()
    return request.redirect("/sign-in" if is_member else f"{HOME}/sign-in", "You are signed out.")


def _sign_in_page(request: MailRequest) -> Html:
    return request.render("webmail/sign_in.html", back=_destination(request))


def _second_step(request: MailRequest) -> Html:
    return second_step(request, request.yard.mail_sessions, MAIL_COOKIE, request.keep_session, HOME)


def _destination(request: MailRequest) -> str:
    return local_path(request.fields["next"] or request.query("next"), HOME)


VISITOR_ROUTES = [sign_in_form, sign_in, code_form, give_code, link_button, redeem_link]

"""Signing up, and a forgotten password: give an address, open the link sent to it, and fill in a form."""

from litestar.params import FromPath

from mailyard.accounts.passwords import MIN_LENGTH
from mailyard.entry.resets import Resets
from mailyard.entry.sign_ups import SignUps
from mailyard.http.site import Html, PageRequest, get, post
from mailyard.http.site.entering import enter

_SIGN_UP, _RESET = "/sign-up", "/reset"


@get(_SIGN_UP)
def sign_up_form(request: PageRequest) -> Html:
    return request.redirect("/") if request.signed_in else _ask_page(request, _SIGN_UP)


@get(_RESET)
def reset_form(request: PageRequest) -> Html:
    return _ask_page(request, _RESET)


@post(_SIGN_UP)
def ask_to_sign_up(request: PageRequest) -> Html:
    return _send_link(request, _SIGN_UP, request.yard.entry.sign_ups)


@post(_RESET)
def ask_to_reset(request: PageRequest) -> Html:
    return _send_link(request, _RESET, request.yard.entry.resets)


@get("/sign-up/{token:str}")
def founding_form(request: PageRequest, token: FromPath[str]) -> Html:
    return _founding_page(request, token)


@post("/sign-up/{token:str}")
def found_workspace(request: PageRequest, token: FromPath[str]) -> Html:
    fields = request.fields
    with request.on_refusal(_founding_page, token):
        session = request.yard.entry.sign_ups.finish(token, fields["name"], fields["password"])
    return enter(request, session, "/")


@get("/reset/{token:str}")
def new_password_form(request: PageRequest, token: FromPath[str]) -> Html:
    return _password_page(request, token)


@post("/reset/{token:str}")
def reset_password(request: PageRequest, token: FromPath[str]) -> Html:
    with request.on_refusal(_password_page, token):
        session = request.yard.entry.resets.finish(token, request.fields["password"])
    return enter(request, session, "/", "Password saved. You are signed out everywhere else.")


def _send_link(request: PageRequest, path: str, links: SignUps | Resets) -> Html:
    with request.on_refusal(_ask_page, path):
        email = links.ask(request.fields["email"], request.client_address)
    return request.render("entry/sent.html", email=email, again=path)


def _ask_page(request: PageRequest, path: str) -> Html:
    if path == _RESET:
        return request.render("entry/reset.html")
    return request.render("entry/sign_up.html", is_open=request.yard.entry.sign_ups.are_open())


def _founding_page(request: PageRequest, token: str) -> Html:
    proof = request.yard.entry.sign_ups.proof(token)
    return request.render("entry/founding.html", proof=proof, min_length=MIN_LENGTH)


def _password_page(request: PageRequest, token: str) -> Html:
    email = request.yard.entry.resets.email_of(token)
    return request.render("entry/new_password.html", email=email, min_length=MIN_LENGTH)


ROUTES = [
    sign_up_form,
    reset_form,
    ask_to_sign_up,
    ask_to_reset,
    founding_form,
    found_workspace,
    new_password_form,
    reset_password,
]

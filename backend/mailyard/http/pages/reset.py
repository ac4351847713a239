"""A forgotten password."""

from litestar.params import FromPath

from mailyard.accounts.passwords import MIN_LENGTH
from mailyard.http.site import Html, PageRequest, get, post
from mailyard.http.site.entering import enter


@get("/reset")
def reset_form(request: PageRequest) -> Html:
    return _ask_page(request)


@post("/reset")
def ask_to_reset(request: PageRequest) -> Html:
    with request.on_refusal(_ask_page):
        email = request.yard.entry.resets.ask(request.fields["email"], request.client_address)
    return request.render("entry/sent.html", email=email, again="/reset")


@get("/reset/{token:str}")
def new_password_form(request: PageRequest, token: FromPath[str]) -> Html:
    return _password_page(request, token)


@post("/reset/{token:str}")
def reset_password(request: PageRequest, token: FromPath[str]) -> Html:
    with request.on_refusal(_password_page, token):
        session = request.yard.entry.resets.finish(token, request.fields["password"])
    return enter(request, session, "/", "Password saved. You are signed out everywhere else.")


def _ask_page(request: PageRequest) -> Html:
    return request.render("entry/reset.html")


def _password_page(request: PageRequest, token: str) -> Html:
    email = request.yard.entry.resets.email_of(token)
    return request.render("entry/new_password.html", email=email, min_length=MIN_LENGTH)


ROUTES = [reset_form, ask_to_reset, new_password_form, reset_password]

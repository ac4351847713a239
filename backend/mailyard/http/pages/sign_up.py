"""A stranger's way in: give an address, open the link that is sent to it, and name a workspace."""

from litestar.params import FromPath

from mailyard.accounts.passwords import MIN_LENGTH
from mailyard.http.site import Html, PageRequest, get, post
from mailyard.http.site.entering import enter


@get("/sign-up")
def sign_up_form(request: PageRequest) -> Html:
    return request.redirect("/") if request.signed_in else _ask_page(request)


@post("/sign-up")
def ask_to_sign_up(request: PageRequest) -> Html:
    with request.on_refusal(_ask_page):
        email = request.yard.entry.sign_ups.ask(request.fields["email"], request.client_address)
    return request.render("entry/sent.html", email=email, again="/sign-up")


@get("/sign-up/{token:str}")
def founding_form(request: PageRequest, token: FromPath[str]) -> Html:
    return _founding_page(request, token)


@post("/sign-up/{token:str}")
def found_workspace(request: PageRequest, token: FromPath[str]) -> Html:
    with request.on_refusal(_founding_page, token):
        session = request.yard.entry.sign_ups.finish(
            token, request.fields["name"], request.fields["password"]
        )
    return enter(request, session, "/")


def _ask_page(request: PageRequest) -> Html:
    return request.render("entry/sign_up.html", is_open=request.yard.entry.sign_ups.are_open())


def _founding_page(request: PageRequest, token: str) -> Html:
    proof = request.yard.entry.sign_ups.proof(token)
    return request.render("entry/founding.html", proof=proof, min_length=MIN_LENGTH)


ROUTES = [sign_up_form, ask_to_sign_up, founding_form, found_workspace]

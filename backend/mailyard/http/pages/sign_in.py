"""The ways in: a password, a one-time link, or setting up the first owner."""

from litestar.params import FromPath

from mailyard.accounts.passwords import MIN_LENGTH
from mailyard.http.site import Html, PageRequest, get, post
from mailyard.http.site.entering import enter
from mailyard.http.site.request import local_path


@get("/sign-in")
def sign_in_form(request: PageRequest) -> Html:
    if request.signed_in:
        return request.redirect(local_path(request.query("next")))
    return _sign_in_page(request)


@post("/sign-in")
def sign_in(request: PageRequest) -> Html:
    fields = request.fields
    with request.on_refusal(_sign_in_page):
        token = request.yard.users.sign_in(fields["email"], fields["password"], request.client_address)
    return enter(request, token, local_path(fields["next"]))


@get("/sign-in/{token:str}")
def link_button(request: PageRequest, token: FromPath[str]) -> Html:
    """Chat and mail programs fetch links to preview them, so only the button spends this one."""
    return request.render("account/link.html", email=request.yard.sign_in_links.email_of(token))


@post("/sign-in/{token:str}")
def redeem_link(request: PageRequest, token: FromPath[str]) -> Html:
    session = request.yard.sign_in_links.redeem(token)
    return enter(request, session, local_path(request.fields["next"]))


@get("/setup/{token:str}")
def set_up_form(request: PageRequest, token: FromPath[str]) -> Html:
    return _set_up_page(request, token)


@post("/setup/{token:str}")
def set_up(request: PageRequest, token: FromPath[str]) -> Html:
    fields = request.fields
    with request.on_refusal(_set_up_page, token):
        session = request.yard.sign_in_links.set_up(
            token, fields["name"], fields["email"], fields["password"], request.yard.warm_up.enrol
        )
    return enter(request, session, "/")


def _sign_in_page(request: PageRequest) -> Html:
    back = local_path(request.fields["next"] or request.query("next"))
    return request.render("account/sign_in.html", back=back, is_set_up=request.yard.tenants.any())


def _set_up_page(request: PageRequest, token: str) -> Html:
    request.yard.sign_in_links.check_set_up(token)
    return request.render("account/set_up.html", min_length=MIN_LENGTH)


ROUTES = [sign_in_form, sign_in, link_button, redeem_link, set_up_form, set_up]

"""The signed-in person's address, and their connection to the provider."""

from litestar.params import FromPath

from mailyard.http.site import Html, PageRequest, get, post


@get("/account/address")
def address_form(request: PageRequest) -> Html:
    return _address_page(request)


@post("/account/address")
def ask_to_change_address(request: PageRequest) -> Html:
    email, password = request.fields["email"], request.fields["current_password"]
    with request.on_refusal(_address_page):
        request.yard.entry.addresses.ask(request.member, email, password, request.client_address)
    return request.redirect("/account/address")


@post("/account/address/cancel")
def cancel_change_of_address(request: PageRequest) -> Html:
    request.yard.entry.addresses.cancel(request.member.user_id)
    return request.redirect("/account", "Your address stays as it is.")


@get("/account/address/{token:str}")
def new_address_button(request: PageRequest, token: FromPath[str]) -> Html:
    return _confirm_page(request, token)


@post("/account/address/{token:str}")
def change_address(request: PageRequest, token: FromPath[str]) -> Html:
    with request.on_refusal(_confirm_page, token):
        request.yard.entry.addresses.finish(request.member, token)
    return request.redirect("/account", "Address changed. You are signed out everywhere else.")


@post("/account/sign-on/disconnect")
def disconnect_provider(request: PageRequest) -> Html:
    request.yard.entry.identities.disconnect(request.member.user_id)
    return request.redirect("/account", "Disconnected.")


def _address_page(request: PageRequest) -> Html:
    pending = request.yard.entry.addresses.pending(request.member.user_id)
    return request.render("entry/address.html", member=request.member, pending=pending)


def _confirm_page(request: PageRequest, token: str) -> Html:
    email = request.yard.entry.addresses.email_of(request.member, token)
    return request.render("entry/new_address.html", member=request.member, email=email)


ROUTES = [
    address_form,
    ask_to_change_address,
    cancel_change_of_address,
    new_address_button,
    change_address,
    disconnect_provider,
]

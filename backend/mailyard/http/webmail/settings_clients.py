"""How to set up a mail client, and the user's app passwords."""

from litestar import Response
from litestar.params import FromPath

from mailyard.http.site import Html, get, post
from mailyard.http.webmail.request import MailRequest
from mailyard.mail.client_set_up.documents import apple_profile


@get("/settings/clients")
def clients(request: MailRequest) -> Html:
    return _clients_page(request)


@get("/settings/clients/mail.mobileconfig")
def profile(request: MailRequest) -> Response[bytes]:
    settings = request.yard.settings
    return Response(
        apple_profile(request.access.user.named_address, settings.mail_host, settings.offers),
        media_type="application/x-apple-aspen-config",
        headers={"Content-Disposition": 'attachment; filename="mail.mobileconfig"'},
    )


@post("/settings/clients/passwords")
def create_password(request: MailRequest) -> Html:
    """Answers with the page, not a redirect: the secret is never stored, not even in a cookie."""
    with request.on_refusal(_clients_page):
        _, secret = request.yard.app_passwords.create(request.access.user, request.fields["name"])
    return _clients_page(request, secret)


@post("/settings/clients/passwords/{app_password_id:str}/revoke")
def revoke_password(request: MailRequest, app_password_id: FromPath[str]) -> Html:
    request.yard.app_passwords.revoke(request.access.user, app_password_id)
    return request.redirect(f"{request.root}/settings/clients", "Revoked. Whatever used it is signed out.")


def _clients_page(request: MailRequest, secret: str = "") -> Html:
    yard = request.yard
    return request.render(
        "webmail/settings/clients.html",
        host=yard.settings.mail_host,
        offers=yard.settings.offers,
        passwords=yard.app_passwords.all(request.access.user),
        guarded=yard.mail_sessions.guard_of(request.access.user) is not None,
        secret=secret,
    )


ROUTES = [clients, profile, create_password, revoke_password]

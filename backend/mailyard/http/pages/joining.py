"""The page that an invitation's link leads to."""

from litestar.params import FromPath

from mailyard.accounts.passwords import MIN_LENGTH
from mailyard.http.site import Html, PageRequest, get, post
from mailyard.http.site.entering import enter


@get("/invitations/{token:str}")
def invitation(request: PageRequest, token: FromPath[str]) -> Html:
    return _invitation_page(request, token)


@post("/invitations/{token:str}")
def accept(request: PageRequest, token: FromPath[str]) -> Html:
    joining = request.yard.team.joining
    offer = joining.offer(token)
    welcome = f"Welcome to {offer.workspace}."
    with request.on_refusal(_invitation_page, token):
        if offer.user_id and request.signed_in:
            joining.accept(token, request.signed_in)
            return request.redirect("/", welcome)
        return enter(request, joining.accept_as_new(token, request.fields["password"]), "/", welcome)


def _invitation_page(request: PageRequest, token: str) -> Html:
    offer = request.yard.team.joining.offer(token)
    return request.render("team/invitation.html", offer=offer, min_length=MIN_LENGTH)


VISITOR_ROUTES = [invitation, accept]

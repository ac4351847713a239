"""API keys."""

from litestar.params import FromPath

from mailyard.accounts.api_keys import IssuedKey
from mailyard.accounts.scopes import Scope, covers
from mailyard.http.site import Html, PageRequest, get, post

_NOT_OFFERED = ("*", "owner", "keys", "workspace")
"""The first two come with an owner's full access. No API route needs the others."""


@get("/keys")
def keys(request: PageRequest) -> Html:
    return _keys_page(request)


@post("/keys")
def issue_key(request: PageRequest) -> Html:
    """Answers with the page, not a redirect: the secret is never stored, not even in a cookie."""
    fields, member = request.fields, request.member
    scopes = (
        member.scopes if fields["access"] == "full" else [scope for scope in fields.all("scopes") if scope]
    )
    with request.on_refusal(_keys_page):
        issued = request.yard.api_keys.issue(request.tenant_id, fields["name"], scopes, member)
    return _keys_page(request, issued)


@post("/keys/{key_id:str}/revoke")
def revoke_key(request: PageRequest, key_id: FromPath[str]) -> Html:
    request.yard.api_keys.revoke(request.tenant_id, key_id)
    return request.redirect("/keys", "Key revoked.")


def _keys_page(request: PageRequest, issued: IssuedKey | None = None) -> Html:
    all_keys = request.yard.api_keys.all(request.tenant_id)
    areas: dict[str, list[Scope]] = {}
    for scope in Scope:
        if scope.area not in _NOT_OFFERED and covers(request.member.scopes, scope):
            areas.setdefault(scope.area, []).append(scope)
    return request.render("account/keys.html", keys=all_keys, issued=issued, areas=areas)


ROUTES = [keys, issue_key, revoke_key]

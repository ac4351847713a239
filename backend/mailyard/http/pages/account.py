"""The signed-in person's password and workspaces."""

from mailyard.accounts.passwords import MIN_LENGTH
from mailyard.http.site import Html, PageRequest, Scope, get, post
from mailyard.http.site.request import SESSION_COOKIE


@get("/account")
def account(request: PageRequest) -> Html:
    return _account_page(request)


@post("/account/password")
def change_password(request: PageRequest) -> Html:
    current, new = request.fields["current_password"], request.fields["password"]
    with request.on_refusal(_account_page):
        request.yard.users.change_password(request.member, current, new, request.client_address)
    return request.redirect("/account", "Password saved. You are signed out everywhere else.")


@post("/account/workspace", scope=Scope.WORKSPACE_WRITE)
def rename_workspace(request: PageRequest) -> Html:
    with request.on_refusal(_account_page):
        request.yard.tenants.rename(request.tenant_id, request.fields["name"])
    return request.redirect("/account", "Workspace renamed.")


@post("/account/switch")
def switch_workspace(request: PageRequest) -> Html:
    request.yard.sessions.switch(request.member, request.fields["tenant_id"])
    return request.redirect("/")


@post("/sign-out")
def sign_out(request: PageRequest) -> Html:
    request.yard.sessions.end(request.cookies[SESSION_COOKIE])
    request.new_cookies += (request.cookie(SESSION_COOKIE, "", seconds=0),)
    return request.redirect("/sign-in", "You are signed out.")


def _account_page(request: PageRequest) -> Html:
    return request.render("account/account.html", member=request.member, min_length=MIN_LENGTH)


ROUTES = [account, change_password, rename_workspace, switch_workspace, sign_out]

"""What is a person's own: their workspaces, and their mailbox."""

from mailyard.accounts.scopes import Scope
from mailyard.http.site import Html, PageRequest, get, post
from mailyard.http.site.request import local_path
from mailyard.http.webmail.request import HOME, MAIL_COOKIE, OWN, MailRequest


@get("/workspaces")
def workspaces(request: PageRequest) -> Html:
    return _workspaces_page(request)


@post("/workspaces")
def create_workspace(request: PageRequest) -> Html:
    with request.on_refusal(_workspaces_page):
        request.yard.team.workspaces.create(request.member, request.fields["name"])
    return request.redirect("/", "Workspace created.")


@post("/workspaces/leave")
def leave_workspace(request: PageRequest) -> Html:
    with request.on_refusal(_workspaces_page):
        request.yard.team.members.leave(request.member)
    return request.redirect("/workspaces", f"You have left {request.member.tenant.name}.")


@get(OWN)
def own_mailbox(request: PageRequest) -> Html:
    """It is under webmail's path, so that it gets both cookies."""
    yard, member = request.yard, request.member
    if member.workspace is None:
        return request.redirect("/workspaces")
    mailbox = yard.team.holdings.of(request.tenant_id, member.user_id)
    if mailbox is None and yard.mail_sessions.find_in_browser(request.cookies.get(MAIL_COOKIE, "")):
        return request.redirect(HOME)
    if mailbox is None or mailbox.disabled:
        helpers = yard.tenants.who_may(request.tenant_id, Scope.TEAM_WRITE)
        return request.render("team/no_mailbox.html", mailbox=mailbox, helpers=helpers)
    webmail = MailRequest(request.scope)
    webmail.sign_in_beside(member, mailbox)
    return webmail.redirect(local_path(request.query("next"), HOME))


def _workspaces_page(request: PageRequest) -> Html:
    team, member = request.yard.team, request.member
    return request.render(
        "team/workspaces.html",
        seats=team.workspaces.of(member.user_id),
        may_create=team.workspaces.most_owned > 0,
        integrations=member.workspace and team.grants.integrations(request.tenant_id, member.user_id),
    )


ROUTES = [workspaces, create_workspace, leave_workspace, own_mailbox]

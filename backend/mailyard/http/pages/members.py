"""The workspace's members, and its invitations."""

from litestar.params import FromPath

from mailyard.accounts.roles import Role
from mailyard.http.site import Html, PageRequest, Scope, get, post
from mailyard.mail.addresses import readable
from mailyard.paging import Paging
from mailyard.team.authority import Authority
from mailyard.team.invitations import Sent
from mailyard.team.members import Changes

_CHOICES = Paging(1000)


@get("/members")
def members(request: PageRequest) -> Html:
    return _members_page(request)


@post("/members/invitations")
def invite(request: PageRequest) -> Html:
    fields = request.fields
    with request.on_refusal(_members_page):
        role = Role.checked(fields["role"])
        sent = request.yard.team.invitations.invite(_by(request), fields["email"], role, fields["mailbox_id"])
    return _tell(request, sent)


@post("/members/invitations/{invitation_id:str}/resend")
def resend(request: PageRequest, invitation_id: FromPath[str]) -> Html:
    with request.on_refusal(_members_page):
        sent = request.yard.team.invitations.resend(_by(request), invitation_id)
    return _tell(request, sent)


@post("/members/invitations/{invitation_id:str}/revoke")
def revoke(request: PageRequest, invitation_id: FromPath[str]) -> Html:
    request.yard.team.invitations.revoke(_by(request), invitation_id)
    return request.redirect("/members", "Invitation revoked.")


@get("/members/{member_id:str}", scope=Scope.TEAM_WRITE)
def member(request: PageRequest, member_id: FromPath[str]) -> Html:
    return _member_page(request, member_id)


@post("/members/{member_id:str}")
def change(request: PageRequest, member_id: FromPath[str]) -> Html:
    fields = request.fields
    with request.on_refusal(_member_page, member_id):
        changes = Changes(Role.checked(fields["role"]), next(iter(fields.all("mailbox_id")), None))
        changed = request.yard.team.members.change(_by(request), member_id, changes)
    demoted_self = changed.id == request.member.user_id and not changed.role.may(Scope.TEAM_READ)
    return request.redirect("/" if demoted_self else "/members", "Saved.")


@post("/members/{member_id:str}/remove")
def remove(request: PageRequest, member_id: FromPath[str]) -> Html:
    heir_id, keep = request.fields["hand_mailbox_to"] or None, "keep_integrations" in request.fields
    with request.on_refusal(_member_page, member_id):
        gone = request.yard.team.members.remove(
            _by(request), member_id, heir_id=heir_id, keep_integrations=keep
        )
    return request.redirect("/members", f"{readable(gone.email)} no longer has access.")


@get("/mailboxes/{mailbox_id:str}/hand-on", scope=Scope.MAILBOXES_WRITE)
def hand_on_form(request: PageRequest, mailbox_id: FromPath[str]) -> Html:
    return _hand_on_page(request, mailbox_id)


@post("/mailboxes/{mailbox_id:str}/hand-on", scope=Scope.MAILBOXES_WRITE)
def hand_on(request: PageRequest, mailbox_id: FromPath[str]) -> Html:
    with request.on_refusal(_hand_on_page, mailbox_id):
        request.yard.team.holdings.hand_on(_by(request), mailbox_id, request.fields["member_id"])
    return request.redirect(f"/mailboxes/{mailbox_id}", "Mailbox handed on.")


def _by(request: PageRequest) -> Authority:
    return Authority.of_member(request.member)


def _tell(request: PageRequest, sent: Sent) -> Html:
    """A link is answered with the page, not a redirect, since it is never stored."""
    if sent.url:
        return _members_page(request, sent)
    return request.redirect("/members", f"Invitation sent to {readable(sent.invitation.email)}.")


def _members_page(request: PageRequest, sent: Sent | None = None) -> Html:
    team, tenant_id = request.yard.team, request.tenant_id
    manages = request.may("/members/invitations", "POST")
    return request.render(
        "team/members.html",
        page=team.members.page(tenant_id, request.paging(), request.query("q")),
        invitations=team.invitations.page(tenant_id, _CHOICES).items,
        roles=_by(request).roles if manages else [],
        mailboxes=team.holdings.unheld(tenant_id) if manages else [],
        by_mail=team.invitations.by_mail,
        sent=sent,
    )


def _member_page(request: PageRequest, member_id: str) -> Html:
    team, tenant_id, by = request.yard.team, request.tenant_id, _by(request)
    person = team.members.get(tenant_id, member_id)
    by.require_over(person.role)
    return request.render(
        "team/member.html",
        person=person,
        roles=by.roles,
        mailboxes=team.holdings.unheld(tenant_id),
        others=[one for one in team.members.page(tenant_id, _CHOICES).items if one.id != member_id],
        integrations=team.grants.integrations(tenant_id, member_id),
    )


def _hand_on_page(request: PageRequest, mailbox_id: str) -> Html:
    team, mailbox = request.yard.team, request.yard.directory.get(request.tenant_id, mailbox_id)
    holder = team.holdings.holder(mailbox)
    others = [one for one in team.members.page(request.tenant_id, _CHOICES).items if one != holder]
    return request.render("team/hand_on.html", mailbox=mailbox, holder=holder, others=others)


ROUTES = [members, invite, resend, revoke, member, change, remove, hand_on_form, hand_on]

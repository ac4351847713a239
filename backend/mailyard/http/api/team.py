"""Members and invitations."""

from datetime import datetime
from typing import Annotated, Literal

from litestar import Response, Router
from litestar.params import FromPath, JSONBody, QueryParameter
from pydantic import Field

from mailyard.accounts.roles import Role
from mailyard.http.rest import ApiRequest, Body, Collection, Once, Out, Paged, Scope, delete, get, patch, post
from mailyard.team.authority import Authority
from mailyard.team.members import NO_MAILBOX, Changes

RoleName = Literal["owner", "admin", "editor", "analyst", "mailbox"]
_GRANTABLE = "The key must have every scope of this role."


class MemberChanges(Body):
    role: RoleName | None = Field(None, description=_GRANTABLE)
    mailbox_id: str | None = Field(None, description="Null, or another, shuts them out of the one they had.")


class Heir(Body):
    member_id: str


class NewInvitation(Body):
    email: str
    role: RoleName = Field(description=_GRANTABLE)
    mailbox_id: str | None = Field(None, description="It becomes their own. The role `mailbox` needs one.")


class MemberOut(Out):
    id: str
    email: str
    role: RoleName
    mailbox_id: str | None
    joined_at: datetime


class HandedOn(Out):
    id: str
    shared: bool = Field(description="The heir had a mailbox, so this one now opens beside it.")


class InvitationOut(Out):
    id: str
    email: str
    role: RoleName
    mailbox_id: str | None
    status: Literal["pending", "expired"]
    created_at: datetime
    sent_at: datetime
    expires_at: datetime
    mailed: bool = Field(description="If it was not, resend it to get its link, and pass that on.")


class Resent(InvitationOut):
    url: str | None = Field(None, description="The link to pass on, if it was not mailed.")


@get("/members", scope=Scope.TEAM_READ)
def list_members(request: ApiRequest, paging: Paged) -> Collection[MemberOut]:
    return Collection.page(request.yard.team.members.page(request.tenant_id, paging), MemberOut.of)


@get("/members/{member_id:str}", scope=Scope.TEAM_READ)
def get_member(request: ApiRequest, member_id: FromPath[str]) -> MemberOut:
    return MemberOut.of(request.yard.team.members.get(request.tenant_id, member_id))


@patch("/members/{member_id:str}", scope=Scope.TEAM_WRITE)
def change_member(request: ApiRequest, member_id: FromPath[str], data: JSONBody[MemberChanges]) -> MemberOut:
    """A lower role also narrows the API keys that they made."""
    mailbox_id = (data.mailbox_id or NO_MAILBOX) if "mailbox_id" in data.model_fields_set else None
    changes = Changes(Role(data.role) if data.role else None, mailbox_id)
    return MemberOut.of(request.yard.team.members.change(Authority.of_key(request.key), member_id, changes))


@delete("/members/{member_id:str}", scope=Scope.TEAM_WRITE)
def remove_member(
    request: ApiRequest,
    member_id: FromPath[str],
    hand_mailbox_to: Annotated[str | None, QueryParameter(description="Another member's id.")] = None,
    keep_integrations: Annotated[
        bool, QueryParameter(description="Leave their API keys and webhooks working.")
    ] = False,
) -> None:
    """Their access ends at once."""
    by = Authority.of_key(request.key)
    request.yard.team.members.remove(
        by, member_id, heir_id=hand_mailbox_to, keep_integrations=keep_integrations
    )


@post("/mailboxes/{mailbox_id:str}/hand-on", scope=Scope.MAILBOXES_WRITE, status_code=200)
def hand_on_mailbox(request: ApiRequest, mailbox_id: FromPath[str], data: JSONBody[Heir]) -> HandedOn:
    """Whoever used it is shut out, and the member gets it."""
    by = Authority.of_key(request.key)
    return HandedOn.of(request.yard.team.holdings.hand_on(by, mailbox_id, data.member_id))


@post("/invitations", scope=Scope.TEAM_WRITE)
def create_invitation(
    request: ApiRequest, data: JSONBody[NewInvitation], once: Once
) -> Response[InvitationOut]:
    """It takes a seat. If this install cannot send mail, resend it to get its link."""
    by, invite = Authority.of_key(request.key), request.yard.team.invitations.invite
    return once(
        data,
        "inv",
        lambda new: InvitationOut.of(
            invite(by, data.email, Role(data.role), data.mailbox_id, new).invitation
        ),
    )


@get("/invitations", scope=Scope.TEAM_READ)
def list_invitations(request: ApiRequest, paging: Paged) -> Collection[InvitationOut]:
    return Collection.page(request.yard.team.invitations.page(request.tenant_id, paging), InvitationOut.of)


@get("/invitations/{invitation_id:str}", scope=Scope.TEAM_READ)
def get_invitation(request: ApiRequest, invitation_id: FromPath[str]) -> InvitationOut:
    return InvitationOut.of(request.yard.team.invitations.get(request.tenant_id, invitation_id))


@post("/invitations/{invitation_id:str}/resend", scope=Scope.TEAM_WRITE, status_code=200)
def resend_invitation(request: ApiRequest, invitation_id: FromPath[str]) -> Resent:
    """It makes a new link, so the old one stops working."""
    sent = request.yard.team.invitations.resend(Authority.of_key(request.key), invitation_id)
    return Resent.of(sent.invitation).model_copy(update={"url": sent.url})


@delete("/invitations/{invitation_id:str}", scope=Scope.TEAM_WRITE)
def revoke_invitation(request: ApiRequest, invitation_id: FromPath[str]) -> None:
    request.yard.team.invitations.revoke(Authority.of_key(request.key), invitation_id)


_MEMBERS = [list_members, get_member, change_member, remove_member, hand_on_mailbox]
_INVITATIONS = [create_invitation, list_invitations, get_invitation, resend_invitation, revoke_invitation]
ROUTES = [Router("/", tags=["Team"], route_handlers=[*_MEMBERS, *_INVITATIONS])]

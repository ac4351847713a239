"""A workspace's mailboxes. Their mail takes a mailbox's own token."""

from datetime import datetime

from litestar import Response, Router
from litestar.params import FromPath, JSONBody
from pydantic import Field

from mailyard.errors import Invalid
from mailyard.http.rest import ApiRequest, Body, Collection, Once, Out, Paged, Scope, delete, get, patch, post
from mailyard.mailboxes.access.guards import holder_of
from mailyard.mailboxes.directory.directory import Changes, Terms
from mailyard.mailboxes.model import Mailbox


class _Terms(Body):
    name: str = ""
    quota_bytes: int | None = Field(None, description="Null for no limit.")
    daily_limit: int | None = Field(None, description="Outside recipients a day. Null for the default.")


class NewMailbox(_Terms):
    address: str = Field(examples=["ada@example.com"])
    shared: bool = False
    password: str | None = Field(None, description="Required, unless it is shared.")
    member_ids: list[str] = Field([], description="The mailboxes whose users may open a shared one.")


class MailboxPatch(_Terms):
    """What is left out stays as it is."""

    disabled: bool | None = None
    password: str | None = Field(None, description="A new one ends every sign-in.")
    member_ids: list[str] | None = None


class HostedMailbox(Out):
    id: str
    address: str
    name: str
    shared: bool
    disabled: bool
    quota_bytes: int | None
    used_bytes: int = 0
    two_step: bool = Field(False, description="Whether its own second factor, or its member's, guards it.")
    daily_limit: int | None
    member_ids: list[str] = Field(default_factory=list)
    created_at: datetime


@post("/", scope=Scope.MAILBOXES_WRITE)
def create_mailbox(request: ApiRequest, data: JSONBody[NewMailbox], once: Once) -> Response[HostedMailbox]:
    if data.shared == (data.password is not None):
        raise Invalid("Give a password, or make the mailbox shared, but not both.", field="password")
    terms = Terms(data.name, data.quota_bytes, data.daily_limit)

    def create(new_id: str) -> HostedMailbox:
        made = request.yard.directory.create(
            request.tenant_id,
            data.address,
            data.password,
            terms,
            member_ids=data.member_ids,
            mailbox_id=new_id,
        )
        return _out(request, made)

    # The key's fingerprint is a fast hash, so the password stays out of it.
    return once(data.model_copy(update={"password": None}), "mbx", create)


@get("/", scope=Scope.MAILBOXES_READ)
def list_mailboxes(request: ApiRequest, paging: Paged) -> Collection[HostedMailbox]:
    return Collection.page(
        request.yard.directory.page(request.tenant_id, paging), lambda one: _out(request, one)
    )


@get("/{mailbox_id:str}", scope=Scope.MAILBOXES_READ)
def get_hosted_mailbox(request: ApiRequest, mailbox_id: FromPath[str]) -> HostedMailbox:
    return _out(request, request.yard.directory.get(request.tenant_id, mailbox_id))


@patch("/{mailbox_id:str}", scope=Scope.MAILBOXES_WRITE)
def change_mailbox(
    request: ApiRequest, mailbox_id: FromPath[str], data: JSONBody[MailboxPatch]
) -> HostedMailbox:
    old = request.yard.directory.get(request.tenant_id, mailbox_id)
    terms = Terms(
        **{
            name: getattr(data if name in data.model_fields_set else old, name)
            for name in _Terms.model_fields
        }
    )
    changes = Changes(terms, data.password, data.disabled, data.member_ids)
    return _out(request, request.yard.directory.change(request.tenant_id, mailbox_id, changes))


@delete("/{mailbox_id:str}", scope=Scope.MAILBOXES_WRITE)
def delete_mailbox(request: ApiRequest, mailbox_id: FromPath[str]) -> None:
    """With all its mail, for good. To keep the mail, disable it."""
    request.yard.directory.delete(request.tenant_id, mailbox_id)


@delete("/{mailbox_id:str}/two-step", scope=Scope.MAILBOXES_WRITE)
def reset_two_step(request: ApiRequest, mailbox_id: FromPath[str]) -> None:
    """Turns off the mailbox's own second factor, for a user who has lost it. 409 if it has none."""
    request.yard.factors.reset(holder_of(request.yard.directory.get(request.tenant_id, mailbox_id)))


def _out(request: ApiRequest, mailbox: Mailbox) -> HostedMailbox:
    out = HostedMailbox.of(mailbox)
    out.used_bytes = request.yard.reader.state(mailbox).used_bytes
    out.member_ids = [member.id for member in request.yard.directory.members(mailbox)]
    out.two_step = request.yard.mail_sessions.guard_of(mailbox) is not None
    return out


_HANDLERS = [
    create_mailbox,
    list_mailboxes,
    get_hosted_mailbox,
    change_mailbox,
    delete_mailbox,
    reset_two_step,
]
ROUTES = [Router("/mailboxes", tags=["Mailboxes"], route_handlers=_HANDLERS)]

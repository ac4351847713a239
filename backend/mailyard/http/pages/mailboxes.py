"""The workspace's mailboxes."""

import re

from litestar.params import FromPath

from mailyard.errors import Invalid
from mailyard.http.site import Html, PageRequest, get, post
from mailyard.mailboxes.access.guards import holder_of
from mailyard.mailboxes.directory.directory import Changes, Terms
from mailyard.mailboxes.directory.rows import MAX_TARGETS
from mailyard.mailboxes.model import Mailbox
from mailyard.paging import Paging

_GIGABYTE = 2**30


@get("/mailboxes")
def mailboxes(request: PageRequest) -> Html:
    return _mailboxes_page(request)


@post("/mailboxes")
def create_mailbox(request: PageRequest) -> Html:
    return _create(request, request.fields["password"])


@post("/mailboxes/shared")
def create_shared_mailbox(request: PageRequest) -> Html:
    return _create(request, None)


@get("/mailboxes/{mailbox_id:str}")
def mailbox(request: PageRequest, mailbox_id: FromPath[str]) -> Html:
    return _mailbox_page(request, mailbox_id)


@post("/mailboxes/{mailbox_id:str}")
def set_terms(request: PageRequest, mailbox_id: FromPath[str]) -> Html:
    fields = request.fields
    with request.on_refusal(_mailbox_page, mailbox_id):
        terms = Terms(fields["name"], _quota(fields["quota_bytes"]), fields.integer("daily_limit"))
    return _change(request, mailbox_id, Changes(terms), "Saved.")


@post("/mailboxes/{mailbox_id:str}/password")
def reset_password(request: PageRequest, mailbox_id: FromPath[str]) -> Html:
    changes = Changes(password=request.fields["password"])
    return _change(request, mailbox_id, changes, "Password set. The mailbox is signed out everywhere.")


@post("/mailboxes/{mailbox_id:str}/two-step/reset")
def reset_two_step(request: PageRequest, mailbox_id: FromPath[str]) -> Html:
    request.yard.factors.reset(holder_of(request.yard.directory.get(request.tenant_id, mailbox_id)))
    return request.redirect(f"/mailboxes/{mailbox_id}", "Two-step sign-in is off.")


@post("/mailboxes/{mailbox_id:str}/members")
def set_members(request: PageRequest, mailbox_id: FromPath[str]) -> Html:
    return _change(
        request, mailbox_id, Changes(member_ids=request.fields.all("member_ids")), "Members saved."
    )


@post("/mailboxes/{mailbox_id:str}/disable")
def disable(request: PageRequest, mailbox_id: FromPath[str]) -> Html:
    return _change(request, mailbox_id, Changes(disabled=True), "Mailbox disabled.")


@post("/mailboxes/{mailbox_id:str}/enable")
def enable(request: PageRequest, mailbox_id: FromPath[str]) -> Html:
    return _change(request, mailbox_id, Changes(disabled=False), "Mailbox enabled.")


@post("/mailboxes/{mailbox_id:str}/delete")
def delete_mailbox(request: PageRequest, mailbox_id: FromPath[str]) -> Html:
    request.yard.directory.delete(request.tenant_id, mailbox_id)
    return request.redirect("/mailboxes", "Mailbox deleted.")


def typed_address(request: PageRequest) -> str:
    """From a name and a chosen domain. People also paste the whole address into the first."""
    name = request.fields["address"].strip()
    return name if "@" in name else f"{name}@{request.fields['domain']}"


def verified_domains(request: PageRequest) -> list[str]:
    return [one.name for one in request.yard.domains.all(request.tenant_id) if one.verified]


def choices(request: PageRequest, chosen: list[Mailbox]) -> list[Mailbox]:
    """The mailboxes to offer in a form. Those chosen now are among them, so that saving drops none."""
    first = request.yard.directory.page(request.tenant_id, Paging(MAX_TARGETS)).items
    return sorted({*first, *chosen}, key=lambda one: one.address)


def _create(request: PageRequest, password: str | None) -> Html:
    with request.on_refusal(_mailboxes_page):
        terms, member_ids = Terms(request.fields["name"]), request.fields.all("member_ids")
        made = request.yard.directory.create(
            request.tenant_id, typed_address(request), password, terms, member_ids=member_ids
        )
    return request.redirect(f"/mailboxes/{made.id}", "Mailbox created.")


def _change(request: PageRequest, mailbox_id: str, changes: Changes, done: str) -> Html:
    with request.on_refusal(_mailbox_page, mailbox_id):
        request.yard.directory.change(request.tenant_id, mailbox_id, changes)
    return request.redirect(f"/mailboxes/{mailbox_id}", done)


def _quota(typed: str) -> int | None:
    if not typed.strip():
        return None
    # A comma before three digits could be a decimal point or part of a thousand.
    if not re.fullmatch(r"[0-9]{1,7}|[0-9]{0,7}(\.[0-9]{1,12}|,[0-9]{1,2})", typed.strip()):
        raise Invalid("Give a number of gigabytes, such as 10 or 0.5.", field="quota_bytes")
    return round(float(typed.replace(",", ".")) * _GIGABYTE)


def _mailboxes_page(request: PageRequest) -> Html:
    page = request.yard.directory.page(request.tenant_id, request.paging(), request.query("q"))
    return request.render(
        "mailboxes/mailboxes.html",
        page=page,
        state_of=request.yard.reader.state,
        domains=verified_domains(request),
        choices=choices(request, []),
    )


def _mailbox_page(request: PageRequest, mailbox_id: str) -> Html:
    yard = request.yard
    found = yard.directory.get(request.tenant_id, mailbox_id)
    members = yard.directory.members(found)
    return request.render(
        "mailboxes/mailbox.html",
        guard=request.yard.mail_sessions.guard_of(found),
        mailbox=found,
        state=yard.reader.state(found),
        quota=f"{found.quota_bytes / _GIGABYTE:.9f}".rstrip("0").rstrip(".") if found.quota_bytes else "",
        aliases=yard.aliases.identities(found)[1:],
        shared_with=yard.directory.shared_with(found),
        members=members,
        choices=choices(request, members) if found.shared else [],
    )


ROUTES = [
    mailboxes,
    create_mailbox,
    create_shared_mailbox,
    mailbox,
    set_terms,
    reset_password,
    reset_two_step,
    set_members,
    disable,
    enable,
    delete_mailbox,
]

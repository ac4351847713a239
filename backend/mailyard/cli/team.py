"""A workspace's members, for the operator, who may do all that an owner may."""

import click

from mailyard.accounts.roles import Role
from mailyard.accounts.scopes import ALL_SCOPES
from mailyard.cli.install import migrated_yard
from mailyard.cli.output import answer, json_option
from mailyard.cli.workspace import tenant_option
from mailyard.paging import Paging
from mailyard.team.authority import Authority
from mailyard.team.members import Changes
from mailyard.team.roster import Member

_EVERYONE = Paging(1_000_000)
_ROLE = click.Choice([role.value for role in Role])


@click.group()
def member() -> None:
    """The people of a workspace."""


@member.command("list")
@tenant_option
@json_option
def list_members(tenant_id: str, as_json: bool) -> None:
    """Show each member's role and mailbox."""
    with migrated_yard() as yard:
        members = yard.team.members.page(yard.tenants.get(tenant_id).id, _EVERYONE).items
    answer(as_json, [_json(one) for one in members], *map(_line, members))


@member.command("invite")
@click.argument("email")
@click.option("--role", required=True, type=_ROLE)
@click.option("--mailbox", "mailbox_id", metavar="ID", help="It becomes their own.")
@tenant_option
@json_option
def invite(email: str, role: str, mailbox_id: str | None, tenant_id: str, as_json: bool) -> None:
    """Invite someone. The link is printed if it cannot be mailed."""
    with migrated_yard() as yard:
        by = Authority(yard.tenants.get(tenant_id).id, ALL_SCOPES)
        sent = yard.team.invitations.invite(by, email, Role(role), mailbox_id)
    line = f"Pass this link on: {sent.url}" if sent.url else f"Invited {sent.invitation.email}."
    answer(as_json, {"id": sent.invitation.id, "url": sent.url}, line)


@member.command("role")
@click.argument("email")
@click.argument("role", type=_ROLE)
@tenant_option
@json_option
def set_role(email: str, role: str, tenant_id: str, as_json: bool) -> None:
    """Change a member's role, as when the only owner cannot be reached."""
    with migrated_yard() as yard:
        members, by = yard.team.members, Authority(tenant_id, ALL_SCOPES)
        changed = members.change(by, members.at(tenant_id, email).id, Changes(Role(role)))
    answer(as_json, _json(changed), _line(changed))


@member.command("remove")
@click.argument("email")
@click.option("--hand-mailbox-to", "heir", metavar="EMAIL", help="Another member.")
@click.option("--keep-integrations", "keep", is_flag=True, help="Leave their API keys and webhooks working.")
@tenant_option
@json_option
def remove(email: str, heir: str | None, keep: bool, tenant_id: str, as_json: bool) -> None:
    """End a member's access at once."""
    with migrated_yard() as yard:
        members, by = yard.team.members, Authority(tenant_id, ALL_SCOPES)
        heir_id = members.at(tenant_id, heir).id if heir else None
        gone = members.remove(by, members.at(tenant_id, email).id, heir_id=heir_id, keep_integrations=keep)
    answer(as_json, _json(gone), f"Removed {gone.email}.")


def _json(one: Member) -> dict[str, str | None]:
    return {"id": one.id, "email": one.email, "role": one.role, "mailbox_id": one.mailbox_id}


def _line(one: Member) -> str:
    return f"{one.role:8} {one.email}  {one.mailbox_address or ''}".rstrip()

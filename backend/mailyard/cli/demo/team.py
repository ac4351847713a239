"""The demo's colleagues, added as its owner would add them. None has a password that anyone knows."""

from mailyard.accounts.audit.actors import Actor, ActorKind, acting
from mailyard.accounts.roles import Role
from mailyard.accounts.scopes import ALL_SCOPES, Scope
from mailyard.accounts.tokens import new_token
from mailyard.cli.demo.mailboxes import READER
from mailyard.team.authority import Authority
from mailyard.team.members import Changes
from mailyard.yard import Yard

_COLLEAGUE = "jonas@roastery.example"


def fill(yard: Yard, tenant_id: str, owner: str) -> None:
    """The owner holds the fullest mailbox, so that webmail is one click from the dashboard."""
    members, invite = yard.team.members, yard.team.invitations.invite
    owner_id = members.at(tenant_id, owner).id
    by = Authority(tenant_id, ALL_SCOPES, owner_id, owner)
    owners, colleagues = yard.directory.at(READER), yard.directory.at(_COLLEAGUE)
    assert owners
    assert colleagues
    with acting(Actor(ActorKind.PERSON, owner_id, owner)):
        members.change(by, owner_id, Changes(mailbox_id=owners.id))
        if url := invite(by, _COLLEAGUE, Role.ANALYST, colleagues.id).url:
            yard.team.joining.accept_as_new(url.rpartition("/")[2], new_token())
            members.change(by, members.at(tenant_id, _COLLEAGUE).id, Changes(role=Role.EDITOR))
        invite(by, "accounts@roastery.example", Role.ANALYST)
        yard.api_keys.issue(tenant_id, "Web shop", [Scope.NOTIFICATIONS_WRITE])

"""The demo's colleagues. None has a password that anyone knows."""

from mailyard.accounts.roles import Role
from mailyard.accounts.scopes import ALL_SCOPES
from mailyard.accounts.tokens import new_token
from mailyard.cli.demo.mailboxes import READER
from mailyard.team.authority import Authority
from mailyard.yard import Yard


def fill(yard: Yard, tenant_id: str) -> None:
    by, invite = Authority(tenant_id, ALL_SCOPES), yard.team.invitations.invite
    mailbox = yard.directory.at(READER)
    if url := invite(by, READER, Role.EDITOR, mailbox.id if mailbox else None).url:
        yard.team.joining.accept_as_new(url.rpartition("/")[2], new_token())
    invite(by, "accounts@roastery.example", Role.ANALYST)

"""What a member may do. A role is a set of scopes, so `covers` judges people and API keys alike."""

from collections.abc import Collection
from enum import StrEnum

from mailyard.accounts.scopes import ALL_SCOPES, Scope, covers, within
from mailyard.errors import Invalid


class Role(StrEnum):
    """From the most to the least. Each has all the scopes of those below it."""

    OWNER = "owner"
    ADMIN = "admin"
    EDITOR = "editor"
    ANALYST = "analyst"
    MAILBOX = "mailbox"

    @classmethod
    def checked(cls, name: str) -> "Role":
        if name not in _SCOPES:
            raise Invalid(f"Choose one of the roles {', '.join(cls)}.", field="role")
        return cls(name)

    @property
    def scopes(self) -> frozenset[Scope]:
        return _SCOPES[self]

    @property
    def label(self) -> str:
        return "Mailbox only" if self is Role.MAILBOX else self.capitalize()

    @property
    def summary(self) -> str:
        return _SUMMARIES[self]

    def may(self, scope: Scope) -> bool:
        return covers(self.scopes, scope)


def grantable(held: Collection[str]) -> list[Role]:
    """The roles that give nothing beyond these scopes."""
    return [role for role in Role if within(role.scopes, held)]


_ANALYST = frozenset(
    {
        Scope.AUDIENCE_READ,
        Scope.TEMPLATES_READ,
        Scope.CAMPAIGNS_READ,
        Scope.NOTIFICATIONS_READ,
        Scope.DOMAINS_READ,
        Scope.DELIVERABILITY_READ,
        Scope.USAGE_READ,
        Scope.TEAM_READ,
    }
)
_EDITOR = _ANALYST | {
    Scope.AUDIENCE_WRITE,
    Scope.TEMPLATES_WRITE,
    Scope.CAMPAIGNS_WRITE,
    Scope.NOTIFICATIONS_WRITE,
}
_SCOPES: dict[str, frozenset[Scope]] = {
    Role.OWNER: ALL_SCOPES,
    Role.ADMIN: frozenset(Scope) - {Scope.EVERYTHING, Scope.OWNER, Scope.BILLING_WRITE},
    Role.EDITOR: _EDITOR,
    Role.ANALYST: _ANALYST,
    Role.MAILBOX: frozenset(),
}
_SUMMARIES = {
    Role.OWNER: "Everything, including payment and deleting the workspace",
    Role.ADMIN: "Also members, domains, mailboxes, providers and API keys",
    Role.EDITOR: "Writes and sends campaigns, and manages contacts and notifications",
    Role.ANALYST: "Reads campaigns, contacts and reports, and changes nothing",
    Role.MAILBOX: "Their own mailbox, and nothing else",
}

"""What an API key or a role may do."""

from collections.abc import Collection
from enum import StrEnum


class Scope(StrEnum):
    EVERYTHING = "*"
    """Stored as such, so that it also covers the scopes that later releases add."""
    AUDIENCE_READ = "audience:read"
    AUDIENCE_WRITE = "audience:write"
    TEMPLATES_READ = "templates:read"
    TEMPLATES_WRITE = "templates:write"
    CAMPAIGNS_READ = "campaigns:read"
    CAMPAIGNS_WRITE = "campaigns:write"
    DOMAINS_READ = "domains:read"
    DOMAINS_WRITE = "domains:write"
    DELIVERABILITY_READ = "deliverability:read"
    DELIVERABILITY_WRITE = "deliverability:write"
    MAILBOXES_READ = "mailboxes:read"
    MAILBOXES_WRITE = "mailboxes:write"
    NOTIFICATIONS_READ = "notifications:read"
    NOTIFICATIONS_WRITE = "notifications:write"
    PROVIDERS_READ = "providers:read"
    PROVIDERS_WRITE = "providers:write"
    WEBHOOKS_READ = "webhooks:read"
    WEBHOOKS_WRITE = "webhooks:write"
    TEAM_READ = "team:read"
    TEAM_WRITE = "team:write"
    USAGE_READ = "usage:read"
    BILLING_READ = "billing:read"
    BILLING_WRITE = "billing:write"
    AUDIT_READ = "audit:read"
    PRIVACY_READ = "privacy:read"
    PRIVACY_WRITE = "privacy:write"
    KEYS_READ = "keys:read"
    KEYS_WRITE = "keys:write"
    WORKSPACE_WRITE = "workspace:write"
    OWNER = "owner"
    """Exporting or deleting the whole workspace."""

    @property
    def area(self) -> str:
        return self.partition(":")[0]

    @property
    def reading(self) -> "Scope":
        """The scope that only reads this area, or this one if the area has no other."""
        return next((scope for scope in Scope if scope == f"{self.area}:read"), self)


ALL_SCOPES = frozenset({Scope.EVERYTHING})


def covers(held: Collection[str], needed: Scope) -> bool:
    """Writing includes reading, since the answer to a write shows the thing written."""
    return any(scope in held for scope in (needed, f"{needed.area}:write", Scope.EVERYTHING))


def within(wanted: Collection[str], held: Collection[str]) -> bool:
    return all(covers(held, Scope(scope)) for scope in wanted)

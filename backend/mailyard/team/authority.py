"""Who is changing a team, and how far they reach."""

from collections.abc import Collection
from dataclasses import dataclass

from mailyard.accounts.api_keys import ApiKey
from mailyard.accounts.roles import Role, grantable
from mailyard.accounts.scopes import Scope, covers
from mailyard.accounts.sessions import Session
from mailyard.errors import Forbidden


@dataclass(frozen=True, slots=True)
class Authority:
    tenant_id: str
    scopes: Collection[str]
    user_id: str | None = None
    """The member, or whoever made the key. None for the operator and the operator's keys."""
    email: str | None = None

    @classmethod
    def of_member(cls, session: Session) -> "Authority":
        return cls(session.tenant.id, session.scopes, session.user_id, session.email)

    @classmethod
    def of_key(cls, key: ApiKey) -> "Authority":
        return cls(key.tenant_id, key.scopes, key.made_by)

    @property
    def roles(self) -> list[Role]:
        """Those that it may grant, and whose holders it may change."""
        return grantable(self.scopes)

    def require_to_grant(self, role: Role) -> None:
        if role not in self.roles:
            raise Forbidden(f"The role {role} has access that you lack, so you cannot give it.", field="role")

    def require_over(self, role: Role) -> None:
        if role not in self.roles:
            raise Forbidden(f"The role {role} has access that you lack, so you cannot change its holders.")

    def require_mailboxes(self) -> None:
        """Whoever chooses a mailbox's holder can read it."""
        if not covers(self.scopes, Scope.MAILBOXES_WRITE):
            raise Forbidden(f"Giving someone a mailbox takes the scope {Scope.MAILBOXES_WRITE}.")

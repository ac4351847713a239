"""Who could read an address's mail by managing the mailboxes of its domain.

They can set a password or move an alias, so a link that opens more than they have must not be mailed there.
"""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, exists, or_, select

from mailyard.accounts.roles import Role
from mailyard.accounts.scopes import Scope, covers, within
from mailyard.accounts.tables import api_keys, memberships, users
from mailyard.domains.tables import domains
from mailyard.mailboxes.directory.tables import aliases, mailboxes


@dataclass(frozen=True, slots=True)
class Keeper:
    """A member or an API key."""

    tenant_id: str
    scopes: Collection[str]

    def has(self, tenant_id: str, role: Role) -> bool:
        return tenant_id == self.tenant_id and within(role.scopes, self.scopes)


def keepers_of(connection: Connection, address: str) -> list[Keeper]:
    """Other than the person with this address. It goes by the domain, since they can change the rest."""
    in_use = or_(*(exists().where(table.c.domain_id == domains.c.id) for table in (mailboxes, aliases)))
    host = select(domains.c.tenant_id).filter_by(name=address.rpartition("@")[2]).where(in_use)
    if (tenant_id := connection.scalar(host)) is None:
        return []
    roles = select(memberships.c.role).filter_by(tenant_id=tenant_id).distinct()
    keys = select(api_keys.c.scopes).filter_by(tenant_id=tenant_id, revoked_at=None)
    held = [Role(one).scopes for one in connection.scalars(roles.join(users).where(users.c.email != address))]
    held += connection.scalars(keys)
    return [Keeper(tenant_id, scopes) for scopes in held if covers(scopes, Scope.MAILBOXES_WRITE)]

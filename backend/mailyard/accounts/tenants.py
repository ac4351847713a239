"""Tenants, which the dashboard calls workspaces."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.names import checked_email, checked_name
from mailyard.accounts.passwords import hash_password
from mailyard.accounts.roles import Role
from mailyard.accounts.scopes import Scope
from mailyard.accounts.tables import memberships, tenants, users
from mailyard.accounts.vouching import vouch_for
from mailyard.clock import Clock
from mailyard.errors import NotFound
from mailyard.ids import new_id
from mailyard.stores.database import Database

Enrol = Callable[[Connection, str], None]
"""Puts a new tenant under the rules for those whom the operator does not know."""


@dataclass(frozen=True, slots=True)
class Tenant:
    id: str
    name: str
    created_at: datetime


@dataclass(frozen=True, slots=True)
class Founding:
    """A new tenant and its owner. The slow hash is made before any transaction opens."""

    name: str
    email: str
    password_hash: str | None

    @classmethod
    def checked(cls, name: str, email: str, password: str | None) -> "Founding":
        name, email = checked_name(name), checked_email(email)
        return cls(name, email, None if password is None else hash_password(password))


class Tenants:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def create(self, name: str, owner_email: str, password: str | None = None) -> Tenant:
        """On the operator's word. An owner who has a password keeps it, if their address is proved."""
        founding = Founding.checked(name, owner_email, password)
        with self._database.write() as connection:
            tenant, user_id = self.insert(connection, founding)
            vouch_for(connection, user_id, AuditLog(self._database, self._clock))
        return tenant

    def insert(self, connection: Connection, founding: Founding) -> tuple[Tenant, str]:
        """The tenant, and its owner's id."""
        now = self._clock()
        tenant = Tenant(new_id("ten"), founding.name, now)
        connection.execute(tenants.insert().values(id=tenant.id, name=tenant.name, created_at=now))
        owner = self._database.insert(users).values(
            id=new_id("usr"), email=founding.email, password_hash=founding.password_hash, created_at=now
        )
        kept = {"password_hash": func.coalesce(users.c.password_hash, owner.excluded.password_hash)}
        owner = owner.on_conflict_do_update(index_elements=["email"], set_=kept)
        user_id = connection.execute(owner.returning(users.c.id)).scalar_one()
        connection.execute(memberships.insert().values(user_id=user_id, tenant_id=tenant.id, role=Role.OWNER))
        return tenant, user_id

    def get(self, tenant_id: str) -> Tenant:
        with self._database.read() as connection:
            row = connection.execute(select(tenants).where(tenants.c.id == tenant_id)).first()
        if row is None:
            raise NotFound("workspace")
        return Tenant(*row)

    def exists(self, tenant_id: str) -> bool:
        with self._database.read() as connection:
            return connection.scalar(select(tenants.c.id).filter_by(id=tenant_id)) is not None

    def all(self) -> list[Tenant]:
        with self._database.read() as connection:
            return [Tenant(*row) for row in connection.execute(select(tenants).order_by(tenants.c.id))]

    def who_may(self, tenant_id: str, scope: Scope) -> list[str]:
        """The addresses of the members whose role has this scope."""
        able = memberships.c.role.in_([role for role in Role if role.may(scope)])
        theirs = select(users.c.email).join(memberships).where(memberships.c.tenant_id == tenant_id, able)
        with self._database.read() as connection:
            return list(connection.execute(theirs.order_by(users.c.id)).scalars())

    def any(self) -> bool:
        with self._database.read() as connection:
            return connection.execute(select(tenants.c.id).limit(1)).first() is not None

    def rename(self, tenant_id: str, name: str) -> None:
        name = checked_name(name)
        with self._database.write() as connection:
            connection.execute(tenants.update().where(tenants.c.id == tenant_id).values(name=name))
            AuditLog(self._database, self._clock).record(connection, tenant_id, "workspace.renamed", name)

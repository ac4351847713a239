"""The workspaces that one person belongs to, and making another."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import func, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.roles import Role
from mailyard.accounts.sessions import Session, Sessions
from mailyard.accounts.tables import memberships, tenants
from mailyard.accounts.tenants import Enrol, Founding, Tenant, Tenants
from mailyard.clock import Clock
from mailyard.errors import Conflict, Forbidden
from mailyard.stores.database import Database


@dataclass(frozen=True, slots=True)
class Seat:
    tenant_id: str
    name: str
    role: Role


class Workspaces:
    def __init__(
        self,
        database: Database,
        tenants: Tenants,
        sessions: Sessions,
        enrolments: Sequence[Enrol],
        most_owned: int,
        clock: Clock,
    ) -> None:
        self._database = database
        self._tenants = tenants
        self._sessions = sessions
        self._enrolments = enrolments
        self.most_owned = most_owned
        self._audit = AuditLog(database, clock)

    def of(self, user_id: str) -> list[Seat]:
        theirs = (
            select(tenants.c.id, tenants.c.name, memberships.c.role)
            .join(memberships)
            .filter_by(user_id=user_id)
        )
        with self._database.read() as connection:
            rows = connection.execute(theirs.order_by(tenants.c.id))
            return [Seat(row.id, row.name, Role(row.role)) for row in rows]

    def create(self, session: Session, name: str) -> Tenant:
        """It is self-serve, like one made by signing up. The session moves to it."""
        if not self.most_owned:
            raise Forbidden("On this server, only the operator makes workspaces.")
        founding = Founding.checked(name, session.email, None)
        owned = (
            select(func.count()).select_from(memberships).filter_by(user_id=session.user_id, role=Role.OWNER)
        )
        with self._database.write() as connection:
            self._database.lock(connection, f"workspaces of {session.user_id}")
            if connection.execute(owned).scalar_one() >= self.most_owned:
                raise Conflict(
                    f"You own as many workspaces as this server allows, which is {self.most_owned}."
                )
            tenant, _ = self._tenants.insert(connection, founding)
            for enrol in self._enrolments:
                enrol(connection, tenant.id)
            self._audit.record(connection, tenant.id, "workspace.created", tenant.name, target_id=tenant.id)
        self._sessions.switch(session, tenant.id)
        return tenant

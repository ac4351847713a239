"""What a member has set up that works without them: API keys, webhooks and invitations."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.roles import Role, grantable
from mailyard.accounts.scopes import Scope, covers, within
from mailyard.accounts.tables import api_keys, invitations
from mailyard.clock import Clock
from mailyard.events.tables import endpoints
from mailyard.stores.database import Database

_ORPHANED = "Whoever chose its address no longer has access. Check the address before you enable it."


@dataclass(frozen=True, slots=True)
class Integrations:
    """The names of working keys, and the addresses of enabled webhooks."""

    keys: list[str]
    webhooks: list[str]


class Grants:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def integrations(self, tenant_id: str, user_id: str) -> Integrations:
        with self._database.read() as connection:
            return Integrations(
                list(connection.scalars(select(api_keys.c.name).where(_keys(tenant_id, user_id)))),
                list(connection.scalars(select(endpoints.c.url).where(_webhooks(tenant_id, user_id)))),
            )

    def pass_on(self, connection: Connection, tenant_id: str, user_id: str, heir_id: str | None) -> None:
        """Keys and webhooks go on working, and answer to the heir's role from now on."""
        connection.execute(endpoints.update().where(_webhooks(tenant_id, user_id)).values(set_by=heir_id))
        connection.execute(api_keys.update().where(_keys(tenant_id, user_id)).values(made_by=heir_id))

    def confine(self, connection: Connection, tenant_id: str, user_id: str, role: Role) -> None:
        """Take away whatever goes beyond this role."""
        if not role.may(Scope.WEBHOOKS_WRITE):
            stop = endpoints.update().where(_webhooks(tenant_id, user_id)).values(disabled_reason=_ORPHANED)
            for endpoint_id in connection.scalars(stop.returning(endpoints.c.id)).all():
                self._audit.record(connection, tenant_id, "webhook.disabled", target_id=endpoint_id)
        for key in connection.execute(select(api_keys).where(_keys(tenant_id, user_id))).all():
            if within(key.scopes, role.scopes):
                continue
            change = api_keys.update().filter_by(id=key.id)
            if left := sorted(str(scope) for scope in role.scopes if covers(key.scopes, scope)):
                connection.execute(change.values(scopes=left))
            else:
                connection.execute(change.values(revoked_at=self._clock()))
            action = "api_key.narrowed" if left else "api_key.revoked"
            self._audit.record(connection, tenant_id, action, key.name, target_id=key.id, scopes=left or None)
        still = grantable(role.scopes) if role.may(Scope.TEAM_WRITE) else []
        beyond = invitations.delete().filter_by(tenant_id=tenant_id, invited_by=user_id)
        beyond = beyond.where(invitations.c.role.not_in(still))
        for row in connection.execute(beyond.returning(invitations.c.id, invitations.c.email)).all():
            self._audit.record(connection, tenant_id, "invitation.revoked", row.email, target_id=row.id)


def _keys(tenant_id: str, user_id: str) -> ColumnElement[bool]:
    theirs = (api_keys.c.tenant_id == tenant_id) & (api_keys.c.made_by == user_id)
    return theirs & api_keys.c.revoked_at.is_(None)


def _webhooks(tenant_id: str, user_id: str) -> ColumnElement[bool]:
    their_keys = select(api_keys.c.id).filter_by(tenant_id=tenant_id, made_by=user_id)
    theirs = (endpoints.c.set_by == user_id) | endpoints.c.set_by.in_(their_keys)
    return (endpoints.c.tenant_id == tenant_id) & theirs & endpoints.c.disabled_reason.is_(None)

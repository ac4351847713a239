"""The URLs that a tenant wants its events at."""

from collections.abc import Collection
from dataclasses import asdict
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import Connection, Row, Select, func, select

from mailyard.accounts.audit.actors import current
from mailyard.accounts.audit.log import AuditLog
from mailyard.clock import Clock
from mailyard.delivery.events import EventType
from mailyard.delivery.providers.model import Health
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.events.model import Endpoint
from mailyard.events.signing import Secret, in_force, seal
from mailyard.events.tables import endpoints
from mailyard.events.turns import Turns
from mailyard.ids import new_id
from mailyard.paging import Page, Paging
from mailyard.providers.guard import Guard
from mailyard.providers.webhooks import new_secret
from mailyard.stores.adapters import Stores

MAX_ENDPOINTS = 10
MAX_DESCRIPTION = 200
MAX_SECRETS = 5
OVERLAP_HOURS, MAX_OVERLAP_HOURS = 24, 168
_BY_HAND = "It was switched off by hand."


class Endpoints:
    def __init__(self, stores: Stores, turns: Turns, guard: Guard, clock: Clock) -> None:
        self._database = stores.database
        self._vault = stores.vault
        self._turns = turns
        self._guard = guard
        self._clock = clock
        self._audit = AuditLog(stores.database, clock)

    def create(
        self,
        tenant_id: str,
        url: str,
        types: Collection[str],
        description: str = "",
        *,
        endpoint_id: str | None = None,
    ) -> Endpoint:
        endpoint_id = endpoint_id or new_id("whk")
        values = self._checked(url, types, description)
        values |= {"id": endpoint_id, "tenant_id": tenant_id, "created_at": self._clock()}
        values |= {"sealed": seal(self._vault, [Secret(new_secret())]), "set_by": current().actor.id}
        others = _of(tenant_id).where(endpoints.c.id != endpoint_id).with_only_columns(func.count())
        with self._database.write() as connection:
            self._database.lock(connection, f"endpoints of {tenant_id}")
            if connection.execute(others).scalar_one() >= MAX_ENDPOINTS:
                raise Conflict(f"A workspace can have {MAX_ENDPOINTS} endpoints. Delete one first.")
            new = self._database.insert(endpoints).values(values).on_conflict_do_nothing()
            if connection.scalar(new.returning(endpoints.c.id)):
                self._record(connection, tenant_id, endpoint_id, "webhook.added")
        return self.get(tenant_id, endpoint_id)

    def get(self, tenant_id: str, endpoint_id: str) -> Endpoint:
        with self._database.read() as connection:
            return Endpoint.of(_row(connection, tenant_id, endpoint_id))

    def page(self, tenant_id: str, paging: Paging) -> Page[Endpoint]:
        """Oldest first."""
        query = _of(tenant_id).where(endpoints.c.id > (paging.after or "")).order_by(endpoints.c.id)
        with self._database.read() as connection:
            found = [Endpoint.of(row) for row in connection.execute(query)]
        return paging.page(found, lambda endpoint: endpoint.id)

    def first_secret(self, tenant_id: str, endpoint_id: str) -> str | None:
        """For the answer to its creation. None once it has been rotated."""
        with self._database.read() as connection:
            row = _row(connection, tenant_id, endpoint_id)
        return None if row.overlap_until else in_force(self._vault, row.sealed, self._clock())[0].text

    def update(
        self,
        tenant_id: str,
        endpoint_id: str,
        *,
        url: str | None = None,
        types: Collection[str] | None = None,
        description: str | None = None,
        enabled: bool | None = None,
    ) -> Endpoint:
        """A new URL, or enabling it, forgets its failures."""
        with self._turns.changing(endpoint_id) as connection:
            row = _row(connection, tenant_id, endpoint_id)
            values = self._checked(url, types, description)
            if enabled is not None:
                values["disabled_reason"] = None if enabled else row.disabled_reason or _BY_HAND
            if values.get("url", row.url) != row.url or (enabled and row.disabled_reason):
                values |= asdict(Health()) | {"worked_at": None, "set_by": current().actor.id}
            if values:
                connection.execute(endpoints.update().filter_by(id=endpoint_id).values(values))
            if values.get("url", row.url) != row.url:
                self._record(connection, tenant_id, endpoint_id, "webhook.url_changed")
        return self.get(tenant_id, endpoint_id)

    def rotate(self, tenant_id: str, endpoint_id: str, overlap_hours: int = OVERLAP_HOURS) -> str:
        """Gives the new secret. The older ones go on signing beside it, for the overlap at most."""
        if not 0 <= overlap_hours <= MAX_OVERLAP_HOURS:
            raise Invalid(f"The overlap is from 0 to {MAX_OVERLAP_HOURS} hours.", field="overlap_hours")
        now, secret = self._clock(), new_secret()
        until = now + timedelta(hours=overlap_hours)
        with self._turns.changing(endpoint_id) as connection:
            older = in_force(self._vault, _row(connection, tenant_id, endpoint_id).sealed, now)
            retiring = [Secret(one.text, min(one.until or until, until)) for one in older if overlap_hours]
            if len(retiring) >= MAX_SECRETS:
                raise Conflict(
                    f"{MAX_SECRETS} secrets are signing already. Wait for one to end, or give no overlap.",
                    field="overlap_hours",
                )
            values = {"sealed": seal(self._vault, [Secret(secret), *retiring]), "overlap_until": until}
            connection.execute(endpoints.update().filter_by(id=endpoint_id).values(values))
            self._record(connection, tenant_id, endpoint_id, "webhook.secret_rotated")
        return secret

    def delete(self, tenant_id: str, endpoint_id: str) -> None:
        """Its row stays until the sweep has emptied its log."""
        gone = {"deleted": True, "disabled_reason": _BY_HAND, "sealed": ""}
        with self._turns.changing(endpoint_id) as connection:
            self._record(connection, tenant_id, endpoint_id, "webhook.removed")
            connection.execute(endpoints.update().filter_by(id=endpoint_id).values(gone))

    def _record(self, connection: Connection, tenant_id: str, endpoint_id: str, action: str) -> None:
        host = urlsplit(_row(connection, tenant_id, endpoint_id).url).hostname  # The rest may hold a secret.
        self._audit.record(connection, tenant_id, action, host, target_id=endpoint_id)

    def _checked(
        self, url: str | None, types: Collection[str] | None, description: str | None
    ) -> dict[str, Any]:
        values: dict[str, Any] = {}
        if url is not None:
            values["url"] = self._guard.check_url(url, "url")
        if types is not None:
            if not types or not set(types) <= set(EventType):
                raise Invalid(f"Choose one or more of {', '.join(EventType)}.", field="types")
            values["types"] = [one.value for one in EventType if one in types]
        if description is not None:
            values["description"] = " ".join(description.split())
            if len(values["description"]) > MAX_DESCRIPTION:
                raise Invalid(f"It can have at most {MAX_DESCRIPTION} characters.", field="description")
        return values


def _of(tenant_id: str) -> Select[*tuple[Any, ...]]:
    return select(endpoints).filter_by(tenant_id=tenant_id, deleted=False)


def _row(connection: Connection, tenant_id: str, endpoint_id: str) -> Row[*tuple[Any, ...]]:
    row = connection.execute(_of(tenant_id).filter_by(id=endpoint_id)).first()
    if row is None:
        raise NotFound("webhook endpoint")
    return row

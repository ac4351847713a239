"""API keys. Only a hash is stored, so the secret is shown once."""

import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta

from sqlalchemy import bindparam, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.names import checked_name
from mailyard.accounts.scopes import ALL_SCOPES, Scope, within
from mailyard.accounts.sessions import Session
from mailyard.accounts.tables import api_keys
from mailyard.accounts.tokens import digest
from mailyard.clock import Clock
from mailyard.errors import Forbidden, Invalid, NotFound, Unavailable
from mailyard.ids import new_id
from mailyard.stores.database import Database

SECRET_START = "myk_"
_PREFIX_LENGTH = 12
_LAST_USED_STEP = timedelta(minutes=1)  # A durable write per call would cost more than most calls do.


@dataclass(frozen=True, slots=True)
class ApiKey:
    id: str
    tenant_id: str
    name: str
    prefix: str
    scopes: list[str]
    created_at: datetime
    last_used_at: datetime | None = None
    revoked_at: datetime | None = None
    made_by: str | None = None


@dataclass(frozen=True, slots=True)
class IssuedKey:
    key: ApiKey
    secret: str = field(repr=False)


_COLUMNS = [api_keys.c[column.name] for column in fields(ApiKey)]
_LIVE = select(*_COLUMNS).where(api_keys.c.digest == bindparam("digest"), api_keys.c.revoked_at.is_(None))


class ApiKeys:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def issue(
        self, tenant_id: str, name: str, scopes: Collection[str] = ALL_SCOPES, by: Session | None = None
    ) -> IssuedKey:
        """A member's key can do no more than the member."""
        name, scopes = checked_name(name), _checked(scopes)
        if by and not within(scopes, by.scopes):
            raise Forbidden("A key cannot have more access than your own role.", field="scopes")
        secret = SECRET_START + secrets.token_hex(32)  # Hex, so that a double click selects all of it.
        new = api_keys.insert().values(
            id=new_id("key"),
            tenant_id=tenant_id,
            name=name,
            digest=digest(secret),
            prefix=secret[:_PREFIX_LENGTH],
            scopes=scopes,
            made_by=by.user_id if by else None,
            created_at=self._clock(),
        )
        with self._database.write() as connection:
            key = ApiKey(*connection.execute(new.returning(*_COLUMNS)).one())
            self._audit.record(
                connection, tenant_id, "api_key.created", name, target_id=key.id, scopes=scopes
            )
        return IssuedKey(key, secret)

    def authenticate(self, secret: str) -> ApiKey | None:
        key = self._live(secret)
        if key and not self._use_is_noted(key):
            with suppress(Unavailable), self._database.write() as connection:
                connection.execute(api_keys.update().filter_by(id=key.id).values(last_used_at=self._clock()))
        return key

    def authenticate_at_once(self, secret: str) -> ApiKey | None:
        """It never waits. None says only that `authenticate` must be asked."""
        key = self._live(secret) if self._database.reads_at_once else None
        return key if key and self._use_is_noted(key) else None

    def all(self, tenant_id: str) -> list[ApiKey]:
        """Newest first, with the revoked ones last."""
        theirs = select(*_COLUMNS).where(api_keys.c.tenant_id == tenant_id)
        ordered = theirs.order_by(api_keys.c.revoked_at.is_not(None), api_keys.c.id.desc())
        with self._database.read() as connection:
            return [ApiKey(*row) for row in connection.execute(ordered)]

    def revoke(self, tenant_id: str, key_id: str) -> None:
        theirs = select(api_keys).filter_by(tenant_id=tenant_id, id=key_id).with_for_update()
        with self._database.write() as connection:
            if (key := connection.execute(theirs).first()) is None:
                raise NotFound("API key")
            if key.revoked_at is None:
                connection.execute(api_keys.update().filter_by(id=key_id).values(revoked_at=self._clock()))
                self._audit.record(connection, tenant_id, "api_key.revoked", key.name, target_id=key_id)

    def _live(self, secret: str) -> ApiKey | None:
        with self._database.read() as connection:
            row = connection.execute(_LIVE, {"digest": digest(secret)}).first()
        return ApiKey(*row) if row else None

    def _use_is_noted(self, key: ApiKey) -> bool:
        return key.last_used_at is not None and self._clock() - key.last_used_at < _LAST_USED_STEP


def _checked(scopes: Collection[str]) -> list[str]:
    if unknown := sorted(set(scopes) - set(Scope)):
        raise Invalid(
            f"“{unknown[0][:50]}” is not a scope. The scopes are {', '.join(Scope)}.", field="scopes"
        )
    if not scopes:
        raise Invalid("Give the key access to at least one area.", field="scopes")
    return sorted(map(str, set(scopes)))

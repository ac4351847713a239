"""Recording in the audit log, and reading it. It holds no state, so each feature makes its own."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, func, literal, select, tuple_

from mailyard.accounts.audit.actors import current
from mailyard.accounts.audit.entries import Entry, Filter, is_address
from mailyard.accounts.audit.tables import entries
from mailyard.accounts.tables import memberships, users
from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.ids import new_id
from mailyard.paging import Page, Paging, bad_cursor, every_page
from mailyard.stores.database import Database
from mailyard.stores.schema import to_microseconds

ERASED = "(erased)"
LOOKED_UP = "message.looked_up"
_BATCH = 1000


class AuditLog:
    """A `tenant_id` of None means the install's own entries, which no workspace sees."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def record(
        self,
        connection: Connection,
        tenant_id: str | None,
        action: str,
        target: str | None = None,
        /,
        *,
        target_id: str | None = None,
        **details: object,
    ) -> None:
        """In the change's own transaction. A person's address belongs in `target`, where erasure looks."""
        origin = current()
        row = {
            "id": new_id("aud"),
            "tenant_id": tenant_id,
            "at": self._clock(),
            "action": action,
            "actor_kind": origin.actor.kind,
            "actor_id": origin.actor.id,
            "actor_name": origin.actor.name,
            "ip": origin.ip,
            "target_id": target_id,
            "target": target,
            "details": {name: value for name, value in details.items() if value is not None},
        }
        connection.execute(entries.insert(), row)

    def write(
        self,
        tenant_id: str | None,
        action: str,
        target: str | None = None,
        /,
        *,
        target_id: str | None = None,
        **details: object,
    ) -> None:
        """In a transaction of its own, for a change that is made in another store."""
        with self._database.write() as connection:
            self.record(connection, tenant_id, action, target, target_id=target_id, **details)

    def record_for_person(
        self, connection: Connection, user_id: str, action: str, /, **details: object
    ) -> None:
        """In each of their workspaces, since one sign-in opens them all."""
        theirs = select(users.c.email, memberships.c.tenant_id).select_from(users.outerjoin(memberships))
        for email, tenant_id in connection.execute(theirs.where(users.c.id == user_id)).all():
            self.record(connection, tenant_id, action, email, target_id=user_id, **details)

    def lately(self, action: str, target_id: str, within: timedelta) -> list[Entry]:
        """From the present client's address. For what repeats too often to be recorded each time."""
        alike = select(entries).filter_by(target_id=target_id, action=action, ip=current().ip)
        with self._database.read() as connection:
            return list(map(Entry.of, connection.execute(alike.where(entries.c.at > self._clock() - within))))

    def page(self, tenant_id: str | None, wanted: Filter, paging: Paging) -> Page[Entry]:
        """Newest first."""
        chosen = select(entries).where(entries.c.tenant_id == tenant_id, *wanted.conditions())
        if paging.after:
            chosen = chosen.where(_before(paging.after))
        newest = chosen.order_by(entries.c.at.desc(), entries.c.id.desc()).limit(paging.limit + 1)
        with self._database.read() as connection:
            found = list(map(Entry.of, connection.execute(newest)))
        return paging.page(found, lambda entry: f"{to_microseconds(entry.at)} {entry.id}")

    def walk(self, tenant_id: str | None, wanted: Filter) -> Iterator[Entry]:
        for some in every_page(lambda paging: self.page(tenant_id, wanted, paging), Paging(_BATCH)):
            yield from some

    def actions(self, tenant_id: str | None) -> list[str]:
        """Those that occur. Each is one step in the index, however long the log is."""
        found = [""]
        first = select(func.min(entries.c.action)).where(entries.c.tenant_id == tenant_id)
        with self._database.read() as connection:
            while action := connection.scalar(first.where(entries.c.action > found[-1])):
                found.append(action)
        return found[1:]

    def about(self, tenant_id: str | None, address: str) -> list[Entry]:
        """What this address did, and what was done to it. Oldest first."""
        named = is_address(entries.c.actor_name, address) | is_address(entries.c.target, address)
        theirs = select(entries).where(entries.c.tenant_id == tenant_id, named)
        with self._database.read() as connection:
            return list(map(Entry.of, connection.execute(theirs.order_by(entries.c.at, entries.c.id))))

    def erase(self, tenant_id: str | None, address: str) -> int:
        """The entries stay, without the address or the IP addresses that may be its owner's."""
        ids = [entry.id for entry in self.about(tenant_id, address)]
        acted, befell = is_address(entries.c.actor_name, address), is_address(entries.c.target, address)
        for batch in batched(ids, _BATCH):
            some = entries.update().where(entries.c.id.in_(batch))
            with self._database.write() as connection:
                connection.execute(some.where(acted | entries.c.actor_id.is_(None)).values(ip=None))
                connection.execute(some.where(acted).values(actor_name=ERASED))
                connection.execute(some.where(befell).values(target=ERASED))
        return len(ids)

    def erase_look_ups(self, tenant_id: str, address: str) -> None:
        """The operator's searches for it, unless they were kept to another workspace."""
        within = entries.c.details["workspace"].as_string()
        theirs = entries.update().filter_by(tenant_id=None, action=LOOKED_UP)
        theirs = theirs.where(is_address(entries.c.target, address), within.is_(None) | (within == tenant_id))
        with self._database.write() as connection:
            connection.execute(theirs.values(target=ERASED))

    def expire(self, tenant_id: str | None, before: datetime, limit: int = _BATCH) -> int:
        """Delete at most `limit` older entries, and say how many went."""
        old = select(entries.c.id).where(entries.c.tenant_id == tenant_id, entries.c.at < before).limit(limit)
        with self._database.write() as connection:
            return connection.execute(entries.delete().where(entries.c.id.in_(old))).rowcount


def _before(key: str) -> ColumnElement[bool]:
    microseconds, _, entry_id = key.partition(" ")
    if not (microseconds.isascii() and microseconds.isdigit() and len(microseconds) < 19):
        raise bad_cursor()
    return tuple_(entries.c.at, entries.c.id) < tuple_(literal(int(microseconds)), literal(entry_id))

"""Mailing lists."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from mailyard.audience import fields, keyed, profiles
from mailyard.audience.tables import lists, memberships
from mailyard.clock import Clock
from mailyard.errors import Invalid, NotFound
from mailyard.ids import new_id
from mailyard.paging import Page, Paging
from mailyard.stores.database import Database
from mailyard.stores.jobs.queue import Job, JobQueue

PURGE_JOB = "purge list"
_PURGE_BATCH = 2000
_LISTS = select(lists.c.id, lists.c.name, lists.c.size, lists.c.created_at)


@dataclass(frozen=True, slots=True)
class MailingList:
    id: str
    name: str
    size: int
    """Every member, whatever their status."""
    created_at: datetime


class Lists:
    def __init__(self, database: Database, jobs: JobQueue, clock: Clock) -> None:
        self._database = database
        self._jobs = jobs
        self._clock = clock
        self.guards: list[Callable[[str, str], None]] = []
        """Each is called with (tenant_id, list_id) before a list is deleted, and may raise Conflict."""

    def create(self, tenant_id: str, name: str, list_id: str | None = None) -> MailingList:
        list_id = list_id or new_id("lst")
        row = {"id": list_id, "tenant_id": tenant_id, "name": _name(name), "created_at": self._clock()}
        with self._database.write() as connection:
            connection.execute(self._database.insert(lists).values(size=0, **row).on_conflict_do_nothing())
        return self.get(tenant_id, list_id)

    def get(self, tenant_id: str, list_id: str) -> MailingList:
        with self._database.read() as connection:
            row = connection.execute(
                _LISTS.where(lists.c.tenant_id == tenant_id, lists.c.id == list_id)
            ).first()
        if row is None:
            raise NotFound("list")
        return MailingList(*row)

    def all(self, tenant_id: str) -> list[MailingList]:
        """In order of name."""
        with self._database.read() as connection:
            rows = connection.execute(_LISTS.where(lists.c.tenant_id == tenant_id)).all()
        return sorted((MailingList(*row) for row in rows), key=lambda one: (one.name.casefold(), one.id))

    def names(self, tenant_id: str) -> dict[str, str]:
        """By id, in order of name."""
        return {one.id: one.name for one in self.all(tenant_id)}

    def page(self, tenant_id: str, paging: Paging) -> Page[MailingList]:
        """Oldest first."""
        query = _LISTS.where(lists.c.tenant_id == tenant_id, lists.c.id > (paging.after or ""))
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(lists.c.id).limit(paging.limit + 1)).all()
        return paging.page([MailingList(*row) for row in rows], lambda one: one.id)

    def rename(self, tenant_id: str, list_id: str, name: str) -> MailingList:
        rename = lists.update().where(lists.c.tenant_id == tenant_id, lists.c.id == list_id)
        with self._database.write() as connection:
            connection.execute(rename.values(name=_name(name)))
        return self.get(tenant_id, list_id)

    def delete(self, tenant_id: str, list_id: str) -> None:
        """The list goes at once and a job clears its memberships. Contacts and opt-outs stay."""
        self.get(tenant_id, list_id)
        for guard in self.guards:
            guard(tenant_id, list_id)
        with self._database.write() as connection:
            profiles.lock(self._database, connection, tenant_id)
            connection.execute(lists.delete().where(lists.c.id == list_id))
            self._jobs.add(connection, PURGE_JOB, list_id, tenant_id)
        self._jobs.wake(list_id)

    def purge(self, job: Job) -> None:
        first = select(memberships.c.address).where(memberships.c.list_id == job.id)
        first = first.order_by(memberships.c.address).limit(_PURGE_BATCH)
        after = ""
        while True:
            job.checkpoint()
            with self._database.write() as connection:
                addresses = connection.scalars(first.where(memberships.c.address > after)).all()
                if not keyed.drop(connection, memberships, job.id, addresses):
                    return
            after = addresses[-1]


def resize(connection: Connection, tenant_id: str, list_id: str, by: int) -> None:
    """Count members in or out. NotFound undoes the transaction if the list is gone, or another tenant's."""
    this = lists.update().where(lists.c.tenant_id == tenant_id, lists.c.id == list_id)
    if not connection.execute(this.values(size=lists.c.size + by)).rowcount:
        raise NotFound("list")


def list_ids_of(connection: Connection, tenant_id: str) -> list[str]:
    return list(connection.scalars(select(lists.c.id).where(lists.c.tenant_id == tenant_id)))


def _name(name: str) -> str:
    if name := fields.line(name, "name"):
        return name
    raise Invalid("Give the list a name.", field="name")

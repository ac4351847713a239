"""The audit log of the whole install: its own entries and every workspace's."""

from dataclasses import dataclass

from sqlalchemy import select

from mailyard.accounts.audit.entries import Entry, Filter
from mailyard.accounts.audit.tables import entries
from mailyard.accounts.tables import tenants
from mailyard.paging import Page, Paging, cursor_after
from mailyard.stores.database import Database

INSTALL = "install"
MAX_EXAMINED = 50_000
"""For one page. If too few of them match, the page is short and its cursor goes on from there."""


@dataclass(frozen=True, slots=True)
class Line:
    entry: Entry
    tenant_id: str | None
    tenant_name: str | None
    """None once it is deleted."""


@dataclass(frozen=True, eq=False)
class AuditTrail:
    database: Database

    def page(self, wanted: Filter, paging: Paging, of: str | None = None) -> Page[Line]:
        """Newest first. `of` is a tenant's id, or INSTALL for the entries that belong to none."""
        older = [entries.c.id < paging.after] if paging.after else []
        if of:
            older.append(entries.c.tenant_id == (None if of == INSTALL else of))
        ids = select(entries.c.id).where(*older).order_by(entries.c.id.desc())
        query = (
            select(entries, tenants.c.name.label("tenant_name"))
            .outerjoin_from(entries, tenants, tenants.c.id == entries.c.tenant_id)
            .where(*older, *wanted.conditions())
            .order_by(entries.c.id.desc())
            .limit(paging.limit + 1)
        )
        with self.database.read() as connection:
            floor = connection.scalar(ids.offset(MAX_EXAMINED).limit(1)) if wanted.conditions() else None
            rows = connection.execute(query.where(entries.c.id >= floor) if floor else query).all()
        lines = [Line(Entry.of(row), row.tenant_id, row.tenant_name) for row in rows]
        page = paging.page(lines, lambda line: line.entry.id)
        return Page(lines, cursor_after(floor)) if floor and not page.next_cursor else page

"""The roll of tenants, each with its usage and its reputation. A page takes a fixed number of queries."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import StrEnum

from sqlalchemy import ColumnElement, Select, func, or_, select

from mailyard.accounts.allowance import Measure
from mailyard.accounts.tables import memberships, tenants, users
from mailyard.accounts.tenants import Tenant
from mailyard.audience.tables import contacts
from mailyard.clock import Clock
from mailyard.deliverability.insight.rates import Figures
from mailyard.deliverability.insight.rollups import slot_of
from mailyard.deliverability.insight.tables import COUNTED, rollups
from mailyard.domains.tables import domains
from mailyard.errors import NotFound
from mailyard.paging import Page, Paging, every_page
from mailyard.settings import Settings
from mailyard.stores.database import Database
from mailyard.tenancy.tables import deletions
from mailyard.usage.meter import month_of
from mailyard.usage.standing import Review, Standing
from mailyard.usage.statements import Gauge
from mailyard.usage.stock import count_rows
from mailyard.usage.tables import standings
from mailyard.usage.usage import Usage

RECENT = timedelta(days=30)
FAIR_SAMPLE = 100
"""Fewer messages than this say nothing of a sender."""
_TENANTS = select(*tenants.c["id", "name", "created_at"])


class Group(StrEnum):
    IN_REVIEW = "in_review"
    AT_RISK = "at_risk"
    SUSPENDED = "suspended"


@dataclass(frozen=True, slots=True)
class Profile:
    tenant: Tenant
    standing: Standing
    gauges: Mapping[Measure, Gauge]
    """In a listing, only sends and contacts: storage takes a read of each mailbox."""
    deleting: bool
    reputation: Figures
    """Of its recent email."""
    at_risk: bool

    @property
    def status(self) -> str:
        if self.deleting:
            return "deleting"
        if self.standing.suspended_at:
            return Group.SUSPENDED
        return Group.IN_REVIEW if self.standing.review is Review.PENDING else "active"


@dataclass(frozen=True, slots=True)
class Member:
    email: str
    role: str


@dataclass(frozen=True, eq=False)
class Roll:
    database: Database
    usage: Usage
    settings: Settings
    clock: Clock

    def page(self, paging: Paging, search: str = "", group: Group | None = None) -> Page[Profile]:
        """Newest first. `search` is an id, or part of a name, a domain or a member's address."""
        query = _TENANTS.order_by(tenants.c.id.desc()).limit(paging.limit + 1)
        if paging.after:
            query = query.where(tenants.c.id < paging.after)
        if search := search.strip():
            query = query.where(_matching(search))
        if group:
            query = query.where(tenants.c.id.in_(self._among(group)))
        with self.database.read() as connection:
            page = paging.page([Tenant(*row) for row in connection.execute(query)], lambda one: one.id)
        return Page(self._profiles(page.items), page.next_cursor)

    def walk(self, search: str = "", group: Group | None = None) -> Iterator[Profile]:
        for some in every_page(lambda paging: self.page(paging, search, group), Paging(200)):
            yield from some

    def get(self, tenant_id: str) -> Profile:
        if not (found := self.many([tenant_id])):
            raise NotFound("workspace")
        return replace(found[tenant_id], gauges=self.usage.statements.of(tenant_id).gauges)

    def many(self, ids: Collection[str]) -> dict[str, Profile]:
        with self.database.read() as connection:
            found = [Tenant(*row) for row in connection.execute(_TENANTS.where(tenants.c.id.in_(ids)))]
        return {one.tenant.id: one for one in self._profiles(found)}

    def names(self, ids: Collection[str]) -> Mapping[str, str]:
        with self.database.read() as connection:
            return dict(
                connection.execute(select(tenants.c.id, tenants.c.name).where(tenants.c.id.in_(ids))).all()
            )

    def members(self, tenant_id: str, limit: int = 200) -> list[Member]:
        """Its owners first."""
        theirs = select(users.c.email, memberships.c.role).join(memberships).filter_by(tenant_id=tenant_id)
        theirs = theirs.order_by(memberships.c.role != "owner", users.c.email).limit(limit)
        with self.database.read() as connection:
            return [Member(*row) for row in connection.execute(theirs)]

    def asking(self) -> int:
        """How many new senders have run into their allowance, and wait for a decision."""
        waiting = self._among(Group.IN_REVIEW).where(standings.c.review_asked_at.is_not(None))
        with self.database.read() as connection:
            return connection.execute(select(func.count()).select_from(waiting.subquery())).scalar_one()

    def _profiles(self, some: Sequence[Tenant]) -> list[Profile]:
        ids = [one.id for one in some]
        sums = self._recent().add_columns(self._risky(), *(func.sum(rollups.c[name]) for name in COUNTED))
        with self.database.read() as connection:
            rows = connection.execute(sums.where(rollups.c.tenant_id.in_(ids))).all()
            going = set(
                connection.scalars(select(deletions.c.tenant_id).where(deletions.c.tenant_id.in_(ids)))
            )
            people = count_rows(connection, contacts, ids)
        repute = {row[0]: (Figures().plus(row[2:]), bool(row[1])) for row in rows}
        months = self.usage.meter.month_of_each(ids, month_of(self.clock()))
        standings, profiles = self.usage.standings.many(ids), []
        for one in some:
            standing = standings[one.id]
            used = {Measure.SENDS: months[one.id].sends, Measure.CONTACTS: people[one.id]}
            gauges = {measure: Gauge(count, standing.limits.of(measure)) for measure, count in used.items()}
            profiles.append(
                Profile(one, standing, gauges, one.id in going, *repute.get(one.id, (Figures(), False)))
            )
        return profiles

    def _among(self, group: Group) -> Select[str]:
        if group is Group.AT_RISK:
            return self._recent().having(self._risky())
        suspended, ids = standings.c.suspended_at.is_not(None), select(standings.c.tenant_id)
        if group is Group.SUSPENDED:
            return ids.where(suspended)
        return ids.where(~suspended, standings.c.review == Review.PENDING.value)

    def _recent(self) -> Select[str]:
        lately = rollups.c.slot >= slot_of(self.clock() - RECENT)
        return select(rollups.c.tenant_id).where(lately).group_by(rollups.c.tenant_id)

    def _risky(self) -> ColumnElement[bool]:
        """Past the rates at which the guard speaks up about one campaign."""
        counts, settings = rollups.c, self.settings
        sent = func.sum(counts.accepted + counts.refused + counts.failed)
        bounces = 100 * func.sum(counts.refused + counts.returned) > sent * float(settings.pause_at_bounces)
        complaints = 100 * func.sum(counts.complained) > sent * float(settings.warn_at_complaints)
        return (sent >= FAIR_SAMPLE) & (bounces | complaints)


def _matching(search: str) -> ColumnElement[bool]:
    by_domain = select(domains.c.tenant_id).where(domains.c.name.icontains(search, autoescape=True))
    by_member = select(memberships.c.tenant_id).join(users)
    by_member = by_member.where(users.c.email.icontains(search, autoescape=True))
    named = tenants.c.name.icontains(search, autoescape=True)
    return or_(tenants.c.id == search, named, tenants.c.id.in_(by_domain), tenants.c.id.in_(by_member))

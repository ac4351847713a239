"""Finding contacts. A search goes through the addresses in order, a bounded stretch at a time."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Select, Table, or_, select

from mailyard.audience import fields, keyed, profiles
from mailyard.audience.keyed import in_key_order
from mailyard.audience.lists import Lists
from mailyard.audience.segments.census import Census
from mailyard.audience.segments.rules import Group
from mailyard.audience.tables import contacts, memberships
from mailyard.audience.views import Contact, Status, view
from mailyard.batches import batched
from mailyard.errors import Invalid
from mailyard.paging import Page, Paging, cursor_after
from mailyard.stores.database import Database
from mailyard.stores.ledger.suppressions import EMAIL, Suppressions

STRETCH = 20_000
PAGE_BYTES = 4 * 1024 * 1024
"""A page whose tags and attributes pass this ends early, with a cursor."""
_VIEWED_AT_ONCE = 100
"""Few, because each contact can have 64 KB of attributes."""
_MAX_WORDS = 10
_LAST = "\U0010ffff"


@dataclass(frozen=True, slots=True)
class Selection:
    """The contacts of one list, or of the tenant, that meet every condition given."""

    list_id: str | None = None
    text: str = ""
    """Each word must occur in the address, a name, a tag or a short attribute value."""
    tag: str = ""
    status: Status | None = None
    """With no list, `unsubscribed` is those whom no campaign may reach, and `subscribed` the rest."""
    email: str = ""
    rules: Group | None = None
    """In place of all the above: those whom a segment reaches."""


class Search:
    def __init__(self, database: Database, suppressions: Suppressions, lists: Lists, census: Census) -> None:
        self._database = database
        self._suppressions = suppressions
        self._lists = lists
        self._census = census

    def page(
        self, tenant_id: str, selection: Selection, paging: Paging, *, stretches: int | None = None
    ) -> Page[Contact]:
        """In order of address. Given `stretches`, it stops after that many, maybe short, with a cursor."""
        found: list[str] = []
        cursor = None
        steps = self.steps(tenant_id, selection, after=paging.after or "", size=paging.limit + 1)
        for count, (addresses, through) in enumerate(steps, 1):
            found += addresses
            if len(found) > paging.limit:
                cursor = cursor_after(found[paging.limit - 1])
                break
            if count == stretches and through != _LAST:
                cursor = cursor_after(through)
                break
        del found[paging.limit :]
        shown: list[Contact] = []
        size = 0
        for start in range(0, len(found), _VIEWED_AT_ONCE):
            if size > PAGE_BYTES:
                return Page(shown, cursor_after(found[start - 1]))
            some = self._view(tenant_id, selection, found[start : start + _VIEWED_AT_ONCE])
            size += len(keyed.as_json([(one.tags, one.attributes) for one in some]))
            shown += some
        return Page(shown, cursor)

    def everyone(self, tenant_id: str, selection: Selection) -> Iterator[list[Contact]]:
        """With no list selected, each contact comes with every list that it is on."""
        list_ids = [one.id for one in self._lists.all(tenant_id)]
        for addresses, _ in self.steps(tenant_id, selection, after="", size=1000):
            for some in batched(addresses, _VIEWED_AT_ONCE):
                if selection.list_id:
                    yield self._view(tenant_id, selection, some)
                else:
                    yield view(self._database, self._suppressions, tenant_id, some, list_ids)

    def tags(self, tenant_id: str) -> list[str]:
        """Tags that have been used, for suggestions."""
        with self._database.read() as connection:
            names = profiles.names_in_use(connection, tenant_id, profiles.TAG, 500)
        return sorted({name.casefold(): name for name in reversed(names)}.values(), key=str.casefold)

    def check(self, tenant_id: str, selection: Selection) -> None:
        if selection.list_id is not None:
            self._lists.get(tenant_id, selection.list_id)
        elif selection.status is Status.UNCONFIRMED:
            raise Invalid("A contact is unconfirmed only on a list. Choose one.", field="status")
        _conditions(selection)

    def steps(
        self, tenant_id: str, selection: Selection, *, after: str, size: int
    ) -> Iterator[tuple[list[str], str]]:
        """Each step gives some matching addresses, maybe none, and the address that it has looked up to."""
        if selection.rules:
            yield from self._census.steps(tenant_id, selection.rules, after=after, size=size)
            return
        self.check(tenant_id, selection)
        table, every = _members_or_contacts(tenant_id, selection.list_id)
        address = table.c.address
        matching = _matching(tenant_id, selection, table, every)
        if selection.email:
            matching = matching.where(address == fields.named_address(selection.email).address)
        # The status is in another store, so take enough candidates to make each question worth asking.
        size = max(size, 1000) if selection.status else size
        while after != _LAST:
            suppressed = None
            if selection.status is Status.UNSUBSCRIBED and not selection.email:
                suppressed, end = self._suppressed_after(tenant_id, after)
                if not suppressed:
                    return
            with self._database.read() as connection:
                if suppressed:
                    stretch = keyed.among(connection, table, suppressed)
                else:
                    last = every.where(address > after).offset(in_key_order(STRETCH)).limit(1)
                    end = _LAST if selection.email else connection.scalar(last) or _LAST
                    stretch = (address > after) & (address <= end)
                found = list(connection.scalars(matching.where(stretch).limit(in_key_order(size))))
            after = found[-1] if len(found) == size else end
            yield self._with_status(tenant_id, selection, found), after

    def _suppressed_after(self, tenant_id: str, after: str) -> tuple[set[str], str]:
        """Far fewer are suppressed than not, so a search for them starts from the suppression list."""
        entries = self._suppressions.scan(tenant_id, EMAIL, after=(after, _LAST, ""), limit=2000)
        return {one.address for one in entries}, entries[-1].address if len(entries) == 2000 else _LAST

    def _with_status(self, tenant_id: str, selection: Selection, addresses: list[str]) -> list[str]:
        if selection.status is None:
            return addresses
        list_ids = [selection.list_id] if selection.list_id else []
        stopped = {
            address
            for address, entries in self._suppressions.find(tenant_id, EMAIL, addresses).items()
            if any(one.stops_campaign_to(list_ids) for one in entries)
        }
        return [one for one in addresses if (one in stopped) == (selection.status is Status.UNSUBSCRIBED)]

    def _view(self, tenant_id: str, selection: Selection, addresses: list[str]) -> list[Contact]:
        list_ids = [selection.list_id] if selection.list_id else []
        found = view(self._database, self._suppressions, tenant_id, addresses, list_ids)
        return [one for one in found if one.memberships or not list_ids]


def _members_or_contacts(tenant_id: str, list_id: str | None) -> tuple[Table, Select[str]]:
    table, owner = (memberships, list_id) if list_id else (contacts, tenant_id)
    return table, select(table.c.address).where(table.c[0] == owner).order_by(table.c.address)


def _matching(tenant_id: str, selection: Selection, table: Table, every: Select[str]) -> Select[str]:
    conditions = _conditions(selection)
    if table is contacts:
        return every.where(*conditions)
    if selection.status in (Status.SUBSCRIBED, Status.UNCONFIRMED):
        every = every.where(memberships.c.confirmed == (selection.status is Status.SUBSCRIBED))
    if conditions:
        contact = select(contacts.c.address).where(
            contacts.c.tenant_id == tenant_id, contacts.c.address == memberships.c.address, *conditions
        )
        every = every.where(contact.scalar_subquery().is_not(None))
    return every


def _conditions(selection: Selection) -> list[ColumnElement[bool]]:
    words = fields.line(selection.text, "search", 320).split()
    if len(words) > _MAX_WORDS:
        raise Invalid(f"Search for up to {_MAX_WORDS} words.", field="q")
    conditions = []
    for word in words:
        address = word.lower()
        with suppress(Invalid):
            address = fields.named_address(word).address
        in_text = contacts.c.search_text.contains(word.casefold(), autoescape=True)
        conditions.append(or_(contacts.c.address.contains(address, autoescape=True), in_text))
    if tag := fields.line(selection.tag, "tag", fields.MAX_TAG):
        conditions.append(contacts.c.search_text.contains(profiles.tag_in_search_text(tag), autoescape=True))
    return conditions

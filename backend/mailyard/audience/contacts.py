"""One contact at a time, and appends of many."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
from sqlalchemy import Connection, select

from mailyard.audience import appends, engagement, fields, keyed, moves, profiles
from mailyard.audience.appends import MAX_APPEND, Appended
from mailyard.audience.changes import erase
from mailyard.audience.happenings import FEW, Happenings, gained
from mailyard.audience.intake import BATCH, Intake
from mailyard.audience.lists import Lists, list_ids_of
from mailyard.audience.profiles import Profile
from mailyard.audience.tables import contacts as contacts_table
from mailyard.audience.tables import memberships
from mailyard.audience.views import Contact, view
from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.mail.addresses import readable
from mailyard.stores.database import Database
from mailyard.stores.ledger.suppressions import EMAIL, Reason, Suppressions
from mailyard.stores.schema import to_microseconds


class ContactEdit(msgspec.Struct, forbid_unknown_fields=True):
    """A field that is left out stays, and an empty one is erased. So with each of the attributes."""

    email: str | None = None
    first_name: str | None = None
    last_name: str | None = None
    timezone: str | None = None
    tags: list[str] | None = None
    attributes: dict[str, Any] | None = None


class Contacts:
    def __init__(
        self, database: Database, suppressions: Suppressions, intake: Intake, lists: Lists, clock: Clock
    ) -> None:
        self._database = database
        self._suppressions = suppressions
        self._intake = intake
        self._lists = lists
        self._clock = clock

    def append(
        self, tenant_id: str, list_id: str, contacts: Sequence[object], source: str = "API"
    ) -> Appended:
        """Put contacts on a list: each a NewContact, or a dict of its fields. A bad one is rejected alone."""
        self._lists.get(tenant_id, list_id)
        if len(contacts) > MAX_APPEND:
            raise Invalid(f"Send up to {MAX_APPEND:,} contacts at a time.", field="contacts")
        checked = appends.check(contacts)
        for some in batched(checked.opt_outs, BATCH):
            self._intake.record_opt_outs(tenant_id, list_id, some, source)
        if len(checked.entries) > BATCH:
            self._intake.require_room(tenant_id, checked.entries)
        added, bulk = 0, len(checked.entries) > FEW
        for batch in batched(checked.entries, BATCH):
            with self._database.write() as connection:
                added += self._intake.store(connection, tenant_id, list_id, batch, source, bulk=bulk)
            self._intake.greet(tenant_id, [entry.address for entry in batch])
        rejected = len(checked.rejects)
        return Appended(added, len(contacts) - added - rejected, rejected, checked.rejects)

    def add(self, tenant_id: str, list_id: str, contact: appends.NewContact, source: str) -> Contact:
        """An append of one, which raises if it is rejected."""
        for reject in self.append(tenant_id, list_id, [contact], source).rejects:
            raise Invalid(reject.reason, field=reject.field)
        return self._view(tenant_id, fields.named_address(contact.email).address)

    def any(self, tenant_id: str) -> bool:
        first = select(contacts_table.c.address).where(contacts_table.c.tenant_id == tenant_id).limit(1)
        with self._database.read() as connection:
            return connection.scalar(first) is not None

    def get(self, tenant_id: str, contact_id: str) -> Contact:
        """With every list that it is on."""
        with self._database.read() as connection:
            address = _address(connection, tenant_id, contact_id)
        return self._view(tenant_id, address)

    def edit(self, tenant_id: str, contact_id: str, edit: ContactEdit) -> Contact:
        new_address = None if edit.email is None else fields.named_address(edit.email).address
        with self._database.read() as connection:
            before = _edited(connection, tenant_id, contact_id, edit, new_address).address
        if new_address not in (None, before):
            self._carry_opt_outs(tenant_id, before, new_address)
        with self._database.write() as connection:
            profiles.lock(self._database, connection, tenant_id)
            profile = _edited(connection, tenant_id, contact_id, edit, new_address)
            old = profiles.load(connection, tenant_id, [profile.address])[profile.address]
            if new_address not in (None, profile.address):
                on_lists = memberships.c.list_id.in_(list_ids_of(connection, tenant_id))
                move = memberships.update().where(on_lists, memberships.c.address == profile.address)
                connection.execute(move.values(address=new_address))
                engagement.move(connection, tenant_id, profile.address, new_address)
                moves.note(self._database, connection, tenant_id, profile.address, new_address, self._clock())
                keyed.drop(connection, contacts_table, tenant_id, [profile.address])
                profile.address = new_address
            profile.updated_at = to_microseconds(self._clock())
            profiles.save(self._database, connection, tenant_id, [profile])
            moved = None if old.address == profile.address else (old.address, profile.address)
            tagged = {profile.address: gained(old.tags, profile.tags)}
            self._intake.tell(connection, Happenings(tenant_id, tagged=tagged, moved=moved))
        self._intake.greet(tenant_id, [profile.address] if moved else [])
        return self._view(tenant_id, profile.address)

    def delete(self, tenant_id: str, contact_id: str) -> None:
        with self._database.write() as connection:
            profiles.lock(self._database, connection, tenant_id)
            addresses = [_address(connection, tenant_id, contact_id)]
            self._intake.tell(connection, erase(connection, tenant_id, addresses))

    def _carry_opt_outs(self, tenant_id: str, old: str, new: str) -> None:
        """A person's no follows them to a new address. A bounce was the old address's alone."""
        entries = self._suppressions.find(tenant_id, EMAIL, [old]).get(old, [])
        source = f"Carried over from {readable(old)}"
        carried = [
            replace(one, address=new, source=source) for one in entries if one.reason is not Reason.BOUNCED
        ]
        self._suppressions.add(tenant_id, EMAIL, carried)

    def _view(self, tenant_id: str, address: str) -> Contact:
        list_ids = [one.id for one in self._lists.all(tenant_id)]
        for contact in view(self._database, self._suppressions, tenant_id, [address], list_ids):
            return contact
        raise NotFound("contact")


def _address(connection: Connection, tenant_id: str, contact_id: str) -> str:
    query = select(contacts_table.c.tenant_id, contacts_table.c.address).where(
        contacts_table.c.id == contact_id
    )
    row = connection.execute(query).first()
    if row is None or row.tenant_id != tenant_id:
        raise NotFound("contact")
    return str(row.address)


def _edited(
    connection: Connection, tenant_id: str, contact_id: str, edit: ContactEdit, new_address: str | None
) -> Profile:
    """The contact as the edit would leave it, but still under its old address."""
    address = _address(connection, tenant_id, contact_id)
    stored = profiles.load(connection, tenant_id, {address, new_address or address})
    if len(stored) > 1:
        raise Conflict("Another contact already has this address.", field="email")
    if (profile := stored.get(address)) is None:
        raise NotFound("contact")
    if edit.first_name is not None:
        profile.first_name = fields.line(edit.first_name, "first_name")
    if edit.last_name is not None:
        profile.last_name = fields.line(edit.last_name, "last_name")
    if edit.timezone is not None:
        profile.timezone = fields.timezone(edit.timezone)
    if edit.tags is not None:
        profile.tags = fields.tags(edit.tags)
    if edit.attributes is not None:
        profile.attributes = fields.attributes(profile.attributes | edit.attributes)
    return profile

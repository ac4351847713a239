"""Taking a tenant out of every store. Each step is safe to repeat, and precedes the rows that it reads."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Table, bindparam, select, tuple_

from mailyard.batches import batched
from mailyard.regions.atlas import give_up_seat
from mailyard.regions.owners import Owners
from mailyard.stores.adapters import Stores
from mailyard.stores.bus import Message
from mailyard.stores.timers import timers
from mailyard.tenancy.holdings import holdings
from mailyard.tenancy.ledger import CHANNELS
from mailyard.tenancy.rows import PAGE, TenantRows

_BATCHES_AT_ONCE = 10
"""A campaign's has 500 rows."""


@dataclass(frozen=True, eq=False)
class Erasing:
    stores: Stores
    tenant_id: str
    checkpoint: Callable[[], None]

    def run(self) -> None:
        stores, rows = self.stores, TenantRows(self.stores.database, self.tenant_id)
        owners = Owners(stores.database)
        self._drop_timers(owners)
        self._drop_dead_letters(owners)
        for mailbox_id in rows.ids("mailboxes"):
            self.checkpoint()
            stores.mail.erase(mailbox_id)
            stores.search.forget(mailbox_id)
        for batches in batched(rows.batches(), _BATCHES_AT_ONCE):
            self.checkpoint()
            stores.deliveries.forget(batches)
        for channel in CHANNELS:
            stores.suppressions.erase_tenant(self.tenant_id, channel)
        for holding in holdings().values():
            self._drop_rows(rows, holding.table)
        stores.blobs.erase_tenant(self.tenant_id)
        give_up_seat(stores.leases, stores.database, self.tenant_id)

    def _drop_rows(self, rows: TenantRows, table: Table) -> None:
        key = list(table.primary_key)
        delete = table.delete().where(*(one == bindparam(f"its_{one.name}") for one in key))
        for page in batched(rows.of(table), PAGE):
            self.checkpoint()
            keys = [{f"its_{one.name}": row._mapping[one] for one in key} for row in page]
            with self.stores.database.write() as connection:
                connection.execute(delete, keys)

    def _drop_timers(self, owners: Owners) -> None:
        key, after = tuple_(timers.c.topic, timers.c.key), ("", "")
        ordered = select(timers.c.topic, timers.c.key, timers.c.body).order_by(*timers.primary_key)
        while True:
            self.checkpoint()
            with self.stores.database.read() as connection:
                page = [Message(*row) for row in connection.execute(ordered.where(key > after).limit(PAGE))]
            if not page:
                return
            if theirs := [(one.topic, one.key) for one in page if self._is_theirs(owners, one)]:
                with self.stores.database.write() as connection:
                    connection.execute(timers.delete().where(key.in_(theirs)))
            after = (page[-1].topic, page[-1].key)

    def _drop_dead_letters(self, owners: Owners) -> None:
        dead = self.stores.bus.dead_topic
        for letter in dead.letters():
            if (message := dead.message(letter.id)) and self._is_theirs(owners, message):
                dead.remove(letter.id)

    def _is_theirs(self, owners: Owners, message: Message) -> bool:
        """Feedback has no owner by its key, but names the tenant that it came for."""
        owner = owners.of_message(message)
        return owner == self.tenant_id if owner else self.tenant_id.encode() in message.body

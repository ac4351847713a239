"""What workspaces hold now: contacts, mailboxes, storage and seats."""

from collections import Counter
from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, Table, func, select

from mailyard.accounts.allowance import Measure
from mailyard.accounts.tables import invitations, memberships
from mailyard.audience.tables import contacts
from mailyard.clock import Clock
from mailyard.mailboxes.directory.tables import mailboxes
from mailyard.stores.adapters import Stores

_ROWS = {Measure.CONTACTS: contacts, Measure.MAILBOXES: mailboxes, Measure.SEATS: memberships}


def count_rows(
    connection: Connection, table: Table, tenant_ids: Collection[str], *which: ColumnElement[bool]
) -> Counter[str]:
    tenant = table.c.tenant_id
    query = select(tenant, func.count()).where(tenant.in_(tenant_ids), *which).group_by(tenant)
    return Counter(dict(connection.execute(query).all()))


class Stock:
    def __init__(self, stores: Stores, clock: Clock) -> None:
        self._database = stores.database
        self._mail = stores.mail
        self._clock = clock

    def count(self, measure: Measure, tenant_ids: Collection[str]) -> Counter[str]:
        if measure is Measure.STORAGE:
            return self._storage(tenant_ids)
        with self._database.read() as connection:
            counts = count_rows(connection, _ROWS[measure], tenant_ids)
            if measure is Measure.SEATS:
                counts += count_rows(
                    connection, invitations, tenant_ids, invitations.c.expires_at > self._clock()
                )
        return counts

    def _storage(self, tenant_ids: Collection[str]) -> Counter[str]:
        theirs = select(mailboxes.c.tenant_id, mailboxes.c.id).where(mailboxes.c.tenant_id.in_(tenant_ids))
        with self._database.read() as connection:
            found = connection.execute(theirs).all()
        used = Counter[str]()
        for tenant_id, mailbox_id in found:
            used[tenant_id] += self._mail.state(mailbox_id).used_bytes
        return used

"""Aliases: more addresses for one mailbox, or one address for many. `*@domain` is the catch-all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.clock import Clock
from mailyard.errors import Invalid, NotFound
from mailyard.ids import new_id
from mailyard.mail.addresses import NamedAddress
from mailyard.mailboxes.directory.rows import MAILBOXES, claim_address, own_mailboxes, read_address
from mailyard.mailboxes.directory.tables import alias_targets, aliases, mailboxes
from mailyard.mailboxes.model import Mailbox
from mailyard.paging import Page, Paging
from mailyard.stores.database import Database


@dataclass(frozen=True, slots=True)
class Alias:
    id: str
    address: str
    mailboxes: Sequence[Mailbox]

    @property
    def catch_all(self) -> bool:
        return self.address.startswith("*@")


class Aliases:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._audit = AuditLog(database, clock)

    def create(
        self, tenant_id: str, address: str, mailbox_ids: Collection[str], alias_id: str | None = None
    ) -> Alias:
        address, alias_id = read_address(address), alias_id or new_id("als")
        with self._database.write() as connection:
            if not _read(connection, tenant_id, aliases.c.id == alias_id):
                domain_id = claim_address(self._database, connection, tenant_id, address)
                row = {"id": alias_id, "tenant_id": tenant_id, "address": address, "domain_id": domain_id}
                connection.execute(aliases.insert(), row)
                self._audit.record(
                    connection,
                    tenant_id,
                    "alias.created",
                    address,
                    target_id=alias_id,
                    mailbox_ids=sorted(mailbox_ids),
                )
            return _point(connection, tenant_id, alias_id, mailbox_ids)

    def get(self, tenant_id: str, alias_id: str) -> Alias:
        with self._database.read() as connection:
            return _one(connection, tenant_id, alias_id)

    def page(self, tenant_id: str, paging: Paging) -> Page[Alias]:
        with self._database.read() as connection:
            found = _read(connection, tenant_id, aliases.c.address > (paging.after or ""), paging.limit + 1)
        return paging.page(found, lambda alias: alias.address)

    def point(self, tenant_id: str, alias_id: str, mailbox_ids: Collection[str]) -> Alias:
        with self._database.write() as connection:
            self._database.lock(connection, alias_id)
            alias = _point(connection, tenant_id, _one(connection, tenant_id, alias_id).id, mailbox_ids)
            self._audit.record(
                connection,
                tenant_id,
                "alias.changed",
                alias.address,
                target_id=alias_id,
                mailbox_ids=sorted(mailbox_ids),
            )
        return alias

    def delete(self, tenant_id: str, alias_id: str) -> None:
        delete = aliases.delete().filter_by(tenant_id=tenant_id, id=alias_id)
        with self._database.write() as connection:
            if (address := connection.scalar(delete.returning(aliases.c.address))) is None:
                raise NotFound("alias")
            self._audit.record(connection, tenant_id, "alias.deleted", address, target_id=alias_id)

    def identities(self, mailbox: Mailbox) -> list[NamedAddress]:
        """What it may send as: its own address, then its aliases."""
        query = select(aliases.c.address).join(alias_targets).filter_by(mailbox_id=mailbox.id)
        with self._database.read() as connection:
            others = sorted(one for one in connection.scalars(query) if not one.startswith("*@"))
        return [NamedAddress(address, mailbox.name) for address in (mailbox.address, *others)]


def _point(connection: Connection, tenant_id: str, alias_id: str, mailbox_ids: Collection[str]) -> Alias:
    targets = own_mailboxes(connection, tenant_id, mailbox_ids, "mailbox_ids")
    if not targets:
        raise Invalid("Choose at least one mailbox.", field="mailbox_ids")
    connection.execute(alias_targets.delete().filter_by(alias_id=alias_id))
    connection.execute(
        alias_targets.insert(), [{"alias_id": alias_id, "mailbox_id": one.id} for one in targets]
    )
    return _one(connection, tenant_id, alias_id)


def _one(connection: Connection, tenant_id: str, alias_id: str) -> Alias:
    if found := _read(connection, tenant_id, aliases.c.id == alias_id):
        return found[0]
    raise NotFound("alias")


def _read(connection: Connection, tenant_id: str, which: ColumnElement[bool], limit: int = 1) -> list[Alias]:
    query = select(aliases.c.id, aliases.c.address).where(aliases.c.tenant_id == tenant_id, which)
    rows = connection.execute(query.order_by(aliases.c.address).limit(limit)).all()
    targets: dict[str, list[Mailbox]] = {row.id: [] for row in rows}
    pointed = MAILBOXES.add_columns(alias_targets.c.alias_id).select_from(mailboxes.join(alias_targets))
    for *mailbox, alias_id in connection.execute(pointed.where(alias_targets.c.alias_id.in_(targets))):
        targets[alias_id].append(Mailbox(*mailbox))
    return [Alias(row.id, row.address, targets[row.id]) for row in rows]

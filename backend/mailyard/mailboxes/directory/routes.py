"""Where mail for an address goes."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from sqlalchemy import bindparam, exists, or_, select, union_all

from mailyard.accounts.audit.log import AuditLog
from mailyard.clock import Clock
from mailyard.domains.domains import Domain
from mailyard.domains.tables import domains
from mailyard.mailboxes.directory.rows import MAILBOXES
from mailyard.mailboxes.directory.tables import alias_targets, aliases, hosted_elsewhere, mailboxes
from mailyard.mailboxes.model import Mailbox
from mailyard.stores.database import Database
from mailyard.stores.schema import Key

_NAMES = [bindparam(name, type_=Key) for name in ("exact", "untagged", "catch_all")]
_ALL = MAILBOXES.order_by(None)
_MATCHES = union_all(
    _ALL.add_columns(mailboxes.c.address.label("matched")).where(mailboxes.c.address.in_(_NAMES)),
    _ALL.add_columns(aliases.c.address)
    .select_from(mailboxes.join(alias_targets).join(aliases))
    .where(aliases.c.address.in_(_NAMES)),
)
_VERIFIED = select(domains.c.id).where(
    domains.c.name == bindparam("name"), domains.c.verified_at.is_not(None)
)
_HOSTED = _VERIFIED.where(
    ~exists().where(hosted_elsewhere.c.domain_id == domains.c.id),
    or_(*(exists().where(table.c.domain_id == domains.c.id) for table in (mailboxes, aliases))),
)


class DeadEnd(Enum):
    NOT_OURS = auto()
    """No workspace has verified the domain."""
    UNKNOWN = auto()
    DISABLED = auto()


@dataclass(frozen=True, slots=True)
class Route:
    mailboxes: Sequence[Mailbox]
    """One or more, all of one workspace, and none disabled."""


class Routes:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._audit = AuditLog(database, clock)

    def find(self, address: str) -> Route | DeadEnd:
        """For a normalised address: itself, then without its `+tag`, then its domain's catch-all."""
        local_part, _, domain = address.rpartition("@")
        names = {
            "exact": address,
            "untagged": f"{local_part.partition('+')[0]}@{domain}",
            "catch_all": f"*@{domain}",
        }
        with self._database.read() as connection:
            rows = connection.execute(_MATCHES, names).all()
            for name in names.values():
                if found := [Mailbox(*row[:-1]) for row in rows if row.matched == name]:
                    enabled = [mailbox for mailbox in found if not mailbox.disabled]
                    return Route(enabled) if enabled else DeadEnd.DISABLED
            return DeadEnd.UNKNOWN if connection.scalar(_VERIFIED, {"name": domain}) else DeadEnd.NOT_OURS

    def hosts(self, domain: str) -> bool:
        """Whether our own users' mail to this domain stays here. It leaves if the domain has no mailbox
        or alias, or is switched to being hosted elsewhere. The MX takes its mail either way."""
        with self._database.read() as connection:
            return connection.scalar(_HOSTED, {"name": domain}) is not None

    def is_hosted_elsewhere(self, domain: Domain) -> bool:
        with self._database.read() as connection:
            return connection.scalar(select(hosted_elsewhere).filter_by(domain_id=domain.id)) is not None

    def set_hosted_elsewhere(self, domain: Domain, elsewhere: bool) -> None:
        switch_on = (
            self._database.insert(hosted_elsewhere).values(domain_id=domain.id).on_conflict_do_nothing()
        )
        change = switch_on if elsewhere else hosted_elsewhere.delete().filter_by(domain_id=domain.id)
        action = "domain.hosted_elsewhere" if elsewhere else "domain.hosted_here"
        with self._database.write() as connection:
            if connection.scalar(change.returning(hosted_elsewhere.c.domain_id)):
                self._audit.record(connection, domain.tenant_id, action, domain.name, target_id=domain.id)

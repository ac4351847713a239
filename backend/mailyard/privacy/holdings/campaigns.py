"""A person's place in each run that was meant for them.

It is not taken out but given to an alias, which is no contact. So the chunk keeps its size, its counts and
the positions that tracked links and return paths name, and one who was queued is cancelled at their turn.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, select

from mailyard.campaigns import copies
from mailyard.campaigns.chunks import Chunks, Stage, batch_id, read_addresses
from mailyard.campaigns.model import Content
from mailyard.campaigns.order import sort_keys
from mailyard.campaigns.reactions import Kind
from mailyard.campaigns.recipients import first_reaching
from mailyard.campaigns.runs import REACTIONS
from mailyard.campaigns.tables import (
    campaigns,
    chunk_contacts,
    chunk_recipients,
    chunks,
    lock_tenant,
    reactions,
    runs,
    stale_copies,
)
from mailyard.campaigns.tracking.tables import hits
from mailyard.delivery.chores import Chores, anonymise
from mailyard.delivery.claims import Claims
from mailyard.delivery.lanes import BULK
from mailyard.privacy.case import AnyRow, Case, Records, Wait, pages, read
from mailyard.privacy.pseudonyms import Pseudonyms
from mailyard.stores.adapters import Stores
from mailyard.stores.ledger.deliveries import Delivery, State
from mailyard.stores.ledger.erased import is_alias

_KINDS = sorted({*REACTIONS, *(kind.value for kind in Kind), *(f"machine {kind}" for kind in Kind)})


@dataclass(frozen=True, eq=False)
class Campaigns:
    stores: Stores
    chunks: Chunks
    claims: Claims
    chores: Chores
    pseudonyms: Pseudonyms

    def messages(self, case: Case) -> Records:
        ledger = self.stores.deliveries
        for run in self._runs(case):
            for address, number, position in self._places(case, run):
                batch = batch_id(run.id, number)
                theirs = select(hits.c.at, (hits.c.link_key != "").label("click"), hits.c.machine)
                yield {
                    "campaign": run.name,
                    "started_at": run.fired_at,
                    "address": address,
                    "state": (ledger.find(batch, address) or Delivery(address)).state,
                    "events": ledger.timeline(batch, address),
                    "hits": read(
                        self.stores.database, theirs.filter_by(run_id=run.id, chunk=number, position=position)
                    ),
                }

    def erase(self, case: Case) -> None:
        busy = False
        self.chores.finish(case.tenant_id)
        for count, run in enumerate(self._runs(case), 1):
            busy |= not run.fanned_out
            for address, number, _ in self._places(case, run) if run.fanned_out else ():
                busy |= not self._replace(case, run, number, address)
            if not busy and not count % 200:
                case.reached(run.id)
        if busy:
            raise Wait("a campaign that is being sent")
        theirs = stale_copies.delete().filter_by(tenant_id=case.tenant_id)
        with self.stores.database.write() as connection:
            connection.execute(theirs.where(stale_copies.c.address.in_(case.subject.emails)))

    def recount(self, tenant_id: str, batch: str) -> None:
        """A count that was made between the change to the chunk and that to the ledger was out by one."""
        run_id, _, number = batch.partition(".")
        if number:
            self.chunks.recount(tenant_id, run_id, int(number))

    def _runs(self, case: Case) -> Iterator[AnyRow]:
        query = select(runs.c.id, runs.c.fired_at, runs.c.fanned_out, runs.c.content, campaigns.c.name)
        query = query.join(campaigns).where(runs.c.tenant_id == case.tenant_id, runs.c.purged_at.is_(None))
        for rows in pages(self.stores.database, query, runs.c.id, case.checkpoint, case.after):
            yield from rows if case.subject.emails else ()

    def _places(self, case: Case, run: AnyRow) -> Iterator[tuple[str, int, int]]:
        """Each of their addresses that is in it, with its chunk and its position there."""
        for address in case.subject.emails:
            with self.stores.database.read() as connection:
                number = connection.scalar(first_reaching(run.id, address))
                meant = [] if number is None else read_addresses(connection, run.id, number)
            if number is not None and address in meant:
                yield address, number, meant.index(address)

    def _replace(self, case: Case, run: AnyRow, number: int, address: str) -> bool:
        """False while a dispatcher has the chunk: it would take the moved row for one that is queued."""
        database, batch, this = (
            self.stores.database,
            batch_id(run.id, number),
            {"run_id": run.id, "number": number},
        )
        with database.read() as connection:
            seen = connection.execute(select(chunks.c.version).filter_by(**this)).scalar_one()
        if any(one.state is State.SENDING for one in self.claims.recover(batch, BULK).values()):
            return False
        alias = self._alias(case.tenant_id, run, address)
        unmoved = (
            chunks.update().filter_by(**this, version=seen).where(chunks.c.stage != Stage.RELEASED.value)
        )
        with database.write() as connection:
            lock_tenant(database, connection, case.tenant_id)
            if not connection.execute(unmoved.values(version=seen + 1)).rowcount:
                return False
            _swap(connection, run.id, number, address, alias)
            theirs = reactions.update().filter_by(run_id=run.id, address=address)
            connection.execute(theirs.where(reactions.c.kind.in_(_KINDS)).values(address=alias))
            anonymise(connection, case.tenant_id, batch, address, alias)
        self.chores.finish(case.tenant_id)
        return True

    def _alias(self, tenant_id: str, run: AnyRow, address: str) -> str:
        """An A/B test draws by address, so the alias must draw the same."""
        test = Content.load(run.content).ab_test
        while True:
            alias = self.pseudonyms.alias(tenant_id, address)
            if not test or test.variant_of(run.id, alias) == test.variant_of(run.id, address):
                return alias


def _swap(connection: Connection, run_id: str, number: int, address: str, alias: str) -> None:
    turns = select(chunk_contacts.c.version, chunk_contacts.c.contacts).filter_by(
        run_id=run_id, number=number
    )
    for version, packed in connection.execute(turns).all():
        if (written := copies.unpack(packed)).pop(address, None) is not None:
            turn = chunk_contacts.update().filter_by(run_id=run_id, number=number, version=version)
            connection.execute(turn.values(contacts=copies.pack(written)))
    stored = select(chunk_recipients.c.addresses).filter_by(run_id=run_id)
    meant = [alias if one == address else one for one in read_addresses(connection, run_id, number)]
    while True:  # A chunk of nothing but aliases takes its bound from the one before.
        last = sort_keys(connection, run_id, number, meant)[-1]
        this = chunk_recipients.update().filter_by(run_id=run_id, number=number)
        connection.execute(this.values(addresses="\n".join(meant), last_address=last))
        number += 1
        meant = (connection.scalar(stored.filter_by(number=number)) or "").split("\n")
        if not all(map(is_alias, meant)):
            return

"""What became of each person in a run: its chunks say who was meant, and the ledger the rest."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from sqlalchemy import ColumnElement, Select, func, or_, select, tuple_

from mailyard.campaigns.catalogue import LISTED
from mailyard.campaigns.chunks import Stage, batch_id, read_addresses
from mailyard.campaigns.order import sort_keys
from mailyard.campaigns.reactions import Kind, Reaction, Reactions
from mailyard.campaigns.runs import Run
from mailyard.campaigns.tables import campaigns, chunk_recipients, chunks, runs
from mailyard.delivery.marketing_cap.cap import is_capped
from mailyard.errors import NotFound
from mailyard.paging import Page, Paging
from mailyard.stores.database import Database
from mailyard.stores.ledger.deliveries import Deliveries, Delivery, Event, State
from mailyard.stores.ledger.erased import is_alias

Fired = tuple[datetime, str]
"""When a run began, and its id."""


@dataclass(frozen=True, slots=True)
class Recipient:
    run: Run
    batch: str
    delivery: Delivery
    timeline: list[Event]

    @property
    def chunk(self) -> int:
        return int(self.batch.partition(".")[2])


class Recipients:
    def __init__(self, database: Database, deliveries: Deliveries, reactions: Reactions) -> None:
        self._database = database
        self._deliveries = deliveries
        self._reactions = reactions

    def page(
        self, run: Run, paging: Paging, state: State | None = None, prefix: str = "", *, capped: bool = False
    ) -> Page[Delivery]:
        """In order of address. As in the counts, QUEUED includes those being sent.

        With `capped`, only those whom the marketing frequency cap has stopped.
        """
        if run.expired:
            return Page([], None)
        found = self._scan(run.id, state, paging.after or "", prefix.strip().lower(), capped)
        page = paging.page(list(islice(found, paging.limit + 1)), lambda one: one[0])
        return Page([delivery for _, delivery in page.items], page.next_cursor)

    def get(self, run: Run, address: str) -> Recipient:
        if run.expired:
            raise NotFound("recipient")
        batch = self._batch_of(run.id, address)
        delivery = self._deliveries.find(batch, address) or Delivery(address)
        queued = Event(run.fired_at, State.QUEUED.value)
        return Recipient(run, batch, delivery, [queued, *self._deliveries.timeline(batch, address)])

    def runs_with(
        self,
        tenant_id: str,
        address: str,
        before: Fired | None,
        count: int,
        most: int,
        *,
        open_then: bool = False,
    ) -> tuple[list[Fired], Fired | None]:
        """Up to `count` runs that were meant for the person, newest first, among `most` that are searched.

        If those end the search early, it also gives the last of them. Sequences' runs are left out.
        With `open_then`, so are those that had finished by the time of `before`.
        """
        key = (runs.c.fired_at, runs.c.id)
        older = select(*key).where(runs.c.tenant_id == tenant_id).order_by(*(one.desc() for one in key))
        older = older.where(
            runs.c.campaign_id.in_(select(campaigns.c.id).filter_by(tenant_id=tenant_id).where(LISTED))
        )
        if before:
            older = older.where(tuple_(*key) < before)
            if open_then:
                older = older.where(runs.c.finished_at.is_(None) | (runs.c.finished_at >= before[0]))
        held = ("\n" + chunk_recipients.c.addresses + "\n").label("held")
        chunk = first_reaching(runs.c.id, address).with_only_columns(held).scalar_subquery()
        with self._database.read() as connection:
            find = func.instr if connection.dialect.name == "sqlite" else func.strpos
            theirs = older.where(find(chunk, f"\n{address}\n") > 0).limit(count)
            if last := connection.execute(older.offset(most - 1).limit(1)).first():
                theirs = theirs.where(tuple_(*key) >= tuple(last))
            found = [(at, run_id) for at, run_id in connection.execute(theirs)]
        return found, (last[0], last[1]) if last and len(found) < count else None

    def react(self, run: Run, address: str, event: Event) -> None:
        """Record what a person did with the message. The same kind counts once."""
        batch = self._batch_of(run.id, address)
        reaction = Reaction(run.tenant_id, run.campaign_id, run.id, address, Kind(event.kind), event.at)
        with self._database.write() as connection:
            self._reactions.record(connection, [reaction])
        if reaction.first:
            self._deliveries.note(batch, address, event)

    def _scan(
        self, run_id: str, state: State | None, after: str, prefix: str, capped: bool
    ) -> Iterator[tuple[str, Delivery]]:
        """Each with its place in the order."""
        states = (
            (State.QUEUED, State.SENDING) if state is State.QUEUED else (state,) if state else tuple(State)
        )
        following = (
            select(chunks.c.number).where(chunks.c.run_id == run_id).order_by(chunks.c.number).limit(1)
        )
        if state:  # The counters spare us the chunks that have nobody in this state.
            counter = chunks.c["queued" if state is State.SENDING else state.value]
            following = following.where(or_(counter > 0, chunks.c.stage == Stage.RELEASED.value))
        if capped:
            following = following.where(or_(chunks.c.capped > 0, chunks.c.stage == Stage.RELEASED.value))
        with self._database.read() as connection:
            start = connection.scalar(first_reaching(run_id, max(after, prefix)))
        while start is not None:
            with self._database.read() as connection:
                number = connection.scalar(following.where(chunks.c.number >= start))
                if number is None:
                    return
                addresses = read_addresses(connection, run_id, number)
                keys = sort_keys(connection, run_id, number, addresses)
            entries = self._deliveries.read(batch_id(run_id, number))
            for key, address in islice(zip(keys, addresses, strict=True), bisect_left(keys, prefix), None):
                if not key.startswith(prefix):
                    return
                if key <= after or (prefix and is_alias(address)):
                    continue
                delivery = entries.get(address) or Delivery(address)
                if delivery.state in states and (not capped or is_capped(delivery)):
                    yield key, delivery
            start = number + 1

    def _batch_of(self, run_id: str, address: str) -> str:
        with self._database.read() as connection:
            number = connection.scalar(first_reaching(run_id, address))
            if number is None or address not in read_addresses(connection, run_id, number):
                raise NotFound("recipient")
        return batch_id(run_id, number)


def first_reaching(run_id: str | ColumnElement[str], address: str) -> Select[int]:
    """Chunks are in order of address, so only this one can hold it."""
    last = chunk_recipients.c.last_address
    return (
        select(chunk_recipients.c.number)
        .where(chunk_recipients.c.run_id == run_id, last >= address)
        .order_by(last)
        .limit(1)
    )

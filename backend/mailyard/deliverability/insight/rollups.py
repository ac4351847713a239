"""Counting facts by the half hour, which fits the days of nearly every zone."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from mailyard.clock import Clock
from mailyard.deliverability.feedback.facts import Fact
from mailyard.deliverability.insight.hosts import Hosts
from mailyard.deliverability.insight.mailbox_providers import provider_of_host
from mailyard.deliverability.insight.periods import KEPT
from mailyard.deliverability.insight.tables import COUNTED, UNPLACED, rollups
from mailyard.mail.dns import Resolver
from mailyard.mail.feedback.model import Kind
from mailyard.stores.database import Database
from mailyard.stores.ledger.deliveries import State
from mailyard.stores.sweeping import delete_in_batches

SLOT_SECONDS = 1800
MAX_SAMPLE = 400
_AT_ONCE = 200
_PATIENCE = 50_000
"""With so many rows unplaced, DNS is not keeping up, and the rest stay under Other."""
_LOCK = "rollups"
_ADDRESS = re.compile(r"""(?<![^\s<(\["':])[^\s<>()\[\]"':@]++@""")
_COLUMNS: Mapping[tuple[State | Kind, bool], int] = {  # By outcome, and whether it was heard later.
    (State.SENT, False): COUNTED.index("accepted"),
    (Kind.BOUNCE, False): COUNTED.index("refused"),
    (State.FAILED, False): COUNTED.index("failed"),
    (State.DEFERRED, False): COUNTED.index("deferred"),
    (Kind.DELAYED, True): COUNTED.index("deferred"),
    (Kind.BOUNCE, True): COUNTED.index("returned"),
    (Kind.COMPLAINT, True): COUNTED.index("complained"),
}


class Cell(NamedTuple):
    tenant_id: str
    slot: int
    domain: str
    stream: str
    provider: str
    cause: str
    unplaced: str = ""


@dataclass(slots=True)
class Sum:
    counts: list[int] = field(default_factory=lambda: [0] * len(COUNTED))
    """In the order of COUNTED."""
    reply: str = ""


def slot_of(at: datetime) -> int:
    return int(at.timestamp()) // SLOT_SECONDS


def start_of(slot: int) -> datetime:
    return datetime.fromtimestamp(slot * SLOT_SECONDS, UTC)


def sample_of(reply: str) -> str:
    """Less the names in its addresses: the whole workspace reads it, long after a contact is erased."""
    return _ADDRESS.sub("…@", reply)[:MAX_SAMPLE]


class Rollups:
    def __init__(self, database: Database, hosts: Hosts, clock: Clock) -> None:
        self._database = database
        self._hosts = hosts
        self._clock = clock
        insert = database.insert(rollups)
        sums = {name: rollups.c[name] + insert.excluded[name] for name in COUNTED}
        self._add = insert.on_conflict_do_update(
            index_elements=list(rollups.primary_key), set_={**sums, "reply": insert.excluded.reply}
        )

    def count(self, connection: Connection, facts: Sequence[Fact]) -> None:
        """An `Observer`. Feedback counts where its message was sent, so that a rate has the right base."""
        counted = [
            (fact, fact.recipient.rpartition("@")[2], column)
            for fact in facts
            if (column := _COLUMNS.get((fact.outcome, fact.late))) is not None
        ]
        places = self._hosts.places(connection, {domain for _, domain, _ in counted})
        senders = {fact.origin.batch: fact.origin.sender for fact in facts}
        domains = {batch: sender.domain for batch, sender in senders.items()}
        sums: dict[Cell, Sum] = defaultdict(Sum)
        for fact, domain, column in counted:
            origin, (provider, is_unplaced) = fact.origin, places[domain]
            unplaced = domain if is_unplaced else ""
            slot, cause = slot_of(fact.sent_at or fact.at), fact.diagnosis.cause if fact.diagnosis else ""
            cell = Cell(
                origin.tenant_id, slot, domains[origin.batch], origin.stream, provider, cause, unplaced
            )
            found = sums[cell]
            found.counts[column] += 1
            if cause and not found.reply:
                found.reply = sample_of(fact.reply)
        self.add(connection, sums)

    def add(self, connection: Connection, sums: Mapping[Cell, Sum]) -> None:
        if sums:
            self._database.lock(connection, _LOCK)  # Or two that share cells could deadlock.
            rows = [
                dict(zip((*Cell._fields, *COUNTED, "reply"), (*cell, *one.counts, one.reply), strict=True))
                for cell, one in sums.items()
            ]
            connection.execute(self._add, rows)

    def place_some(self, resolver: Resolver) -> bool:
        """Look up domains that were new, and move their counts to their providers. Whether more wait."""
        waiting = select(rollups.c.unplaced).where(UNPLACED).order_by(rollups.c.unplaced)
        with self._database.read() as connection:
            names = connection.scalars(waiting.limit(_AT_ONCE)).all()
            if not names:
                return False
            is_swamped = connection.scalar(waiting.offset(_PATIENCE).limit(1))
        hosts = {} if is_swamped else self._hosts.learn(set(names), resolver)
        with self._database.write() as connection:
            self._database.lock(connection, _LOCK)
            taken = rollups.delete().where(UNPLACED, rollups.c.unplaced.in_(set(names))).returning(rollups)
            sums: dict[Cell, Sum] = defaultdict(Sum)
            for row in connection.execute(taken).all():
                provider = provider_of_host(hosts.get(row.unplaced, ""))
                found = sums[Cell(row.tenant_id, row.slot, row.domain, row.stream, provider, row.cause)]
                found.counts = [
                    old + row._mapping[name] for old, name in zip(found.counts, COUNTED, strict=True)
                ]
                found.reply = row.reply or found.reply
            self.add(connection, sums)
        return len(names) == _AT_ONCE

    def sweep(self) -> None:
        delete_in_batches(self._database, rollups, rollups.c.slot < slot_of(self._clock() - KEPT))

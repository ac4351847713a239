"""What was said about each delivery, and by whom. It also tells a repeat from news."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, select

from mailyard.clock import Clock
from mailyard.deliverability.feedback.facts import Fact
from mailyard.deliverability.feedback.tables import evidence
from mailyard.errors import NotFound
from mailyard.ids import new_id
from mailyard.mail.feedback.model import Cause, Diagnosis, Kind
from mailyard.mail.trail import Stream
from mailyard.paging import Page, Paging
from mailyard.stores.database import Database
from mailyard.stores.ledger.erased import is_alias
from mailyard.stores.sweeping import delete_in_batches

KEPT = timedelta(days=90)
MAX_ORIGINAL = 16 * 1024
MAX_REPLY = 1000
_ROUTINE_KEPT = timedelta(days=14)
"""For deliveries, which are nearly as many as the messages. No provider repeats an event for so long."""
_SUMMARY = select(
    *(column for column in evidence.c if column.name != "original"),
    evidence.c.original.is_not(None).label("has_original"),
).order_by(evidence.c.id.desc())


@dataclass(frozen=True, slots=True)
class Piece:
    id: str
    address: str
    at: datetime
    kind: Kind
    stream: Stream
    campaign_id: str | None
    cause: Cause | None
    status: str
    dead: bool
    reply: str
    source: str
    has_original: bool


class Evidence:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._insert = database.insert(evidence).on_conflict_do_nothing().returning(evidence.c.id)

    def keep(self, connection: Connection, fact: Fact, name: str, source: str, original: bytes = b"") -> bool:
        """False for a repeat."""
        origin, diagnosis = fact.origin, fact.diagnosis or Diagnosis(Cause.UNKNOWN)
        routine = fact.outcome in (Kind.DELIVERED, Kind.ACCEPTED)
        # A report quotes the message, and only a campaign's is for the whole workspace to read.
        shown = original and origin.stream is Stream.BULK and not routine and not is_alias(fact.recipient)
        row = {
            "batch": origin.batch,
            "address": fact.recipient,
            "name": name,
            "id": new_id("fbk"),
            "tenant_id": origin.tenant_id,
            "stream": origin.stream.value,
            "campaign_id": origin.ids.get("campaign_id"),
            "kind": (fact.outcome if isinstance(fact.outcome, Kind) else Kind.BOUNCE).value,
            "cause": diagnosis.cause.value if fact.diagnosis else None,
            "status": diagnosis.status,
            "dead": diagnosis.dead,
            "reply": fact.reply,
            "source": source,
            "at": fact.at,
            "expires_at": self._clock() + (_ROUTINE_KEPT if routine else KEPT),
            "original": original[:MAX_ORIGINAL] if shown else None,
        }
        return connection.scalar(self._insert, row) is not None

    def names(self, batch: str, address: str) -> set[str]:
        with self._database.read() as connection:
            return set(connection.scalars(select(evidence.c.name).filter_by(batch=batch, address=address)))

    def bounced_twice(self, connection: Connection, fact: Fact) -> bool:
        """A second bounce of one message may be news about its address, but is not one more bounce."""
        delivery = {"batch": fact.origin.batch, "address": fact.recipient, "kind": Kind.BOUNCE.value}
        return len(connection.execute(select(evidence.c.name).filter_by(**delivery)).all()) > 1

    def bounced_batches(
        self, tenant_id: str, address: str, causes: Collection[Cause], since: datetime
    ) -> set[str]:
        query = select(evidence.c.batch).filter_by(
            tenant_id=tenant_id, address=address, kind=Kind.BOUNCE.value
        )
        query = query.where(evidence.c.cause.in_([one.value for one in causes]), evidence.c.at >= since)
        with self._database.read() as connection:
            return set(connection.scalars(query))

    def of_delivery(self, batch: str, address: str) -> list[Piece]:
        """Newest first."""
        query = _SUMMARY.where(evidence.c.batch == batch, evidence.c.address == address)
        with self._database.read() as connection:
            return list(map(_piece, connection.execute(query)))

    def page(self, tenant_id: str, paging: Paging, address: str | None = None) -> Page[Piece]:
        """Newest first. Personal mail is left out, since whom a person writes to is their own affair."""
        query = _SUMMARY.where(evidence.c.tenant_id == tenant_id, evidence.c.stream != Stream.PERSONAL.value)
        if address:
            query = query.where(evidence.c.address == address)
        if paging.after:
            query = query.where(evidence.c.id < paging.after)
        with self._database.read() as connection:
            rows = connection.execute(query.limit(paging.limit + 1))
            return paging.page(list(map(_piece, rows)), lambda piece: piece.id)

    def original(self, tenant_id: str, piece_id: str) -> bytes:
        query = select(evidence.c.original).filter_by(tenant_id=tenant_id, id=piece_id)
        with self._database.read() as connection:
            found: bytes | None = connection.scalar(query)
        if found is None:
            raise NotFound("report")
        return found

    def sweep(self) -> None:
        delete_in_batches(self._database, evidence, evidence.c.expires_at <= self._clock())


def quoted(reply: str) -> str:
    """A stranger's words, fit to be stored."""
    return " ".join(reply[:MAX_REPLY].replace("\0", " ").split())


def _piece(row: Row[*tuple[Any, ...]]) -> Piece:
    return Piece(
        row.id,
        row.address,
        row.at,
        Kind(row.kind),
        Stream(row.stream),
        row.campaign_id,
        Cause(row.cause) if row.cause else None,
        row.status,
        row.dead,
        row.reply,
        row.source,
        bool(row.has_original),
    )

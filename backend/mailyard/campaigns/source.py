"""Campaigns as the dispatcher sees them: each released chunk is a batch."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import msgspec
from sqlalchemy import bindparam, exists, func, select

from mailyard.audience.members import Members
from mailyard.campaigns import copies
from mailyard.campaigns.ab.tables import trials
from mailyard.campaigns.chunks import CHUNK_COLUMNS, Chunk, Chunks, read_addresses
from mailyard.campaigns.cohorts import read_dormant
from mailyard.campaigns.model import Content
from mailyard.campaigns.press import DATA, Edition, Order, Press
from mailyard.campaigns.tables import campaigns, chunks, lock_tenant, runs
from mailyard.campaigns.window import MAY_SEND, NEAR, Release, Window
from mailyard.clock import Clock
from mailyard.delivery.marketing_cap.cap import Limit, MarketingCap, Wish
from mailyard.delivery.marketing_cap.tables import limits
from mailyard.delivery.source import Hold, Unwritable, Verdict
from mailyard.delivery.trails import Marks, Trails
from mailyard.mail.message import Email
from mailyard.mail.trail import Stream
from mailyard.stores.bus import Message
from mailyard.stores.database import Database
from mailyard.stores.ledger.deliveries import Decision, State
from mailyard.stores.ledger.suppressions import Suppression
from mailyard.templates.rendering import RenderError

_TRUST_STATUS_FOR = timedelta(seconds=0.2)
"""So a pause takes effect within this time, and not every round has to ask."""
_TRUST_CONTACTS_FOR = timedelta(seconds=1)
"""A chunk's contacts are read together. In one that takes longer, each is read again near its turn."""
_READ_AHEAD = 100
_GONE = Decision(State.CANCELLED, "The contact was deleted, or is no longer in the audience.")
_LEFT = Decision(State.CANCELLED, "They left the sequence before it was sent.")

_OPEN = (
    select(*CHUNK_COLUMNS, chunks.c.allowance, runs.c.tenant_id, runs.c.campaign_id, runs.c.content)
    .add_columns(runs.c.appointment, limits.c.messages, limits.c.seconds)
    .select_from(chunks.join(runs).outerjoin(limits, limits.c.tenant_id == runs.c.tenant_id))
    .where(chunks.c.run_id == bindparam("run"), chunks.c.number == bindparam("chunk"))
    .where(chunks.c.version == bindparam("version"))
)
_WINNER = select(trials.c.winner).where(trials.c.run_id == bindparam("run"))
_MANY_RUNS = 50
"""Sequences can leave any number asleep. From this many, one is taken to be awake."""
_others = runs.alias()
_SOME = (
    select(exists().where(chunks.c.run_id == _others.c.id, NEAR).label("awake"))
    .where(_others.c.finished_at.is_(None), _others.c.id != bindparam("run"))
    .limit(_MANY_RUNS)
    .subquery()
)
_RIVALLED = select((func.count() == _MANY_RUNS) | (func.count().filter(_SOME.c.awake) > 0)).scalar_subquery()
_PACE = (
    select(MAY_SEND, campaigns.c.rate_per_minute, _RIVALLED)
    .select_from(runs)
    .join(campaigns)
    .where(runs.c.id == bindparam("run"))
)
_HOLD = runs.update().where(runs.c.id == bindparam("run"))
_END_HOLD = _HOLD.where(runs.c.held_until <= bindparam("now")).values(held_until=None, notice="")


@dataclass(frozen=True, eq=False)
class CampaignSource:
    database: Database
    members: Members
    press: Press
    chunks: Chunks
    window: Window
    trails: Trails
    cap: MarketingCap
    still_due: Callable[[str, str, Collection[str]], Mapping[str, dict[str, Any]]]
    """Given a sequence and its run: those of the addresses who have not left it, each with their data."""
    clock: Clock

    def open(self, message: Message) -> "ChunkBatch | None":
        release = msgspec.json.decode(message.body, type=Release)
        which = {"run": release.run_id, "chunk": release.number, "version": release.version}
        with self.database.read() as connection:
            row = connection.execute(_OPEN, which).first()
            if row is None:
                return None
            addresses = read_addresses(connection, release.run_id, release.number)
            content, dormant, winner = Content.load(row.content), {}, None
            if row.appointment or content.ab_test:
                dormant = read_dormant(connection, release.run_id, release.number, self.clock())
                winner = connection.scalar(_WINNER, which)  # Second, so it is there for all who are awake.
        tried: Collection[str] = ()
        if dormant and row.appointment and row.appointment["missed"]:  # Their wave had begun after all.
            tried = self.chunks.tried(release.run_id, release.number)
        positions = {
            one: place for place, one in enumerate(addresses) if place not in dormant or one in tried
        }
        orders = (Order(row.tenant_id, row.campaign_id, release.run_id, one) for one in content.variants())
        editions = list(map(self.press.edition, orders))
        edition_for = dict.fromkeys(positions, editions[winner or 0])
        if test := content.ab_test:
            drawn = ((address, test.variant_of(release.run_id, address)) for address in positions)
            edition_for |= {address: editions[variant] for address, variant in drawn if variant is not None}
        limit = Limit(row.messages, row.seconds) if row.messages else None
        chunk = Chunk(*row[:4])
        marks = self.trails.of(row.tenant_id, content.sender, Stream.BULK, chunk.batch, row.campaign_id)
        return ChunkBatch(
            self, row.tenant_id, chunk, positions, row.allowance, content, edition_for, marks, limit
        )


class ChunkBatch:
    """Those of a chunk who are not dormant."""

    def __init__(
        self,
        source: CampaignSource,
        tenant_id: str,
        chunk: Chunk,
        positions: Mapping[str, int],
        allowance: int | None,
        content: Content,
        editions: Mapping[str, Edition],
        marks: Marks,
        limit: Limit | None,
    ) -> None:
        self.id = chunk.batch
        self.tenant_id = tenant_id
        self.sender = content.sender
        self.addresses: Sequence[str] = list(positions)
        self.allowance = allowance
        self.alone = False
        self._source = source
        self._chunk = chunk
        self._content = content
        self._editions = editions
        self._marks = marks
        self._limit = limit
        self._positions = positions
        self._contacts: dict[str, dict[str, Any]] = {}
        self._written: dict[str, dict[str, Any]] = {}
        self._trusted_until: dict[str, datetime] = {}
        self._opened_at = source.clock()
        self._pace_read_at: datetime | None = None

    def check(self, addresses: Sequence[str]) -> Verdict:
        source, now = self._source, self._source.clock()
        if self._pace_read_at is None or now - self._pace_read_at >= _TRUST_STATUS_FOR:
            with source.database.read() as connection:
                may_send, rate, rivalled = connection.execute(_PACE, {"run": self._chunk.run_id}).one()
            if not may_send or (rate and self.allowance is None):  # The window must pace it from now on.
                return Hold("", now)
            self._pace_read_at, self.alone = now, not rivalled
        stale = [one for one in addresses if self._trusted_until.get(one, now) <= now]
        if not stale:
            return {}
        after = self.addresses.index(stale[-1]) + 1
        verdict = self._read({*stale, *self.addresses[after : after + _READ_AHEAD]}, now)
        return {address: verdict[address] for address in stale if address in verdict}

    def _read(self, addresses: Collection[str], now: datetime) -> dict[str, Decision]:
        """Keep the contacts of those who are still to get it, and say why the others are not."""
        source = self._source
        found = source.members.recipients(self.tenant_id, self._content.audience, addresses)
        verdict = {address: _GONE for address in addresses if address not in found}
        if sequence_id := self._content.sequence_id:
            due = source.still_due(sequence_id, self._chunk.run_id, found)
            verdict |= {address: _LEFT for address in found if address not in due}
            found = {
                address: found[address] | {DATA: data if self._editions[address].reads_data else {}}
                for address, data in due.items()
            }
        self._contacts |= found
        self._trusted_until |= dict.fromkeys(verdict, now) | dict.fromkeys(found, now + _TRUST_CONTACTS_FOR)
        return verdict

    def ration(self, addresses: Sequence[str], *, claiming: bool) -> Verdict:
        if not (limit := self._limit):
            return {}
        cap, exempt = self._source.cap, self._content.cap_exempt
        wishes = [Wish(address, self._chunk.run_id) for address in addresses]
        if claiming:
            refused = cap.book(self.tenant_id, None if exempt else limit, wishes)
        else:
            refused = [] if exempt else cap.over(self.tenant_id, limit, wishes)
        return {wish.address: limit.refusal for wish in refused}

    def is_stopped_by(self, suppression: Suppression) -> bool:
        if suppression.stops_campaign_to(self._content.list_ids):
            return True
        # Leaving some other list counts too, if they were in a segment only by that list.
        audience, members = self._content.audience, self._source.members
        return bool(audience.segment_ids and members.stopped(self.tenant_id, audience, [suppression.address]))

    def write(self, address: str) -> Email:
        trail = self._marks.trail(self._positions[address])
        contact = self._written[address] = self._contacts[address]
        try:
            return self._editions[address].write(address, contact, trail, self._source.clock())
        except RenderError as error:
            raise Unwritable(str(error)) from error

    def close(self, hold: Hold | None) -> None:
        source, chunk = self._source, self._chunk
        count = source.chunks.count(self.tenant_id, chunk.run_id, chunk.number)
        written = {
            address: self._editions[address].read_of(one) for address, one in self._written.copy().items()
        }
        packed = copies.pack(written)
        source.window.resize()
        now = source.clock()
        with source.database.write() as connection:
            lock_tenant(source.database, connection, self.tenant_id)
            stored = source.chunks.store(connection, chunk, count)
            if written:
                copies.keep(source.database, connection, chunk, packed)
            if hold:
                connection.execute(
                    _HOLD, {"run": chunk.run_id, "notice": hold.reason, "held_until": hold.until}
                )
            elif count.tally.updated_at and count.tally.updated_at >= self._opened_at:
                connection.execute(_END_HOLD, {"run": chunk.run_id, "now": now})
            released = source.window.mark(connection, self.tenant_id)
        source.window.publish(released)
        if stored is None:  # The chunk has moved on without us, but our last settlements should count.
            source.chunks.recount(self.tenant_id, chunk.run_id, chunk.number, even_if_released=False)

"""Personal mail, as the dispatcher sees it: each message is a batch."""

from collections.abc import Sequence
from datetime import timedelta

from mailyard.clock import Clock
from mailyard.delivery.events import Announcer
from mailyard.delivery.lanes import PERSONAL
from mailyard.delivery.parcel import Content, Parcel
from mailyard.delivery.reviews import ask_for_review
from mailyard.delivery.source import Hold, Verdict, next_due
from mailyard.delivery.trails import Trails
from mailyard.mail.trail import Stream
from mailyard.mailboxes.announcements import of_sent
from mailyard.mailboxes.sending.model import TOPIC
from mailyard.mailboxes.sending.outgoing import Outgoing, Records
from mailyard.stores.adapters import Stores
from mailyard.stores.bus import Message
from mailyard.stores.ledger.deliveries import Decision, State
from mailyard.stores.ledger.suppressions import EVERYTHING, Suppression

_LONGEST_PAUSE = timedelta(minutes=5)


class PersonalSource:
    def __init__(
        self, stores: Stores, records: Records, trails: Trails, events: Announcer, clock: Clock
    ) -> None:
        self.trails = trails
        self._stores = stores
        self._records = records
        self._events = events
        self._clock = clock

    def open(self, message: Message) -> "_Batch | None":
        found = self._records.find(message.key)
        if found is None:
            return None
        if found.finished:  # The outbox can get there first, if a dispatcher died before closing the batch.
            with self._stores.database.write() as connection:
                ask_for_review(self._stores.database, connection, found.id, self._clock())
            return None

        def read() -> bytes:
            with self._stores.blobs.open(found.tenant_id, found.source.digest) as blob:
                return blob.read()

        return _Batch(self, found, Content(read, found.source.size))

    def follow_up(self, message: Outgoing, hold: Hold | None) -> None:
        """Set a timer for those who are left, and wake the outbox for a report or for the end."""
        now = self._clock()
        waited = now - (message.released_at or now)
        if hold and not hold.patient and waited >= PERSONAL.horizon:
            given_up = Decision(State.FAILED, f"Given up after {PERSONAL.horizon.days} days. {hold.reason}")
            self._stores.deliveries.decide(message.id, dict.fromkeys(message.remote, given_up))
        tally = self._stores.deliveries.tally(message.id)
        if self._events.wanted(message.tenant_id):
            self._events.announce(
                message.tenant_id, of_sent(message, self._stores.deliveries.read(message.id))
            )
        due_at = next_due(tally, len(message.recipients), now)
        if self._records.find(message.id) is None:  # Its mailbox has been deleted.
            return
        with self._records.amend(message.id) as amendment:
            ask_for_review(self._stores.database, amendment.connection, message.id, now)
            amendment.message.reason = hold.reason if hold and due_at else ""
            if due_at:
                pause = min(waited / 10, _LONGEST_PAUSE)
                amendment.timers[PERSONAL.topic] = max(hold.until, now + pause) if hold else due_at
            is_unreported = tally.counts.get(State.FAILED, 0) > sum(map(len, amendment.message.reports))
            is_late = (late_at := amendment.message.late_at) and late_at <= now
            if due_at is None or ((is_unreported or is_late) and (hold or due_at > now)):
                amendment.timers[TOPIC] = now


class _Batch:
    allowance: int | None = None
    alone: bool = False

    def __init__(self, source: PersonalSource, message: Outgoing, content: Content) -> None:
        self.id = message.id
        self.tenant_id = message.tenant_id
        self.sender = message.sender
        self.addresses = message.remote
        self._source = source
        self._message = message
        self._content = content
        self._marks = source.trails.of(message.tenant_id, message.sender, Stream.PERSONAL, message.id)

    def check(self, addresses: Sequence[str]) -> Verdict:
        return {}

    def ration(self, addresses: Sequence[str], *, claiming: bool) -> Verdict:
        return {}

    def is_stopped_by(self, suppression: Suppression) -> bool:
        return self._message.automatic and suppression.scope == EVERYTHING

    def write(self, address: str) -> Parcel:
        message = self._message
        date = message.released_at or message.send_at
        trail = self._marks.trail(self.addresses.index(address), own_envelope=not message.automatic)
        return Parcel(
            self.id, date, self.sender, address, message.subject, self._content, message.automatic, trail
        )

    def close(self, hold: Hold | None) -> None:
        self._source.follow_up(self._message, hold)

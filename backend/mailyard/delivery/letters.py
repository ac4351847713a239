"""Single messages that are already written, such as a template's test. They take the transactional lane."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from mailyard.clock import Clock
from mailyard.delivery.gates import Senders
from mailyard.delivery.lanes import TRANSACTIONAL
from mailyard.delivery.reviews import ask_for_review
from mailyard.delivery.source import Hold, Verdict, next_due
from mailyard.delivery.tables import letters
from mailyard.errors import NotFound, Unavailable
from mailyard.ids import new_id
from mailyard.mail.addresses import NamedAddress, parse_named_address
from mailyard.mail.message import Email
from mailyard.mail.trail import Stream
from mailyard.stores.bus import Message
from mailyard.stores.database import Database
from mailyard.stores.ledger.deliveries import OPEN, Decision, Deliveries, Delivery, State
from mailyard.stores.ledger.suppressions import EVERYTHING, Suppression
from mailyard.stores.timers import Timers


@dataclass(frozen=True, slots=True)
class Letter:
    id: str
    to: NamedAddress
    state: State
    reply: str
    """The server's reply, or why it has not been sent."""

    @property
    def finished(self) -> bool:
        return self.state not in OPEN


class Letters:
    def __init__(
        self, database: Database, deliveries: Deliveries, timers: Timers, senders: Senders, clock: Clock
    ) -> None:
        self._database = database
        self._deliveries = deliveries
        self._timers = timers
        self._senders = senders
        self._clock = clock

    def send(
        self,
        tenant_id: str,
        *,
        sender: NamedAddress,
        to: NamedAddress,
        subject: str,
        html: str,
        text: str,
        letter_id: str | None = None,
        metered: bool = False,
    ) -> Letter:
        self._senders.require(tenant_id, sender)
        letter_id = letter_id or new_id("ltr")
        now, message = self._clock(), Message(TRANSACTIONAL.topic, letter_id)
        insert = self._database.insert(letters).values(
            id=letter_id, tenant_id=tenant_id, created_at=now, notice="", metered=metered
        )
        insert = insert.values(sender=str(sender), recipient=str(to), subject=subject, html=html, text=text)
        insert = insert.values(holds_room_of=tenant_id if metered else None)
        with self._database.write() as connection:
            connection.execute(insert.on_conflict_do_nothing())
            self._timers.set(connection, message, now)
        with suppress(Unavailable):  # Then the scheduler fires it.
            self._timers.fire(message)
        return self.get(tenant_id, letter_id)

    def get(self, tenant_id: str, letter_id: str) -> Letter:
        query = select(letters.c.recipient, letters.c.notice).where(letters.c.tenant_id == tenant_id)
        with self._database.read() as connection:
            row = connection.execute(query.where(letters.c.id == letter_id)).first()
        if row is None:
            raise NotFound("message")
        to = parse_named_address(row.recipient)
        delivery = self._deliveries.read(letter_id).get(to.address) or Delivery(to.address)
        return Letter(letter_id, to, delivery.state, delivery.reply or row.notice)

    def open(self, message: Message) -> "LetterBatch | None":
        with self._database.read() as connection:
            row = connection.execute(select(letters).where(letters.c.id == message.key)).first()
        if row is None:
            return None
        sender, to = parse_named_address(row.sender), parse_named_address(row.recipient)
        trail = self._senders.trails.of(row.tenant_id, sender, Stream.TRANSACTIONAL, row.id).trail(0)
        email = Email(row.id, row.created_at, sender, to, row.subject, [row.html], [row.text], trail=trail)
        return LetterBatch(row.tenant_id, email, self.follow_up)

    def follow_up(self, email: Email, hold: Hold | None) -> None:
        """Set a timer for a letter that has not reached an end."""
        now = self._clock()
        due_at = due_again(self._deliveries, email, hold, now)
        with self._database.write() as connection:
            ask_for_review(self._database, connection, email.id, now)
            this = letters.update().filter_by(id=email.id)
            if due_at is None:
                connection.execute(this.values(holds_room_of=None))
                return
            connection.execute(this.values(notice=hold.reason if hold else ""))
            self._timers.set(connection, Message(TRANSACTIONAL.topic, email.id), due_at)


def due_again(deliveries: Deliveries, email: Email, hold: Hold | None, now: datetime) -> datetime | None:
    """None for a letter that has reached an end. One that is held for too long is given up."""
    if hold and not hold.patient and now > email.date + TRANSACTIONAL.horizon:
        deliveries.decide(email.id, {email.to.address: Decision(State.FAILED, hold.reason)})
    due_at = next_due(deliveries.tally(email.id), 1, now)
    return hold.until if due_at and hold else due_at


class LetterBatch:
    allowance: int | None = None
    alone: bool = False

    def __init__(self, tenant_id: str, email: Email, follow_up: Callable[[Email, Hold | None], None]) -> None:
        self.id = email.id
        self.tenant_id = tenant_id
        self.sender = email.sender
        self.addresses: Sequence[str] = [email.to.address]
        self._follow_up = follow_up
        self._email = email

    def check(self, addresses: Sequence[str]) -> Verdict:
        return {}

    def ration(self, addresses: Sequence[str], *, claiming: bool) -> Verdict:
        return {}

    def is_stopped_by(self, suppression: Suppression) -> bool:
        return suppression.scope == EVERYTHING

    def write(self, address: str) -> Email:
        return self._email

    def close(self, hold: Hold | None) -> None:
        self._follow_up(self._email, hold)

"""System mail on the transactional lane, and what the operator can see of it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from msgspec import json
from sqlalchemy import select

from mailyard.accounts.system_mail import KIND, SYSTEM, Note, system_letters
from mailyard.bundled import TEMPLATES
from mailyard.clock import Clock
from mailyard.delivery.lanes import TRANSACTIONAL
from mailyard.delivery.letters import LetterBatch, Letters, due_again
from mailyard.delivery.source import Batch, Hold
from mailyard.delivery.trails import Trails
from mailyard.mail.addresses import NamedAddress, parse_named_address
from mailyard.mail.message import Email
from mailyard.mail.trail import Stream
from mailyard.paging import Page, Paging
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores
from mailyard.stores.bus import Message
from mailyard.stores.ledger.deliveries import Delivery, State

KEPT_FOR = timedelta(days=7)
_SWEEP_BATCH = 200
_CAPTURED_SENDER = "Mailyard <no-reply@example.com>"


@dataclass(frozen=True, slots=True)
class SystemLetter:
    id: str
    to: str
    subject: str
    created_at: datetime
    state: State
    reply: str
    """The server's reply, or why it has not been sent."""
    note: Note | None
    """Only while mail is captured, when there is no other way to its link."""


class SystemLetters:
    """The transactional lane's source. Whatever is not system mail is one of the tenants' letters."""

    def __init__(
        self, stores: Stores, letters: Letters, trails: Trails, settings: Settings, clock: Clock
    ) -> None:
        self._stores = stores
        self._letters = letters
        self._trails = trails
        self._clock = clock
        self._captured = settings.way_out is None
        self.sender = parse_named_address(settings.system_from or _CAPTURED_SENDER)

    def open(self, message: Message) -> Batch | None:
        if not message.key.startswith(f"{KIND}_"):
            return self._letters.open(message)
        with self._stores.database.read() as connection:
            row = connection.execute(select(system_letters).filter_by(id=message.key)).first()
        if row is None or row.sealed_note is None:
            return None
        note, to = self._unseal(row.sealed_note), NamedAddress(row.recipient)
        # A bounce quotes the link. One that comes to a trail of no tenant's is dropped.
        trail = self._trails.of(SYSTEM, self.sender, Stream.TRANSACTIONAL, row.id).trail(0)
        html, text = [html_of(note)], [text_of(note)]
        email = Email(row.id, row.created_at, self.sender, to, note.subject, html, text, trail=trail)
        return LetterBatch(SYSTEM, email, self._follow_up)

    def page(self, paging: Paging, to: str | None = None) -> Page[SystemLetter]:
        """Newest first. For the operator alone."""
        query = select(system_letters).order_by(system_letters.c.id.desc()).limit(paging.limit + 1)
        if to:
            query = query.filter_by(recipient=to)
        if paging.after:
            query = query.where(system_letters.c.id < paging.after)
        with self._stores.database.read() as connection:
            rows = connection.execute(query).all()
        found = []
        for row in rows:
            one = self._stores.deliveries.read(row.id).get(row.recipient) or Delivery(row.recipient)
            note = self._unseal(row.sealed_note) if self._captured and row.sealed_note else None
            reply = one.reply or row.notice
            found.append(
                SystemLetter(row.id, row.recipient, row.subject, row.created_at, one.state, reply, note)
            )
        return paging.page(found, lambda letter: letter.id)

    def sweep(self) -> None:
        old = select(system_letters.c.id).where(system_letters.c.created_at < self._clock() - KEPT_FOR)
        with self._stores.database.read() as connection:
            ids = connection.scalars(old.limit(_SWEEP_BATCH)).all()
        if ids:
            self._stores.deliveries.forget(ids)
            with self._stores.database.write() as connection:
                connection.execute(system_letters.delete().where(system_letters.c.id.in_(ids)))

    def _follow_up(self, email: Email, hold: Hold | None) -> None:
        due_at = due_again(self._stores.deliveries, email, hold, self._clock())
        letter = system_letters.update().filter_by(id=email.id)
        with self._stores.database.write() as connection:
            if due_at:
                connection.execute(letter.values(notice=hold.reason if hold else ""))
                self._stores.timers.set(connection, Message(TRANSACTIONAL.topic, email.id), due_at)
            elif not self._captured:
                connection.execute(letter.values(sealed_note=None))

    def _unseal(self, sealed: str) -> Note:
        return json.decode(self._stores.vault.unseal(sealed), type=Note)


def text_of(note: Note) -> str:
    link = f"{note.button}:\n{note.url}" if note.url else ""
    return "\n\n".join(filter(None, [*note.paragraphs, link, note.foot])) + "\n"


def html_of(note: Note) -> str:
    return _layout().render(note=note)


@cache
def _layout() -> Template:
    environment = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined)
    return environment.get_template("system_mail.html")

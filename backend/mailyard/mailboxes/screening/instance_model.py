"""The model that the operator trains for every workspace. It is stored whole, and used from memory."""

import hashlib
from collections.abc import Iterable

from msgspec import msgpack
from sqlalchemy import func, select

from mailyard.batches import batched
from mailyard.mail.mime import parse
from mailyard.mail.mime.header import after_mbox_line
from mailyard.mailboxes.screening.bayes import Model, train
from mailyard.mailboxes.screening.lessons import Lesson, Lessons
from mailyard.mailboxes.screening.links import links_in
from mailyard.mailboxes.screening.tables import instance_model
from mailyard.mailboxes.screening.tokens import Tokens, tokens_of
from mailyard.stores.database import Database

MAX_EXAMPLES = 10_000
"""Of each kind. The oldest are forgotten."""

_NAME = "instance"
_LOCK = "spam model"
_PER_COMMIT = 20
_VERSION = select(func.max(instance_model.c.lesson))


class InstanceModel:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._loaded: tuple[int | None, Model] = (None, Model())

    def current(self) -> Model:
        with self._database.read() as connection:
            if connection.scalar(_VERSION) != self._loaded[0]:
                row = connection.execute(instance_model.select()).first()
                self._loaded = (row.lesson, msgpack.decode(row.body, type=Model)) if row else (None, Model())
        return self._loaded[1]

    def add(self, messages: Iterable[bytes], *, spam: bool) -> int:
        """Says how many were new, or had been given as the other kind. They count from the next `build`."""
        added, lessons = 0, (_lesson(raw, spam) for raw in messages)
        for some in batched(lessons, _PER_COMMIT):
            with self._database.write() as connection:
                self._database.lock(connection, _LOCK)
                known = Lessons(connection, _NAME)
                for lesson in some:
                    before = known.find(lesson.digest)
                    if not before or before.spam != spam:
                        known.put(lesson)
                        added += 1
                known.trim(spam=spam, keep=MAX_EXAMPLES)
        return added

    def build(self) -> Model:
        """From all the examples so far. Every process uses it from its next message on."""
        with self._database.read() as connection:
            known = Lessons(connection, _NAME)
            last = known.last_number()
            if last == (connection.scalar(_VERSION) or 0):
                return self.current()
            ham, spam = (known.newest(spam=kind) for kind in (False, True))
        shared: dict[int, int] = {}  # One object for each token, not one for each time that it was seen.

        def read(lesson: Lesson) -> Tokens:
            views = msgpack.decode(lesson.example, type=Tokens).views
            return Tokens(*([shared.setdefault(token, token) for token in view] for view in views))

        body = msgpack.encode(train(list(map(read, ham)), list(map(read, spam))))
        with self._database.write() as connection:
            self._database.lock(connection, _LOCK)
            if last > (connection.scalar(_VERSION) or 0):  # Else a later training finished first.
                connection.execute(instance_model.delete())
                connection.execute(instance_model.insert(), {"lesson": last, "body": body})
        return self.current()


def _lesson(raw: bytes, spam: bool) -> Lesson:
    """A message is the same with or without an mbox line, and with either line end."""
    digest = hashlib.sha256(raw[after_mbox_line(raw, 0, len(raw)) :].replace(b"\r\n", b"\n")).hexdigest()
    message = parse(raw)
    return Lesson(digest, spam, msgpack.encode(tokens_of(message, links_in(message))))

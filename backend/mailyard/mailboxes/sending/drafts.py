"""Drafts. Each is a proper message in Drafts, and beside it is a row with all that was typed.

Large attachments are left out of the message while it is being typed, and written in once it has rested.
"""

from contextlib import suppress
from datetime import timedelta

from msgspec import json
from msgspec.structs import replace
from sqlalchemy import select

from mailyard.clock import Clock
from mailyard.errors import Conflict, NotFound
from mailyard.ids import new_id
from mailyard.mail.compose import with_bcc
from mailyard.mail.mime import parse
from mailyard.mailboxes.contents import Contents
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.model import Access, Mailbox
from mailyard.mailboxes.reader import Reader
from mailyard.mailboxes.revision import Revision
from mailyard.mailboxes.sending.answers import Answers
from mailyard.mailboxes.sending.manuscripts import Manuscript, Manuscripts
from mailyard.mailboxes.sending.model import TOPIC, Answer, Composition
from mailyard.mailboxes.sending.people import so_far
from mailyard.mailboxes.sending.tables import drafts
from mailyard.mailboxes.sending.uploads import FULL, Uploads
from mailyard.mailboxes.summaries import summarise
from mailyard.mailboxes.writer import NewMessage, Writer
from mailyard.stores.adapters import Stores
from mailyard.stores.bus import Message
from mailyard.stores.mailboxes.records import DRAFT, SEEN, Notes, Role, Source, StoredMessage, Summary

REST = timedelta(seconds=30)
LIGHT_BYTES = 512 * 1024
_CHECK_EVERY = timedelta(days=1)
_CHECKED_AT_ONCE = 500


class Drafts:
    def __init__(
        self,
        stores: Stores,
        directory: Directory,
        reader: Reader,
        writer: Writer,
        contents: Contents,
        uploads: Uploads,
        manuscripts: Manuscripts,
        answers: Answers,
        clock: Clock,
    ) -> None:
        self._database = stores.database
        self._timers = stores.timers
        self._directory = directory
        self._reader = reader
        self._writer = writer
        self._contents = contents
        self._uploads = uploads
        self._manuscripts = manuscripts
        self._answers = answers
        self._clock = clock

    def save(self, access: Access, composition: Composition, draft_id: str | None = None) -> StoredMessage:
        """Make a draft, under `draft_id` (`new_id("msg")`) if one is given, or rewrite the one with that id.

        NotFound if it has been sent or deleted: a late autosave does not bring it back.
        """
        mailbox, draft_id = access.mailbox, draft_id or new_id("msg")
        manuscript = self._manuscripts.take(mailbox, composition, self.typed(mailbox, draft_id))
        if not self.find(mailbox, draft_id):  # What is being typed is never refused for want of room.
            size = sum(one.size for one in self._uploads.get(mailbox, composition.attachment_ids))
            if not self._reader.has_room(mailbox, size + 1):
                raise Conflict(FULL)
        notes = Notes(written_by=access.user.named_address if mailbox.shared else None)
        return self.put(mailbox, draft_id, manuscript, notes)

    def open(self, mailbox: Mailbox, draft_id: str) -> Composition:
        if (draft := self.find(mailbox, draft_id)) is None:
            raise NotFound("draft")
        manuscript = self._row(mailbox, draft_id)
        return manuscript.composition if manuscript else self._answers.resume(mailbox, draft)

    def answer(self, mailbox: Mailbox, message_id: str, answer: Answer) -> Composition:
        """The start of a reply or a forward, with its people, quotation and attachments. No draft yet."""
        return self._answers.start(mailbox, message_id, answer)

    def find(self, mailbox: Mailbox, draft_id: str) -> StoredMessage | None:
        """NotFound if the id is that of another kind of message."""
        found = self._reader.find(mailbox, [draft_id]).get(draft_id)
        if found and not found.is_draft:
            raise NotFound("draft")
        return found

    def typed(self, mailbox: Mailbox, draft_id: str) -> Manuscript | None:
        """A mail client's draft has no row. Of that, this gives only the messages that it refers to."""
        manuscript = self._row(mailbox, draft_id)
        if manuscript is None and (draft := self.find(mailbox, draft_id)):
            message = self._contents.parsed(mailbox.tenant_id, draft.source)
            return Manuscript(Composition(), message.references, bool(message.field("in-reply-to")))
        return manuscript

    def put(self, mailbox: Mailbox, draft_id: str, manuscript: Manuscript, notes: Notes) -> StoredMessage:
        now, ids = self._clock(), manuscript.composition.attachment_ids
        heavy = sum(one.size for one in self._uploads.get(mailbox, ids)) > LIGHT_BYTES
        row = {
            "mailbox_id": mailbox.id,
            "id": draft_id,
            "check_at": now + _CHECK_EVERY,
            "attachment_ids": ids,
        }
        with self._database.write() as connection:
            self._uploads.note_use(connection, ids, spent=False)
            connection.execute(self._database.upsert(drafts), row | {"typed": json.encode(manuscript)})
            if heavy:
                # A client chooses its draft's id, so that alone could replace another mailbox's timer.
                timer = Message(TOPIC, f"{mailbox.id} {draft_id}", mailbox.id.encode())
                self._timers.set(connection, timer, now + REST)
        if not self.find(mailbox, draft_id):
            source, summary = self._write(mailbox, draft_id, manuscript, light=heavy)
            flags = frozenset({DRAFT, SEEN})
            new = NewMessage(draft_id, source, summary, now, Role.DRAFTS, flags, notes, _receipt(draft_id))
            if added := self._writer.add(mailbox, [new]):
                return added[0]
        source, summary = self._write(mailbox, draft_id, manuscript, light=heavy)
        try:
            return self._writer.rewrite(mailbox, draft_id, source, summary)
        except NotFound:
            self._contents.release(mailbox.tenant_id, source)
            self._forget(mailbox, draft_id)
            raise

    def fill(self, mailbox: Mailbox, draft_id: str) -> None:
        """Write its attachments into a draft, unless it is saved again meanwhile."""
        light, manuscript = (
            self._reader.find(mailbox, [draft_id]).get(draft_id),
            self._row(mailbox, draft_id),
        )
        if not (light and manuscript):
            return
        with suppress(NotFound):  # It has just lost an attachment, or gone.
            source, summary = self._write(mailbox, draft_id, manuscript, light=False)

            def plan(revision: Revision) -> bool:
                old = revision.messages([draft_id]).get(draft_id)
                if old is None or old.source != light.source:
                    return False
                kept = replace(summary, thread_keys=old.summary.thread_keys)
                return bool(revision.put(old, replace(old, source=source, summary=kept)))

            if not self._writer.revise(mailbox, plan):
                self._contents.release(mailbox.tenant_id, source)

    def close(self, mailbox: Mailbox, draft_id: str) -> None:
        """It has been sent, perhaps before it was first saved."""
        self._writer.revise(
            mailbox, lambda revision: revision.receipts.update({_receipt(draft_id): draft_id})
        )
        self._writer.remove(mailbox, [draft_id])
        self._forget(mailbox, draft_id)

    def sweep(self) -> None:
        """Forget what was typed in those that have been deleted."""
        now = self._clock()
        due = select(drafts.c.mailbox_id, drafts.c.id).where(drafts.c.check_at <= now).limit(_CHECKED_AT_ONCE)
        with self._database.read() as connection:
            rows = connection.execute(due).all()
        for mailbox_id, draft_id in rows:
            mailbox = self._directory.find(mailbox_id)
            if mailbox and self._reader.find(mailbox, [draft_id]):
                later = drafts.update().filter_by(mailbox_id=mailbox_id, id=draft_id)
                with self._database.write() as connection:
                    connection.execute(later.values(check_at=now + _CHECK_EVERY))
            elif mailbox:
                self._forget(mailbox, draft_id)

    def _write(
        self, mailbox: Mailbox, draft_id: str, manuscript: Manuscript, *, light: bool
    ) -> tuple[Source, Summary]:
        people = so_far(mailbox, manuscript.composition)
        attached = self._uploads.get(mailbox, manuscript.composition.attachment_ids)
        raw = self._manuscripts.write(
            mailbox, draft_id, self._clock(), manuscript, people, () if light else attached
        )
        raw = with_bcc(raw, people.bcc)
        summary = replace(summarise(parse(raw)), has_attachments=any(not one.content_id for one in attached))
        return self._contents.keep(mailbox, draft_id, raw), summary

    def _row(self, mailbox: Mailbox, draft_id: str) -> Manuscript | None:
        with self._database.read() as connection:
            typed = connection.scalar(select(drafts.c.typed).filter_by(mailbox_id=mailbox.id, id=draft_id))
        return None if typed is None else json.decode(typed, type=Manuscript)

    def _forget(self, mailbox: Mailbox, draft_id: str) -> None:
        with self._database.write() as connection:
            connection.execute(drafts.delete().filter_by(mailbox_id=mailbox.id, id=draft_id))


def _receipt(draft_id: str) -> str:
    return f"draft {draft_id}"

"""The writer's side of sending: hand a message in, take it back, and see what has become of it."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from mailyard.clock import Clock
from mailyard.delivery.gates import Senders
from mailyard.errors import Conflict, Invalid, NotFound, TooLarge
from mailyard.ids import new_id
from mailyard.mail.addresses import BadAddress, NamedAddress, normalise
from mailyard.mail.compose import Heading, compose, content_of
from mailyard.mailboxes.contents import Contents
from mailyard.mailboxes.model import MAX_ATTACHMENT_BYTES, MAX_MESSAGE_BYTES, Access, Mailbox
from mailyard.mailboxes.reader import Reader
from mailyard.mailboxes.sending.copies import THROWN_AWAY, Copies
from mailyard.mailboxes.sending.drafts import Drafts
from mailyard.mailboxes.sending.held import HeldMail
from mailyard.mailboxes.sending.local import LocalPost
from mailyard.mailboxes.sending.manuscripts import Manuscript, Manuscripts
from mailyard.mailboxes.sending.model import TOPIC, Composition, Progress, Recipient, Stage
from mailyard.mailboxes.sending.outgoing import UNSENT, Outgoing, Records
from mailyard.mailboxes.sending.people import Identities
from mailyard.mailboxes.sending.uploads import FULL, TOO_LARGE, Uploads
from mailyard.stores.adapters import Stores
from mailyard.stores.ledger.deliveries import Delivery, State
from mailyard.stores.mailboxes.records import StoredMessage

LONGEST_WAIT = timedelta(days=366)


class Outbox:
    def __init__(
        self,
        stores: Stores,
        records: Records,
        reader: Reader,
        contents: Contents,
        senders: Senders,
        identities: Identities,
        uploads: Uploads,
        manuscripts: Manuscripts,
        drafts: Drafts,
        copies: Copies,
        held: HeldMail,
        local: LocalPost,
        clock: Clock,
    ) -> None:
        self._stores = stores
        self._records = records
        self._reader = reader
        self._contents = contents
        self._senders = senders
        self._identities = identities
        self._uploads = uploads
        self._manuscripts = manuscripts
        self._drafts = drafts
        self._copies = copies
        self._local = local
        self._clock = clock
        self.held_count = held.count

    def send(
        self,
        access: Access,
        composition: Composition,
        *,
        message_id: str | None = None,
        draft_id: str | None = None,
        send_at: datetime | None = None,
    ) -> StoredMessage:
        """Gives the writer's own copy, and removes the draft. Safe to repeat with one `message_id`."""
        mailbox, message_id = access.mailbox, message_id or new_id("msg")
        is_taken = message_id == draft_id or self._reader.find(mailbox, [message_id])
        if not self._records.behind(mailbox.id, [message_id]):
            if is_taken:
                raise Conflict("Another message has this id.", field="message_id")
            self._accept(access, composition, message_id, draft_id, self._when(send_at))
        for message in self._records.behind(mailbox.id, [message_id]):
            self._copies.file(mailbox, message)
            if copy := self._reader.find(mailbox, [message_id]).get(message_id):
                return copy
            raise Conflict("This message was handed in before, and has since been taken back or deleted.")
        raise Conflict("This draft has been sent already.", field="draft_id")

    def take_back(self, access: Access, message_id: str) -> StoredMessage:
        """Make a waiting or held message a draft again, and give the draft. Conflict once it has gone."""
        mailbox = access.mailbox
        found = self._records.behind(mailbox.id, [message_id])
        if not found:
            raise NotFound("outgoing message")
        with self._records.amend(self._copies.file(mailbox, found[0]).id) as amendment:
            message = amendment.message
            if message.stage in UNSENT:
                message.stage, message.reason = Stage.CANCELLED, "It was taken back."
                message.returned_id = message.message_id if message.submitted_as else new_id("msg")
                amendment.timers[TOPIC] = self._clock()
        if message.returned_id is None:
            raise Conflict(
                message.reason if message.stage is Stage.CANCELLED else "The message has already gone."
            )
        self._copies.withdraw(mailbox, message)
        return self._reader.message(mailbox, message.returned_id)

    def progress(self, mailbox: Mailbox, ids: Collection[str]) -> dict[str, Progress]:
        """Of those that were sent from here."""
        return {one.message_id: self._progress(mailbox, one) for one in self._records.behind(mailbox.id, ids)}

    def send_automatic(
        self,
        mailbox: Mailbox,
        message_id: str,
        sender: NamedAddress,
        to: str,
        subject: str,
        text: str,
        references: Sequence[str],
    ) -> None:
        """A reply that no person wrote (RFC 3834). It leaves no Sent copy and no report. Safe to repeat."""
        try:
            recipient, sender = normalise(to), NamedAddress(normalise(sender.address), sender.name)
        except BadAddress:  # A stranger chose it, and no one is there to be told.
            return
        outgoing_id, now = new_id("out"), self._clock()
        heading = Heading(
            f"{outgoing_id.partition('_')[2]}@{sender.domain}",
            now,
            sender,
            [NamedAddress(recipient)],
            subject,
            references=references,
            is_reply=True,
            auto_submitted="auto-replied",
        )
        message = Outgoing(
            id=outgoing_id,
            tenant_id=mailbox.tenant_id,
            mailbox_id=mailbox.id,
            message_id=message_id,
            source=self._contents.keep(mailbox, outgoing_id, compose(heading, content_of(text))),
            sender=sender,
            recipients=[recipient],
            subject=_one_line(subject),
            created_at=now,
            send_at=now,
            automatic=True,
            filed=True,
        )
        self._store(message, None)
        self._records.hurry(TOPIC, outgoing_id)

    def _accept(
        self,
        access: Access,
        composition: Composition,
        message_id: str,
        draft_id: str | None,
        send_at: datetime,
    ) -> None:
        mailbox, outgoing_id = access.mailbox, new_id("out")
        draft = self._drafts.find(mailbox, draft_id) if draft_id else None
        earlier = self._drafts.typed(mailbox, draft.id) if draft else None
        manuscript = self._manuscripts.take(mailbox, composition, earlier)
        people = self._identities.checked(mailbox, composition)
        self._senders.require(mailbox.tenant_id, people.sender)
        self._local.require_sends(mailbox.tenant_id, people.recipients)
        attached = self._uploads.get(mailbox, composition.attachment_ids)
        if sum(one.size for one in attached) > MAX_ATTACHMENT_BYTES:
            raise TooLarge(TOO_LARGE, field="attachment_ids")
        raw = self._manuscripts.write(mailbox, outgoing_id, send_at, manuscript, people, attached)
        if len(raw) > MAX_MESSAGE_BYTES:
            raise TooLarge(f"A message can be {MAX_MESSAGE_BYTES // 2**20} MB as it is sent.")
        if not self._reader.has_room(mailbox, len(raw) - (draft.source.size if draft else 0)):
            raise Conflict(FULL)
        message = Outgoing(
            id=outgoing_id,
            tenant_id=mailbox.tenant_id,
            mailbox_id=mailbox.id,
            message_id=message_id,
            source=self._contents.keep(mailbox, outgoing_id, raw),
            sender=people.sender,
            recipients=people.recipients,
            subject=_one_line(composition.subject),
            created_at=self._clock(),
            send_at=send_at,
            bcc=people.bcc,
            attachment_ids=[one.id for one in attached],
            draft_id=draft_id or None,
            original_id=manuscript.original_id,
            forwards=bool(composition.forwards),
            member_id=access.user.id if mailbox.shared else None,
            written_by=access.user.named_address if mailbox.shared else None,
        )
        self._store(message, manuscript)

    def _store(self, message: Outgoing, manuscript: Manuscript | None) -> None:
        with self._stores.database.write() as connection:
            self._uploads.note_use(connection, message.attachment_ids, spent=True)
            is_new = self._records.insert(connection, message, manuscript)
        if not is_new:
            self._contents.release(message.tenant_id, message.source)

    def _when(self, send_at: datetime | None) -> datetime:
        now = self._clock()
        if send_at and send_at.tzinfo is None:
            raise Invalid("Give the time with its zone.", field="send_at")
        if send_at and send_at > now + LONGEST_WAIT:
            raise Invalid("Choose a time in the next year.", field="send_at")
        return max(now, send_at or now)

    def _progress(self, mailbox: Mailbox, message: Outgoing) -> Progress:
        stage, reason = message.stage, message.reason
        if stage in UNSENT and message.filed and self._copies.is_thrown_away(mailbox, message):
            stage, reason = Stage.CANCELLED, THROWN_AWAY
        entries = self._stores.deliveries.read(message.id) if stage is Stage.RELEASED else {}
        otherwise = State.CANCELLED if stage is Stage.CANCELLED else State.QUEUED
        everyone = (entries.get(address) or Delivery(address, otherwise) for address in message.recipients)
        return Progress(
            stage, message.send_at, reason, [Recipient(one.address, one.state, one.reply) for one in everyone]
        )


def _one_line(subject: str) -> str:
    return " ".join(subject.replace("\0", " ").split())

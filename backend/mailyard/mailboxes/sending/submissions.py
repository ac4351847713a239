"""Mail that a mail client wrote. Once it is stored, it goes the way of webmail's."""

from collections.abc import Sequence
from contextlib import suppress

from mailyard.clock import Clock
from mailyard.delivery.gates import Senders
from mailyard.errors import Conflict, Invalid, Refusal
from mailyard.ids import new_id
from mailyard.mail.addresses import NamedAddress, readable
from mailyard.mail.mime import parse
from mailyard.mail.submitted import prepare
from mailyard.mailboxes.contents import Contents
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.model import Access, Mailbox
from mailyard.mailboxes.reader import Reader
from mailyard.mailboxes.sending.copies import Copies
from mailyard.mailboxes.sending.local import LocalPost
from mailyard.mailboxes.sending.model import MAX_SUBJECT
from mailyard.mailboxes.sending.outgoing import Outgoing, Records
from mailyard.mailboxes.sending.people import Identities
from mailyard.mailboxes.sending.uploads import FULL
from mailyard.stores.database import Database


class Submissions:
    def __init__(
        self,
        database: Database,
        records: Records,
        directory: Directory,
        reader: Reader,
        contents: Contents,
        senders: Senders,
        identities: Identities,
        copies: Copies,
        local: LocalPost,
        clock: Clock,
    ) -> None:
        self._database = database
        self._records = records
        self._directory = directory
        self._reader = reader
        self._contents = contents
        self._senders = senders
        self._identities = identities
        self._copies = copies
        self._local = local
        self._clock = clock

    def mailbox_for(self, access: Access, sender: NamedAddress) -> Mailbox:
        """The one of the user's that may send as this address. Raises Invalid."""
        for mailbox in dict.fromkeys(
            [access.mailbox, access.user, *self._directory.shared_with(access.user)]
        ):
            if self._identities.own(mailbox, [sender.address]):
                self._senders.require(mailbox.tenant_id, sender)
                return mailbox
        raise Invalid(f"This mailbox cannot send as {readable(sender.address)}.", field="from")

    def accept(self, access: Access, mail_from: str, recipients: Sequence[str], data: bytes) -> str:
        """Gives the id of the writer's copy. Recipients are in normal form, each once."""
        outgoing_id, now = new_id("out"), self._clock()
        submitted = prepare(data, mail_from, unique := outgoing_id.partition("_")[2], now)
        mailbox = self.mailbox_for(access, submitted.author)
        self._local.require_sends(mailbox.tenant_id, recipients)
        if not self._reader.has_room(mailbox, len(submitted.raw)):
            raise Conflict(FULL)
        parsed = parse(submitted.raw)
        named = {one.address for one in (*parsed.to, *parsed.cc)}
        message = Outgoing(
            id=outgoing_id,
            tenant_id=mailbox.tenant_id,
            mailbox_id=mailbox.id,
            message_id=new_id("msg"),
            source=self._contents.keep(mailbox, outgoing_id, submitted.raw),
            sender=submitted.author,
            recipients=recipients,
            subject=" ".join(parsed.subject[:MAX_SUBJECT].split()),
            created_at=now,
            send_at=now,
            bcc=[NamedAddress(one) for one in recipients if one not in named],
            member_id=access.user.id if mailbox.shared else None,
            written_by=access.user.named_address if mailbox.shared else None,
            submitted_as=parsed.message_id or unique,
        )
        with self._database.write() as connection:
            self._records.insert(connection, message, None)
        with suppress(Refusal):  # It will go now, so the client must not try again. The role files it.
            self._copies.file(mailbox, message)
        return message.message_id

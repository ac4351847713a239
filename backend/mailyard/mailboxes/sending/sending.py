"""The parts of sending, wired together."""

from mailyard.accounts.allowance import Allowance
from mailyard.clock import Clock
from mailyard.delivery.events import Announcer
from mailyard.delivery.gates import Senders
from mailyard.delivery.letters import Letters
from mailyard.mailboxes.contents import Contents
from mailyard.mailboxes.directory.aliases import Aliases
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.directory.routes import Routes
from mailyard.mailboxes.reader import Reader
from mailyard.mailboxes.screening.screening import Screening
from mailyard.mailboxes.sending.answers import Answers
from mailyard.mailboxes.sending.clearance import Clearance
from mailyard.mailboxes.sending.copies import Copies
from mailyard.mailboxes.sending.courier import Courier
from mailyard.mailboxes.sending.drafts import Drafts
from mailyard.mailboxes.sending.held import HeldMail
from mailyard.mailboxes.sending.local import LocalPost
from mailyard.mailboxes.sending.manuscripts import Manuscripts
from mailyard.mailboxes.sending.notices import Notices
from mailyard.mailboxes.sending.outbox import Outbox
from mailyard.mailboxes.sending.outgoing import Records
from mailyard.mailboxes.sending.people import Identities
from mailyard.mailboxes.sending.source import PersonalSource
from mailyard.mailboxes.sending.submissions import Submissions
from mailyard.mailboxes.sending.uploads import Uploads
from mailyard.mailboxes.writer import Writer
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores
from mailyard.stores.bus import Message


class Sending:
    def __init__(
        self,
        stores: Stores,
        directory: Directory,
        aliases: Aliases,
        routes: Routes,
        reader: Reader,
        writer: Writer,
        contents: Contents,
        screening: Screening,
        senders: Senders,
        allowance: Allowance,
        letters: Letters,
        events: Announcer,
        settings: Settings,
        clock: Clock,
    ) -> None:
        database = stores.database
        self._directory = directory
        self._records = records = Records(stores, clock)
        self.identities = identities = Identities(aliases, routes)
        self.uploads = uploads = Uploads(database, stores.blobs, directory, reader, clock)
        manuscripts = Manuscripts(reader, contents, uploads)
        answers = Answers(reader, contents, uploads, identities)
        self.drafts = drafts = Drafts(
            stores, directory, reader, writer, contents, uploads, manuscripts, answers, clock
        )
        copies = Copies(records, stores.blobs, reader, writer, contents, drafts, clock)
        self.held = held = HeldMail(database, records, directory, contents, copies, clock)
        local = LocalPost(stores, routes, reader, contents, senders, allowance, settings.mail_host, clock)
        self.outbox = Outbox(
            stores,
            records,
            reader,
            contents,
            senders,
            identities,
            uploads,
            manuscripts,
            drafts,
            copies,
            held,
            local,
            clock,
        )
        self.submissions = Submissions(
            database, records, directory, reader, contents, senders, identities, copies, local, clock
        )
        clearance = Clearance(
            database,
            records,
            directory,
            contents,
            screening,
            copies,
            local,
            settings.mailbox_daily_limit,
            clock,
        )
        notices = Notices(stores, routes, local, letters, settings)
        self._courier = Courier(
            records, stores.deliveries, directory, copies, clearance, local, notices, events, clock
        )
        self.source = PersonalSource(stores, records, senders.trails, events, clock)

    def handle(self, message: Message) -> None:
        """A message on the outbox's topic."""
        if not message.body:
            self._courier.advance(message.key)
        elif mailbox := self._directory.find(message.body.decode()):
            self.drafts.fill(mailbox, message.key.removeprefix(f"{mailbox.id} "))

    def holds(self, holder_id: str) -> bool:
        """Whether an upload (`upl_…`) or an outgoing message (`out_…`) with this id still needs its blob."""
        if holder_id.startswith("upl_"):
            return self.uploads.holds(holder_id)
        message = self._records.find(holder_id)
        return message is not None and not message.finished

    def sweep(self) -> None:
        self.drafts.sweep()
        self.uploads.sweep()
        self._records.sweep()

"""Hosted mail: a person's own mailbox, and the messages from or to them in other mailboxes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from msgspec import json
from sqlalchemy import select

from mailyard.errors import NotFound
from mailyard.mailboxes.arrivals import Arrival
from mailyard.mailboxes.contents import Contents
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.directory.tables import aliases, mailboxes
from mailyard.mailboxes.erasure import erase
from mailyard.mailboxes.model import Mailbox
from mailyard.mailboxes.preferences.tables import vacation_replies
from mailyard.mailboxes.screening.tables import listed_senders, quarantined
from mailyard.mailboxes.search.search import MailSearch
from mailyard.mailboxes.sending.outgoing import Outgoing
from mailyard.mailboxes.sending.tables import drafts, outgoing, uploads
from mailyard.mailboxes.writer import Writer
from mailyard.privacy.case import AnyRow, Case, File, Records, pages, read
from mailyard.privacy.subjects import Subject
from mailyard.stores.adapters import Stores
from mailyard.stores.jobs.queue import Job
from mailyard.stores.mailboxes import MailStore
from mailyard.stores.mailboxes.records import Folder, Role, Source, StoredMessage

_MAY_HAVE_BCC = (Role.SENT, Role.DRAFTS, Role.SCHEDULED)
_REPORTERS = ("mailer-daemon@", "postmaster@")
_REPORT_BYTES = 64 * 1024
_SUMMARISED = 20
"""A summary names no more recipients than this."""


@dataclass(frozen=True, eq=False)
class HostedMail:
    stores: Stores
    directory: Directory
    writer: Writer
    contents: Contents
    search: MailSearch

    def accounts(self, case: Case) -> Records:
        query = select(mailboxes.c.address, mailboxes.c.name, mailboxes.c.created_at)
        return read(self.stores.database, query.where(mailboxes.c.id.in_(case.subject.mailbox_ids)))

    def files(self, case: Case) -> Iterator[File]:
        for mailbox in mailboxes_of(self.stores, self.directory, case.tenant_id, case.checkpoint):
            own = mailbox.id in case.subject.mailbox_ids
            if not (case.mailbox if own else case.correspondence):
                continue
            for folder, some in walk(self.stores.mail, mailbox, case.checkpoint):
                place = f"mailbox/{_file_name(folder)}" if own else "correspondence"
                for one in some if own else self._about(case.subject, mailbox, folder, some):
                    if own or not one.is_draft:
                        yield from self._file(case, f"{place}/{mailbox.id}-{one.id}.eml", one.source)
        for row, arrival in self._quarantined(case):
            yield from self._file(case, f"quarantine/{row.id}.eml", arrival.source)

    def erase_mailbox(self, case: Case) -> None:
        if not case.mailbox:
            return
        for mailbox_id in case.subject.mailbox_ids:
            self._release_files(case.tenant_id, mailbox_id)
            with suppress(NotFound):
                self.directory.delete(case.tenant_id, mailbox_id)
            erase(
                self.stores.mail,
                self.contents,
                self.search,
                Job(mailbox_id, case.tenant_id, 1, case.checkpoint),
            )
        theirs = aliases.delete().filter_by(tenant_id=case.tenant_id)
        with self.stores.database.write() as connection:
            connection.execute(theirs.where(aliases.c.address.in_(case.subject.emails)))

    def erase_quarantined(self, case: Case) -> None:
        for row, arrival in self._quarantined(case):
            self.contents.release(case.tenant_id, arrival.source)
            with self.stores.database.write() as connection:
                connection.execute(quarantined.delete().filter_by(id=row.id))

    def erase_correspondence(self, case: Case) -> None:
        if not (case.correspondence and case.subject.emails):
            return
        emails = case.subject.emails
        for mailbox in mailboxes_of(self.stores, self.directory, case.tenant_id, case.checkpoint, case.after):
            if mailbox.id in case.subject.mailbox_ids:
                continue
            for folder, some in walk(self.stores.mail, mailbox, case.checkpoint):
                if ids := [one.id for one in self._about(case.subject, mailbox, folder, some)]:
                    self.writer.remove(mailbox, ids)
            self.search.settle(mailbox)
            typed = read(
                self.stores.database, select(drafts.c.id, drafts.c.typed).filter_by(mailbox_id=mailbox.id)
            )
            named = [one["id"] for one in typed if case.subject.is_in(one["typed"])]
            gone = set(named) - self.stores.mail.messages(mailbox.id, named).keys()
            with self.stores.database.write() as connection:
                for column, values in (
                    (drafts.c.id, gone),
                    (vacation_replies.c.correspondent, emails),
                    (listed_senders.c.pattern, emails),
                ):
                    connection.execute(
                        column.table.delete().filter_by(mailbox_id=mailbox.id).where(column.in_(values))
                    )
            case.reached(mailbox.id)

    def _about(
        self, subject: Subject, mailbox: Mailbox, folder: Folder, messages: Sequence[StoredMessage]
    ) -> Iterator[StoredMessage]:
        """From them, to them, or a report on mail to them. It is read only if its summary cannot tell."""
        for message in messages:
            summary = message.summary
            people = [summary.sender, message.notes.written_by, *summary.to, *summary.cc]
            is_report = not summary.sender or summary.sender.address.startswith(_REPORTERS)
            is_cut = max(len(summary.to), len(summary.cc)) >= _SUMMARISED
            own = folder.role in _MAY_HAVE_BCC or (
                summary.sender and summary.sender.address == mailbox.address
            )
            if any(one and one.address in subject.emails for one in people):
                yield message
            elif is_report:
                with (
                    suppress(NotFound),
                    closing(self.contents.open(mailbox.tenant_id, message.source)) as raw,
                ):
                    if subject.is_in(raw.read(0, _REPORT_BYTES)):
                        yield message
            elif is_cut or own:
                with suppress(NotFound):
                    parsed = self.contents.parsed(mailbox.tenant_id, message.source)
                    if any(one.address in subject.emails for one in (*parsed.to, *parsed.cc, *parsed.bcc)):
                        yield message

    def _quarantined(self, case: Case) -> Iterator[tuple[AnyRow, Arrival]]:
        """It is in nobody's mailbox yet, so what they sent is always covered."""
        query = select(quarantined).filter_by(tenant_id=case.tenant_id)
        for rows in pages(self.stores.database, query, quarantined.c.id, case.checkpoint):
            for row in rows:
                arrival = json.decode(row.arrival, type=Arrival)
                own = case.mailbox and row.mailbox_id in case.subject.mailbox_ids
                if own or case.subject.is_in(f"{row.sender} {arrival.mail_from}"):
                    yield row, arrival

    def _file(self, case: Case, name: str, source: Source) -> Iterator[File]:
        try:
            blocks = self.contents.blocks(case.tenant_id, source)
        except NotFound:
            return  # It has been deleted since it was listed.
        yield name, blocks

    def _release_files(self, tenant_id: str, mailbox_id: str) -> None:
        """Their rows go with the mailbox, and the collector would take a day to find the pins."""
        database = self.stores.database
        for row in read(database, select(uploads.c.digest, uploads.c.pin).filter_by(mailbox_id=mailbox_id)):
            self.stores.blobs.unpin(tenant_id, row["digest"], pin=row["pin"])
        for row in read(database, select(outgoing.c.record).filter_by(mailbox_id=mailbox_id, finished=False)):
            self.contents.release(tenant_id, json.decode(row["record"], type=Outgoing).source)


def mailboxes_of(
    stores: Stores, directory: Directory, tenant_id: str, checkpoint: Callable[[], None], after: str = ""
) -> Iterator[Mailbox]:
    query = select(mailboxes.c.id).filter_by(tenant_id=tenant_id)
    for rows in pages(stores.database, query, mailboxes.c.id, checkpoint, after):
        yield from filter(None, (directory.find(row.id) for row in rows))


def walk(
    store: MailStore, mailbox: Mailbox, checkpoint: Callable[[], None]
) -> Iterator[tuple[Folder, list[StoredMessage]]]:
    for folder in store.state(mailbox.id).folders.values():
        after_uid = 0
        while folder.total and (some := store.by_uid(mailbox.id, folder.id, after_uid, 200)):
            checkpoint()
            yield folder, some
            after_uid = some[-1].uid


def _file_name(folder: Folder) -> str:
    """One level, with nothing that could lead out of the archive."""
    return "".join(one if one.isalnum() or one in " -" else "_" for one in folder.name)

"""What a mail client does to messages. It names each by its mark: one that has left that UID is spared."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from dataclasses import replace as with_fields
from datetime import datetime
from functools import partial
from typing import NamedTuple

import structlog
from msgspec.structs import replace

from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid, NotFound, Refusal, Unavailable
from mailyard.ids import new_id
from mailyard.mailboxes.contents import Contents, new_pin
from mailyard.mailboxes.model import Mailbox
from mailyard.mailboxes.reader import Reader
from mailyard.mailboxes.revision import Revision
from mailyard.mailboxes.summaries import identified, storable_time, summarise
from mailyard.mailboxes.syncing.flags import Flagging, How, spelt_for
from mailyard.mailboxes.syncing.stand_ins import stand_in_for
from mailyard.mailboxes.writer import NewMessage, Writer, discard, in_commits, moved
from mailyard.stores.blobs import Blobs, Deposit
from mailyard.stores.blobs.draft import Draft
from mailyard.stores.mailboxes.records import DELETED, Folder, Mark, Role, Source, StoredMessage, Summary

"""A date outside these is a client's slip, and would overflow in some reader's time zone."""

log = structlog.get_logger()


class OverQuota(Refusal):
    def __init__(self) -> None:
        super().__init__("The mailbox is full.")


class Gone(Refusal):
    def __init__(self) -> None:
        super().__init__("Some of those messages have been deleted.")


@dataclass(frozen=True, slots=True)
class Place:
    mailbox: Mailbox
    folder: Folder


class Outcome(NamedTuple):
    before: Mark
    after: Mark


class Filing:
    def __init__(
        self, blobs: Blobs, contents: Contents, reader: Reader, writer: Writer, clock: Clock
    ) -> None:
        self._blobs = blobs
        self._contents = contents
        self._reader = reader
        self._writer = writer
        self._clock = clock

    def admit(self, to: Place, size: int) -> None:
        """Refuses if that many bytes cannot be put there."""
        _require_open(to.folder)
        if not self._reader.has_room(to.mailbox, size):
            raise OverQuota
        self._reader.require_storage(to.mailbox, size)

    def append(self, to: Place, draft: Draft, flags: Collection[str], at: datetime | None) -> StoredMessage:
        """File an upload, byte for byte. The caller closes the draft."""
        if not draft.size:
            raise Invalid("The message is empty.")
        self.admit(to, draft.size)
        message_id, spelt = new_id("msg"), spelt_for(to.folder, flags)
        source = Source(draft.digest, draft.size, new_pin(to.mailbox.id, message_id))
        self._blobs.keep([Deposit(draft, to.mailbox.tenant_id, [source.pin])])
        summary = self._summary(to, source)
        at = storable_time(at) if at else self._clock()
        new = NewMessage(message_id, source, summary, at, to.folder.id, spelt, sent_once=True)
        return self._writer.add(to.mailbox, [new])[0]

    def flag(self, place: Place, marks: Sequence[Mark], flagging: Flagging) -> list[Outcome]:
        """Gives those that are still there, changed or not."""

        def plan(some: Sequence[Mark], revision: Revision) -> list[Outcome]:
            wanted, limit, outcomes = flagging, flagging.unchanged_since, []
            if wanted.how is not How.REMOVE:
                wanted = with_fields(wanted, flags=spelt_for(revision.folder(place.folder.id), wanted.flags))
            for old in _still_there(place, some, revision.messages([one.id for one in some]).values()):
                flags = (
                    wanted.applied_to(old.flags) if limit is None or old.change_seq <= limit else old.flags
                )
                outcomes.append(Outcome(Mark.of(old), Mark.of(revision.put(old, replace(old, flags=flags)))))
            return outcomes

        return [
            one
            for some in in_commits(marks)
            for one in self._writer.revise(place.mailbox, partial(plan, some))
        ]

    def expunge(self, place: Place, marks: Sequence[Mark]) -> None:
        """Those of them that have \\Deleted at the moment of the commit."""

        def plan(some: Sequence[Mark], revision: Revision) -> None:
            found = _still_there(place, some, revision.messages([one.id for one in some]).values())
            discard(revision, [one for one in found if DELETED in one.flags])

        for some in in_commits([one for one in marks if DELETED in one.flags]):
            self._writer.revise(place.mailbox, partial(plan, some))

    def copy(self, place: Place, marks: Sequence[Mark], to: Place) -> list[Outcome]:
        """All of them, or none (RFC 3501 6.4.7). The copies share their originals' blobs."""
        outcomes: list[Outcome] = []
        made: list[str] = []
        try:
            for some in in_commits(marks):
                found = self._reader.find(place.mailbox, [one.id for one in some]).values()
                if len(originals := _still_there(place, some, found)) < len(some):
                    raise Gone
                self.admit(to, sum(one.source.size for one in originals))
                copies = [self._copy_of(one, to) for one in originals]
                made += [one.id for one in copies]
                added = self._writer.add(to.mailbox, copies)
                outcomes += [Outcome(old, Mark.of(new)) for old, new in zip(some, added, strict=True)]
        except Refusal:
            with suppress(Unavailable):
                self._writer.remove(to.mailbox, made)
            raise
        return outcomes

    def move(self, place: Place, marks: Sequence[Mark], to: Place) -> list[Outcome]:
        """Within a mailbox each keeps its id, and Junk teaches the filter."""

        def plan(some: Sequence[Mark], revision: Revision) -> list[Outcome]:
            target = revision.folder(to.folder.id)
            return [
                Outcome(Mark.of(old), Mark.of(revision.put(old, moved(old, target.id), anew=True)))
                for old in _still_there(place, some, revision.messages([one.id for one in some]).values())
            ]

        _require_open(to.folder)
        within = to.mailbox.id == place.mailbox.id
        if place.folder.role is Role.SCHEDULED and not (within and to.folder.role is Role.TRASH):
            raise Conflict("A message that is waiting to be sent stays in Scheduled. Delete it to cancel it.")
        if within:
            return [
                one
                for some in in_commits(marks)
                for one in self._writer.revise(to.mailbox, partial(plan, some))
            ]
        outcomes = self.copy(place, marks, to)
        self._writer.remove(place.mailbox, [one.id for one in marks], only_in=place.folder.id)
        return outcomes

    def _copy_of(self, original: StoredMessage, to: Place) -> NewMessage:
        copy_id = new_id("msg")
        source = replace(original.source, pin=new_pin(to.mailbox.id, copy_id))
        try:
            self._blobs.pin(to.mailbox.tenant_id, source.digest, [source.pin])
        except NotFound:
            raise Gone from None
        notes = replace(original.notes, snoozed_until=None)
        return NewMessage(
            copy_id, source, original.summary, original.received_at, to.folder.id, original.flags, notes
        )

    def _summary(self, to: Place, source: Source) -> Summary:
        try:
            message = self._contents.parsed(to.mailbox.tenant_id, source)
            summary = summarise(identified(message, source))
            if message.message_id or to.folder.role is not Role.SENT:
                return summary
            ours = stand_in_for(self._reader, self._contents, to.mailbox, source, summary)
            return replace(summary, thread_keys=ours.summary.thread_keys) if ours else summary
        except (Unavailable, OSError):
            raise
        except Exception:  # A fault of ours must not keep someone's mail out.
            log.exception("an uploaded message could not be read", digest=source.digest)
            return Summary()


def _require_open(folder: Folder) -> None:
    if folder.role and not folder.role.standard:  # It would wait there with no time to leave at.
        raise Conflict(f"Only webmail can put a message in {folder.name}.")


def _still_there(
    place: Place, marks: Sequence[Mark], found: Collection[StoredMessage]
) -> list[StoredMessage]:
    by_uid = {one.uid: one for one in found if one.folder_id == place.folder.id}
    return [by_uid[one.uid] for one in marks if one.uid in by_uid]

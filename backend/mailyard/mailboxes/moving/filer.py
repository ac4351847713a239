"""Files imported mail in batches, straight through the writer, so no rule, reply or event follows.

A message's id is made from its bytes. That is what makes a repeat harmless, however much later it comes.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime

import structlog

from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid, Refusal, TooLarge
from mailyard.mail.mime import parse
from mailyard.mailboxes.contents import new_pin
from mailyard.mailboxes.folder_names import MAX_NAME, named
from mailyard.mailboxes.folders import add
from mailyard.mailboxes.model import Mailbox
from mailyard.mailboxes.moving.model import Found, Item, Skipped, Tally
from mailyard.mailboxes.moving.places import printable
from mailyard.mailboxes.reader import Reader
from mailyard.mailboxes.revision import Revision
from mailyard.mailboxes.summaries import identified, storable_time, summarise
from mailyard.mailboxes.syncing.flags import MAX_KEYWORDS, SYSTEM_FLAGS, spelt_for
from mailyard.mailboxes.writer import NewMessage, Writer
from mailyard.stores.blobs import Blobs, Deposit
from mailyard.stores.mailboxes.records import DRAFT, Folder, Notes, Role, Source, Summary

SKIPS_KEPT = 100
_BATCH, _BATCH_BYTES = 100, 8 * 2**20
_FLAG = re.compile(r"\\?[!#$&'+-\[^-z|~]+")  # An atom, or IMAP could not name it.

log = structlog.get_logger()


class Full(Conflict):
    def __init__(self) -> None:
        super().__init__("The mailbox is full. Make room, then import again to fetch the rest.")


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """What came before a fault in the source is still given."""
    batch: list[Item] = []
    size = 0
    try:
        for item in items:
            batch.append(item)
            size += len(item.raw) if isinstance(item, Found) else 0
            if len(batch) >= _BATCH or size >= _BATCH_BYTES:
                yield batch
                batch, size = [], 0
    except Refusal:
        yield batch
        raise
    yield batch


class Filer:
    def __init__(self, blobs: Blobs, reader: Reader, writer: Writer, clock: Clock) -> None:
        self._blobs = blobs
        self._reader = reader
        self._writer = writer
        self._clock = clock

    def file(self, mailbox: Mailbox, round_id: str, batch: Sequence[Item], tally: Tally) -> None:
        """Counts in `tally`. Raises Full once it has filed what fits."""
        found = [one for one in batch if isinstance(one, Found) and one.raw.strip()]
        skips = [one for one in batch if isinstance(one, Skipped)]
        skips += [
            Skipped(one.where, "It is empty.")
            for one in batch
            if isinstance(one, Found) and not one.raw.strip()
        ]
        fresh = self._fresh(mailbox, round_id, found)
        used, fitting = self._reader.state(mailbox).used_bytes, {}
        for message_id, (one, folder) in fresh.items():
            used += len(one.raw)
            if mailbox.quota_bytes is not None and used > mailbox.quota_bytes:
                break
            fitting[message_id] = (one, folder)
        if fitting:
            self._reader.require_storage(mailbox, sum(len(one.raw) for one, _ in fitting.values()))
        tally.added += self._add(mailbox, round_id, fitting)
        tally.duplicates += len(found) - len(fresh)
        tally.skipped += len(skips)
        shown = (Skipped(printable(one.where)[-300:], one.reason) for one in skips)
        tally.skips = (*tally.skips, *shown)[:SKIPS_KEPT]
        tally.position += len(batch)
        if len(fitting) < len(fresh):
            raise Full

    def _fresh(
        self, mailbox: Mailbox, round_id: str, found: Sequence[Found]
    ) -> dict[str, tuple[Found, Folder]]:
        """By id. What one round finds in two folders goes in both. What an earlier one brought stays put."""
        firsts = [_id(mailbox.id, one.raw) for one in found]
        copies = [
            _id(first, one.folder.casefold().encode(errors="replace"))
            for first, one in zip(firsts, found, strict=True)
        ]
        present = self._reader.find(mailbox, {*firsts, *copies, *(one.known_as for one in found)} - {""})
        fresh: dict[str, tuple[Found, Folder]] = {}
        folders: dict[str | Role, Folder] = {}
        for one, first, copy in zip(found, firsts, copies, strict=True):
            old = present.get(first)
            brought_by, _, brought_to = old.notes.import_id.partition(" ") if old else (round_id, "", "")
            if one.known_as in present or copy in present or brought_by != round_id:
                continue
            if one.folder not in folders:
                folders[one.folder] = self._folder(mailbox, one.folder)
            folder = folders[one.folder]
            homes = [old.folder_id, brought_to] if old else [fresh[first][1].id] if first in fresh else []
            if not homes:
                fresh[first] = (one, folder)
            elif folder.id not in homes and not one.if_nowhere_else:
                fresh[copy] = (one, folder)
        return fresh

    def _folder(self, mailbox: Mailbox, which: str | Role) -> Folder:
        def plan(revision: Revision) -> Folder:
            if isinstance(which, Role):
                return revision.folder(which)
            name = printable(which)[:MAX_NAME]
            with suppress(Invalid, Conflict):
                found = named(revision.state.folders.values(), name) or add(revision, name)
                if not found.role or found.role.standard:
                    return found
            return revision.folder(Role.ARCHIVE)

        return self._writer.revise(mailbox, plan)

    def _add(self, mailbox: Mailbox, round_id: str, fresh: dict[str, tuple[Found, Folder]]) -> int:
        messages, deposits = [], []
        keywords = {folder.id: set(dict(folder.keywords)) for _, folder in fresh.values()}
        with ExitStack() as drafts:
            for message_id, (one, folder) in fresh.items():
                draft = drafts.enter_context(closing(self._blobs.draft()))
                draft.write(one.raw)
                source = Source(draft.digest, draft.size, new_pin(mailbox.id, message_id))
                deposits.append(Deposit(draft, mailbox.tenant_id, [source.pin]))
                summary, dated = _read(one.raw, source)
                at = one.received_at or dated or self._clock()
                at = storable_time(at if at.tzinfo else at.replace(tzinfo=UTC))
                flags = _flags(one, folder, keywords[folder.id])
                notes = Notes(import_id=f"{round_id} {folder.id}")
                messages.append(NewMessage(message_id, source, summary, at, folder.id, flags, notes))
            if deposits:
                self._blobs.keep(deposits)
        return len(self._writer.add(mailbox, messages))


def _id(scope: str, content: bytes) -> str:
    return "msg_" + hashlib.sha256(scope.encode() + content).hexdigest()[:27]


def _read(raw: bytes, source: Source) -> tuple[Summary, datetime | None]:
    try:
        message = identified(parse(raw), source)
        return summarise(message), message.date
    except Exception:  # A fault of ours must not keep someone's mail out.
        log.exception("an imported message could not be read", digest=source.digest)
        return Summary(), None


def _flags(found: Found, folder: Folder, keywords: set[str]) -> frozenset[str]:
    """Those that the folder can take. It adds to `keywords`, the folder's."""
    flags = {DRAFT} if folder.role is Role.DRAFTS else set()
    for named_flag in filter(_FLAG.fullmatch, sorted(found.flags)):
        with suppress(Invalid, TooLarge):
            [flag] = spelt_for(folder, [named_flag])
            if flag not in SYSTEM_FLAGS and len(keywords) < MAX_KEYWORDS:
                keywords.add(flag)
            if flag in SYSTEM_FLAGS or flag in keywords:
                flags.add(flag)
    return frozenset(flags)

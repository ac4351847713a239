"""FETCH. However much is asked for, it holds one page of records and one block of one message."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache

import structlog

from mailyard.errors import NotFound
from mailyard.mailboxes.syncing.filing import Gone
from mailyard.mailboxes.syncing.flags import Flagging, How
from mailyard.stores.mailboxes.records import SEEN, Mark, StoredMessage
from mailyard_smtp.imap.client import Client
from mailyard_smtp.imap.messages.items import Item, read_items
from mailyard_smtp.imap.messages.opened import Opened
from mailyard_smtp.imap.replies import Bye, No, Replies
from mailyard_smtp.imap.syntax import Malformed, Scanner, SequenceSet, write
from mailyard_smtp.imap.view import RECENT

BLOCK = 128 * 1024
_PAGE = 500
_PAGE_OF_MARKS = 1000
_PAGE_TO_MARK_SEEN = 20
"""A client that hangs up leaves at most this many seen that it never got."""

log = structlog.get_logger()

Numbered = Sequence[tuple[int, Mark]]


@dataclass(slots=True)
class _Modifiers:
    changed_since: int | None = None
    vanished: bool = False


def fetch(client: Client, scanner: Scanner, *, by_uid: bool) -> Replies:
    wanted, items = scanner.space().sequence_set(), read_items(scanner.space())
    modifiers, view = _read_modifiers(scanner), client.view
    scanner.end()
    since = modifiers.changed_since
    if modifiers.vanished and not (by_uid and since is not None and client.enabled.qresync):
        raise Malformed("VANISHED is for UID FETCH with CHANGEDSINCE, once QRESYNC is enabled.")
    places = view.places(wanted, by_uid=by_uid)
    items += [Item(b"UID")] * by_uid + [Item(b"MODSEQ")] * (since is not None)
    if Item(b"MODSEQ") in items:
        yield from client.enable_condstore()
    answers = _Answers(client, items)
    if since is None:
        yield from answers.to(_pages(client, places, answers.page))
    else:
        if modifiers.vanished:
            yield from view.vanished_since(since, wanted)
        changed = _changed(client, wanted, since, by_uid=by_uid)
        yield from answers.to(changed[at : at + answers.page] for at in range(0, len(changed), answers.page))
    if answers.lost:
        raise No(b"CORRUPTION", "The content of a message is missing from the store.")
    if since is None and not by_uid and answers.count < sum(map(len, places)):
        raise Gone  # RFC 2180 4.1.2


def _read_modifiers(scanner: Scanner) -> _Modifiers:
    modifiers = _Modifiers()

    def read() -> None:
        if scanner.take(b"VANISHED"):
            modifiers.vanished = True
        else:
            modifiers.changed_since = scanner.expect(b"CHANGEDSINCE ").modseq()

    if scanner.take(b" "):
        scanner.listed(read)
    return modifiers


def _pages(client: Client, places: Sequence[range], size: int) -> Iterator[Numbered]:
    page: list[range] = []
    room = size
    for place in places:
        while place:
            page.append(place[:room])
            place, room = place[room:], room - len(page[-1])
            if not room:
                yield client.view.marks(page)
                page, room = [], size
    yield client.view.marks(page)


def _changed(client: Client, wanted: SequenceSet, since: int, *, by_uid: bool) -> Numbered:
    uids = client.view.uids
    changed = {
        mark.uid if by_uid else number: (number, mark) for number, mark in client.view.changed_since(since)
    }
    return [changed[one] for one in wanted.among(list(changed), uids[-1] if by_uid and uids else len(uids))]


class _Answers:
    def __init__(self, client: Client, items: Sequence[Item]) -> None:
        self.count = 0
        self.lost = False
        self._client = client
        self._view = client.view
        names = {item.name for item in items}
        self._uid, self._flags, self._modseq = b"UID" in names, b"FLAGS" in names, b"MODSEQ" in names
        self._items = list({(one.name, repr(one.window)): one for one in items if one.needs_message}.values())
        self._sets_seen = any(item.sets_seen for item in items) and not self._view.read_only
        self._written = cache(write.flags)
        self.page = _PAGE_TO_MARK_SEEN if self._sets_seen else _PAGE if self._items else _PAGE_OF_MARKS

    def to(self, pages: Iterator[Numbered]) -> Iterator[bytes]:
        for page in pages:
            if self._items:
                yield from self._with_messages(page)
            elif page:
                self.count += len(page)
                yield from self._view.vocabulary()
                yield b"".join([b"* %d FETCH (%b)\r\n" % (n, b" ".join(self._of_mark(m))) for n, m in page])

    def _of_mark(self, mark: Mark, *, changed: bool = False) -> list[bytes]:
        """Flags that the fetch has changed come unasked, and under CONDSTORE so do the other two."""
        view, unasked = self._view, changed and self._client.enabled.condstore
        found = [b"UID %d" % mark.uid] if self._uid or unasked else []
        if self._modseq or unasked:
            found.append(b"MODSEQ (%d)" % mark.change_seq)
        if self._flags or changed:
            if self._modseq or unasked or not self._client.enabled.condstore:
                view.told(mark)
            recent = view.recent and view.is_recent(mark.uid)
            found.append(b"FLAGS " + self._written(mark.flags | {RECENT} if recent else mark.flags))
        return found

    def _with_messages(self, page: Numbered) -> Iterator[bytes]:
        view = self._view
        found = {stored.uid: stored for stored in self._stored(page)}
        there = [(number, mark, stored) for number, mark in page if (stored := found.get(mark.uid))]
        seen = self._see([stored for _, _, stored in there if not stored.is_read]) if self._sets_seen else {}
        yield from view.vocabulary()
        for number, mark, stored in there:
            message = self._open(stored)
            try:
                yield from self._answer(number, seen.get(mark.uid, mark), mark.uid in seen, stored, message)
            except NotFound:
                self._miss(stored)
            finally:
                message.close()

    def _stored(self, page: Numbered) -> list[StoredMessage]:
        """Those still in the folder, and perhaps a few more. Neighbours are cheaper to read as a range."""
        reader, mailbox, folder_id = self._client.yard.reader, self._view.mailbox, self._view.place.folder.id
        if len(page) > 1 and page[-1][0] - page[0][0] == len(page) - 1:
            return reader.from_uid(mailbox, folder_id, page[0][1].uid, len(page))
        found = reader.find(mailbox, [mark.id for _, mark in page])
        return [stored for stored in found.values() if stored.folder_id == folder_id]

    def _see(self, unseen: Sequence[StoredMessage]) -> dict[int, Mark]:
        if not unseen:
            return {}
        with closing(self._open(unseen[0])) as first, suppress(NotFound):
            first.read(0, 1)  # If the blobs are down, this fails before anything counts as read.
        marks, flagging = list(map(Mark.of, unseen)), Flagging(How.ADD, frozenset([SEEN]))
        outcomes = self._client.services.filing.flag(self._view.place, marks, flagging)
        return {one.after.uid: one.after for one in outcomes}

    def _answer(
        self, number: int, mark: Mark, changed: bool, stored: StoredMessage, message: Opened
    ) -> Iterator[bytes]:
        """Nothing is given out while the response is short, so a failure until then is a plain refusal."""
        held = b"* %d FETCH (%b" % (number, b" ".join(self._of_mark(mark, changed=changed)))
        space, begun = b"" if held.endswith(b"(") else b" ", False
        try:
            for item in self._items:
                value = item.answer(stored, message)
                if isinstance(value, range):
                    held += b"%b%b {%d}\r\n" % (space, item.name, len(value))
                    for start in value[::BLOCK]:
                        if len(held) > BLOCK:
                            begun = True
                            yield held
                            held = b""
                        held += write.without_nul(message.read(start, min(start + BLOCK, value.stop)))
                else:
                    held += b"%b%b %b" % (space, item.name, value)
                if len(held) > BLOCK:
                    begun = True
                    yield held
                    held = b""
                space = b" "
        except Exception as error:
            if not begun:
                raise
            log.warning("a message could not be read to its end", message=stored.id, exc_info=error)
            raise Bye from error
        self.count += 1
        yield held + b")\r\n"

    def _open(self, stored: StoredMessage) -> Opened:
        return Opened(self._client.yard.contents, self._view.mailbox.tenant_id, stored)

    def _miss(self, stored: StoredMessage) -> None:
        """Nearly always it was deleted a moment ago."""
        now = self._client.yard.reader.find(self._view.mailbox, [stored.id]).get(stored.id)
        if now and now.source == stored.source:
            log.error("a message has no blob", message=stored.id, digest=stored.source.digest)
            self.lost = True

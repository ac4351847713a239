"""The selected folder, as one client has been told of it.

Sequence numbers move only in `updates`. Until then a message that another session has expunged keeps its
number, and has no mark (RFC 2180 4). Between commands a view holds UIDs alone, and mostly shares those.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from mailyard.batches import batched
from mailyard.mailboxes.model import Mailbox
from mailyard.mailboxes.syncing.filing import Outcome, Place
from mailyard.mailboxes.syncing.flags import SYSTEM_FLAGS
from mailyard.mailboxes.syncing.rolls import Roll
from mailyard.stores.mailboxes.records import Mark
from mailyard_smtp.imap.replies import Bye, Status
from mailyard_smtp.imap.services import Services
from mailyard_smtp.imap.syntax import Malformed, SequenceSet, write

RECENT = "\\Recent"
_RECENT_RUNS = 20
_UIDS_A_LINE = 500


@dataclass(slots=True)
class Enabled:
    condstore: bool = False
    qresync: bool = False


class View:
    def __init__(
        self, services: Services, place: Place, at: int, enabled: Enabled, *, read_only: bool
    ) -> None:
        """`at` is the mailbox's change_seq in the state that `place` is from."""
        self.place = place
        self.read_only = read_only
        self.uid_next = place.folder.uid_next
        self.modseq = place.folder.change_seq
        """The client has been told of all up to this change, expunges too."""
        self.recent: list[range] = []
        self._services = services
        self._enabled = enabled
        self._opened_at = at
        self._flags_told_to = self.modseq
        self._told: dict[int, int] = {}
        self._keywords: frozenset[str] = frozenset()
        self._uids: array[int] | None = None
        self._roll: Roll | None = None
        self._claim_recent()

    @property
    def mailbox(self) -> Mailbox:
        return self.place.mailbox

    @property
    def roll(self) -> Roll:
        """The folder as it is now, read once for a command. It may have messages that `uids` lacks."""
        if self._roll is None:
            self._look()
            self._roll = self._services.rolls.of(self.mailbox.id, self.place.folder)
        return self._roll

    @property
    def uids(self) -> "array[int]":
        """Message n has `uids[n - 1]`. SELECT does without them, so they are worked out backwards."""
        if self._uids is None:
            roll = self.roll
            known = roll.uids if roll.uid_next == self.uid_next else roll.uids[: self._known(roll)]
            gone = [uid for uid in self._expunged(self._opened_at) if uid < self.uid_next]
            self._uids = array("I", sorted({*known, *gone})) if gone else known
        return self._uids

    def number(self, uid: int) -> int:
        return bisect_left(self.uids, uid) + 1

    def places(self, wanted: SequenceSet, *, by_uid: bool) -> list[range]:
        """Indices into `uids`."""
        if by_uid:
            return wanted.places(self.uids)
        if wanted.highest > len(self.uids) or not self.uids:
            raise Malformed("There is no message with that number.")
        return wanted.places(range(1, len(self.uids) + 1))

    def marks(self, places: Iterable[range]) -> list[tuple[int, Mark]]:
        """Each with its sequence number. Those that have been expunged are left out."""
        uids, roll = self.uids, self.roll
        if self._known(roll) == len(uids):
            return [
                pair for one in places for pair in enumerate(roll.marks[one.start : one.stop], one.start + 1)
            ]
        return [(at + 1, mark) for one in places for at in one if (mark := roll.find(uids[at]))]

    def changed_since(self, modseq: int) -> list[tuple[int, Mark]]:
        """Its cost follows the changes, and not the folder."""
        return [
            (self.number(one.uid), one) for one in self.roll.changed_since(modseq) if one.uid < self.uid_next
        ]

    def vanished_since(self, modseq: int, among: SequenceSet) -> Iterator[bytes]:
        """VANISHED (EARLIER). One that still has a number here is left for `updates` (RFC 7162 3.2.10)."""
        gone = among.among(self._expunged(modseq), self.uid_next - 1)
        unknown = [uid for uid in gone if uid < self.uid_next and self.number(uid) == self.number(uid + 1)]
        return _vanished(b"(EARLIER) ", unknown)

    def is_recent(self, uid: int) -> bool:
        return any(uid in run for run in self.recent)

    def told(self, mark: Mark) -> None:
        """Call when a response has shown these flags, so that `updates` does not repeat them."""
        if mark.change_seq > self._flags_told_to:
            self._told[mark.uid] = mark.change_seq

    def foresaw(self, outcome: Outcome) -> bool:
        """Whether the client knew the flags that its own change began with."""
        before = outcome.before
        return before.change_seq <= self._told.get(before.uid, self._flags_told_to)

    def flags_response(self, mark: Mark, *, flags: bool = True) -> bytes:
        self.told(mark)
        items = [b"UID %d" % mark.uid]
        if flags:
            items.append(
                b"FLAGS " + write.flags(mark.flags | {RECENT} if self.is_recent(mark.uid) else mark.flags)
            )
        if self._enabled.condstore:
            items.append(b"MODSEQ (%d)" % mark.change_seq)
        return b"* %d FETCH %b\r\n" % (self.number(mark.uid), write.listed(items))

    def vocabulary(self, more: Iterable[str] = (), *, always: bool = False) -> Iterator[bytes]:
        """FLAGS and PERMANENTFLAGS, if a keyword is new to the client."""
        now = {*dict(self.place.folder.keywords), *more}.difference(SYSTEM_FLAGS)
        if always or not now <= self._keywords:
            self._keywords = frozenset(now)
            names = write.flags([*SYSTEM_FLAGS, *self._keywords])
            lasting = b"()" if self.read_only else names[:-1] + b" \\*)"
            yield b"* FLAGS %b\r\n" % names
            yield Status("These can be changed.", b"PERMANENTFLAGS " + lasting).line()

    def updates(self, *, expunges: bool = True) -> list[bytes]:
        """What has happened since the client was last told. If a store fails, nothing counts as told."""
        self._look()
        if self.place.folder.change_seq <= self.modseq:
            return []
        self._roll = roll = self._services.rolls.of(self.mailbox.id, self.place.folder)
        uids, known = self.uids, self._known(roll)
        lines, withheld = list(self.vocabulary()), known < len(uids) and not expunges
        if known < len(uids) and expunges:
            lines += self._expunges(sorted(set(uids).difference(roll.uids)))
        self._uids = uids + roll.uids[known:] if withheld else roll.uids
        for mark in roll.changed_since(self._flags_told_to):
            news = self._told.get(mark.uid, 0) < mark.change_seq <= roll.change_seq
            if news and mark.uid < self.uid_next:
                lines.append(self.flags_response(mark))
        self._told = {uid: seq for uid, seq in self._told.items() if seq > roll.change_seq}
        self._flags_told_to, self.uid_next = roll.change_seq, roll.uid_next
        if known < len(roll.uids):
            self._claim_recent()
            recent = sum(self.number(run.stop) - self.number(run.start) for run in self.recent)
            lines.append(b"* %d EXISTS\r\n* %d RECENT\r\n" % (len(self._uids), recent))
        if not withheld:
            self.modseq = roll.change_seq
        elif self._enabled.qresync:  # Or the client would resume from past the expunges (RFC 7162 3.2).
            lines.append(self.highest_modseq().line())
        return lines

    def highest_modseq(self) -> Status:
        return Status(code=b"HIGHESTMODSEQ %d" % self.modseq)

    def rest(self) -> None:
        """At the end of a command."""
        self._roll = None

    def _look(self) -> None:
        folder = self._services.yard.reader.state(self.mailbox).folder(self.place.folder.id)
        if folder is None:
            raise Bye("The selected folder has been deleted.")  # RFC 2180 3.3
        self.place = Place(self.mailbox, folder)

    def _known(self, roll: Roll) -> int:
        return bisect_left(roll.uids, self.uid_next)

    def _expunged(self, after_seq: int) -> list[int]:
        return self._services.yard.stores.mail.expunged(self.mailbox.id, self.place.folder.id, after_seq)

    def _expunges(self, gone: list[int]) -> Iterable[bytes]:
        if self._enabled.qresync:
            return _vanished(b"", gone)
        return [b"* %d EXPUNGE\r\n" % self.number(uid) for uid in reversed(gone)]

    def _claim_recent(self) -> None:
        run = self._services.recents.unclaimed(self.place.folder.id, self.uid_next, claim=not self.read_only)
        if run and self.recent and run.start <= self.recent[-1].stop:
            self.recent[-1] = range(self.recent[-1].start, run.stop)
        elif run:
            self.recent = [*self.recent[-_RECENT_RUNS:], run]


def _vanished(when: bytes, uids: list[int]) -> Iterator[bytes]:
    for some in batched(uids, _UIDS_A_LINE):
        yield b"* VANISHED %b%b\r\n" % (when, write.sequence_set(some))

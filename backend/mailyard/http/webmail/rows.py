"""A conversation, as one row of a list."""

from collections.abc import Sequence
from dataclasses import dataclass

from mailyard.mail.addresses import NamedAddress, readable
from mailyard.mail.authentication.results import Result
from mailyard.mailboxes.model import Access
from mailyard.stores.mailboxes import State
from mailyard.stores.mailboxes.records import DELETED, OUTGOING, Folder, StoredMessage
from mailyard.stores.schema import to_microseconds

_MAX_NAMES = 3


@dataclass(frozen=True, slots=True)
class Row:
    latest: StoredMessage
    """The message that it is listed by: the folder's newest, or the one that a search found."""
    messages: Sequence[StoredMessage]
    people: str
    unread: bool
    folders: Sequence[Folder]
    matches: bool
    """If not, a list that has the row keeps it in place, and one that lacks it does not gain it."""

    @property
    def position(self) -> str:
        return position_of(self.latest)

    @property
    def subject(self) -> str:
        return subject_of(self.messages)

    @property
    def starred(self) -> bool:
        return any(one.is_flagged for one in self.messages)

    @property
    def has_attachments(self) -> bool:
        return any(one.summary.has_attachments for one in self.messages)

    @property
    def has_draft(self) -> bool:
        return any(one.is_draft for one in self.messages)

    @property
    def marked_deleted(self) -> bool:
        """By a mail client, which has not expunged it yet."""
        return DELETED in self.latest.flags

    @property
    def unproven(self) -> bool:
        return any(map(fails_dmarc, self.messages))

    @property
    def answered_by(self) -> str:
        members = [one.notes.answered_by for one in self.messages if one.notes.answered_by]
        return _short_name(members[-1]) if members else ""


def row(
    access: Access,
    state: State,
    folder: Folder | None,
    latest: StoredMessage,
    messages: Sequence[StoredMessage],
    *,
    matches: bool = True,
) -> Row:
    held_in = dict.fromkeys(one.folder_id for one in messages)
    return Row(
        latest,
        messages,
        _people(access, state, folder, latest, messages),
        any(not one.is_read for one in messages if folder is None or one.folder_id == folder.id),
        [state.folders[one] for one in held_in if one in state.folders],
        matches,
    )


def position_of(message: StoredMessage) -> str:
    """A cursor's key, padded so that it sorts as text."""
    return f"{to_microseconds(message.listed_at):018} {message.id}"


def subject_of(messages: Sequence[StoredMessage]) -> str:
    return next((one.summary.subject for one in messages if one.summary.subject.strip()), "(no subject)")


def fails_dmarc(message: StoredMessage) -> bool:
    checks = message.notes.authentication
    return checks is not None and checks.dmarc.result is Result.FAIL


def is_outgoing(message: StoredMessage, state: State) -> bool:
    folder = state.folder(message.folder_id)
    return folder is not None and folder.role in OUTGOING


def name_of(person: NamedAddress | None) -> str:
    return (person.name or readable(person.address)) if person else "(unknown sender)"


def _people(
    access: Access,
    state: State,
    folder: Folder | None,
    latest: StoredMessage,
    messages: Sequence[StoredMessage],
) -> str:
    if (folder and folder.role in OUTGOING) or all(is_outgoing(one, state) for one in messages):
        recipients = [*latest.summary.to, *latest.summary.cc]
        return f"To: {_names(recipients)}" if recipients else "(no recipient shown)"
    return _names([_writer(access, state, one) for one in messages if not one.is_draft])


def _writer(access: Access, state: State, message: StoredMessage) -> NamedAddress | None:
    """Anyone can put our address in From, so mail that arrived is never by "me"."""
    sender = message.summary.sender
    ours = sender and sender.address == access.mailbox.address and not message.notes.delivered_to
    if not (ours or is_outgoing(message, state)):
        return sender
    member = message.notes.written_by
    return member if member and member.address != access.user.address else NamedAddress("", "me")


def _names(people: Sequence[NamedAddress | None]) -> str:
    distinct = list(dict.fromkeys(people))
    if len(distinct) <= 1:
        return name_of(next(iter(distinct), None))
    names = [_short_name(one) for one in distinct]
    return ", ".join(names) if len(names) <= _MAX_NAMES else f"{names[0]} … {', '.join(names[-2:])}"


def _short_name(person: NamedAddress | None) -> str:
    """The given name, also of "Hopper, Grace"."""
    words = person.name.rpartition(",")[2].split() if person else []
    if not words:
        return name_of(person).partition("@")[0]
    return words[0] if len(words[0]) > 3 or len(words) < 3 else " ".join(words[:2])

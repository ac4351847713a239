"""What can be done to conversations. Each answer is a toast, with the way to undo it.

A request names the messages that the reader saw, so one that has arrived since is left alone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import islice

from litestar.params import FromPath

from mailyard.errors import Conflict, Invalid, NotFound, TooLarge
from mailyard.http.site import Html, post
from mailyard.http.webmail import undo
from mailyard.http.webmail.listing import MAX_CHOSEN, folder_named
from mailyard.http.webmail.request import MailRequest
from mailyard.http.webmail.rows import is_outgoing
from mailyard.mailboxes.writer import Edit
from mailyard.paging import Paging, cursor_after, every_page
from mailyard.stores.mailboxes.records import FLAGGED, SEEN, Role, StoredMessage

_MOVES = {
    "archive": (Role.ARCHIVE, "archived"),
    "trash": (Role.TRASH, "moved to Trash"),
    "junk": (Role.JUNK, "moved to Junk"),
    "not-junk": (Role.INBOX, "marked as not junk"),
    "inbox": (Role.INBOX, "moved to Inbox"),
}
_MARKS: dict[str, tuple[str, bool, str]] = {
    "read": (SEEN, True, "marked as read"),
    "unread": (SEEN, False, "marked as unread"),
    "star": (FLAGGED, True, "starred"),
    "unstar": (FLAGGED, False, "unstarred"),
}

Threads = Sequence[Sequence[StoredMessage]]


@post("/actions/{action:str}")
def act(request: MailRequest, action: FromPath[str]) -> Html:
    threads = _chosen(request)
    if action in _MARKS:
        return _mark(request, threads, *_MARKS[action])
    threads = _movable(request, threads)
    if action in _MOVES:
        return _move(request, threads, *_MOVES[action])
    if action == "move":
        folder = folder_named(request.sidebar.state, request.fields["to"])
        if folder.role in (Role.DRAFTS, Role.SCHEDULED, Role.SNOOZED):
            raise Invalid(f"Mail cannot be moved to {folder.name}.")
        return _move(request, threads, folder.role or folder.id, f"moved to {folder.name}")
    if action == "snooze":
        return _snooze(request, threads)
    if action == "delete":
        return _delete(request, threads)
    raise NotFound("action")


@post("/undo")
def take_back(request: MailRequest) -> Html:
    undo.apply(request.yard, request.mailbox, request.fields["steps"])
    return request.toast("Undone.")


def _chosen(request: MailRequest) -> Threads:
    ids = set(request.fields["ids"].split())
    if len(ids) > MAX_CHOSEN:
        raise TooLarge(f"Choose at most {MAX_CHOSEN:,} messages at a time.")
    found = request.yard.reader.find(request.mailbox, ids)
    found |= {one.id: one for one in islice(_below(request), MAX_CHOSEN - len(found))}
    threads = defaultdict(list)
    for message in sorted(found.values(), key=lambda one: one.position):
        threads[message.thread_id].append(message)
    if not threads:
        raise NotFound("conversation")
    return list(threads.values())


def _below(request: MailRequest) -> Iterator[StoredMessage]:
    """The rest of the folder, if the selection goes on past the last row that the page has."""
    if not (cursor := request.fields["below"] and cursor_after(request.fields["below"])):
        return
    folder, unread = folder_named(request.sidebar.state, request.fields["folder"]), request.fields["unread"]
    read = partial(request.yard.reader.messages, request.mailbox, folder.id, unread=bool(unread))
    for some in every_page(read, Paging(500, cursor)):
        yield from some


def _here(request: MailRequest, thread: Sequence[StoredMessage]) -> list[StoredMessage]:
    """Those in the folder that is listed. From a search, what was received, if anything was."""
    state = request.sidebar.state
    if slug := request.fields["folder"]:
        folder = folder_named(state, slug)
        return [one for one in thread if one.folder_id == folder.id]
    return [one for one in thread if not is_outgoing(one, state)] or list(thread)


def _movable(request: MailRequest, threads: Threads) -> Threads:
    scheduled = request.sidebar.state.folder(Role.SCHEDULED)
    here = [_here(request, thread) for thread in threads]
    if scheduled and any(one.folder_id == scheduled.id for thread in here for one in thread):
        raise Conflict("A message that is waiting to be sent stays in Scheduled. Cancel it first.")
    if not any(here):
        raise Conflict("That is no longer in this folder.")
    return [thread for thread in here if thread]


def _mark(request: MailRequest, threads: Threads, flag: str, on: bool, done: str) -> Html:
    if (flag, on) in ((SEEN, False), (FLAGGED, True)):  # One message is enough to mark its conversation.
        threads = [(_here(request, thread) or thread)[-1:] for thread in threads]
    ids = [one.id for thread in threads for one in thread if (flag in one.flags) != on]
    request.yard.writer.change(request.mailbox, ids, undo.marking(flag, on))
    return _done(request, threads, done, [undo.Mark(ids, flag, not on)])


def _move(request: MailRequest, threads: Threads, to: str | Role, done: str) -> Html:
    writer, before = request.yard.writer, [one for thread in threads for one in thread]
    # A draft is either in Drafts or thrown away.
    drafts = {one.id for one in before if one.is_draft and to is not Role.TRASH}
    after = writer.change(
        request.mailbox, [one.id for one in before if one.id not in drafts], Edit(folder=to)
    )
    if drafts:
        done = done if after else "kept in Drafts"
        after += writer.change(request.mailbox, list(drafts), Edit(folder=Role.DRAFTS))
    return _done(request, threads, done, undo.moves_back(before, after))


def _snooze(request: MailRequest, threads: Threads) -> Html:
    try:
        until = datetime.fromisoformat(request.fields["until"])
    except ValueError:
        raise Invalid("Choose a date and a time.") from None
    until = until if until.tzinfo else until.replace(tzinfo=request.zone)
    before = [one for thread in threads for one in thread if not one.is_draft]
    if not before:
        raise Conflict("A draft cannot be snoozed.")
    after = request.yard.snoozes.snooze(request.mailbox, [one.id for one in before], until)
    return _done(request, threads, "snoozed", undo.moves_back(before, after), until)


def _delete(request: MailRequest, threads: Threads) -> Html:
    folder = folder_named(request.sidebar.state, request.fields["folder"])
    ids = [one.id for thread in threads for one in thread]
    request.yard.writer.remove(request.mailbox, ids, only_in=folder.id)
    return _done(request, threads, "deleted for good", [])


def _done(
    request: MailRequest,
    threads: Threads,
    done: str,
    steps: Sequence[undo.Step],
    until: datetime | None = None,
) -> Html:
    if request.fields["quiet"]:
        return Html("", status_code=200)
    what = "Conversation" if len(threads) == 1 else f"{len(threads):,} conversations"
    return request.render("webmail/done.html", text=f"{what} {done}", until=until, steps=undo.written(steps))


ROUTES = [act, take_back]

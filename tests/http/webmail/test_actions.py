import json
import re
from html import unescape

import pytest

from mailyard.http.webmail.rows import position_of
from mailyard.mailboxes.sending.model import Composition
from mailyard.mailboxes.writer import Edit
from mailyard.stores.mailboxes.records import SEEN, Role
from tests.support.mailboxes import in_folder, own
from tests.support.webmail import HTMX, act
from tests.support.yard import on_both_databases

LATER = "2027-02-01T08:00:00Z"


def undo(client, done):
    values = json.loads(unescape(re.search('hx-vals="([^"]*)"', done.text)[1]))
    return client.post(f"{client.root}/undo", data=values, headers=HTMX)


@pytest.fixture
def standing(yard, ada):
    def standing(message):
        now = yard.reader.message(ada, message.id)
        return yard.reader.folder(ada, now.folder_id).role, set(now.flags), now.notes.snoozed_until

    return standing


@on_both_databases
def test_each_action_changes_something_and_is_undone_exactly(webmail, arrive, yard, ada, standing):
    both = arrive("Plan", message_id="<1@x>"), arrive("Re: Plan", in_reply_to="<1@x>")
    yard.writer.change(ada, [both[1].id], Edit(set_flags=frozenset({SEEN})))
    fields = {"to": yard.folders.create(ada, "Bills").id, "until": LATER}
    before = list(map(standing, both))
    for action in ("archive", "trash", "junk", "move", "snooze", "read", "unread", "star"):
        done = act(webmail, action, *both, **fields)
        assert list(map(standing, both)) != before, action
        undo(webmail, done)
        assert list(map(standing, both)) == before, action


@pytest.mark.parametrize("folder", ["inbox", ""], ids=["inbox", "search"])
def test_filing_leaves_ones_own_reply_and_mail_not_yet_seen(webmail, arrive, yard, ada, standing, folder):
    first = arrive("Plan", message_id="<1@x>")
    reply = yard.sending.outbox.send(
        own(ada), Composition(to=["g@example.net"], text="Yes", in_reply_to=first.id)
    )
    unseen = arrive("Re: Plan", in_reply_to="<1@x>")
    act(webmail, "trash", first, reply, folder=folder)
    assert [standing(one)[0] for one in (first, reply, unseen)] == [Role.TRASH, Role.SENT, Role.INBOX]


def test_undo_leaves_a_message_that_has_moved_on(webmail, arrive, standing):
    message = arrive()
    done = act(webmail, "archive", message)
    act(webmail, "trash", message, folder="archive")
    undo(webmail, done)
    assert standing(message)[0] is Role.TRASH


@pytest.mark.parametrize(("days", "role"), [(0, Role.SNOOZED), (28, Role.INBOX)])
def test_undo_puts_a_snooze_back_unless_its_time_has_come(webmail, arrive, clock, standing, days, role):
    message = arrive()
    act(webmail, "snooze", message, until=LATER)
    done = act(webmail, "archive", message, folder="snoozed")
    clock.advance(days=days)
    undo(webmail, done)
    assert standing(message)[0] is role


def test_a_draft_comes_out_of_the_trash_into_drafts(webmail, yard, ada, standing):
    draft = yard.sending.drafts.save(own(ada), Composition(text="Half"))
    act(webmail, "trash", draft, folder="drafts")
    assert standing(draft)[0] is Role.TRASH
    act(webmail, "inbox", draft, folder="trash")
    assert standing(draft)[0] is Role.DRAFTS


def test_deleting_spares_what_has_been_rescued_meanwhile(webmail, arrive, yard, ada):
    thrown, rescued = arrive("Thrown"), arrive("Rescued")
    act(webmail, "trash", thrown)
    act(webmail, "delete", thrown, rescued, folder="trash")
    assert list(yard.reader.find(ada, [thrown.id, rescued.id])) == [rescued.id]


@pytest.mark.parametrize(
    ("action", "fields", "status"),
    [
        ("shred", {}, 404),
        ("move", {"to": "drafts"}, 422),
        ("move", {"to": "fld_none"}, 404),
        ("snooze", {"until": "soon"}, 422),
        ("snooze", {"until": "0001-01-01T00:00"}, 422),
        ("archive", {"folder": "trash"}, 409),
        ("archive", {"ids": " ".join(map(str, range(10_001)))}, 413),
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(webmail, arrive, standing, action, fields, status):
    message = arrive()
    assert act(webmail, action, message, **fields).status_code == status
    assert standing(message) == (Role.INBOX, set(), None)


@pytest.mark.parametrize(
    "steps",
    [
        "",
        "[" * 100_000,
        r'[{"type": "Mark", "ids": ["\u0000"], "flag": "\\Seen", "on": true}]',
        r'[{"type": "Mark", "ids": [], "flag": "\\Draft", "on": true}]',
    ],
    ids=["empty", "deep", "NUL", "other flag"],
)
def test_steps_that_no_action_gave_are_refused(webmail, steps):
    assert webmail.post(f"{webmail.root}/undo", data={"steps": steps}).status_code == 422


def test_another_mailboxs_message_cannot_be_touched(webmail, arrive, yard, bob):
    assert act(webmail, "trash", arrive(mailbox=bob), folder="").status_code == 404
    assert len(in_folder(yard, bob)) == 1


def test_a_whole_folder_is_marked_read_and_only_trash_and_junk_are_emptied(webmail, arrive, yard, ada):
    kept = arrive("Kept")
    act(webmail, "trash", arrive("Thrown"))
    paths = ("inbox/read", "inbox/empty", "trash/empty", "inbox/delete")
    statuses = [webmail.post(f"{webmail.root}/folders/{one}", headers=HTMX).status_code for one in paths]
    assert statuses == [200, 409, 200, 409]
    assert (yard.reader.message(ada, kept.id).is_read, in_folder(yard, ada, Role.TRASH)) == (True, [])


def test_a_selection_that_goes_past_the_last_row_takes_the_rest_of_the_folder(webmail, arrive, standing):
    oldest, older, chosen, newest = sorted(map(arrive, "ABCD"), key=lambda one: one.position)
    act(webmail, "archive", chosen, folder="inbox", below=position_of(chosen))
    roles = [standing(one)[0] for one in (oldest, older, chosen, newest)]
    assert roles == [Role.ARCHIVE] * 3 + [Role.INBOX]

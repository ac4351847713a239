import dataclasses

import pytest

from mailyard.errors import Conflict, NotFound
from mailyard.ids import new_id
from mailyard.mailboxes.directory.directory import Changes, Terms
from mailyard.mailboxes.sending.model import Composition
from mailyard.stores.mailboxes.records import DRAFT, SEEN, Role
from tests.support.mailboxes import deliver, in_folder, own, raw_message
from tests.support.outbox import GRACE, parsed, post, send, upload
from tests.support.yard import on_both_databases


@pytest.fixture
def drafts(yard):
    return yard.sending.drafts


@on_both_databases
def test_a_draft_keeps_its_id_and_all_that_was_typed(yard, drafts, ada):
    original = deliver(yard, ada, raw_message())
    first = drafts.save(own(ada), Composition(in_reply_to=original.id))
    typed = Composition(
        "sales@example.com",
        [GRACE, "half@"],
        ["Zoë"],
        ["bcc@example.net"],
        " Hm\0 ",
        "a\r\n ",
        "<p>open",
        [upload(yard, ada).id],
        original.id,
    )
    second = drafts.save(own(ada), typed, first.id)
    assert drafts.open(ada, first.id) == typed
    assert in_folder(yard, ada, Role.DRAFTS) == [second]
    assert (second.id, second.flags, second.thread_id) == (first.id, {DRAFT, SEEN}, original.thread_id)
    message = parsed(yard, ada, second)
    assert [one.address for one in (message.sender, *message.to, *message.bcc)] == [
        typed.sender,
        GRACE,
        *typed.bcc,
    ]
    assert message.attachments[0].read() == b"1,2,3"


def test_large_attachments_are_written_in_only_once_the_draft_has_rested(yard, clock, drafts, ada):
    typed, draft_id = Composition(attachment_ids=[upload(yard, ada, bytes(2**20)).id]), new_id("msg")
    for text in ("One", "Two"):
        draft = drafts.save(own(ada), dataclasses.replace(typed, text=text), draft_id)
        clock.advance(seconds=20)
        post(yard)
        assert yard.reader.message(ada, draft_id).source.size < 1000
        assert draft.summary.has_attachments
    clock.advance(seconds=10)
    post(yard)
    message = parsed(yard, ada, yard.reader.message(ada, draft_id))
    assert (message.text.strip(), message.attachments[0].size) == ("Two", 2**20)


def test_a_draft_with_the_same_id_elsewhere_does_not_keep_the_attachments_out(
    yard, clock, drafts, ada, stranger
):
    draft_id = new_id("msg")
    for mailbox in (ada, stranger):
        drafts.save(
            own(mailbox), Composition(attachment_ids=[upload(yard, mailbox, bytes(2**20)).id]), draft_id
        )
    clock.advance(seconds=30)
    post(yard)
    assert yard.reader.message(ada, draft_id).source.size > 2**20


@pytest.mark.parametrize("age_in_days", [None, 0, 30])
def test_a_late_autosave_does_not_bring_back_a_draft_that_was_sent(yard, clock, drafts, ada, age_in_days):
    draft_id = new_id("msg")
    if age_in_days is not None:
        drafts.save(own(ada), Composition(), draft_id)
        clock.advance(days=age_in_days)
    send(yard, ada, GRACE, draft_id=draft_id)
    with pytest.raises(NotFound):
        drafts.save(own(ada), Composition(text="Late"), draft_id)
    with pytest.raises(Conflict, match="sent already"):
        send(yard, ada, GRACE, draft_id=draft_id)
    assert (len(in_folder(yard, ada, Role.DRAFTS)), len(in_folder(yard, ada, Role.SENT))) == (0, 1)


def test_a_reply_still_threads_after_its_original_is_deleted(yard, drafts, ada):
    original = deliver(yard, ada, raw_message(message_id="<q@example.net>"))
    draft = drafts.save(own(ada), Composition(in_reply_to=original.id))
    yard.writer.remove(ada, [original.id])
    drafts.save(own(ada), Composition(in_reply_to=original.id, text="More"), draft.id)
    copy = send(yard, ada, GRACE, in_reply_to=original.id, draft_id=draft.id)
    assert parsed(yard, ada, copy).references == ["q@example.net"]


def test_only_ones_own_drafts_are_opened_or_rewritten(yard, drafts, ada, bob):
    theirs, received = drafts.save(own(bob), Composition(text="Mine")), deliver(yard, ada, raw_message())
    for other_id in (theirs.id, received.id):
        with pytest.raises(NotFound):
            drafts.open(ada, other_id)
    with pytest.raises(NotFound):
        drafts.save(own(ada), Composition(), received.id)


def test_a_full_mailbox_starts_no_draft_but_loses_no_typing(yard, drafts, ada):
    draft = drafts.save(own(ada), Composition())
    full = yard.directory.change(ada.tenant_id, ada.id, Changes(Terms(quota_bytes=1)))
    assert drafts.save(own(full), Composition(subject="More"), draft.id).summary.subject == "More"
    with pytest.raises(Conflict, match="full"):
        drafts.save(own(full), Composition())

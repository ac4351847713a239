import re
from html import unescape

import pytest
from msgspec.structs import replace

from mailyard.mail.authentication.results import Authentication, Dmarc, Result, Spf
from mailyard.mailboxes.model import Access
from mailyard.mailboxes.screening.scores import GTUBE
from mailyard.mailboxes.search import search
from mailyard.mailboxes.sending.model import Composition
from mailyard.mailboxes.writer import Edit
from mailyard.stores.mailboxes.records import Role
from tests.support.mailboxes import own
from tests.support.outbox import post, send
from tests.support.web import text_of
from tests.support.webmail import act, listed
from tests.support.yard import on_both_databases


def reading(client, message, folder="inbox", root=None):
    return client.get(f"{root or client.root}/conversation?folder={folder}&thread={message.thread_id}")


@on_both_databases
def test_scrolling_meets_every_conversation_once(webmail, arrive):
    for number in range(53):
        arrive(f"Number {number}")
    first = webmail.get("/mail")
    rest = webmail.get(unescape(re.search(r'id="more"[^>]* hx-get="([^"]*)"', first.text)[1]))
    assert listed(first) + listed(rest) == [f"Number {number}" for number in reversed(range(53))]
    assert 'id="more"' not in rest.text


def test_a_row_names_who_took_part_and_a_forged_sender_is_not_me(webmail, arrive, yard, ada):
    first = arrive("Plan", message_id="<1@x>")
    yard.sending.outbox.send(
        own(ada), Composition(to=["grace@example.net"], text="Yes", in_reply_to=first.id)
    )
    arrive("Re: Plan", sender='"Kahn, Bob" <bob@example.net>', in_reply_to="<1@x>")
    arrive("Pay up", sender="ada@example.com")
    page = text_of(webmail.get("/mail"))
    assert "Unread, Grace, me, Bob 3" in page
    assert "Unread, ada@example.com" in page


def test_what_a_sender_wrote_stays_text(webmail, arrive):
    odd = "<b id=odd>\"'"
    message = arrive(odd, odd, sender='"<b id=odd>" <a@example.net>', attachments=[("<b id=odd>", b"x")])
    page = webmail.get(f"{webmail.root}/search", params={"q": f"{odd[:-2]} OR", "thread": message.thread_id})
    inbox = webmail.get("/mail")
    assert "&lt;b id=odd&gt;" in page.text
    assert "<b id=odd" not in page.text + inbox.text


def test_looking_at_a_conversation_does_not_mark_it_read(webmail, arrive, yard, ada):
    message = arrive()
    assert "Hi there." in text_of(reading(webmail, message))
    assert not yard.reader.message(ada, message.id).is_read


@pytest.mark.parametrize("path", ["folders/nowhere", "folders/inbox?thread=thr_none", "rows?folder=nowhere"])
def test_what_is_not_there_is_not_found(webmail, path):
    assert webmail.get(f"{webmail.root}/{path}").status_code == 404


@pytest.mark.parametrize(
    ("zone", "found"), [("Pacific%2FKiritimati", ["Hello"]), ("UTC", []), ("..%2Fetc", []), ("Europe", [])]
)
def test_a_day_in_a_search_begins_in_the_readers_zone(webmail, arrive, clock, zone, found):
    clock.advance(hours=3)  # Noon on the 4th in UTC, and the 5th in Kiribati.
    arrive()
    webmail.cookies.set("mailyard_zone", zone)
    assert listed(webmail.get(f"{webmail.root}/search?q=after:2027-01-05")) == found


def test_a_search_says_when_the_index_is_still_being_built(webmail, arrive, yard, ada, monkeypatch):
    monkeypatch.setattr(search, "SHORT_LAG", 0)
    arrive("Figures")
    assert "still being indexed" in webmail.get(f"{webmail.root}/search?q=figures").text
    assert "still being indexed" not in webmail.get(f"{webmail.root}/folders/inbox").text
    yard.mail_search.rebuild(ada)
    assert "still being indexed" not in webmail.get(f"{webmail.root}/search?q=figures").text


def test_a_search_shows_the_trashed_message_that_it_found(webmail, arrive):
    arrive("Plan", "Kept.", message_id="<1@x>")
    act(webmail, "trash", arrive("Re: Plan", "Thrown.", in_reply_to="<1@x>"))
    found = webmail.get(f"{webmail.root}/search?q=in:trash")
    page = webmail.get(unescape(re.search(r'class="row-link" href="([^"]*)"', found.text)[1]))
    assert ('<p dir="auto">Thrown.</p>' in page.text, "Kept." in page.text) == (True, False)


@pytest.mark.parametrize("result", [Result.FAIL, Result.PASS, Result.NONE])
def test_only_a_failed_dmarc_check_is_warned_of(webmail, arrive, result):
    checks = Authentication(Spf(result, "example.net"), (), Result.NONE, Dmarc(result, "example.net"))
    page = text_of(reading(webmail, arrive(authentication=checks)))
    assert ("This message may be forged. It claims to be from example.net" in page) == (result is Result.FAIL)


def test_junk_says_why(webmail, arrive, yard, ada):
    message = arrive()
    judged = Edit(
        folder=Role.JUNK, amend=lambda one: replace(one, notes=replace(one.notes, spam_reasons=("Odd.",)))
    )
    yard.writer.change(ada, [message.id], judged)
    assert "Why this is in Junk: Odd." in text_of(reading(webmail, message, "junk"))


def test_a_damaged_message_says_so_and_its_source_is_plain_text(webmail, arrive):
    raw = b"From: a@example.net\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n<script>\xff</script>"
    message = arrive(raw=raw)
    assert "This message is damaged." in text_of(reading(webmail, message))
    source = webmail.get(f"{webmail.root}/messages/{message.id}/source")
    assert (source.content, source.headers["content-type"]) == (raw, "text/plain; charset=utf-8")
    assert webmail.get(f"{webmail.root}/messages/{message.id}/parts/all").content == raw


def test_a_shared_mailbox_shows_who_replied_and_how_delivery_stands(
    webmail, arrive, yard, make_mailbox, ada, bob
):
    shared = make_mailbox("support@example.com", password=None, members=[ada, bob])
    asked = arrive("Help", mailbox=shared)
    answer = Composition(to=["ada@example.com", "grace@example.net"], text="Try this.", in_reply_to=asked.id)
    yard.sending.outbox.send(Access(shared, bob), answer)
    post(yard)
    page = text_of(webmail.get(f"/mail/{shared.id}/folders/inbox?thread={asked.thread_id}"))
    for words in ("Bob replied", "Answered by Bob Kahn", "Written by Bob Kahn", "Queued grace@example.net"):
        assert words in page


def test_a_scheduled_message_can_be_cancelled_but_not_filed(webmail, yard, ada, clock):
    assert "Scheduled" not in text_of(webmail.get("/mail"))
    later = clock().replace(day=9)
    waiting = yard.sending.outbox.send(
        own(ada), Composition(to=["grace@example.net"], text="Hi"), send_at=later
    )
    assert "Scheduled 1" in text_of(webmail.get("/mail"))
    assert f"/compose/take-back/{waiting.id}" in reading(webmail, waiting, "scheduled").text
    assert act(webmail, "trash", waiting, folder="").status_code == 409


def test_a_writer_sees_that_a_message_is_held_and_then_that_it_was_discarded(webmail, yard, ada):
    copy = send(yard, ada, "grace@example.net", text=GTUBE)
    post(yard)
    held = reading(webmail, copy, "sent")
    assert "held until your workspace’s owner releases it. It looks like spam." in text_of(held)
    assert "data-poll" in held.text
    yard.sending.held.decide_all(ada.tenant_id, ada.id, release=False)
    post(yard)
    discarded = reading(webmail, copy, "trash")
    assert "Cancelled grace@example.net The workspace’s owner discarded it." in text_of(discarded)
    assert "data-poll" not in discarded.text


def test_a_writer_sees_which_recipient_failed_and_why(webmail, yard, ada, bob):
    copy = send(yard, ada, bob.address, "nobody@example.com")
    post(yard)
    shown = text_of(webmail.get(f"{webmail.root}/messages/{copy.id}/delivery"))
    assert re.search(r"Sent bob@example\.com Failed nobody@example\.com .*5\.1\.1", shown), shown


def test_the_frame_of_a_message_that_has_gone_can_still_say_so(webmail):
    gone = webmail.get(f"{webmail.root}/messages/msg_gone/html")
    assert (gone.status_code, "no longer here" in gone.text) == (404, True)
    assert "frame-ancestors 'self'" in gone.headers["Content-Security-Policy"]

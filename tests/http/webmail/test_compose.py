import json
import re
from datetime import timedelta
from html import unescape

import pytest

from mailyard.mailboxes.model import MAX_ATTACHMENT_BYTES
from mailyard.mailboxes.sending.model import TOPIC, Composition
from mailyard.stores.mailboxes.records import Role
from mailyard.usage.plans import Limits
from tests.support.mailboxes import deliver, drain, in_folder, ingest, own, raw_message
from tests.support.web import text_of
from tests.support.webmail import HTMX


def start_of(answer):
    return json.loads(unescape(re.search(r'data-start="([^"]*)"', answer.text)[1]))


def fields_of(answer):
    """What the composer would post, untouched."""
    assert answer.status_code == 200, answer.text
    start = start_of(answer)
    fields = re.findall(r'<input[^>]* name="(\w+)" value="([^"]*)"[^>]* data-sent', answer.text)
    fields = {name: unescape(value) for name, value in fields}
    fields["attachment_ids"] = [upload["id"] for upload in start["uploads"]]
    return fields | {name: start[name] for name in ("to", "cc", "bcc", "html")}


class Composer:
    def __init__(self, client):
        self.client = client

    def get(self, path="", **query):
        return self.client.get(f"{self.client.root}/compose{path}", params=query, headers=HTMX)

    def post(self, path, fields=None, **options):
        return self.client.post(f"{self.client.root}/compose/{path}", data=fields, headers=HTMX, **options)

    def written(self, **changes):
        return fields_of(self.get()) | {"to": ["bob@example.com"], "subject": "Lunch"} | changes

    def upload(self, content, **fields):
        return self.post("uploads", fields, files={"file": ("notes.bin", content)})


@pytest.fixture
def composer(webmail):
    return Composer(webmail)


def wait_out_undo(yard, clock):
    clock.advance(seconds=10)
    drain(yard, TOPIC, yard.sending.handle)
    ingest(yard)


def test_a_reply_has_the_signature_as_text_above_the_quotation(composer, yard, ada):
    yard.preferences.set_signature(ada, "Ada <b>\n  Analyst")
    original = deliver(yard, ada, raw_message("Plans", "Shall we?"))
    fields = fields_of(composer.get(answer="reply", message=original.id))
    assert (fields["to"], fields["subject"]) == (["Grace Hopper <grace@example.net>"], "Re: Plans")
    written, quoted = fields["html"].split('<div class="quoted-history">')
    assert written.endswith("<div>Ada &lt;b&gt;</div><div>&nbsp;&nbsp;Analyst</div>")
    assert "Shall we?" in quoted
    assert in_folder(yard, ada, Role.DRAFTS) == []


def test_a_mailto_link_fills_in_what_its_reader_will_see(composer):
    link = (
        "mailto:a+b@example.net,%20c@example.net?CC=d@example.net&bcc=e@example.net&subject=Gr%C3%BC%C3%9Fe"
    )
    fields = fields_of(composer.get(mailto=link + "&body=%3Cb%3E%0D%0A1+1"))
    assert (fields["to"], fields["cc"]) == (["a+b@example.net", "c@example.net"], ["d@example.net"])
    assert (fields["bcc"], fields["subject"]) == ([], "Grüße")
    assert fields["html"] == "<div>&lt;b&gt;</div><div>1+1</div>"
    assert fields_of(composer.get(mailto="mailto:?%FF&="))["to"] == []


def test_a_reply_to_a_plus_address_is_from_that_address(composer, yard, ada):
    address = "ada+shop@example.com"
    original = deliver(yard, ada, raw_message(to=address), recipient=address)
    assert f'<option value="{address}" selected>' in composer.get(answer="reply", message=original.id).text


def test_many_saves_make_one_draft_that_opens_as_it_was_typed(composer, yard, ada):
    fields = composer.written(to=["not an address"], bcc=["bob@example.com"], html="<div><b>Noon</b></div>")
    for subject in ("L", '"Lunch" <now>'):
        assert composer.post("save", fields | {"subject": subject}).status_code == 204
    [draft] = in_folder(yard, ada, Role.DRAFTS)
    reopened = fields_of(composer.get(draft=draft.id))
    assert reopened == fields | {"subject": '"Lunch" <now>', "message_id": reopened["message_id"]}


def test_a_draft_from_another_client_is_made_fit_to_edit(composer, yard, ada):
    plain = yard.sending.drafts.save(own(ada), Composition(text="a < b\n\nc"))
    assert start_of(composer.get(draft=plain.id))["html"] == "<div>a &lt; b</div><div><br></div><div>c</div>"
    rich = yard.sending.drafts.save(own(ada), Composition(html='<p onclick="x()">Hi<script>x()</script></p>'))
    assert start_of(composer.get(draft=rich.id))["html"] == "<p>Hi</p>"


def test_a_repeated_send_goes_once_after_the_time_to_undo(composer, yard, clock, ada, bob):
    fields = composer.written()
    composer.post("save", fields)
    assert all("Sending… Undo" in text_of(composer.post("send", fields)) for _ in range(2))
    clock.advance(seconds=9)
    drain(yard, TOPIC, yard.sending.handle)
    ingest(yard)
    assert in_folder(yard, bob) == in_folder(yard, ada, Role.DRAFTS) == []
    assert "?looks=2" in composer.get(f"/sent/{fields['message_id']}").text
    wait_out_undo(yard, clock)
    assert [message.summary.subject for message in in_folder(yard, bob)] == ["Lunch"]
    assert text_of(composer.get(f"/sent/{fields['message_id']}")) == "Sent."
    late = composer.post(f"take-back/{fields['message_id']}")
    assert (late.status_code, late.text) == (409, "The message has already gone.")


def test_a_message_that_is_taken_back_can_be_sent_again(composer, yard, clock, bob):
    fields = composer.written()
    composer.post("send", fields)
    reopened = fields_of(composer.post(f"take-back/{fields['message_id']}"))
    assert composer.get(f"/sent/{fields['message_id']}").text.strip() == ""
    composer.post("send", reopened | {"subject": "Dinner"})
    wait_out_undo(yard, clock)
    assert [message.summary.subject for message in in_folder(yard, bob)] == ["Dinner"]


def test_a_message_for_later_waits_until_then(composer, yard, clock, ada):
    at = clock() + timedelta(days=1)
    fields = composer.written(send_at=at.isoformat())
    assert "Scheduled for 2027-01-05 09:00 UTC" in text_of(composer.post("send", fields))
    assert yard.sending.outbox.progress(ada, [fields["message_id"]])[fields["message_id"]].send_at == at


def test_a_held_message_says_so_and_why(webmail_for, make_mailbox, yard, clock):
    composer = Composer(webmail_for(make_mailbox("new@example.com", daily_limit=1)))
    fields = composer.written(to=["a@example.net", "b@example.net"])
    composer.post("send", fields)
    wait_out_undo(yard, clock)
    told = text_of(composer.get(f"/sent/{fields['message_id']}"))
    assert "is held" in told
    assert "limit of 1 outside recipient" in told


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("to", [], "at least one recipient"),
        ("cc", ["bob@"], "“bob@” is not an address"),
        ("from", "bob@example.com", "cannot send as"),
        ("send_at", "2020-01-01T00:00Z", "in the future"),
        ("send_at", "2027-02-01T00:00", "with its zone"),
        ("send_at", "soon", "Give a date"),
        ("send_at", "9999-12-31T23:59-12:00", "next year"),
        ("message_id", "upl_1", "not an id"),
    ],
)
def test_a_refusal_names_its_field(composer, field, value, cause):
    answer = composer.post("send", composer.written(**{field: value}))
    assert (answer.status_code, answer.headers["Mailyard-Field"]) == (422, field)
    assert cause in answer.text


def test_a_limit_refuses_with_its_reason_and_the_draft_stays(composer, yard, ada):
    yard.usage.standings.set_quotas(ada.tenant_id, Limits(sends=0))
    composer.post("save", fields := composer.written(to=["grace@example.net"]))
    answer = composer.post("send", fields)
    assert (answer.status_code, answer.text[:24]) == (402, "The quota allows 0 sends")
    assert yard.sending.drafts.find(ada, fields["draft_id"])


def test_a_reply_is_saved_even_if_its_original_has_just_been_deleted(composer, yard, ada):
    original = deliver(yard, ada, raw_message())
    fields = fields_of(composer.get(answer="reply", message=original.id))
    yard.writer.remove(ada, [original.id])
    assert composer.post("save", fields).status_code == 204


def test_discarding_removes_a_draft_and_nothing_else(composer, yard, ada):
    fields, received = composer.written(), deliver(yard, ada, raw_message())
    composer.post("save", fields)
    assert text_of(composer.post("discard", fields)) == "Draft discarded."
    assert composer.post("save", fields).status_code == 404
    assert in_folder(yard, ada, Role.DRAFTS) == []
    assert composer.post("discard", {"draft_id": received.id}).status_code == 404
    assert len(in_folder(yard, ada)) == 1


def test_words_whose_draft_and_file_have_gone_are_restored_as_a_new_draft(composer, yard, ada):
    fields, kept = composer.written(), composer.upload(b"kept").json()["id"]
    composer.post("save", fields)
    composer.post("discard", fields)
    assert fields_of(composer.post("restore", fields)) == fields
    fields |= {"attachment_ids": ["upl_gone", kept], "as_new": "on"}
    restored = fields_of(composer.post("restore", fields))
    assert restored["attachment_ids"] == [kept]
    composer.post("save", restored)
    assert [draft.summary.subject for draft in in_folder(yard, ada, Role.DRAFTS)] == ["Lunch"]


@pytest.mark.parametrize("size", [0, MAX_ATTACHMENT_BYTES])
def test_a_file_up_to_the_limit_is_kept_whole(composer, size):
    content = b"\r\n\0\xff" * (size // 4)
    upload = composer.upload(content, filename='Größe "1".bin').json()
    assert (upload["filename"], upload["size"]) == ('Größe "1".bin', size)
    assert composer.get(f"/uploads/{upload['id']}").content == content


def test_a_file_past_the_limit_is_refused_with_the_limit(composer):
    answer = composer.upload(bytes(MAX_ATTACHMENT_BYTES + 1))
    assert answer.status_code == 413
    assert "25 MB" in answer.text


def test_another_mailbox_sees_nothing_of_what_is_written(composer, webmail_for, yard, ada, bob):
    draft, sent, received = composer.written(), composer.written(), deliver(yard, ada, raw_message())
    composer.post("save", draft)
    composer.post("send", sent)
    other = Composer(webmail_for(bob))
    answers = [
        other.get(draft=draft["draft_id"]),
        other.get(answer="forward", message=received.id),
        other.get(f"/uploads/{composer.upload(b'secret').json()['id']}"),
        other.post(f"take-back/{sent['message_id']}"),
    ]
    assert [answer.status_code for answer in answers] == [404] * 4


def test_an_unknown_kind_of_answer_is_refused(composer):
    assert composer.get(answer="shout", message="msg_1").status_code == 422

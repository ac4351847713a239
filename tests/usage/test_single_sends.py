import smtplib
from datetime import timedelta

import pytest

from mailyard.errors import Conflict, OverLimit
from mailyard.notifications import topics
from mailyard.notifications.model import Person
from mailyard.providers.model import Channel
from mailyard_smtp.submission.session import Submission
from tests.support.doors import trusting
from tests.support.history import attempt
from tests.support.mailboxes import PASSWORD
from tests.support.notifications import notify, route
from tests.support.outbox import GRACE, post, post_outside, progress, send, subjects
from tests.support.sending import people
from tests.support.server import eventually
from tests.support.yard import on_both_databases
from tests.usage.lanes import notices_running

EMAIL = {"from": "news@example.com", "to": ["a@example.org"], "subject": "Hi", "text": "Hello"}


@on_both_databases
def test_an_email_takes_its_room_at_every_stage_of_its_way(yard, sending, books, api):
    books.quota(sends=3)
    assert api.post("/emails", json=EMAIL | {"cc": ["b@example.org"]}).status_code == 200
    assert books.left == 1
    route(yard)
    assert books.left == 1
    with notices_running(yard, Channel.EMAIL):
        eventually(lambda: topics.LANES[Channel.EMAIL] not in yard.stores.bus.backlog(), every=0.01)
    assert (books.left, books.statement.reserved) == (1, 2)
    assert (books.sends(), books.left) == (2, 1)

    refused = api.post("/emails/batch", json=[EMAIL, EMAIL])
    assert (refused.status_code, refused.json()["name"]) == (429, "monthly_quota_exceeded")
    assert api.post("/emails", json=EMAIL).status_code == 200


def test_the_api_names_the_limit_and_other_channels_go_on(yard, sending, books, api, tenant_id):
    books.quota(sends=1)
    template_id = sending.define(sending.make_list([])).content.template_id
    notify(yard, tenant_id, send_at=yard.clock() + timedelta(days=1))
    body = {"to": {"email": "a@example.org"}, "from": EMAIL["from"], "channels": ["email"]}
    refused = api.post("/v1/notifications", json=body | {"template_id": template_id})
    assert (refused.status_code, refused.json()["limit"]) == (402, "sends")
    assert notify(yard, tenant_id, Person(phone="+14155550123"), ["sms"])


def test_room_that_is_taken_on_trust_runs_out(yard, books, tenant_id):
    books.quota(sends=5000)
    yard.allowance.require_sends(tenant_id, 1)
    with pytest.raises(OverLimit):
        yard.allowance.require_sends(tenant_id, 5001)


@on_both_databases
def test_a_test_of_a_template_counts_from_the_moment_it_is_accepted(sending, books, api):
    books.quota(sends=1)
    path = f"/v1/templates/{sending.define(sending.make_list([])).content.template_id}/tests"
    body = {"from": EMAIL["from"], "to": "a@example.org"}
    assert api.post(path, json=body).is_success
    assert api.post(path, json=body).status_code == 402
    sending.send_all(1)
    assert (books.left, books.statement.reserved) == (0, 1)
    assert (books.sends(), books.statement.reserved) == (1, 0)
    assert api.post(path, json=body).status_code == 402


def test_a_form_cannot_mail_more_strangers_than_a_new_sender_may(sending, books, joining):
    books.enrol()
    form = joining.form()
    for address in people(3):
        joining.ask(form, address)
    with pytest.raises(Conflict, match="not taking sign-ups"):
        joining.ask(form)
    sending.send_all(1)
    assert (books.sends(), len(joining.letters())) == (3, 3)


def test_a_replay_needs_room_again(yard, sending, books, api, tenant_id):
    books.quota(sends=1)
    notice = attempt(yard, notify(yard, tenant_id), state="failed", reply="550 5.7.1 No")
    notify(yard, tenant_id)
    path = f"/v1/dead-letters/{notice.id}/replay"
    assert api.post(path).status_code == 402
    books.quota(sends=2)
    assert (api.post(path).status_code, books.left) == (202, 0)


def test_mailboxes_count_outside_recipients_and_what_was_accepted_waits_for_room(yard, books, ada, bob):
    books.quota(sends=1)
    later = send(yard, ada, GRACE, send_at=yard.clock() + timedelta(hours=1))
    send(yard, ada, GRACE, bob.address)
    post(yard)
    with pytest.raises(OverLimit):
        send(yard, ada, GRACE)
    send(yard, ada, bob.address, subject="Inside")
    yard.clock.advance(hours=1)
    post_outside(yard)
    assert (books.sends(), subjects(yard, bob)) == (1, ["Hello", "Inside"])
    assert "none is left" in progress(yard, ada, later).reason

    books.quota(sends=2)
    yard.clock.advance(minutes=1)
    post_outside(yard)
    assert (books.sends(), books.statement.reserved) == (2, 0)


def test_submission_refuses_with_the_reason(books, ada, open_doors):
    books.quota(sends=0)
    with smtplib.SMTP_SSL("127.0.0.1", open_doors(Submission).tls_port, "app", context=trusting()) as smtp:
        smtp.login(ada.address, PASSWORD)
        with pytest.raises(smtplib.SMTPDataError, match=r"550.*5\.7\.0 The quota allows 0 sends"):
            smtp.sendmail(ada.address, GRACE, f"From: {ada.address}\r\nSubject: Hi\r\n\r\nHello")

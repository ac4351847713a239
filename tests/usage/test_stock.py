import imaplib
import threading

import pytest

from mailyard.audience import contacts
from mailyard.errors import Conflict, OverLimit
from mailyard_smtp.imap.session import Imap
from tests.support.doors import trusting
from tests.support.feedback import suppressed
from tests.support.mailboxes import PASSWORD, deliver, raw_message
from tests.support.outbox import subjects, upload
from tests.support.sending import people


def test_an_append_past_the_limit_adds_nobody_and_a_downgrade_deletes_nobody(
    sending, books, api, monkeypatch
):
    monkeypatch.setattr(contacts, "BATCH", 2)
    books.quota(contacts=4)
    list_id = sending.make_list(people(1))

    def append(count):
        body = {"contacts": [{"email": one} for one in people(count)]}
        return api.put(f"/v1/lists/{list_id}/append", json=body).status_code

    assert (append(5), books.statement.gauges["contacts"].used) == (402, 1)
    assert append(4) == 200
    api.delete(f"/v1/contacts/{api.get('/v1/contacts').json()['data'][0]['id']}")
    assert append(1) == 200
    books.quota(contacts=1)
    assert (append(4), books.statement.gauges["contacts"].used) == (200, 4)


def test_an_import_that_does_not_fit_says_why_and_keeps_its_opt_outs(yard, sending, books, api, tenant_id):
    books.quota(contacts=1)
    rows = "".join(f"{one},subscribed\n" for one in people(1001))
    file = ("a.csv", f"email,status\n{rows}zoe@example.org,unsubscribed\n")
    import_id = api.post(f"/v1/lists/{sending.make_list([])}/imports", files={"file": file}).json()["id"]
    yard.stores.jobs.run(import_id, yard.job_handlers, threading.Event())
    assert "The quota allows 1 contact" in api.get(f"/v1/imports/{import_id}").json()["error"]
    assert list(suppressed(yard, tenant_id)) == ["zoe@example.org"]


def test_a_forms_link_works_once_there_is_room(joining, books):
    books.quota(contacts=0)
    joining.ask(joining.form())
    [link] = joining.links()
    with pytest.raises(Conflict, match=r"^This list cannot take new subscribers"):
        joining.confirm(link)
    books.quota(contacts=1)
    joining.confirm(link)
    assert books.statement.gauges["contacts"].used == 1


def test_mailboxes_are_limited(books, ada, make_mailbox):
    books.quota(mailboxes=2)
    make_mailbox("two@example.com")
    with pytest.raises(OverLimit, match="allows 2 mailboxes, and this would make 3"):
        make_mailbox("three@example.com")


def test_storage_stops_uploads_imports_and_appends_but_not_incoming_mail(
    yard, books, ada, bob, open_doors, tmp_path
):
    deliver(yard, bob, raw_message(text="x" * 2000))
    books.quota(storage=2048)
    with pytest.raises(OverLimit, match="2 KB of storage"):
        upload(yard, ada)
    (mbox := tmp_path / "old.mbox").write_bytes(b"From a Mon Jan  4 09:00:00 2027\n" + raw_message())
    with pytest.raises(OverLimit):
        yard.moving.mover.from_path(ada, mbox, 2**20, lambda tally: None)
    with imaplib.IMAP4_SSL("127.0.0.1", open_doors(Imap).tls_port, ssl_context=trusting()) as imap:
        imap.login(ada.address, PASSWORD)
        assert imap.append("INBOX", None, None, raw_message())[1][0].startswith(b"[OVERQUOTA] The quota")
    assert yard.reader.has_room(ada, 5000)
    deliver(yard, ada, raw_message("Incoming"))
    assert subjects(yard, ada) == ["Incoming"]

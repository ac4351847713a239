"""Submission over real sockets, with smtplib and swaks."""

import smtplib
import subprocess
import threading
from base64 import b64encode

import pytest

from mailyard.errors import Unavailable
from mailyard.mailboxes.access.guards import holder_of
from mailyard.mailboxes.sending.model import Stage
from mailyard.notifications.model import Priority
from mailyard.providers.model import Channel
from mailyard.stores.mailboxes.records import Role
from mailyard_smtp.imap.session import Imap
from mailyard_smtp.submission import data
from mailyard_workers import notices
from tests.support.doors import trusting
from tests.support.factors import guard
from tests.support.imap import RawImap
from tests.support.mailboxes import PASSWORD, in_folder, own, raw_message
from tests.support.needs import program
from tests.support.notifications import route
from tests.support.outbox import GRACE, post, post_outside, progress, published_key, raw_of
from tests.support.server import eventually
from tests.support.sink import verifies

ADA, ALAN = "ada@example.com", "alan@example.net"
BODY = "Grüße  \r\n.\r\n..dots\r\n\r\n\r\n".encode()
HEADER = b"from:Ada <ADA@example.com>\r\nTo: grace@example.net\r\nSUBJECT:  Two \t words\r\n\tfolded \r\n"


def status(reply):
    return f"{reply[0]} {reply[1].split()[0].decode()}"


def submit(smtp, raw, sender=ADA, to=(GRACE,)):
    """The status of the first refusal, or of the message."""
    try:
        smtp.sendmail(sender, to, raw)
    except smtplib.SMTPResponseException as error:
        return status((error.smtp_code, error.smtp_error))
    return "250"


def test_a_mailboxs_mail_goes_to_the_envelope_as_written_and_signed(yard, sink, call, ada, bob):
    raw = HEADER + b"Bcc: alan@example.net,\r\n bob@example.com\r\n\r\n" + BODY
    assert submit(call(ADA), raw, to=[ALAN, bob.address, ALAN.upper()]) == "250"
    post_outside(yard)
    [arrival], [local], [copy] = sink.arrivals, in_folder(yard, bob), in_folder(yard, ada, Role.SENT)
    assert arrival.recipient == ALAN
    assert verifies(arrival.raw, published_key(yard, ada))
    assert arrival.parsed["Date"]
    assert arrival.parsed["Message-ID"].endswith("@example.com>")
    for got in (arrival.raw, raw_of(yard, bob, local)):
        assert (HEADER in got, got.endswith(b"\r\n\r\n" + BODY), b"alan@" in got) == (True, True, False)
    assert raw_of(yard, ada, copy).startswith(b"Bcc: alan@example.net,\r\n bob@example.com\r\n")


def test_swaks_pipelines_after_starttls_and_login(yard, doors, ada, bob):
    command = [
        program("swaks"),
        "--server",
        f"127.0.0.1:{doors.port}",
        "--tls",
        "--pipeline",
        "--helo",
        "app",
    ]
    command += ["--auth", "LOGIN", "--auth-user", ADA, "--auth-password", PASSWORD, "--timeout", "120"]
    command += ["--from", ADA, "--to", bob.address, "--header", "Subject: By swaks"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stdout + done.stderr
    post(yard)
    assert [one.summary.subject for one in in_folder(yard, bob)] == ["By swaks"]


def test_signing_in_needs_tls_and_sending_needs_signing_in(doors, ada):
    with smtplib.SMTP("127.0.0.1", doors.port, "app", timeout=60) as smtp:
        smtp.ehlo()
        assert not smtp.has_extn("auth")
        assert status(smtp.docmd("AUTH", "LOGIN")) == "538 5.7.11"
        smtp.starttls(context=trusting())
        assert status(smtp.docmd("AUTH", "LOGIN")) == "503 5.5.1"
        smtp.ehlo()
        assert (smtp.has_extn("starttls"), smtp.esmtp_features["size"]) == (False, str(40 * 2**20))
        assert status(smtp.mail(ADA)) == "530 5.7.0"
        assert status(smtp.docmd("AUTH", "CRAM-MD5")) == "504 5.5.4"
        assert status(smtp.docmd("AUTH", "PLAIN !")) == "501 5.5.2"
        assert status(smtp.login(ADA, PASSWORD)) == "235 2.7.0"


def test_wrong_keys_are_throttled(call):
    guess = "PLAIN " + b64encode(b"\0apikey\0myk_wrong").decode()
    for _ in range(2):
        smtp = call()
        assert [status(smtp.docmd("AUTH", guess)) for _ in range(5)] == ["535 5.7.8"] * 5
        assert status(smtp.getreply()) == "421 4.7.0"
    assert status(call().docmd("AUTH", guess)) == "454 4.7.0"


def test_a_mailbox_sends_only_as_its_own_addresses(yard, call, make_mailbox, ada, bob):
    shared = make_mailbox("help@example.com", password=None, members=[ada])
    make_mailbox("board@example.com", password=None, members=[bob])
    yard.aliases.create(ada.tenant_id, "countess@example.com", [ada.id])
    smtp = call(ADA)
    for mine in ("countess@example.com", "ada+x@example.com", shared.address):
        assert submit(smtp, raw_message(sender=mine), mine) == "250"
    assert submit(smtp, raw_message(sender=ADA), "") == "250"
    for theirs in (bob.address, "board@example.com", GRACE):
        assert submit(smtp, raw_message(sender=ADA), theirs) == "550 5.7.1"
        assert submit(smtp, raw_message(sender=theirs), ADA) == "550 5.7.1"
    assert len(in_folder(yard, ada, Role.SENT)) == 3
    assert [one.notes.written_by.address for one in in_folder(yard, shared, Role.SENT)] == [ADA]


@pytest.mark.parametrize("appends_first", [False, True])
def test_a_client_that_appends_its_own_copy_has_one(yard, open_doors, call, ada, appends_first):
    raw, imap, smtp = raw_message(sender=ADA), RawImap(open_doors(Imap).tls_port), call(ADA)
    imap.ok(f'LOGIN {ADA} "{PASSWORD}"')
    imap.ok("SELECT Sent")
    if not appends_first:
        assert submit(smtp, raw) == "250"
        assert "1 EXISTS" in imap.ok("NOOP")
    appended = imap.append(b"X-Own: yes\r\n" + raw, "Sent", r"(\Seen)")
    assert submit(smtp, raw, to=[ALAN]) == "250"  # Some clients send to Bcc apart.
    post(yard)
    [copy] = in_folder(yard, ada, Role.SENT)
    assert raw_of(yard, ada, copy) == b"X-Own: yes\r\n" + raw
    assert f" {copy.uid}]" in appended.status
    imap.ok("NOOP")
    assert imap.ok("UID SEARCH ALL") == [f"SEARCH {copy.uid}"]
    imap.append(raw, "Sent")
    assert len(in_folder(yard, ada, Role.SENT)) == 2
    imap.close()


def test_a_copy_with_no_message_id_replaces_the_one_with_its_body(yard, open_doors, call, ada):
    first, second, unsent = (raw_message(text=text, sender=ADA, message_id=None) for text in "abc")
    smtp, imap = call(ADA), RawImap(open_doors(Imap).tls_port)
    assert submit(smtp, first) == submit(smtp, second) == "250"
    imap.ok(f'LOGIN {ADA} "{PASSWORD}"')
    for raw in (unsent, first, second):
        imap.append(raw, "Sent")
    imap.close()
    assert sorted(raw_of(yard, ada, one) for one in in_folder(yard, ada, Role.SENT)) == [
        first,
        second,
        unsent,
    ]


def test_mail_past_the_daily_limit_is_held_and_can_be_taken_back(yard, call, make_mailbox):
    ada, raw = make_mailbox(ADA, daily_limit=1), raw_message(sender=ADA)
    assert submit(call(ADA), raw, to=[GRACE, ALAN]) == "250"
    post(yard)
    [copy] = in_folder(yard, ada, Role.SENT)
    assert progress(yard, ada, copy).stage is Stage.HELD
    draft = yard.sending.outbox.take_back(own(ada), copy.id)
    assert (draft.is_draft, in_folder(yard, ada, Role.DRAFTS)) == (True, [draft])
    assert raw_of(yard, ada, draft) == raw_of(yard, ada, copy)


def test_250_means_stored_and_451_that_nothing_is(yard, call, ada, bob, monkeypatch):
    def down(*_, **__):
        raise Unavailable("It is down.")

    smtp = call(ADA)
    for store, method, expected in ((yard.stores.blobs, "put", "451 4.3.0"), (yard.writer, "add", "250")):
        with monkeypatch.context() as patch:
            patch.setattr(store, method, down)
            assert submit(smtp, raw_message(method, sender=ADA), to=[bob.address]) == expected
    post(yard)
    everywhere = in_folder(yard, bob) + in_folder(yard, ada, Role.SENT)
    assert [one.summary.subject for one in everywhere] == ["add", "add"]


def test_bad_input_is_refused_and_the_session_goes_on(call, make_mailbox, monkeypatch):
    make_mailbox(ADA, quota_bytes=2**20)
    smtp = call(ADA)
    assert status(smtp.docmd("NOOP", "x" * 3000)) == "500 5.5.2"
    assert status(smtp.rcpt(GRACE)) == "503 5.5.1"
    assert status(smtp.mail(ADA, [f"SIZE={2**30}"])) == "552 5.3.4"
    smtp.mail(ADA)
    assert status(smtp.docmd("RCPT", "TO:<nobody>")) == "553 5.1.3"
    assert status(smtp.docmd("DATA")) == "554 5.5.1"
    smtp.send(b"RCPT TO:<grace@example.net>\r\n" * 201)
    assert [status(smtp.getreply()) for _ in range(201)] == ["250 2.1.5"] * 200 + ["452 4.5.3"]
    smtp.rset()
    large = HEADER + b"\r\n" + (b"x" * 98 + b"\r\n") * 11_000
    assert submit(smtp, b"No header here.\r\n") == "554 5.6.0"
    assert submit(smtp, large) == "552 5.2.2"
    monkeypatch.setattr(data, "MAX_MESSAGE_BYTES", 300_000)
    assert submit(smtp, large) == "552 5.3.4"
    assert submit(smtp, HEADER) == "250"


def test_a_key_needs_its_scope_a_verified_domain_and_room_in_its_rate(yard, sink, call, ada):
    with pytest.raises(smtplib.SMTPAuthenticationError, match="lacks the scope notifications:write"):
        call("apikey", yard.api_keys.issue(ada.tenant_id, "Reads", ["notifications:read"]).secret)
    issued = yard.api_keys.issue(ada.tenant_id, "App", ["notifications:write"])
    smtp = call("apikey", issued.secret)
    assert submit(smtp, raw_message(sender=ADA), GRACE) == "550 5.7.1"
    assert submit(smtp, raw_message(sender=GRACE)) == "550 5.7.1"
    assert submit(smtp, raw_message(sender="anyone@example.com")) == "250"
    assert submit(smtp, raw_message(sender=ADA)) == "451 4.7.0"
    yard.api_keys.revoke(ada.tenant_id, issued.key.id)
    assert submit(smtp, raw_message(sender=ADA)) == "421 4.7.0"


def test_relayed_mail_for_one_recipient_is_announced_and_carries_only_our_trail(
    yard, sink, call, ada, monkeypatch
):
    told = []
    monkeypatch.setattr(yard.events, "wanted", lambda tenant_id: True)
    monkeypatch.setattr(yard.events, "announce", lambda tenant_id, some: told.extend(some))
    smtp = call("apikey", yard.api_keys.issue(ada.tenant_id, "App").secret)
    assert submit(smtp, b"X-Mailyard-Trail: theirs\nSubject: Code\n\n.5\r\n", to=[ALAN]) == "250"
    route(yard)
    role = threading.Thread(target=notices.run, args=(yard, stop := threading.Event(), [Channel.EMAIL]))
    role.start()
    try:
        [arrival] = eventually(lambda: sink.arrivals)
        eventually(lambda: any(one.type == "delivery.sent" and one.data["address"] == ALAN for one in told))
    finally:
        stop.set()
        role.join()
    [trail] = arrival.parsed.get_all("X-Mailyard-Trail")
    assert (trail != "theirs", arrival.parsed["From"], arrival.parsed.get_content()) == (True, ADA, ".5\r\n")


def test_a_key_relays_through_a_real_server_with_history_and_suppression(serve, sink):
    server = serve(delivery_url=sink.url)
    acme = server.workspace()
    server.start()
    acme.call("POST", "/suppressions", {"address": ALAN, "reason": "bounced"})
    html, file = '<a href="https://example.com/a">Open</a>', ("a.bin", bytes(range(256)) * 2000)
    raw = raw_message("Receipt", html=html, attachments=[file], sender="shop@example.com")
    with smtplib.SMTP("127.0.0.1", server.settings["submission_port"], "app", timeout=120) as smtp:
        smtp.starttls()
        smtp.login("apikey", acme.http.headers["Authorization"].removeprefix("Bearer "))
        smtp.mail("shop@example.com")
        smtp.rcpt(GRACE)
        smtp.rcpt(ALAN)
        sent = smtp.data(raw)[1].split()[-1].decode()
    eventually(lambda: acme.call("GET", f"/emails/{sent}")["last_event"] == "sent")
    assert acme.call("GET", f"/notifications/{sent}")["priority"] == Priority.CRITICAL
    [arrival] = sink.arrivals
    assert (arrival.recipient, verifies(arrival.raw, acme.dkim_record)) == (GRACE, True)
    assert all(piece in arrival.raw for piece in raw.split(b"\r\n\r\n", 1))


def test_a_guarded_mailbox_takes_only_an_app_password(yard, ada, bob, call):
    secret = yard.app_passwords.create(ada, "Phone")[1]
    guard(yard, holder_of(ada))
    with pytest.raises(smtplib.SMTPAuthenticationError, match="app password"):
        call(ADA)
    assert submit(call(ADA, secret), HEADER + b"\r\n" + BODY, to=[bob.address]) == "250"

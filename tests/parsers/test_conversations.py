"""Damaged commands over real connections, and damaged replies from the servers that we call."""

import asyncio
import poplib
import smtplib
from contextlib import closing
from unittest.mock import Mock

from mailyard_smtp.outbound.wire import Wire
from mailyard_smtp.pop3.session import Pop3
from mailyard_smtp.submission import session as submission
from tests.support.doors import trusting
from tests.support.imap import connect, imap  # noqa: F401
from tests.support.mailboxes import PASSWORD, deliver, raw_message
from tests.support.mangling import mangled

IMAP_COMMANDS = (
    b'UID SEARCH RETURN (MIN COUNT) CHARSET UTF-8 OR (SINCE 4-Jan-2027 LARGER 5) NOT HEADER To "a" 1:*',
    b"FETCH 1:*,1 (UID BODY.PEEK[1.MIME]<0.9> BODY[HEADER.FIELDS (To)] BINARY.SIZE[2]) (CHANGEDSINCE 1)",
    b"UID STORE 1 (UNCHANGEDSINCE 99) +FLAGS.SILENT (\\Seen $Label)",
    b'LIST (SUBSCRIBED RECURSIVEMATCH) "" ("%" a/*) RETURN (CHILDREN STATUS (MESSAGES SIZE))',
    b"STATUS INBOX (UIDNEXT UNSEEN HIGHESTMODSEQ)",
    b'CREATE "Entw&APw-rfe/a" (USE (\\Archive))',
    b"EXAMINE INBOX (QRESYNC (1 1 1:9 (1 1)))",
    b"UID COPY 1:2 Archive",
)


def lines(*samples, count):
    """Each is one command, with nothing to follow it."""
    return (one for one in mangled(*samples, count=count) if not set(one) & set(b"\r\n") and one[-1:] != b"}")


def test_a_damaged_imap_command_is_obeyed_or_refused(yard, connect, ada):  # noqa: F811
    deliver(yard, ada, raw_message("Hi", attachments=[("a.txt", b"a")]))
    client, statuses = connect(ada), set()
    client.ok("ENABLE QRESYNC")
    client.ok("SELECT INBOX")
    for command in lines(*IMAP_COMMANDS, count=200):
        status = client.ask(command).status
        assert status, command
        assert "SERVERBUG" not in status, command
        statuses.add(status.split()[0])
        if b"EXAMINE" in command:
            client.ok("SELECT INBOX")
    assert {"OK", "BAD"} <= statuses <= {"OK", "NO", "BAD"}


def test_a_damaged_pop3_command_is_obeyed_or_refused(yard, open_doors, ada):
    deliver(yard, ada, raw_message("Hi"))
    port, signs = open_doors(Pop3).tls_port, set()
    with closing(poplib.POP3_SSL("127.0.0.1", port, context=trusting(), timeout=60)) as client:
        client.user(ada.address)
        client.pass_(PASSWORD)
        for command in lines(b"TOP 1 2", b"LIST 1", b"UIDL 1", b"RETR 1", count=100):
            client.sock.sendall(command + b"\r\nSTAT\r\n")
            signs.add(client.file.readline()[:3])
            while not (line := client.file.readline()).startswith(b"+OK 1 "):
                assert line, command
    assert signs == {b"+OK", b"-ER"}


def test_a_damaged_submission_command_is_obeyed_or_refused_for_good(open_doors, ada, monkeypatch):
    monkeypatch.setattr(submission, "MAX_ERRORS", 10**9)
    monkeypatch.setattr(submission, "MAX_COMMANDS", 10**9)
    port, classes = open_doors(submission.Submission).tls_port, set()
    with smtplib.SMTP_SSL("127.0.0.1", port, "app", timeout=60, context=trusting()) as client:
        client.login(ada.address, PASSWORD)
        senders = lines(b"MAIL FROM:<ada+a@example.com> SIZE=9 BODY=8BITMIME AUTH=<>", count=60)
        for pair in zip(senders, lines(b'RCPT TO:<"b o"@B\xc3\xbccher.example.net>', count=60), strict=False):
            for command in (*pair, b"RSET"):
                client.send(command + b"\r\n")
                classes.add(client.getreply()[0] // 100)
    assert classes == {2, 5}


def test_damaged_replies_are_read_alike_wherever_they_are_cut_and_can_be_shown():
    async def hear(blocks):
        wire = Wire()
        wire.connection_made(Mock())
        asked = asyncio.create_task(wire.exchange(b"", 2, 60))
        await asyncio.sleep(0)
        for block in blocks:
            if not wire.ended:
                wire.data_received(block)
        wire.connection_lost(None)
        return await asked

    async def run():
        counts = set()
        for raw in mangled(b"250-mx.example.net\r\n250 SIZE 9\r\n550 5.1.1 No such user\r\n", count=100):
            replies = await hear([raw])
            assert replies == await hear([raw[at : at + 7] for at in range(0, len(raw), 7)])
            assert all(str(one).isprintable() for one in replies)
            counts.add(len(replies))
        return counts

    assert asyncio.run(run()) == {0, 1, 2}

import poplib
from base64 import b64encode

import pytest

from mailyard.errors import Unavailable
from mailyard.mailboxes.access.guards import holder_of
from mailyard.mailboxes.writer import Edit
from mailyard.stores.mailboxes.records import Role
from mailyard_smtp.pop3 import maildrop, session
from mailyard_smtp.pop3.session import Pop3
from tests.support.doors import trusting
from tests.support.factors import guard
from tests.support.mailboxes import PASSWORD, deliver, in_folder, raw_message
from tests.support.server import eventually


@pytest.fixture
def doors(open_doors):
    return open_doors(Pop3)


@pytest.fixture
def dial(doors):
    made = []

    def dial(name="ada@example.com", tls=True):
        if tls:
            made.append(poplib.POP3_SSL("127.0.0.1", doors.tls_port, context=trusting(), timeout=60))
        else:
            made.append(poplib.POP3("127.0.0.1", doors.port, timeout=60))
        if name:
            made[-1].user(name)
            made[-1].pass_(PASSWORD)
        return made[-1]

    yield dial
    for client in made:
        client.close()


@pytest.fixture
def three(yard, ada, clock):
    def arrive(number):
        clock.advance(minutes=1)
        return deliver(yard, ada, raw_message(f"Number {number}", "one\n.\n..two\nthree"))

    return [arrive(number) for number in (1, 2, 3)]


def refusal(command, *arguments):
    with pytest.raises(poplib.error_proto) as caught:
        command(*arguments)
    return caught.value.args[0].decode()


def joined(answer):
    return b"".join(line + b"\r\n" for line in answer[1])


def stored(yard, mailbox, message):
    return b"".join(yard.contents.blocks(mailbox.tenant_id, message.source))


def down(*_, **__):
    raise Unavailable("secret-host is down")


def test_a_client_signs_in_only_after_stls(dial, ada):
    client = dial(None, tls=False)
    assert client.capa().keys() & {"STLS", "USER", "SASL"} == {"STLS"}
    for command in ("USER ada@example.com", f"PASS {PASSWORD}", "AUTH PLAIN"):
        assert "Start TLS" in refusal(client._shortcmd, command)
    client.stls(trusting())
    assert client.capa().keys() & {"STLS", "USER", "SASL"} == {"USER", "SASL"}
    assert "already" in refusal(client._shortcmd, "STLS")
    assert "Sign in first" in refusal(client.stat)
    client.user(ada.address)
    assert refusal(client.pass_, "wrong").startswith("-ERR [AUTH]")
    assert "Sign in first" in refusal(client.pass_, PASSWORD)
    assert client._shortcmd("auth plain") == b"+ "
    client._shortcmd(b64encode(f"\0{ada.address}\0{PASSWORD}".encode()).decode())
    assert client.stat() == (0, 0)


def test_the_inbox_is_listed_and_read_exactly_and_is_left_as_it_was(dial, yard, ada, bob, three):
    raws, before, client = [stored(yard, ada, one) for one in three], yard.reader.state(ada), dial()
    assert client.stat() == (3, sum(map(len, raws)))
    assert client.list()[1] == [b"%d %d" % (number, len(raw)) for number, raw in enumerate(raws, 1)]
    assert client.uidl()[1] == [f"{number} {one.id}".encode() for number, one in enumerate(three, 1)]
    assert (client.list(2), client.uidl(2)) == (b"+OK 2 %d" % len(raws[1]), f"+OK 2 {three[1].id}".encode())
    assert [joined(client.retr(number)) for number in (1, 2, 3)] == raws
    header = raws[0].partition(b"\r\n\r\n")[0] + b"\r\n\r\n"
    assert [joined(client.top(1, count)) for count in (0, 2, 99)] == [
        header,
        header + b"one\r\n.\r\n",
        raws[0],
    ]
    client.quit()
    assert (yard.reader.state(ada), dial(bob.address).stat()) == (before, (0, 0))


def test_a_message_of_many_blocks_comes_whole(dial, yard, ada):
    message = deliver(yard, ada, raw_message(attachments=[("large", bytes(range(256)) * 4000)]))
    assert joined(dial().retr(1)) == stored(yard, ada, message)


def test_deletions_apply_only_on_quit(dial, doors, yard, ada, three):
    dropped = dial()
    dropped.dele(1)
    dropped.close()
    eventually(lambda: not doors.porter.crowd.everyone)
    client = dial()
    client.dele(3)
    client.rset()
    client.dele(2)
    assert [line.split()[0] for line in client.list()[1]] == [b"1", b"3"]
    assert {refusal(one, 2) for one in (client.retr, client.dele)} == {"-ERR There is no such message."}
    assert len(in_folder(yard, ada)) == 3
    client.quit()
    assert in_folder(yard, ada) == [three[2], three[0]]


def test_a_shutdown_deletes_nothing(dial, doors, yard, ada, three):
    client = dial()
    client.dele(1)
    doors.stop.set()
    assert "shutting down" in refusal(client._getresp)
    assert len(in_folder(yard, ada)) == 3


def test_numbers_hold_while_others_change_the_inbox_and_what_they_filed_is_kept(dial, yard, ada, three):
    client = dial()
    yard.writer.remove(ada, [three[0].id])
    yard.writer.change(ada, [three[1].id], Edit(folder=Role.ARCHIVE))
    late = deliver(yard, ada, raw_message("Late"))
    assert "no such message" in refusal(client.retr, 1)
    assert (client.stat()[0], b"Subject: Number 3" in client.retr(3)[1]) == (3, True)
    for number in (1, 2, 3):
        client.dele(number)
    client.quit()
    assert (in_folder(yard, ada), len(in_folder(yard, ada, Role.ARCHIVE))) == ([late], 1)


def test_a_huge_inbox_shows_its_newest(dial, three, monkeypatch):
    monkeypatch.setattr(maildrop, "MAX_MESSAGES", 2)
    monkeypatch.setattr(maildrop, "_PAGE", 1)
    assert dial().uidl()[1] == [f"1 {three[1].id}".encode(), f"2 {three[2].id}".encode()]


def test_a_user_has_only_so_many_sessions(dial, ada, bob, monkeypatch):
    monkeypatch.setattr(session, "MAX_SESSIONS_PER_USER", 1)
    first = dial()
    assert refusal(dial) == "-ERR [SYS/TEMP] A user may have 1 POP3 sessions at once."
    assert dial(bob.address).stat() == (0, 0)
    first.quit()
    assert dial().stat() == (0, 0)


def test_a_member_opens_a_shared_mailbox(dial, yard, ada, make_mailbox):
    deliver(yard, make_mailbox("help@example.com", password=None, members=[ada]), raw_message())
    assert dial("ada@example.com/help@example.com").stat()[0] == 1


def test_a_bad_command_is_refused_and_the_session_goes_on(dial, three):
    client = dial()
    numbers = ["RETR", "RETR 0", "RETR 4", "RETR -1", "RETR ²", "RETR 1 1", "TOP 1", "DELE " + "9" * 2000]
    for command in [*numbers, "", "\0", "STLS", "USER bob@example.com", "x" * 5000]:
        assert refusal(client._shortcmd, command).startswith("-ERR ")
    client.sock.sendall(b"noop\r\nUIDL 1\n")
    assert [client._getresp(), client._getresp()] == [b"+OK", f"+OK 1 {three[0].id}".encode()]


def test_a_store_that_is_down_is_a_temporary_failure(dial, yard, ada, three, monkeypatch):
    client = dial()
    client.dele(1)
    monkeypatch.setattr(yard.stores.blobs, "open", down)
    monkeypatch.setattr(yard.stores.mail, "commit", down)
    answers = {refusal(client.retr, 2), refusal(client.quit)}
    monkeypatch.setattr(yard.stores.mail, "newest", down)
    assert answers | {refusal(dial)} == {
        "-ERR [SYS/TEMP] The mailbox cannot be reached now. Try again later."
    }


def test_a_message_that_is_cut_short_never_looks_whole(dial, yard, three, monkeypatch):
    def half(*_):
        yield b"Subject: half\r\n" * 10_000
        down()

    monkeypatch.setattr(yard.contents, "blocks", half)
    with pytest.raises(poplib.error_proto, match="EOF"):
        dial().retr(1)


def test_a_guarded_mailbox_takes_only_an_app_password(yard, ada, dial):
    secret = yard.app_passwords.create(ada, "Phone")[1]
    guard(yard, holder_of(ada))
    assert "app password" in refusal(dial)
    client = dial(None)
    client.user(ada.address)
    assert client.pass_(secret).startswith(b"+OK")

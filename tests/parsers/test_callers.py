"""Damaged answers from the IMAP server of an import, and damaged callbacks about texts."""

import imaplib
import io
import json
from types import SimpleNamespace

from mailyard.errors import Invalid
from mailyard.mailboxes.moving import account
from mailyard.mailboxes.moving.model import Found
from tests.parsers.test_wire import is_storable
from tests.providers.sms.test_calls import sinch_says, twilio_says
from tests.support.mangling import mangled, readings

ANSWERS = (
    b'* LIST (\\Sent) "." "INBOX.Entw&APw-rfe"\r\n* LIST () "/" {1}\r\na\r\n'
    b"~* 1 EXISTS\r\n* OK [UIDVALIDITY 1] Fine\r\n"
    b"~* SEARCH 7\r\n"
    b'~* 1 FETCH (UID 7 FLAGS (\\Seen) INTERNALDATE "04-Jan-2027 09:00:00 +0100" RFC822.SIZE 2)\r\n'
    b"~* 1 FETCH (BODY[] {2}\r\nHi UID 7)\r\n"
)
_ASKED = (b" LIST ", b" EXAMINE ", b" SEARCH ", b"RFC822.SIZE", b"BODY.PEEK")


class Scripted(imaplib.IMAP4):
    """It has no socket."""

    def __init__(self, answers):
        self._answers = dict(zip(_ASKED, answers.split(b"~"), strict=False))
        super().__init__()

    def open(self, *_):
        self.file = io.BytesIO(b"* PREAUTH Hello\r\n")

    def send(self, data):
        answer = next(
            (one for asked, one in self._answers.items() if asked in data), b"* CAPABILITY IMAP4rev1\r\n"
        )
        self.file = io.BytesIO(answer + data.split()[0] + b" OK Done\r\n")

    def read(self, size):
        return self.file.read(min(size, 2**20))

    def readline(self):
        return self.file.readline()

    def hang_up(self):
        pass


def test_damaged_answers_of_an_imap_server_give_mail_or_end_the_import(monkeypatch):
    def fetch(answers):
        monkeypatch.setattr(account, "sign_in", lambda *_: Scripted(answers))
        return [*account.AccountMail(SimpleNamespace(host="a", username="a"), None, lambda _: 0).items()]

    with_two_literals = ANSWERS.replace(b"Hi UID", b"Hi X-A {1}\r\na UID")
    found = readings(fetch, mangled(ANSWERS, with_two_literals), account.Dropped)
    assert [[one.raw for one in items if isinstance(one, Found)] for _, items in found[:2]] == [
        [b"Hi"] * 2
    ] * 2


def test_a_damaged_callback_about_a_text_can_be_stored_or_is_refused():
    def heard(text):
        try:
            told = dict(json.loads(text))
        except (ValueError, TypeError):
            return None
        return sinch_says(**told) or twilio_says(**{name: str(one) for name, one in told.items()})

    samples = (
        {
            "type": "mo_text",
            "id": "1",
            "from": "14155550123",
            "body": "Stop",
            "received_at": "2027-01-04T09:00:00Z",
        },
        {"type": "recipient_delivery_report_sms", "batch_id": "1", "status": "Failed", "code": 15},
        {"MessageSid": "SM1", "MessageStatus": "failed", "ErrorCode": "30005"},
    )
    found = readings(heard, mangled(*map(json.dumps, samples), count=500), Invalid)
    assert all(told for _, told in found[:3])
    assert all(is_storable(told) for _, told in found)

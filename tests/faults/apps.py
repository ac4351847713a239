"""Streams of mail apps: submission, IMAP, and a WebSocket that follows the mailbox."""

import imaplib
import smtplib
import time
from collections import Counter
from contextlib import contextmanager, suppress

import httpx
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from tests.faults import books
from tests.faults.streams import Stream
from tests.support.doors import trusting
from tests.support.mail_api import every_page
from tests.support.mailboxes import PASSWORD, raw_message


class Submitted(Stream):
    seconds_apart = 4
    may_repeat = True

    def offer(self, number):
        scene, to = self.scene, self.scene.address(self.name)
        message_id = f"<{number}.{self.name}@example.com>"
        raw = self.message(number, sender=scene.mailbox, to=to, message_id=message_id)
        with smtplib.SMTP("127.0.0.1", scene.stage.cluster.settings["submission_port"], "app", 90) as smtp:
            smtp.starttls(context=trusting())
            smtp.login(scene.mailbox, self._password())
            smtp.sendmail(scene.mailbox, [to], raw)

    def arrived(self):
        return self._at_relay(self.scene.address(self.name))

    def message(self, number, **fields):
        return raw_message(str(number), **fields)

    def _password(self):
        return PASSWORD


class Keyed(Submitted):
    """Submitted with an API key, and so a notification."""

    seconds_apart = 2

    def _password(self):
        return self.scene.api.headers["Authorization"].removeprefix("Bearer ")


class Appended(Stream):
    """APPEND has no key, so each try that got no answer may leave a copy."""

    seconds_apart = 4
    may_repeat = True

    def offer(self, number):
        with imap_session(self.scene) as imap:
            _require(imap.append("Archive", None, None, raw_message(str(number))))

    def arrived(self):
        listed = every_page(self.scene.reader, "/folders/archive/messages", limit=100)
        return [(int(one["subject"]), "") for one in listed]

    def balance(self):
        balance, copies = super().balance(), Counter(number for number, _ in self.arrived())
        balance.forbid("more copies than uploads", (one for one in copies if copies[one] > self.tries[one]))
        return balance


class Fetched(Stream):
    """Each round reads what is new in the inbox. In the end it must have read every message, once."""

    seconds_apart = 5

    def __init__(self, scene):
        super().__init__(scene)
        self._subjects, self._validities = {}, set()

    def offer(self, number):
        with imap_session(self.scene) as imap:
            _require(imap.select())
            self._validities.update(imap.response("UIDVALIDITY")[1])
            for uid in _require(imap.uid("SEARCH", "UID", f"{max(self._subjects, default=1)}:*"))[0].split():
                raw = _require(imap.uid("FETCH", uid, "BODY.PEEK[]"))[0][1]
                self._subjects[int(uid)] = raw.partition(b"\nSubject: ")[2].partition(b"\r")[0].decode()

    def arrived(self):
        return [(number, "") for number in set(self.accepted)]

    def balance(self):
        self.offer(self.offered)
        listed, read = Counter(one["subject"] for one in _inbox(self.scene)), Counter(self._subjects.values())
        balance = books.Balance(listed.total(), read.total())
        balance.forbid("IMAP and the API differ", (listed - read) + (read - listed))
        balance.forbid("UIDVALIDITY changed", sorted(self._validities)[1:])
        return balance


class Followed(Stream):
    """It syncs only when its socket says so, and must in the end have heard of every message."""

    def __init__(self, scene):
        super().__init__(scene)
        self._since, self._heard = 0, set()

    def is_settled(self):
        with suppress(TimeoutError):
            self._listen(frames=1)
        return not self._unheard()

    def balance(self):
        balance = books.Balance(len(_inbox(self.scene)))
        balance.delivered = balance.accepted - len(self._unheard())
        balance.forbid("mail that no socket told of", self._unheard())
        return balance

    def _run(self):
        while not self.enough.is_set():
            try:
                self._listen(frames=30)
            except TimeoutError:
                continue
            except (WebSocketException, httpx.TransportError, OSError) as error:
                self.refusals.append((books.NO_ANSWER, repr(error)))
                time.sleep(1)

    def _listen(self, frames):
        reader = self.scene.reader
        url = reader.base_url.join(f"ws?since={self._since}").copy_with(scheme="ws")
        token = {"Authorization": reader.headers["Authorization"]}
        with connect(str(url), additional_headers=token, proxy=None) as socket:
            for _ in range(frames):
                socket.recv(10)
                self.is_taken(self._since)

    def offer(self, number):
        more = True
        while more:
            page = self.scene.reader.get("/sync", params={"since": self._since}).raise_for_status().json()
            self._heard.update(one["id"] for one in page["changes"])
            self._since, more = page["change_seq"], page["has_more"]

    def _unheard(self):
        return {one["id"] for one in _inbox(self.scene)} - self._heard


@contextmanager
def imap_session(scene):
    imap = imaplib.IMAP4("127.0.0.1", scene.stage.cluster.settings["imap_port"], 90)
    try:
        imap.starttls(trusting())
        imap.login(scene.mailbox, PASSWORD)
        yield imap
    finally:
        with suppress(OSError):
            imap.shutdown()


def _require(answer):
    status, data = answer
    if status != "OK":
        raise imaplib.IMAP4.error(data)
    return data


def _inbox(scene):
    return list(every_page(scene.reader, "/folders/inbox/messages", limit=100))

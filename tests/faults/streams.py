"""Clients that keep offering numbered work, and offer again what was refused, as real ones do."""

import imaplib
import itertools
import smtplib
import threading
import time
from collections import Counter, deque

import httpx

from tests.faults import books
from tests.support.feedback import bounce
from tests.support.mail_api import every_page
from tests.support.mailboxes import raw_message


class Stream:
    """A subclass has `offer(number)`, which raises on a refusal, and `arrived()` for the books."""

    seconds_apart = 1
    may_repeat = False

    def __init__(self, scene):
        self.scene = scene
        self.offered, self.accepted, self.refusals = 0, set(), []
        self.tries = Counter()
        self.enough = threading.Event()
        self.thread = threading.Thread(target=self._run, daemon=True)

    @property
    def name(self):
        return type(self).__name__.lower()

    def has_flowed(self, since):
        """Whether something has arrived that was first offered after `offered` was `since`."""
        return any(number >= since for number, _ in self.arrived())

    def is_settled(self):
        return not self.thread.is_alive() and self.accepted <= {number for number, _ in self.arrived()}

    def balance(self):
        return books.of_stream(self.name, self.accepted, self.arrived(), may_repeat=self.may_repeat)

    def books(self, may_hang_up):
        return self.balance() + books.of_refusals(self.name, self.refusals, may_hang_up=may_hang_up)

    def _run(self):
        waiting = deque()
        while waiting or not self.enough.is_set():
            if self.enough.is_set():
                numbers = [waiting.popleft() for _ in range(len(waiting))]
            else:
                numbers = [*(waiting.popleft() for _ in range(min(2, len(waiting)))), self.offered]
                self.offered += 1
            waiting += itertools.filterfalse(self.is_taken, numbers)
            if self.enough.wait(self.seconds_apart) and waiting:
                time.sleep(0.5)

    def is_taken(self, number):
        self.tries[number] += 1
        try:
            self.offer(number)
        except httpx.HTTPStatusError as error:
            self.refusals.append((error.response.status_code, error.response.text[:200]))
        except smtplib.SMTPRecipientsRefused as error:
            self.refusals += [(code, text.decode()) for code, text in error.recipients.values()]
        except smtplib.SMTPResponseException as error:
            self.refusals.append((error.smtp_code, str(error.smtp_error)))
        except imaplib.IMAP4.abort as error:
            self.refusals.append((books.NO_ANSWER, repr(error)))
        except imaplib.IMAP4.error as error:  # RFC 5530: UNAVAILABLE is IMAP's 451.
            self.refusals.append((451 if "[UNAVAILABLE]" in str(error) else 550, str(error)))
        except (httpx.TransportError, OSError) as error:
            self.refusals.append((books.NO_ANSWER, repr(error)))
        else:
            self.accepted.add(number)
        return number in self.accepted

    def _post(self, client, path, number, **request):
        key = {"Idempotency-Key": f"{self.scene.tag}-{number}"}
        client.post(path, headers=key, **request).raise_for_status()

    def _mail(self, sender, recipient, raw):
        with smtplib.SMTP("127.0.0.1", self.scene.stage.smtp_port, "mail.example.net", 90) as smtp:
            smtp.sendmail(sender, [recipient], raw)

    def _at_relay(self, address):
        messages = self.scene.stage.relay.messages_to(address)
        return [(int(one["Subject"]), one["Message-ID"]) for one in messages]


class Notifications(Stream):
    """Each is one of a batch of two. The other is for someone suppressed."""

    may_repeat = True

    def offer(self, number):
        scene = self.scene
        fields = {"template_id": scene.stage.template_id, "from": "shop@example.com", "channels": ["email"]}
        fields["data"] = {"number": number}
        both = [fields | {"to": {"email": scene.address(who)}} for who in ("buyer", "barred")]
        self._post(scene.api, "/notifications/batch", number, json={"notifications": both})

    def arrived(self):
        return self._at_relay(self.scene.address("buyer"))

    def balance(self):
        balance = super().balance()
        balance.forbid("suppressed, and notified", self._at_relay(self.scene.address("barred")))
        return balance


class Incoming(Stream):
    def offer(self, number):
        to, message_id = self.scene.mailbox, f"<{number}.{self.scene.tag}@example.net>"
        self._mail(
            "grace@example.net", to, raw_message(str(number), _text(number), to=to, message_id=message_id)
        )

    def arrived(self):
        listed = every_page(self.scene.reader, "/folders/inbox/messages", limit=100)
        return [(int(one["subject"]), one["id"]) for one in listed]

    def is_settled(self):
        return super().is_settled() and self.accepted <= self._found()

    def balance(self):
        balance, read = super().balance(), self.scene.reader.get
        texts = {number: read(f"/messages/{one}").json().get("text", "") for number, one in self.arrived()}
        balance.forbid("mail that cannot be read", (one for one in texts if texts[one].strip() != _text(one)))
        balance.forbid("mail that search does not find", self.accepted - self._found())
        return balance

    def _found(self):
        return {
            int(one["subject"]) for one in every_page(self.scene.reader, "/search", q="minutes", limit=100)
        }


class Outgoing(Stream):
    seconds_apart = 2
    may_repeat = True

    def offer(self, number):
        message = {"to": [self.scene.address("friend")], "subject": str(number), "text": "See you at noon."}
        self._post(self.scene.reader, "/messages", number, json=message)

    def arrived(self):
        return self._at_relay(self.scene.address("friend"))


class Imports(Stream):
    seconds_apart = 3

    def offer(self, number):
        file = ("people.csv", f"email\n{self.scene.address(number)}\n".encode())
        self._post(
            self.scene.api, f"/lists/{self.scene.import_list_id}/imports", number, files={"file": file}
        )

    def arrived(self):
        listed = every_page(self.scene.api, f"/lists/{self.scene.import_list_id}/contacts", limit=100)
        return [(int(one["email"].partition("@")[0]), one["id"]) for one in listed]


class Bounces(Stream):
    """Of the campaign's messages, in the order of their arrival. Each must end as a suppression."""

    seconds_apart = 3

    def offer(self, number):
        message = self.scene.campaign.arrivals()[number]
        self._mail("", message.sender, bounce(message.recipient))

    def arrived(self):
        listed = every_page(self.scene.api, "/suppressions", reason="bounced", limit=1000)
        numbers = {one.recipient: number for number, one in enumerate(self.scene.campaign.arrivals())}
        return [(numbers[one["address"]], "") for one in listed if one["address"] in numbers]


class Reading(Stream):
    """It promises nothing but a fit answer."""

    def offer(self, number):
        scene = self.scene
        client, path = [
            (scene.reader, "/folders/inbox/threads"),
            (scene.reader, "/search?q=minutes"),
            (scene.api, f"/campaigns/{scene.campaign.id}/deliveries?limit=5"),
            (scene.api, "/notifications?limit=5"),
        ][number % 4]
        client.get(path).raise_for_status()

    def arrived(self):
        return [(number, "") for number in set(self.accepted)]

    def balance(self):
        return books.Balance()


class OptOuts(Reading):
    """The campaign's books check what comes of them."""

    def offer(self, number):
        self.scene.campaign.suppress_another(number)


KINDS = (Notifications, Incoming, Outgoing, Imports, Bounces, Reading, OptOuts)


def _text(number):
    return f"Here are the minutes of meeting {number}."

"""A workspace with one of everything, in all three products.

All that it names holds its mark, so a trace of it is plain to see in any store or answer.
"""

import io
import re
import threading
from datetime import timedelta
from uuid import uuid4

from sqlalchemy import select

from mailyard.accounts.tables import memberships, users
from mailyard.deliverability.dmarc.intake import Cover
from mailyard.deliverability.feedback.tables import evidence
from mailyard.delivery.lanes import TRANSACTIONAL
from mailyard.delivery.tables import letters
from mailyard.ids import new_id
from mailyard.mail.feedback.dmarc_reports import AggregateReport, PublishedPolicy, Row
from mailyard.mailboxes.preferences.rules import Rule
from mailyard.mailboxes.search.indexer import Indexer
from mailyard.notifications.sms.tables import pauses
from mailyard.notifications.tables import notices
from mailyard.paging import Paging
from mailyard.stores.bus import Message
from mailyard.stores.jobs.queue import jobs
from mailyard.stores.ledger.deliveries import Decision, State
from tests.support.feedback import DEAD, answer, learn
from tests.support.mail_api import PNG
from tests.support.mailboxes import PASSWORD, deliver, raw_message
from tests.support.notifications import notices_of, route
from tests.support.outbox import post
from tests.support.sending import Sending
from tests.support.sign_up import browser_at
from tests.support.spam import quarantined
from tests.support.system_mail import system_mail
from tests.support.tracking import BROWSER, count_hits, links_of

HTML = '<p>Hello. <a href="https://shop.example.net/">Shop</a> <a href="{{ unsubscribe_url }}">Leave</a></p>'


def run_jobs(yard):
    """Start each job once."""
    with yard.stores.database.read() as connection:
        waiting = connection.execute(jobs.select().order_by("id")).all()
    for job in waiting:
        yard.stores.jobs.run(job.id, yard.job_handlers, threading.Event())


class Workspace:
    """`ids` has a real id of each kind. `secrets` are what must never be shown again."""

    def __init__(self, yard, client, mark):
        self.yard, self.client, self.mark = yard, client, mark
        self.domain, self.owner = f"{mark}.example.com", f"owner@{mark}.example.com"
        self.id = yard.tenants.create(mark.title(), self.owner).id
        issued = yard.api_keys.issue(self.id, mark)
        self.key, self.secrets = issued.secret, [issued.secret, PASSWORD]
        self.ids = {"tenant": self.id, "key": issued.key.id, "domain_name": self.domain}
        self.ids["domain"] = yard.domains.add(self.id, self.domain, verified=True).id
        self.sender, self.reader = f"news@{self.domain}", f"reader.{mark}@example.net"
        for fill in (self._audience, self._campaigns, self._mailboxes, self._notifications, self._business):
            fill()

    def call(self, method, path, body=None, *, token=None, **options):
        headers = {"Authorization": f"Bearer {token or self.key}", "Idempotency-Key": uuid4().hex}
        url = f"/v1{path}".format(**self.ids)
        response = self.client.request(method, url, json=body, headers=headers, **options)
        assert response.is_success, (url, response.text)
        return response.json() if response.content else None

    def make(self, kind, path, body=None, **options):
        made = self.call("POST", path, body, **options)
        self.ids[kind] = made.get("id") or made["message_id"]
        return made

    def first(self, kind, path, **options):
        self.ids[kind] = self.call("GET", path, **options)["data"][0]["id"]

    def _audience(self):
        mark, ids = self.mark, self.ids
        self.call("POST", "/lists", {"name": f"Other {mark}"})
        self.make("list", "/lists", {"name": mark})
        people = [{"email": one, "first_name": mark} for one in (self.reader, f"z.{mark}@example.net")]
        self.call("PUT", "/lists/{list}/append", {"contacts": people})
        self.first("contact", "/contacts", params={"email": self.reader})
        rules = {"conditions": [{"field": "email", "op": "contains", "value": mark}]}
        self.make("segment", "/segments", {"name": mark, "rules": rules})
        self.make("bulk_edit", "/bulk-edits", {"matching": {}, "action": "tag", "tag": mark})
        rows = f"email\nimported.{mark}@example.net\nnot-an-address-{mark}\n"
        self.make("import", "/lists/{list}/imports", files={"file": (f"{mark}.csv", rows)})
        for address in (f"lifted.{mark}@example.net", f"stopped.{mark}@example.net"):
            self.call("POST", "/suppressions", {"address": address})
        self.call("DELETE", f"/suppressions/lifted.{mark}@example.net", params={"note": mark})
        self.make("form", "/forms", {"name": mark, "from": self.sender, "list_ids": [ids["list"]]})
        self.call("POST", "/forms/{form}/sign-ups", {"email": f"joining.{mark}@example.net"})
        self.call("POST", "/forms/{form}/sign-ups", {"email": self.reader})
        with self.yard.stores.database.read() as connection:
            letter = connection.scalar(select(letters.c.text).filter_by(recipient=self.reader))
        self.yard.sign_ups.confirm(re.search(r"/confirm/(\S+)", letter)[1], browser_at())
        self.first("sign_up", "/sign-ups")
        ids |= {"reader": self.reader, "suppressed": address}
        run_jobs(self.yard)

    def _campaigns(self):
        yard, mark, ids = self.yard, self.mark, self.ids
        self.make("image", "/images", files={"file": (f"{mark}.png", PNG)})
        self.call("PATCH", "/brand", {"name": mark, "logo_id": ids["image"]})
        variants = [{"channel": "sms", "text": mark}, {"channel": "in_app", "subject": mark, "text": mark}]
        self.make(
            "template", "/templates", {"name": mark, "subject": mark, "html": HTML, "variants": variants}
        )
        self.make("letter", "/templates/{template}/tests", {"from": self.sender, "to": self.reader})
        yard.stores.deliveries.decide(ids["letter"], {self.reader: Decision(State.FAILED, mark)})
        letter = yard.letters.open(Message(TRANSACTIONAL.topic, ids["letter"]))
        yard.outbox.keep(self.id, email := letter.write(self.reader), email.to_bytes(None))
        ids["captured"] = yard.outbox.page(self.id, Paging()).items[0].id
        what = {"name": mark, "from": self.sender, "list_id": ids["list"]}
        steps = [{"id": "one", "type": "email", "template_id": ids["template"]}]
        self.make("sequence", "/sequences", what | {"steps": steps})
        self.make(
            "running_sequence",
            "/sequences",
            what | {"steps": [{"id": "w", "type": "wait", "minutes": 60}, *steps]},
        )
        self.call("POST", "/sequences/{running_sequence}/start")
        self.call("POST", "/sequences/{running_sequence}/people", {"email": self.reader})
        what["template_id"] = ids["template"]
        self.make("draft_campaign", "/campaigns", what)
        self.make("campaign", "/campaigns", what | {"scheduled_at": yard.clock().isoformat()})
        self.emails = answer(Sending(yard, self.id), lambda to: DEAD if to.startswith("z.") else None)
        self.client.get(links_of(self.emails[self.reader].html)[0], headers=BROWSER, follow_redirects=False)
        count_hits(yard)
        learn(yard)
        self.first("run", "/campaigns/{campaign}/runs")
        self.first("feedback", "/feedback")
        with yard.stores.database.write() as connection:
            connection.execute(evidence.update().filter_by(id=ids["feedback"]).values(original=mark.encode()))
        now, policy = yard.clock(), PublishedPolicy(self.domain, "none", "none", 100, "r", "r")
        row = Row("203.0.113.9", 1, "none", True, True, self.domain, "", (), (), ())
        report = AggregateReport(mark, self.reader, mark, now - timedelta(days=1), now, policy, (row,))
        yard.feedback.insight.dmarc_intake.store(
            Cover(new_id("msg"), now, self.reader, "example.net"), report
        )
        self.first("dmarc_report", "/deliverability/dmarc/reports")

    def _mailboxes(self):
        yard, mark, ids = self.yard, self.mark, self.ids
        terms = {"address": f"ada@{self.domain}", "password": PASSWORD, "daily_limit": 1}
        self.make("mailbox", "/mailboxes", terms)
        shared = {"address": f"help@{self.domain}", "shared": True, "member_ids": [ids["mailbox"]]}
        self.make("shared_mailbox", "/mailboxes", shared)
        self.make("alias", "/aliases", {"address": f"hi@{self.domain}", "mailbox_ids": [ids["mailbox"]]})
        self.mailbox = ada = yard.directory.find(ids["mailbox"])
        self.token = yard.mail_sessions.open_in_app(ada).access_token
        mine = {"token": self.token}
        raw = raw_message(mark, f"Marmalade for {mark}.", attachments=[(f"{mark}.txt", mark.encode())])
        message = deliver(yard, ada, raw)
        ids |= {
            "message": message.id,
            "thread": message.thread_id,
            "inbox": message.folder_id,
            "mailbox_address": ada.address,
        }
        ids["quarantined"] = quarantined(yard, ada, raw_message(mark)).id
        self.make("folder", "/folders", {"name": mark}, **mine)
        self.make("upload", "/attachments", files={"file": (f"{mark}.txt", mark)}, **mine)
        self.make("draft", "/drafts", {"to": [self.reader], "subject": mark}, **mine)
        letter = {"subject": mark, "text": mark, "send_at": yard.clock().isoformat()}
        self.make("sent", "/messages", letter | {"to": [self.reader]}, **mine)
        self.make("held_copy", "/messages", letter | {"to": [f"more.{mark}@example.net"]}, **mine)
        post(yard)
        self.first("held", "/held-messages")
        later = (yard.clock() + timedelta(hours=2)).isoformat()
        self.make("scheduled", "/messages", letter | {"to": [self.reader], "send_at": later}, **mine)
        snoozed = deliver(yard, ada, raw_message(mark))
        self.call("POST", f"/messages/{snoozed.id}/snooze", {"until": later}, **mine)
        made = self.make("app_password", "/app-passwords", {"name": mark}, **mine)
        self.secrets += [self.token, made["password"]]
        self.make("mailbox_device", "/devices", self._device(), **mine)
        mbox = io.BytesIO(b"From a@example.net Mon Jan  4 09:00:00 2027\n" + raw_message(mark))
        ids["mail_import"] = yard.moving.imports.from_file(ada, mbox, f"{mark}.mbox").id
        ids["rule"] = new_id("rul")
        yard.preferences.put_rule(ada, Rule(ids["rule"], subject=f"rule {mark}", flag=True))
        run_jobs(yard)
        while Indexer(yard.stores.search, yard.stores.mail, yard.reader, yard.contents).step(ada):
            pass

    def _notifications(self):
        yard, mark, ids = self.yard, self.mark, self.ids
        phone = f"+1415555{sum(mark.encode()):04}"
        ids |= {"user": f"user-{mark}", "category": f"news-{mark}", "phone": phone}
        made = self.make(
            "webhook", "/webhooks", {"url": f"https://{self.domain}/", "types": ["mail.received"]}
        )
        self.call("POST", "/webhooks/{webhook}/test")
        self.first("post", "/webhooks/{webhook}/deliveries")
        self.call("PUT", "/users/{user}", {"email": self.reader, "first_name": mark})
        self.call("POST", "/users/{user}/opt-outs", {"channel": "push"})
        self.call("POST", "/categories", {"name": ids["category"], "label": mark})
        self.call("POST", "/sms/suppressions", {"phone": phone})
        self.make("cap", "/frequency-caps", {"count": 9, "window_seconds": 60, "category": ids["category"]})
        self.make("device", "/users/{user}/devices", self._device())
        note = {"user_id": ids["user"], "template_id": ids["template"], "from": self.sender}
        self.make("notification", "/notifications", note | {"channels": ["email", "in_app"]})
        email = {"from": self.sender, "to": self.reader, "subject": mark, "text": mark}
        self.make(
            "email", "/emails", email | {"scheduled_at": (yard.clock() + timedelta(hours=2)).isoformat()}
        )
        self.secrets += [made["secret"], f"code-{mark}"]
        code = {"channels": ["email"], "sensitive": True, "data": {"code": self.secrets[-1]}}
        self.call("POST", "/notifications", note | code)
        route(yard)
        email = notices.update().filter_by(notification_id=ids["notification"], channel="email")
        pause = {"template_id": ids["template"], "filtered": 9, "reported": 9, "paused_at": yard.clock()}
        with yard.stores.database.write() as connection:
            ids["notice"] = connection.scalar(email.values(stage="failed").returning(notices.c.id))
            connection.execute(pauses.insert().values(tenant_id=self.id, **pause))
        yard.stores.deliveries.decide(ids["notice"], {self.reader: Decision(State.FAILED, mark)})
        notification = yard.history.summary(self.id, ids["notification"]).notification
        yard.history.feed.put(notification, notices_of(yard, notification)["in_app"])
        self.first("feed_item", "/users/{user}/feed")
        self.secrets.append(f"relay-password-{mark}")
        relay = {"host": self.domain, "username": mark, "password": self.secrets[-1]}
        self.make("provider", "/providers", {"kind": "smtp", "name": mark, "settings": relay})
        ses = {
            "region": "eu-west-1",
            "access_key_id": "AKIA" + "A" * 16,
            "secret_access_key": self.secrets[-1],
        }
        ses["base_url"] = f"https://{self.domain}"  # The test's resolver has no address for it.
        self.make("ses", "/providers", {"kind": "ses", "name": f"{mark} SES", "settings": ses})

    def _business(self):
        yard, ids = self.yard, self.ids
        other_device = yard.mail_sessions.open_in_app(self.mailbox).access_token
        ids["mailbox_session"] = yard.mail_sessions.sign_in_of(other_device)
        with yard.stores.database.write() as connection:
            ids["owner"] = connection.scalar(select(users.c.id).filter_by(email=self.owner))
            self.secrets.append(yard.sessions.insert(connection, ids["owner"], way="link"))
            ids["member"], now = new_id("usr"), yard.clock()
            connection.execute(
                users.insert().values(id=ids["member"], email=self.mailbox.address, created_at=now)
            )
            seat = {"role": "editor", "mailbox_id": ids["mailbox"], "joined_at": now}
            connection.execute(memberships.insert().values(user_id=ids["member"], tenant_id=self.id, **seat))
        session = yard.sessions.find(self.secrets[-1])
        ids["session"] = session.digest
        yard.entry.addresses.ask(session, f"new@{self.domain}", "", None)
        ids["address_link"] = system_mail(yard)[-1].link.rpartition("/")[2]
        self.make("invitation", "/invitations", {"email": f"invited@{self.domain}", "role": "analyst"})
        self.make("export", "/workspace/exports")
        self.make("privacy_request", "/privacy/exports", {"email": self.reader})
        self.call("PUT", "/retention", {"delivery_days": 400})
        run_jobs(self.yard)

    def _device(self):
        self.secrets.append(uuid4().hex * 2)
        return {"platform": "apns", "token": self.secrets[-1], "name": self.mark}

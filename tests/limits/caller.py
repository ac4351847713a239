"""A user of one server, over HTTP and the mail protocols. `{kind}` in a request stands for an id."""

import json
import smtplib
import socket
import ssl
import tempfile
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from imaplib import IMAP4
from uuid import uuid4

from tests.support.mail_api import sign_in
from tests.support.mailboxes import PASSWORD
from tests.support.server import eventually

ADA = "ada@example.com"
_KINDS = {
    "json": "application/json",
    "form": "application/x-www-form-urlencoded",
    "upload": "multipart/form-data; boundary=a",
}


@dataclass(frozen=True)
class Answer:
    text: str
    is_refusal: bool

    @classmethod
    def of(cls, status, text):
        if text.startswith("{") and status >= 400:
            problem = json.loads(text)
            text = problem.get("detail") or problem["message"]  # The second is Resend's.
        return cls(f"{status} {' '.join(text.split())}", status >= 400)

    def too_early(self, number):
        return Answer(f"Number {number} was refused already: {self.text}", False)


class Caller:
    def __init__(self, server):
        self._server = server
        self._workspace = workspace = server.workspace()
        server.mailbox(workspace, ADA)
        self._clients = {False: workspace.http, True: sign_in(server.url, ADA)}
        self._ids = {
            "list": workspace.make_list(["p0@example.net"]),
            "contact": workspace.call("GET", "/contacts")["data"][0]["id"],
            "template": workspace.call("POST", "/templates", {"name": "A", "subject": "A", "html": "A"})[
                "id"
            ],
        }
        self._tls = ssl.create_default_context()
        self._tls.check_hostname, self._tls.verify_mode = False, ssl.CERT_NONE  # It is self-signed.

    def api(self, method, path, body=None, *, as_mailbox=False, key=None):
        headers = {"Idempotency-Key": key or uuid4().hex, "Content-Type": _KINDS["json"]}
        content = None if body is None else self._filled(json.dumps(body))
        response = self._clients[as_mailbox].request(
            method, self._filled(path), content=content, headers=headers
        )
        return Answer.of(response.status_code, response.text)

    def upload(self, path, content, *, as_mailbox=False):
        response = self._clients[as_mailbox].post(self._filled(path), files={"file": ("file.csv", content)})
        return Answer.of(response.status_code, response.text)

    def upload_zeros(self, path, size):
        with tempfile.TemporaryFile() as file:
            file.truncate(size)
            return self.upload(path, file)

    def stream(self, path, size, *, kind="json", chunked=False, as_mailbox=False):
        """Where the length is stated, no body is sent: the refusal must not wait for it."""
        headers = {
            "Authorization": self._clients[as_mailbox].headers["Authorization"],
            "Content-Type": _KINDS[kind],
        }
        with closing(HTTPConnection(*self._address("http"), timeout=60)) as connection:
            body, length = (iter([b" " * size]), {}) if chunked else (None, {"Content-Length": str(size)})
            connection.request("POST", self._filled(path), body, headers | length)
            response = connection.getresponse()
            return Answer.of(response.status, response.read().decode())

    def import_table(self, content):
        """A fault that is deep in the file is found only by the job."""
        answer = self.upload("/lists/{list}/imports", content)
        if answer.is_refusal:
            return Answer(answer.text, answer.text.startswith("4"))
        path = f"/imports/{json.loads(answer.text[4:])['id']}"
        eventually(lambda: self._workspace.call("GET", path)["status"] in ("completed", "failed"))
        ended = self._workspace.call("GET", path)
        return Answer(json.dumps(ended), ended["status"] == "failed")

    def render(self, html):
        """Some of a template's limits are met only when it is filled in."""
        answer = self.api("POST", "/templates", {"name": "A", "subject": "A", "html": html})
        if answer.is_refusal:
            return answer
        note = {"to": {"email": "a@example.net"}, "from": "news@example.com", "channels": ["email"]}
        return self.api("POST", "/notifications", note | {"template_id": json.loads(answer.text[4:])["id"]})

    def smtp(self, door, data, recipients=(ADA,)):
        """With no SIZE, so that the server has to count."""
        with smtplib.SMTP(*self._address(door), "mail.example.net", 60) as client:
            client.ehlo()
            if door == "submission":
                client.starttls(context=self._tls)
                client.login(ADA, PASSWORD)
            client.mail(ADA if door == "submission" else "grace@example.net")
            for number, recipient in enumerate(recipients, 1):
                code, text = client.rcpt(recipient)
                if code >= 400 and number < len(recipients):
                    return Answer.of(code, text.decode()).too_early(number)
            if data and code < 400:
                code, text = client.data(data)
            return Answer.of(code, text.decode())

    def imap(self, command):
        client = IMAP4(*self._address("imap"), timeout=60)
        client.starttls(self._tls)
        client.login(ADA, PASSWORD)
        client.send(b"a %b\r\n" % command)
        while (line := client.readline().decode()).startswith("* ") and " BAD " not in line:
            pass
        client.shutdown()
        return Answer(line.strip(), line[2:].startswith(("NO", "BAD")))

    def line(self, door, line):
        with (
            socket.create_connection(self._address(door), 60) as connection,
            connection.makefile("rb") as lines,
        ):
            lines.readline()
            with suppress(ConnectionError):
                connection.sendall(line + b"\r\n")
            answer = lines.readline().decode().strip()
        return Answer(answer, answer.startswith(("4", "5", "-ERR", "* B", "a BAD")))

    def _address(self, door):
        return "127.0.0.1", self._server.settings[f"{door}_port"]

    def _filled(self, text):
        for kind, real in self._ids.items():
            text = text.replace(f"{{{kind}}}", real)
        return text

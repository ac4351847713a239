"""`mailyard serve` as real processes, driven from outside as an operator and an API client would."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil
import pytest

from tests.support.commands import Forked, run_forked
from tests.support.mailboxes import PASSWORD

MAILYARD = str(Path(sys.executable).with_name("mailyard"))


def eventually(condition, seconds=60, every=0.05):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"it did not happen in {seconds} seconds"
        time.sleep(every)
    return value


def reserved_port():
    """It is left in TIME_WAIT, so for a minute the kernel gives it only to one who asks for it by number."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return listener.getsockname()[1]


class Server:
    """Settings are keywords, in lower case and without their prefix."""

    forks = False
    """Tests skip the loading of the code. Benchmarks start the real command."""

    def __init__(self, folder, **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.settings = {
            "data_dir": self.folder / "data",
            **{f"{name}_port": reserved_port() for name in ("http", "smtp", "submission", "imap", "pop3")},
            "mx_processes": 1,
            **settings,
        }
        self.url = f"http://127.0.0.1:{self.settings['http_port']}"
        self.process = None
        self.environment = {}

    @property
    def output(self):
        return (self.folder / "output.log").read_text()

    @property
    def printed_link(self):
        """The last set-up or sign-in link."""
        return re.findall(r"http\S+/(?:setup|sign-in)/\S+", self.output)[-1]

    def run(self, *arguments, stdin="", **options):
        command = [MAILYARD, *arguments]
        return subprocess.run(
            command, input=stdin, capture_output=True, text=True, **options, **self._context()
        )

    def json(self, *arguments, stdin=""):
        done = run_forked([*arguments, "--json"], stdin, **self._context())
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def start(self, *arguments, wait=True):
        command, log = ["serve", *arguments], self.folder / "output.log"
        if self.forks:
            self.process = Forked(command, log, **self._context())
        else:
            with log.open("a") as output:
                streams = {"stdout": output, "stderr": output}
                self.process = subprocess.Popen(
                    [MAILYARD, *command], process_group=0, **streams, **self._context()
                )
        if wait:
            eventually(self.is_ready)
        return self

    def is_ready(self):
        assert self.process.poll() is None, self.output
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/readyz", trust_env=False, verify=False).status_code == 200

    def children(self, role=""):
        found = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                if role in roles_of(child):
                    found.append(child)
        return found

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(45)

    def kill(self):
        """kill -9 of the supervisor and every role at once."""
        if self.process and self.process.returncode is None:
            children = self.children()
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            eventually(lambda: not any(map(is_alive, children)))

    def workspace(self, name="Acme", domain="example.com"):
        """A new tenant with a verified domain."""
        tenant = self.json("tenant", "create", name, "--owner", f"owner@{domain}")
        records = self.json("domain", "add", domain, "--tenant", tenant["id"], "--verified")["records"]
        [dkim_record] = (record["value"] for record in records if "._domainkey." in record["name"])
        return Workspace(self.url, tenant["id"], tenant["api_key"], domain, dkim_record)

    def mailbox(self, workspace, address, *options):
        """The id of a new mailbox, whose password is PASSWORD."""
        command = ("mailbox", "create", address, "--tenant", workspace.id, "--password-stdin", *options)
        return self.json(*command, stdin=PASSWORD)["id"]

    def _context(self):
        ours = {f"MAILYARD_{name.upper()}": str(value) for name, value in self.settings.items() if value}
        others = {name: value for name, value in os.environ.items() if not name.startswith("MAILYARD_")}
        return {"env": others | ours | self.environment, "cwd": self.folder}


def roles_of(process):
    """From its title, such as `mailyard ingest,outbox`."""
    return " ".join(process.cmdline()).strip().rpartition(" ")[2]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Workspace:
    def __init__(self, url, tenant_id, api_key, domain, dkim_record):
        self.id = tenant_id
        headers = {"Authorization": f"Bearer {api_key}"}
        self.http = httpx.Client(base_url=f"{url}/v1", headers=headers, timeout=120, trust_env=False)
        self.domain = domain
        self.dkim_record = dkim_record

    def call(self, method, path, body=None, **options):
        answer = self.http.request(method, path, json=body, **options)
        assert answer.is_success, answer.text
        return answer.json()

    def make_list(self, contacts):
        """From addresses, or from contacts as the API takes them."""
        list_id = self.call("POST", "/lists", {"name": "Readers"})["id"]
        contacts = [{"email": one} if isinstance(one, str) else one for one in contacts]
        for start in range(0, len(contacts), 10_000):
            self.call("PUT", f"/lists/{list_id}/append", {"contacts": contacts[start : start + 10_000]})
        return list_id

    def send(self, list_id, html="<p>Hello {{ contact.email }}</p>", subject="Hello", **fields):
        template = self.call("POST", "/templates", {"name": "News", "subject": subject, "html": html})
        campaign = {"name": "News", "from": f"News <news@{self.domain}>", "template_id": template["id"]}
        campaign |= {"list_id": list_id, "scheduled_at": datetime.now(UTC).isoformat(), **fields}
        return self.call("POST", "/campaigns", campaign)["id"]

    def campaign(self, campaign_id):
        return self.call("GET", f"/campaigns/{campaign_id}")

    def completed(self, campaign_id, seconds=120, every=0.2):
        """Its counts, once it has."""
        eventually(lambda: self.campaign(campaign_id)["status"] == "completed", seconds, every)
        return self.campaign(campaign_id)["counts"]

    def addresses(self, campaign_id, state):
        found, query = [], {"state": state, "limit": 1000}
        while True:
            page = self.call("GET", f"/campaigns/{campaign_id}/deliveries", params=query)
            found += [delivery["address"] for delivery in page["data"]]
            if not page["next_cursor"]:
                return found
            query["cursor"] = page["next_cursor"]


def pytest_configure():
    Server.forks = True


@pytest.fixture
def serve(tmp_path):
    """Makes servers that are not yet started, and kills them after the test."""
    made = []

    def make(**settings):
        made.append(Server(tmp_path / f"server{len(made)}", **settings))
        return made[-1]

    yield make
    for server in made:
        server.kill()
        if server.process:
            print(server.output)

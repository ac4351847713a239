"""Installs Mailyard from a wheel and from a git URL, and uses all three products of each one's demo.

Each goes into a new environment outside the checkout, which has only what the package declares.
"""

import html
import imaplib
import os
import re
import smtplib
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[1]
PORTS = ("HTTP", "SMTP", "SUBMISSION", "IMAP", "POP3")
MAILBOX, PASSWORD = "ada@roastery.example", "correct horse battery"
IMPORT_EVERYTHING = """
import ast, importlib, importlib.metadata
extras = ("aiokafka", "arq", "cassandra", "elasticsearch", "opensearchpy", "redis", "opentelemetry.sdk",
          "opentelemetry.exporter", "_typeshed")
for file in importlib.metadata.files("mailyard"):
    for node in ast.walk(ast.parse(file.read_text())) if file.suffix == ".py" else ():
        names = [one.name for one in node.names] if isinstance(node, ast.Import) else []
        for name in [node.module] if isinstance(node, ast.ImportFrom) and not node.level else names:
            try:
                importlib.import_module(name)
            except ModuleNotFoundError as error:
                assert error.name.startswith(extras), f"{file} needs {error.name}, which is not declared"
"""
"""It also reaches the imports inside functions, and what those libraries import in turn."""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def eventually(what, condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain until {what}"
        time.sleep(0.2)


def free_ports():
    with ExitStack() as stack:
        sockets = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for name in PORTS}
        return {name: one.getsockname()[1] for name, one in sockets.items()}


def use_demo(mailyard, folder):
    folder.mkdir()
    ports, log = free_ports(), folder / "log"
    env = os.environ | {f"MAILYARD_{name}_PORT": str(port) for name, port in ports.items()}
    url = f"http://127.0.0.1:{ports['HTTP']}"

    def is_ready():
        assert server.poll() is None, "the server has stopped"
        with suppress(httpx.TransportError):
            return web.get("/readyz").is_success

    with log.open("w") as output, httpx.Client(base_url=url, trust_env=False, timeout=120) as web:
        serve = [mailyard, "serve", "--demo"]
        server = subprocess.Popen(serve, cwd=folder, env=env, stdout=output, stderr=output)
        try:
            eventually("it is ready", is_ready)
            open_pages(web, log.read_text())
            issued = submit(web, "/keys", name="Check", access="full")
            web.headers["Authorization"] = "Bearer " + re.findall(r"myk_[\w-]{20,}", issued)[0]
            send(web)
            receive(web, ports)
            server.terminate()
            assert server.wait(45) == 0
            assert "Traceback" not in log.read_text()
        except BaseException:
            print(log.read_text(), file=sys.stderr)
            raise
        finally:
            server.terminate()
            server.wait(45)


def submit(web, page, **fields):
    hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', web.get(page).text)
    return web.post(page, data=dict(hidden) | fields, follow_redirects=True).raise_for_status().text


def open_pages(web, printed):
    """Sign in by the printed links, and fetch what the dashboard, webmail and the API's page load."""
    webmail, dashboard = re.findall(r"http\S+/sign-in/\S+", printed)
    pages = [web.get("/v1/docs").text]
    for link, shown in ((dashboard, "Sample Roastery"), (webmail, "Spring lots from Huila")):
        pages.append(submit(web, link))
        assert shown in pages[-1], pages[-1]
    assets = set(re.findall(r'"(/static/[^"]+)"', html.unescape("".join(pages))))
    assert any("/vendor/htmx" in path for path in assets), assets
    for path in assets:
        assert web.get(path).raise_for_status().content, path


def call(web, method, path, body=None):
    answer = web.request(method, f"/v1{path}", json=body)
    assert answer.is_success, answer.text
    return answer.json()


def send(web):
    template = {"name": "Hello", "subject": "Hello", "html": "<p>Hello {{ contact.email }}</p>"}
    template = call(web, "POST", "/templates", template)["id"]
    mail = {"from": "news@roastery.example", "template_id": template}
    readers = call(web, "POST", "/lists", {"name": "Readers"})["id"]
    call(web, "PUT", f"/lists/{readers}/append", {"contacts": [{"email": "bo@example.org"}]})
    campaign = mail | {"name": "News", "list_id": readers, "scheduled_at": datetime.now(UTC).isoformat()}
    campaign = "/campaigns/" + call(web, "POST", "/campaigns", campaign)["id"]
    notice = mail | {"to": {"email": "bo@example.org"}, "channels": ["email"]}
    notice = "/notifications/" + call(web, "POST", "/notifications", notice)["id"]
    eventually("the campaign is sent", lambda: call(web, "GET", campaign)["counts"]["sent"] == 1)
    eventually(
        "the notification is sent",
        lambda: [one["state"] for one in call(web, "GET", notice)["deliveries"]] == ["sent"],
    )


def receive(web, ports):
    call(web, "POST", "/mailboxes", {"address": MAILBOX, "password": PASSWORD})
    with smtplib.SMTP("127.0.0.1", ports["SMTP"], "client.example.org", timeout=120) as smtp:
        message = f"From: bo@example.org\r\nTo: {MAILBOX}\r\nSubject: Lunch\r\n\r\nAt noon?\r\n"
        smtp.sendmail("bo@example.org", [MAILBOX], message)
    with imaplib.IMAP4("127.0.0.1", ports["IMAP"], timeout=120) as imap:
        imap.starttls()
        imap.login(MAILBOX, PASSWORD)
        eventually("the mail is in the inbox", lambda: imap.select()[1] == [b"1"])
        assert imap.fetch("1", "(BODY[TEXT])")[1][0][1] == b"At noon?\r\n"


def check(work):
    uv, source, venv = find_uv_bin(), work / "source", work / "venv"
    # A repository of the files as they are now, committed or not, and without what git ignores.
    git = ["git", "-c", "user.name=CI", "-c", "user.email=ci@example.com", "-C", source]
    run("git", "init", "--quiet", source)
    run(*git, "--work-tree", ROOT, "add", "--all")
    run(*git, "commit", "--quiet", "--message", "Source")
    run(*git, "checkout", "--quiet", ".")
    run(uv, "build", "--quiet", "--wheel", "--python", sys.executable, "--out-dir", work / "dist", source)
    [wheel] = work.glob("dist/*.whl")
    # The second finds every library in uv's cache, so it need not ask the index again.
    for way, package in {"wheel": [wheel], "git": [f"git+{source.as_uri()}", "--offline"]}.items():
        run(uv, "venv", "--quiet", "--clear", "--python", sys.executable, venv)
        run(uv, "pip", "install", "--quiet", "--python", venv, "-c", ROOT / "constraints.txt", *package)
        if way == "wheel":
            run(venv / "bin/python", "-c", IMPORT_EVERYTHING)
        use_demo(venv / "bin/mailyard", work / way)
        print(f"Installed from {way}: all three products work.", flush=True)


if __name__ == "__main__":
    for name in [name for name in os.environ if name.startswith(("MAILYARD_", "PYTHON", "GIT_DIR"))]:
        del os.environ[name]
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        # Both environments have one path, so the libraries are compiled only once.
        os.environ["PYTHONPYCACHEPREFIX"] = f"{folder}/compiled"
        check(Path(folder))

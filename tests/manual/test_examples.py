"""The manual's examples, run as they are written against one server.

Addresses and years are changed, pauses are skipped, and a shortened id such as `lst_…` becomes a real one.
"""

import re
import shlex
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile

import pytest
import resend
import trustme
from PIL import Image

from tests.support.needs import program
from tests.support.server import MAILYARD, Workspace, eventually

DOCS = Path(__file__).parents[2] / "docs"
STRICT = """
set -euo pipefail
shopt -s inherit_errexit
sleep() { :; }
curl() { command curl --silent --show-error --fail-with-body --noproxy '*' "$@"; echo; }
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def shell(script, **options):
    done = subprocess.run([program("bash"), "-c", STRICT + script], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.fixture
def server(serve, dns_server, tmp_path, monkeypatch):
    """Its name server knows no name, so the examples' hosts are never reached."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        pem := tmp_path / "tls.pem"
    )
    return serve(dns_server=dns_server.address, tls_certificate=pem, tls_key=pem, dispatchers=1).start()


def try_the_api(server):
    """The first steps of api.md, and the variables that they leave."""
    script = "".join(blocks(DOCS / "api.md", "sh")).replace("http://127.0.0.1:8000", server.url)
    names = [
        "MAILYARD_URL",
        "MAILYARD_KEY",
        "PASSWORD",
        "list",
        "template",
        "campaign",
        "notification",
        "token",
    ]
    script += "printf '%s\\n' " + " ".join(f'"${name}"' for name in names)
    command = f'mailyard() {{ {shlex.quote(MAILYARD)} "$@"; }}\n'
    lines = shell(command + script, **server._context()).splitlines()
    return dict(zip(names, lines[-len(names) :], strict=True))


def real_ids(api, left):
    """For each kind of id, how to find the one that an example means."""

    def first(path):
        return api.call("GET", path)["data"][0]["id"]

    draft = {"name": "Draft", "from": "news@example.com", "template_id": left["template"]}
    relay = {"kind": "smtp", "settings": {"host": "smtp.example.com"}}
    return {
        "lst": lambda: left["list"],
        "tpl": lambda: left["template"],
        "cam": lambda: api.call("POST", "/campaigns", draft | {"list_id": left["list"]})["id"],
        "imp": lambda: first("/imports"),
        "seq": lambda: first("/sequences"),
        "prv": lambda: api.call("POST", "/providers", relay)["id"],
    }


def test_the_examples_work(server, monkeypatch, capsys):
    program("jq")
    left = try_the_api(server)
    api = Workspace(server.url, None, left["MAILYARD_KEY"], "example.com", None)
    assert api.completed(left["campaign"])["sent"] == 1
    path = f"/notifications/{left['notification']}"
    eventually(lambda: [one["state"] for one in api.call("GET", path)["deliveries"]] == ["sent"])
    ada = {"Authorization": f"Bearer {left['token']}"}
    [note] = eventually(lambda: api.call("GET", "/folders/inbox/messages", headers=ada)["data"])
    assert note["subject"] == "A note"

    for name in ("MAILYARD_URL", "MAILYARD_KEY", "PASSWORD"):
        monkeypatch.setenv(name, left[name])
    for name in ("api_url", "api_key"):  # So that they are put back.
        monkeypatch.setattr(resend, name, None)
    monkeypatch.setenv("no_proxy", "*")
    ours = f'"127.0.0.1", {server.settings["submission_port"]}, "client.example.com"'
    for page in ("resend.md", "submission.md"):
        [code] = blocks(DOCS / page, "python")
        exec(code.replace('"mail.example.com", 587', ours), {})
    assert capsys.readouterr().out.strip() in ("queued", "sent")
    assert len(api.call("GET", "/notifications")["data"]) == 3

    Image.new("RGB", (40, 30)).save("harvest.jpg")
    with ZipFile("audience.zip", "w") as archive:
        archive.writestr("members.csv", "Email,First name\ndee@example.org,Dee\n")
    ids, pages = real_ids(api, left), sorted(set(DOCS.rglob("*.md")) - {DOCS / "api.md"})
    examples = [block for page in pages for block in blocks(page, "sh") if "$MAILYARD_URL" in block]
    assert len(examples) > 15
    for example in examples:
        example = example.replace("2027-", f"{datetime.now(UTC).year + 1}-")
        # An id may be of something that an earlier call has made.
        for calls in re.split(r"^(?=curl .*_…)", example, flags=re.MULTILINE):
            shell(re.sub(r"\b([a-z]{3})_…", lambda found: ids[found[1]](), calls))

"""A real server whose data, log and temporary files are on a disk that fills up."""

import re

import httpx
import pytest

from tests.faults import apps, books, streams
from tests.faults.stage import SETTINGS, Campaign, Relay, Stage, Traffic
from tests.support.doors import certificate_settings
from tests.support.mail_api import grant
from tests.support.mailboxes import raw_message
from tests.support.server import Server, eventually, is_alive

LARGE = bytes(2 << 20)
"""Enough to be spooled to a file."""


class Uploads(streams.Reading):
    def offer(self, number):
        self.scene.reader.post("/attachments", files={"file": ("large", LARGE)}).raise_for_status()


class LargeSubmitted(apps.Submitted):
    def message(self, number, **fields):
        return raw_message(str(number), attachments=[("large", LARGE)] if number == 1 else (), **fields)


KINDS = (
    *(streams.Notifications, streams.Incoming, streams.Outgoing, streams.Imports, Uploads),
    *(LargeSubmitted, apps.Keyed, apps.Appended),
)


@pytest.fixture
def stage(disk, tmp_path, dns_server, monkeypatch):
    relay = Relay().start()
    ours = {"delivery_url": relay.url, "dns_server": dns_server.address}
    server = Server(disk.folder, **SETTINGS, **certificate_settings(tmp_path), **ours)
    server.environment = {"TMPDIR": str(disk.folder)}
    try:
        yield Stage(server.start(), {}, relay)
    finally:
        server.kill()
        relay.stop()
        print(server.output)


def offer(traffic, number):
    """The refusals that each stream got."""
    return {one.name: one.refusals[-1][0] for one in traffic.streams if not one.is_taken(number)}


def test_a_full_disk_defers_new_work_loses_none_and_needs_no_restart(stage, disk):
    server, traffic, campaign = (
        stage.cluster,
        Traffic(stage, "full", KINDS),
        Campaign(stage, "example.org", 80),
    )
    assert offer(traffic, 0) == {}
    [mail] = eventually(lambda: traffic.reader.get("/folders/inbox/messages").json()["data"])
    assert "minutes" in traffic.reader.get(f"/messages/{mail['id']}").json()["text"]
    stage.relay.stalled.add("reader00030@example.org")
    campaign.send()
    eventually(lambda: "reader00030@example.org" in stage.relay.offered)
    with disk.full(server):
        stage.relay.stalled.clear()  # So a message is handed over, and cannot be settled.
        assert offer(traffic, 1) == {
            **dict.fromkeys(("notifications", "outgoing", "imports", "uploads"), 503),
            **dict.fromkeys(("incoming", "largesubmitted", "keyed", "appended"), 451),
        }
        assert httpx.get(f"{server.url}/readyz", trust_env=False).json()["down"] == [*disk.named_when_full]
        assert "disk is full" in traffic.streams[0].refusals[0][1]
        assert "minutes" in traffic.reader.get(f"/messages/{mail['id']}").json()["text"]
        assert apps.Fetched(traffic).balance() == books.Balance(1, 1)
        assert traffic.reader.post("/auth/token", data=grant(traffic.mailbox)).status_code == 503
        for path in (f"/campaigns/{campaign.id}/deliveries", "/notifications"):
            traffic.api.get(path).raise_for_status()
        traffic.reader.get("/folders/inbox/threads").raise_for_status()

        [victim] = server.children("web")
        others = set(server.children()) - {victim}
        victim.kill()
        eventually(lambda: not is_alive(victim) and server.children("web") and server.is_ready())
        assert traffic.reader.get(f"/messages/{mail['id']}").is_success

    eventually(lambda: offer(traffic, 1) == {}, every=1)
    settled = {
        one.name: lambda one=one: one.accepted <= dict(one.arrived()).keys() for one in traffic.streams
    }
    traffic.expect("no recovery", settled | {"the campaign": campaign.is_settled}, every=0.2)
    assert (traffic.balance(may_hang_up=False) + campaign.balance()).breaches == []
    assert others < set(filter(is_alive, server.children()))
    assert "Traceback" not in server.output


@pytest.mark.parametrize("is_new", [True, False])
def test_a_start_on_a_full_disk_says_so_in_one_line_and_harms_nothing(disk, is_new):
    server = Server(disk.folder)
    tenants = [] if is_new else [server.json("tenant", "create", "Acme", "--owner", "ada@example.com")["id"]]
    with disk.full(server):
        done = server.run("serve", preexec_fn=disk.in_new_process, timeout=120)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert re.search("disk is full|No space left|File too large", done.stderr)
    assert [one["id"] for one in server.json("tenant", "list")] == tenants

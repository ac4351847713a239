"""Mailyard beside Postfix + OpenDKIM: the same message, key size, sink and number of connections.

The workspace has a quota, so each campaign is reserved and each send is metered.
"""

import math
import re
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256

from benchmarks import contacts, postfix
from benchmarks.figures import Figure, cpu_seconds, ratios
from tests.support.keys import DKIM_RECORD
from tests.support.server import Server, eventually
from tests.support.sink import Sink, verifies
from tests.support.tracking import links_of, pixel_of

CONNECTIONS = 20
OUR_MESSAGES = 30_000
QUOTA = 100_000_000
PEER_MESSAGES = 6_000
TRACKED_LINKS = 10
SUBJECT = "{{ contact.first_name }}, what is new in {{ contact.attributes.city }}"

_STORY = """\
<tr><td style="padding:16px 24px;font:16px/1.5 Arial,sans-serif;color:#222222">
  <h2 style="margin:0 0 8px;font-size:20px">Story NUMBER: a note from the workshop</h2>
  <p style="margin:0 0 8px">We spent the month on the things that you asked for most, and they're ready now.
  The café on the corner has kept us going, and the changes below are the result of it.</p>
  <a href="https://example.com/stories/NUMBER?utm_source=newsletter" style="color:#0f766e">Read on</a>
</td></tr>
"""
_STORIES = [_STORY] * TRACKED_LINKS + [_STORY.replace("<a ", '<a data-track="off" ')] * (21 - TRACKED_LINKS)
HTML = (
    '<!doctype html>\n<html><body><table width="100%" cellpadding="0" cellspacing="0">\n'
    "<tr><td>Dear {{ contact.first_name|default('reader') }} {{ contact.last_name }},</td></tr>\n"
    "{% if contact.attributes.plan == 'team' %}<tr><td>Your team has it all today.</td></tr>{% endif %}\n"
    + "".join(story.replace("NUMBER", str(number)) for number, story in enumerate(_STORIES))
    + "<tr><td>Sent to {{ contact.email }} in {{ contact.attributes.city }}.\n"
    '<a href="{{ unsubscribe_url }}">Unsubscribe</a></td></tr>\n</table></body></html>\n'
)


def measure(rounds):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        folder.chmod(0o755)  # Postfix's own user must reach its queue.
        probe = Sink()
        peer = stack.enter_context(postfix.postfix(folder / "postfix", probe.port, CONNECTIONS))
        server = Server(folder / "mailyard", delivery_url=probe.url, smtp_connections=CONNECTIONS)
        stack.callback(server.kill)
        workspace = server.start().workspace()
        server.json("tenant", "quota", workspace.id, "--sends", str(QUOTA))
        sample = _prove_both_sign(probe, workspace, peer, folder)
        list_id, _ = contacts.import_csv(workspace, contacts.write_csv(folder / "list.csv", OUR_MESSAGES))
        ours, tracked, theirs, signatures = [], [], [], []
        for _ in range(rounds):
            theirs.append(_peer_round(peer, probe.port, sample))
            before = signature_seconds()
            ours.append(our_round(server, workspace, list_id, probe.port, track=False))
            signatures.append((before + signature_seconds()) / 2)
            tracked.append(our_round(server, workspace, list_id, probe.port, track=True))
        eventually(lambda: not _sends(workspace)["reserved"])
        sent = sum(one["counts"]["sent"] for one in _campaigns(workspace))
        assert (_sends(workspace)["used"], _sends(workspace)["limit"]) == (sent, QUOTA)
        size = sample.stat().st_size
    (our_rates, our_cpu), (peer_rates, peer_cpu) = zip(*ours, strict=True), zip(*theirs, strict=True)
    tracked_rates, tracked_cpu = zip(*tracked, strict=True)
    yield Figure(f"Message on the wire, from {len(HTML) / 1000:.1f} KB of HTML", [size / 1000], "KB")
    yield Figure("Postfix + OpenDKIM", peer_rates, "msg/s")
    yield Figure("Mailyard", our_rates, "msg/s")
    yield Figure("Mailyard's rate over Postfix's", ratios(our_rates, peer_rates), "×", at_least=3)
    yield Figure(f"Mailyard, with {TRACKED_LINKS} tracked links and an open pixel", tracked_rates, "msg/s")
    yield Figure("That rate over Postfix's", ratios(tracked_rates, peer_rates), "×", at_least=3)
    yield Figure("CPU of one RSA-2048 signature", [1e6 * one for one in signatures], "µs")
    yield Figure("CPU a message, Postfix + OpenDKIM", [1e6 * one for one in peer_cpu], "µs")
    yield Figure("CPU a message, all of Mailyard's processes", [1e6 * one for one in our_cpu], "µs")
    yield Figure("CPU a tracked message", [1e6 * one for one in tracked_cpu], "µs")
    yield Figure("Mailyard's CPU a message, in signatures", ratios(our_cpu, signatures), "×", at_most=2.5)


def signature_seconds(count=2000):
    key = rsa.generate_private_key(65537, 2048)
    started = time.process_time()
    for _ in range(count):
        key.sign(b"a header block", padding.PKCS1v15(), SHA256())
    return (time.process_time() - started) / count


def our_round(server, workspace, list_id, sink_port, *, track):
    """Messages a second and CPU seconds a message, from the fire to the sink's last message."""
    with postfix.counting_sink(sink_port, OUR_MESSAGES) as sink:
        start = math.ceil(time.time()) + 1
        at = datetime.fromtimestamp(start, UTC).isoformat()
        campaign_id = workspace.send(list_id, HTML, SUBJECT, scheduled_at=at, track=track)
        time.sleep(max(0, start - time.time()))
        cpu = cpu_seconds(server.process.pid)
        sink.wait(600)
        seconds, cpu = time.time() - start, cpu_seconds(server.process.pid) - cpu
    counts = workspace.completed(campaign_id)
    assert counts["sent"] + counts["unknown"] == OUR_MESSAGES, counts  # The sink ends before its last reply.
    return OUR_MESSAGES / seconds, cpu / OUR_MESSAGES


def _sends(workspace):
    return workspace.call("GET", "/usage")["sends"]


def _campaigns(workspace):
    return [workspace.campaign(one["id"]) for one in workspace.call("GET", "/campaigns")["data"]]


def _peer_round(peer, sink_port, sample):
    with postfix.counting_sink(sink_port, PEER_MESSAGES) as sink:
        start, cpu = time.time(), cpu_seconds(*peer.pids)
        postfix.feed(peer, sample, PEER_MESSAGES, CONNECTIONS)
        sink.wait(600)
        return PEER_MESSAGES / (time.time() - start), (cpu_seconds(*peer.pids) - cpu) / PEER_MESSAGES


def _prove_both_sign(probe, workspace, peer, folder):
    """Send one message each way, and check both with dkimpy.

    Postfix gets the smaller of ours, which is not tracked, without its signature.
    """
    probe.start()
    try:
        reader = {"email": "zoe@example.org", "first_name": "Zoë", "attributes": {"city": "Malmö"}}
        for track in (False, True):
            workspace.completed(workspace.send(workspace.make_list([reader]), HTML, SUBJECT, track=track))
        ours, tracked = probe.arrivals[0].raw, probe.arrivals[1]
        assert len(set(links_of(tracked.part("html")))) == TRACKED_LINKS
        assert pixel_of(tracked.part("html"))
        sample = folder / "sample.eml"
        sample.write_bytes(
            re.sub(rb"\ADKIM-Signature:.*?\r\n(?! )", b"", ours, flags=re.S).replace(b"\r", b"")
        )
        postfix.feed(peer, sample, 1, CONNECTIONS)
        eventually(lambda: len(probe.arrivals) == 3)
        assert verifies(ours, workspace.dkim_record)
        assert verifies(tracked.raw, workspace.dkim_record)
        assert verifies(probe.arrivals[2].raw, DKIM_RECORD)
        return sample
    finally:
        probe.stop()

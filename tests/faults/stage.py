"""The install, and the traffic that one fault meets."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.parser import BytesHeaderParser
from functools import partial

import httpx

from mailyard.campaigns.chunks import CHUNK_SIZE
from tests.faults import books, streams
from tests.support.mail_api import sign_in
from tests.support.mailboxes import PASSWORD
from tests.support.server import eventually
from tests.support.sink import Sink

CONNECTIONS = 20
SETTINGS = {
    "smtp_connections": CONNECTIONS,
    "dispatchers": 1,
    "bounce_domain": "bounces.example.com",
    "trusted_networks": "127.0.0.0/8",
    "pause_at_bounces": 100,
}
_ENDS = ("sent", "suppressed", "unknown", "failed")
_PATIENCE_SECONDS = 120
_LEAD = 50
"""An opt-out is in time if the campaign has reached none of so many people before it."""


class Relay(Sink):
    holds_campaigns_up = False
    """By a second a message, which keeps one in flight until the fault is over."""

    async def handle_DATA(self, server, session, envelope):
        reply = await super().handle_DATA(server, session, envelope)
        if self.holds_campaigns_up and envelope.rcpt_tos[0].startswith("reader"):
            await asyncio.sleep(1)
        return reply

    def messages_to(self, address):
        return [BytesHeaderParser().parsebytes(one.raw) for one in self.arrivals if one.recipient == address]


class Stage:
    def __init__(self, cluster, servers, relay):
        self.cluster, self.servers, self.relay = cluster, servers, relay
        self.smtp_port = cluster.settings["smtp_port"]
        self.workspace = cluster.workspace()
        template = {"name": "Order", "subject": "{{ data.number }}", "html": "<p>It has left.</p>"}
        self.template_id = self.workspace.call("POST", "/templates", template)["id"]
        self.spares = []

    def dismiss_spares(self):
        while self.spares:
            self.spares.pop().stop()


class Campaign:
    def __init__(self, stage, domain, size):
        self._relay, self._workspace, self._domain = stage.relay, stage.workspace, domain
        self._everyone = [f"reader{number:05}@{domain}" for number in range(size)]
        self._list_id = self._workspace.make_list(self._everyone)
        self._asked, self._barred = set(), set()
        self._suppress(size // 2 - 1)

    def send(self, seconds_from_now=0):
        at = datetime.now(UTC) + timedelta(seconds=seconds_from_now)
        self.id = self._workspace.send(self._list_id, scheduled_at=at.isoformat())

    def arrivals(self):
        return [one for one in self._relay.arrivals if one.recipient.endswith(f"@{self._domain}")]

    def is_in_flight(self):
        return 0 < len(self.arrivals()) < CHUNK_SIZE

    def is_settled(self):
        answer = self._workspace.http.get(f"/campaigns/{self.id}").raise_for_status()
        return answer.json()["status"] == "completed"

    def suppress_another(self, number):
        """From the end of the first chunk, which may already be in a dispatcher's hands."""
        self._suppress(CHUNK_SIZE - 1 - 2 * (number % 100))

    def balance(self, crashes=1, bounced=()):
        """A bounce is evidence, which can make an `unknown` recipient `failed`."""
        states = {one: self._workspace.addresses(self.id, one) for one in _ENDS}
        arrived = [one.recipient for one in self.arrivals()]
        opt_outs = {"barred": self._barred, "asked": self._asked}
        on_the_wire = 2 * CONNECTIONS * crashes
        balance = books.of_campaign(self._everyone, states, arrived, **opt_outs, most_unknown=on_the_wire)
        balance.forbid("failed for no reason", set(states["failed"]) - set(bounced))
        runs = self._workspace.call("GET", f"/campaigns/{self.id}/runs")["data"]
        balance.forbid("a campaign fired again", (one["id"] for one in runs[1:]))
        counts = self._workspace.campaign(self.id)["counts"]
        balance.forbid(
            "counts that differ from the ledger", (s for s in states if counts[s] != len(states[s]))
        )
        return balance

    def _suppress(self, place):
        address = self._everyone[place]
        self._asked.add(address)
        self._workspace.http.post("/suppressions", json=_opt_out(address)).raise_for_status()
        reached = {one.recipient for one in self.arrivals()}
        if reached.isdisjoint(self._everyone[max(0, place - _LEAD) : place + 1]):
            self._barred.add(address)


class Traffic:
    """Its people and its mailbox are its own, so that it has its own books."""

    def __init__(self, stage, tag, kinds):
        self.stage, self.tag = stage, tag
        workspace, self.api = stage.workspace, stage.workspace.http
        self.mailbox = f"{tag}@{workspace.domain}"
        workspace.call("POST", "/mailboxes", {"address": self.mailbox, "password": PASSWORD})
        self.reader = sign_in(stage.cluster.url, self.mailbox)
        self.import_list_id = workspace.make_list([])
        workspace.call("POST", "/suppressions", _opt_out(self.address("barred")))
        self.streams = [kind(self) for kind in kinds]
        self.missed = books.Balance()

    def address(self, who):
        return f"{who}@{self.tag}.example.net"

    def flowing(self, but=()):
        """Conditions that hold once new work of each kind has gone all the way."""
        return {one.name: partial(one.has_flowed, one.offered) for one in self.streams if one.name not in but}

    def expect(self, complaint, conditions, every=1):
        """Wait until each has been true once, or note those that never were. A refusal counts as not yet."""
        waiting, deadline = dict(conditions), time.monotonic() + _PATIENCE_SECONDS
        while waiting and time.monotonic() < deadline:
            for name, condition in list(waiting.items()):
                with suppress(httpx.HTTPError):
                    if condition():
                        del waiting[name]
            if waiting:
                time.sleep(every)
        self.missed.forbid(f"{complaint} in {_PATIENCE_SECONDS} seconds", waiting)

    def balance(self, may_hang_up):
        return sum((one.books(may_hang_up) for one in self.streams), self.missed)


class Scene(Traffic):
    """What one fault meets."""

    def __init__(self, stage, tag):
        super().__init__(stage, tag, streams.KINDS)
        self.campaign = Campaign(stage, f"{tag}.example.org", CHUNK_SIZE + 100)
        self.late_campaign = Campaign(stage, f"late.{tag}.example.org", 10)

    def begin(self):
        """Returns with all kinds of work in flight, and a campaign that is about to fire."""
        self.stage.relay.holds_campaigns_up = True
        self.campaign.send()
        eventually(lambda: len(self.campaign.arrivals()) >= 40, 120)  # Enough for the bounces.
        for stream in self.streams:
            stream.thread.start()
        eventually(lambda: all(stream.accepted for stream in self.streams), 120)
        self.late_campaign.send(seconds_from_now=2)
        assert self.campaign.is_in_flight()

    def balance(self, may_hang_up):
        return super().balance(may_hang_up) + self.campaign.balance() + self.late_campaign.balance()


def _opt_out(address):
    return {"address": address, "reason": "manual"}

"""One campaign after another, with opt-outs and bounces while each goes out."""

import time
from copy import copy
from types import SimpleNamespace
from uuid import uuid4

import httpx

from mailyard.campaigns.chunks import CHUNK_SIZE
from tests.faults import books
from tests.faults.stage import Campaign
from tests.faults.streams import Stream
from tests.support.feedback import bounce
from tests.support.mail_api import every_page

_PATIENCE_SECONDS = 300


class Insistent(httpx.HTTPTransport):
    """Repeats a request under one idempotency key, until it has an answer that does not say to."""

    def __init__(self, refusals):
        super().__init__()
        self._refusals = refusals

    def handle_request(self, request):
        request.headers["Idempotency-Key"] = uuid4().hex
        for _ in range(_PATIENCE_SECONDS):
            try:
                answer = super().handle_request(request)
                answer.read()
            except httpx.TransportError as error:
                self._refusals.append((books.NO_ANSWER, repr(error)))
            else:
                if answer.status_code not in (503, books.BUSY):
                    return answer
                self._refusals.append((answer.status_code, answer.text[:200]))
            time.sleep(1)
        raise AssertionError(f"{request.url} was refused for {_PATIENCE_SECONDS} seconds")


class Campaigns(Stream):
    def __init__(self, scene):
        super().__init__(scene)
        self._spans, api, workspace = {}, scene.api, copy(scene.stage.workspace)
        workspace.http = httpx.Client(
            base_url=api.base_url, headers=api.headers, timeout=120, transport=Insistent(self.refusals)
        )
        self._stage = SimpleNamespace(relay=scene.stage.relay, workspace=workspace)

    def offer(self, number):
        began, campaign = time.monotonic(), Campaign(self._stage, f"{number}.example.org", CHUNK_SIZE + 100)
        campaign.send()
        self.scene.campaign = campaign
        for turn in range(_PATIENCE_SECONDS):
            if campaign.is_settled():
                self._spans[campaign] = (began, time.monotonic())
                return
            if turn < 10:
                campaign.suppress_another(turn)
            time.sleep(1)
        raise AssertionError(f"{campaign.id} did not complete")

    def arrived(self):
        return [(number, "") for number in set(self.accepted)]

    def balance(self):
        total = books.Balance()
        for campaign, (began, ended) in self._spans.items():
            crashes = sum(began < at < ended for at in self.scene.bulk_crashes)
            total += campaign.balance(crashes, self.scene.bounced.values())
        return total


class Bounces(Stream):
    """Each is of the newest campaign mail, and must end as a suppression."""

    seconds_apart = 5

    def __init__(self, scene):
        super().__init__(scene)
        self._messages = {}

    def offer(self, number):
        if number not in self._messages:
            bounced, arrivals = self.scene.bounced, reversed(self.scene.stage.relay.arrivals)
            readers = (one for one in arrivals if one.recipient.startswith("reader"))
            self._messages[number] = next(one for one in readers if one.recipient not in bounced.values())
            bounced[number] = self._messages[number].recipient
        message = self._messages[number]
        self._mail("", message.sender, bounce(message.recipient))

    def arrived(self):
        listed = every_page(self.scene.api, "/suppressions", reason="bounced", limit=1000)
        numbers = {address: number for number, address in self.scene.bounced.items()}
        return [(numbers[one["address"]], "") for one in listed]

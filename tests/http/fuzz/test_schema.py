"""No request gets a 5xx, or an answer that the OpenAPI document does not describe.

`make fuzz` sets MAILYARD_TEST_FUZZ, to try more examples and every boundary.
"""

import os
import re
import socket
from contextlib import closing

import pytest
from litestar.testing import TestClient
from schemathesis import GenerationMode

from mailyard.providers import guard
from mailyard.settings import Settings
from mailyard_workers import notices
from tests.http.fuzz.fuzzer import Fuzzer
from tests.http.fuzz.odd import as_strict_as_postgresql
from tests.http.fuzz.samples import NEVER_SUCCEED, furnish
from tests.http.walk.routes import Door, behind
from tests.http.walk.snapshot import Snapshot
from tests.support.workspace import Workspace
from tests.support.yard import on_adapters

EXAMPLES = int(os.environ.get("MAILYARD_TEST_FUZZ", 0))
SEED = os.environ.get("MAILYARD_TEST_SEED", "0")
ONLY = os.environ.get("MAILYARD_TEST_ONLY", "")

pytestmark = on_adapters("sqlite")


@pytest.fixture
def settings(settings):
    ours = {"api_rate_limit": 10**9, "base_url": "https://mailyard.example.com"}
    return Settings(**settings.model_dump(exclude_unset=True) | ours)


@pytest.fixture
def offline(monkeypatch):
    """The fake DNS knows no name, but a generated host can be a public address in numbers."""
    tried = []

    def refuse(*arguments, **_):
        tried.append(arguments)
        raise OSError("This test has no network.")

    monkeypatch.setattr(guard, "is_public", lambda _: False)
    for function in ("getaddrinfo", "getnameinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"):
        monkeypatch.setattr(socket, function, refuse)
    for method in ("connect", "connect_ex", "sendto", "sendmsg"):
        monkeypatch.setattr(socket.socket, method, refuse)
    yield
    assert tried == []


@pytest.fixture
def fuzzer(offline, yard, app, open_client, monkeypatch):
    client = open_client(TestClient(app))
    workspace = Workspace(yard, client, "quokka")
    furnish(workspace)
    notices.connect_relays(yard)
    monkeypatch.setattr(yard.stores.blobs, "unpin", lambda *_, **__: None)  # The snapshot has no files.
    with closing(Snapshot(yard.settings.data_dir)) as snapshot, as_strict_as_postgresql():
        yield Fuzzer(client, workspace, snapshot, SEED)


@pytest.mark.timeout(0 if EXAMPLES else 600)
def test_generated_requests_are_answered_as_described(fuzzer):
    labels = [label for label in fuzzer.operations if re.search(ONLY, label)]
    for number, label in enumerate(labels):
        with fuzzer.trying(label):
            answer = fuzzer.try_sample(label)
            if not answer.is_success and label not in NEVER_SUCCEED:
                fuzzer.blame(label, "It needs a sample that succeeds", answer.text)
            if EXAMPLES:
                for mode in GenerationMode:
                    fuzzer.try_random(label, mode, EXAMPLES)
                fuzzer.try_boundaries(label)
                fuzzer.try_odd_values(label)
                print(f"{fuzzer.sent:8,} {label}", flush=True)
            elif number % 10 == 0:
                fuzzer.try_random(label, GenerationMode.POSITIVE, 3)
    print(f"{fuzzer.sent:,} requests to {len(labels)} operations, of which {fuzzer.succeeded:,} succeeded.")
    if fuzzer.faults:
        pytest.fail("\n".join(fuzzer.faults.values()), pytrace=False)
    assert fuzzer.succeeded > len(labels)
    for_scripts = {str(one).replace("/v1/emails", "/emails") for one in behind(Door.KEY, Door.TOKEN)}
    assert for_scripts - fuzzer.operations.keys() == set()

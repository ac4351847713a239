import threading
from dataclasses import replace

import pytest

from mailyard.errors import Unavailable
from mailyard.monitoring.monitor import Monitor
from tests.monitoring.conftest import AS_SCRAPER, Figures
from tests.support.server import eventually


class Store:
    def __init__(self):
        self.fault, self.pings, self.answers = None, 0, threading.Event()
        self.answers.set()

    def ping(self):
        self.pings += 1
        self.answers.wait()
        if self.fault:
            raise self.fault


@pytest.fixture
def servers(yard):
    servers = {name: Store() for name in ("database", "cassandra", "kafka", "redis", "s3", "search", "etcd")}
    yard.monitor = Monitor(replace(yard.stores, servers=servers), yard.settings.data_dir, yard.clock)
    yield servers
    for server in servers.values():
        server.answers.set()


@pytest.mark.parametrize(
    ("names", "status"),
    [
        ([], 200),
        (["kafka", "redis", "s3", "search", "etcd"], 200),
        (["database"], 503),
        (["cassandra", "s3"], 503),
    ],
)
def test_each_store_that_is_down_is_named_and_few_take_a_host_out(visitor, servers, scrape, names, status):
    for name in names:
        servers[name].fault = Unavailable("No way to 10.1.2.3.") if name != "s3" else KeyError("a bug")
    answer = visitor.get("/readyz")
    assert (answer.status_code, answer.json()["down"]) == (status, names)
    assert "10.1.2.3" not in answer.text


def test_a_full_disk_is_named_and_takes_no_host_out(visitor, monkeypatch):
    monkeypatch.setattr("mailyard.stores.disk._LEAST_ROOM", 2**70)
    answer = visitor.get("/readyz")
    assert (answer.status_code, answer.json()) == (200, {"status": "degraded", "down": ["disk"]})


def test_a_store_that_hangs_is_asked_once_and_holds_up_no_answer(visitor, servers, monkeypatch):
    monkeypatch.setattr("mailyard.monitoring.probes.PATIENCE_SECONDS", 0.05)
    servers["database"].answers.clear()
    for _ in range(10):
        assert "database" in visitor.get("/readyz").json()["down"]
    assert Figures(visitor.get("/metrics", headers=AS_SCRAPER))("store_up", store="database") == 0
    assert eventually(lambda: servers["database"].pings) == 1
    monkeypatch.undo()
    servers["database"].answers.set()
    eventually(lambda: visitor.get("/readyz").json() == {"status": "ready", "down": []})

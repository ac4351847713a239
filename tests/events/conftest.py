"""Endpoints on loopback, and the real lane in a thread."""

import threading
from contextlib import contextmanager

import pytest
from sqlalchemy import select

from mailyard.delivery.events import EventType, TenantEvent
from mailyard.events.tables import endpoints
from mailyard.paging import Paging
from mailyard.settings import Settings
from mailyard_workers import events as role
from tests.support.endpoint import LOOPBACK, Answer, Endpoint
from tests.support.server import eventually
from tests.support.yard import FakeClock


class CreepingClock(FakeClock):
    """Like a real one, it never gives the same time twice, which is how timers are told apart."""

    def __call__(self):
        with self._lock:
            super().advance(microseconds=1)
            return self.now

    def advance(self, **duration):
        with self._lock:
            super().advance(**duration)

    _lock = threading.Lock()


class Hooks:
    def __init__(self, yard, tenant_id):
        self.yard, self.tenant_id, self.servers = yard, tenant_id, []

    def add(self, *types, tenant_id=None, default=None):
        """A server, with the `id` and `secret` of the endpoint that leads to it."""
        self.servers.append(server := Endpoint())
        store, server.tenant_id = self.yard.events.endpoints, tenant_id or self.tenant_id
        server.default = default or Answer()
        server.id = store.create(server.tenant_id, server.url, types or list(EventType)).id
        server.secret = store.first_secret(server.tenant_id, server.id)
        return server

    def announce(self, *keys, tenant_id=None):
        told = [
            TenantEvent(str(key), EventType.SENT, self.yard.clock(), {"address": str(key)}) for key in keys
        ]
        self.yard.events.announce(tenant_id or self.tenant_id, told)

    def endpoint(self, server):
        return self.yard.events.endpoints.get(server.tenant_id, server.id)

    def log(self, server, state=""):
        return self.yard.events.posts.page(self.endpoint(server), Paging(10_000), state).items

    @contextmanager
    def running(self):
        stop = threading.Event()
        thread = threading.Thread(target=role.run, args=(self.yard, stop))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            for server in self.servers:
                server.released.set()
            thread.join()

    def settle(self, **duration):
        """Let that time pass, and wait until no endpoint has a turn that is due."""
        self.yard.clock.advance(**duration)

        def quiet():
            self.yard.stores.timers.fire_due()
            with self.yard.stores.database.read() as connection:
                turns = connection.scalars(select(endpoints.c.turn_at)).all()
            now = self.yard.clock()  # Second, or a turn that is set meanwhile would seem to lie ahead.
            return not any(at and at <= now for at in turns)

        eventually(quiet, every=0.01)

    def heard(self, server):
        """Each payload that it gets, once all have been posted."""
        with self.running():
            self.settle()
        return [request.json for request in server.requests]


@pytest.fixture
def clock():
    return CreepingClock()


@pytest.fixture
def settings(tmp_path, database_url, request):
    way_out = {"delivery_url": request.getfixturevalue("sink").url} if "sink" in request.fixturenames else {}
    return Settings(data_dir=tmp_path / "data", database_url=database_url, allow_networks=LOOPBACK, **way_out)


@pytest.fixture
def hooks(yard, tenant_id):
    hooks = Hooks(yard, tenant_id)
    yield hooks
    for server in hooks.servers:
        server.close()


@pytest.fixture
def lane(hooks):
    with hooks.running():
        yield

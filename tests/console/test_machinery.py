from contextlib import closing
from datetime import timedelta

import pytest

from mailyard.accounts.system_mail import Note
from mailyard.delivery.lanes import BULK
from mailyard.delivery.providers.tables import accounts
from mailyard.errors import Unavailable
from mailyard.providers.model import Channel
from mailyard.settings import Settings
from mailyard.stores.bus import Message
from mailyard.stores.bus.failures import TRIES
from tests.support.notifications import drain
from tests.support.web import text_of


def bury(yard, message):
    yard.stores.bus.publish([message])
    with closing(yard.stores.bus.subscribe(message.topic)) as subscription:
        for _ in range(TRIES):
            subscription.fail(subscription.receive(0), KeyError("subject"))
            yard.clock.advance(seconds=2)


def test_the_system_page_shows_lag_workers_and_leases_and_outlives_a_store(
    yard, operator, clock, monkeypatch
):
    yard.stores.bus.publish([Message(BULK.topic, "run_1")])
    clock.advance(minutes=3)
    yard.monitor.bulletins.post("mail1/web+jobs/4711", ["web", "jobs"])
    yard.stores.leases.acquire("scheduler", "hol_1", timedelta(seconds=5))

    text = text_of(operator.get("/operator/system"))

    assert all(one in text for one in ("email.bulk 1 3 min", "web, jobs mail1 4711", "scheduler hol_1"))
    assert "No process runs mx," in text
    assert "disk is full" not in text

    def down():
        raise Unavailable("The bus is down.")

    monkeypatch.setattr(yard.stores.bus, "backlog", down)
    monkeypatch.setattr("mailyard.stores.disk._LEAST_ROOM", 2**70)
    text = text_of(operator.get("/operator/system"))
    assert "disk is full" in text
    assert "Its store cannot be reached" in text
    assert "scheduler hol_1" in text


def test_reconciling_now_publishes_a_lost_chunk_without_waiting(yard, operator, sending, clock, recorded):
    sending.schedule(sending.make_list(["ada@example.org"]))
    sending.tick()
    assert len(drain(yard, BULK.topic)) == 1
    clock.advance(seconds=1)
    sending.tick()
    assert not drain(yard, BULK.topic)

    assert "published again: 1" in text_of(operator.post("/operator/system/reconcile"))

    assert len(drain(yard, BULK.topic)) == 1
    assert recorded() == [("install.reconciled", None)]


def test_dead_letters_are_replayed_or_discarded(yard, operator, recorded):
    for topic, key in (("one", "a"), ("one", "b"), ("two", "c")):
        bury(yard, Message(topic, key))
    a, _, c = yard.console.dead_letters.chosen()
    assert "KeyError" in text_of(operator.get("/operator/dead-letters"))
    assert "Tick at least one" in text_of(operator.post("/operator/dead-letters", data={"act": "discard"}))

    operator.post("/operator/dead-letters", data={"act": "discard", "ids": [a.id]})
    operator.post("/operator/dead-letters?topic=one", data={"act": "replay_all"})

    assert [one.key for one in drain(yard, "one")] == ["b"]
    assert yard.console.dead_letters.chosen() == [c]
    assert recorded() == [("dead_letters.discarded", None), ("dead_letters.replayed", None)]


def test_captured_system_mail_gives_its_link_on_the_record(yard, operator, recorded):
    with yard.stores.database.write() as connection:
        yard.system_mail.send(
            connection, "ada@example.org", Note("Join", [], "Go", "http://example.com/t0ken")
        )

    assert "t0ken" in operator.get("/operator/system-mail").text
    assert recorded() == [("system_mail.viewed", None)]


class TestDirectDelivery:
    @pytest.fixture
    def settings(self, tmp_path):
        pools = {"default_pool": "out1.example.com=127.0.0.2", "bulk_pool": "out2.example.com=127.0.0.3"}
        return Settings(data_dir=tmp_path / "data", delivery_url="mx:", **pools)

    def test_a_source_address_is_put_on_a_ramp(self, operator, recorded):
        text = text_of(operator.post("/operator/pools", data={"address": "127.0.0.3"}))

        assert "127.0.0.3 out2.example.com Bulk 0 of 50 today" in text
        assert "out1.example.com Transactional Personal No limit" in text
        assert operator.post("/operator/pools", data={"address": "127.0.0.9"}).status_code == 422
        assert recorded() == [("warm_up.started", None)]

    def test_open_breakers_are_listed_across_workspaces(self, yard, operator, tenant_id, other_tenant_id):
        for one in (tenant_id, other_tenant_id):
            yard.providers.accounts.lineup(one, Channel.EMAIL)
        down = {"failures": 3, "cause": "Connection refused", "down_since": yard.clock()}
        with yard.stores.database.write() as connection:
            connection.execute(accounts.update().filter_by(tenant_id=other_tenant_id).values(down))

        assert "Acme Closed" in text_of(operator.get("/operator/providers"))
        failing = text_of(operator.get("/operator/providers?failing=yes"))
        assert "Globex Open" in failing
        assert "Connection refused" in failing
        assert "Acme" not in failing


class TestInARegion:
    @pytest.fixture
    def settings(self, tmp_path):
        return Settings(data_dir=tmp_path / "data", region="east")

    def test_regions_are_listed_and_their_seats_are_not_among_the_leases(self, yard, operator):
        yard.regions.steward.tend()

        text = text_of(operator.get("/operator/system"))

        assert "In this ledger until east" in text
        assert yard.stores.leases.holdings("regions/seats/")
        assert "regions/seats" not in text

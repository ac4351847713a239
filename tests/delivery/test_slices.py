"""How long a chunk keeps a slow relay to itself."""

import time

import pytest

from mailyard.campaigns import fanout
from mailyard.delivery import dispatcher
from tests.support.sending import people
from tests.support.yard import on_both_databases

CHUNK = 40


@pytest.fixture(autouse=True)
def slow_relay(sink, monkeypatch):
    monkeypatch.setattr(fanout, "CHUNK_SIZE", CHUNK)
    monkeypatch.setattr(dispatcher, "SLICE_SECONDS", 0.02)
    monkeypatch.setattr(dispatcher, "_LONG_SLICE_SECONDS", 600)
    sink.on_data = lambda address: time.sleep(0.005)


def test_a_chunk_does_not_give_way_to_its_own_successors(sending, sink):
    sending.schedule(sending.make_list(people(2 * CHUNK)))
    sending.send_all(connections=1)
    assert sorted(sink.recipients[:CHUNK]) == people(2 * CHUNK)[:CHUNK]


@on_both_databases
def test_a_chunk_gives_way_to_another_campaign(sending, sink):
    sending.schedule(sending.make_list(people(CHUNK)))
    sending.tick()
    sending.schedule(sending.make_list(["late@example.org"]))
    sending.send_all(connections=1)
    assert len(sink.recipients) == CHUNK + 1
    assert sink.recipients.index("late@example.org") < CHUNK - 4

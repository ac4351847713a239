from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from mailyard.delivery.source import next_due
from mailyard.stores.ledger.deliveries import (
    Claim,
    Decision,
    Delivery,
    Event,
    Note,
    Settlement,
    State,
    Ticket,
)
from tests.support.yard import on_adapters

pytestmark = on_adapters("sqlite", "postgresql", "cassandra")
ADA = "ada@example.com"


class Ledger:
    def __init__(self, deliveries, clock):
        self.port, self._clock = deliveries, clock

    def ticket(self, token):
        return Ticket(token, "worker", self._clock() + timedelta(minutes=1))

    def claim(self, token, attempt=1):
        return self.port.exchange([], [Claim("b", ADA, attempt)], self.ticket(token))[0]

    def settle(self, token, state, reply="", retry_at=None):
        self.port.exchange([Settlement("b", ADA, token, state, reply, retry_at)], [], self.ticket("next"))

    @property
    def entry(self):
        return self.port.read("b")[ADA]


@pytest.fixture
def ledger(ledger_ports, clock):
    return Ledger(ledger_ports.deliveries, clock)


def test_of_many_racing_claims_exactly_one_wins(ledger):
    claims = [Claim("b", f"{number:02}@example.com", 1) for number in range(20)]
    with ThreadPoolExecutor(8) as threads:
        won = list(
            threads.map(lambda n: ledger.port.exchange([], claims[n:], ledger.ticket(f"t{n}")), range(8))
        )
    winners = [
        claim.address
        for n, wins in enumerate(won)
        for claim, win in zip(claims[n:], wins, strict=True)
        if win
    ]
    assert sorted(winners) == [claim.address for claim in claims]


def test_the_same_claim_twice_in_one_commit_wins_once(ledger):
    assert ledger.port.exchange([], [Claim("b", ADA, 1)] * 2, ledger.ticket("t")) == [True, False]


@pytest.mark.parametrize("end", [State.SENT, State.FAILED, State.UNKNOWN])
def test_a_delivery_that_has_ended_is_never_claimed_or_decided_again(ledger, end):
    ledger.claim("t")
    ledger.settle("t", end)
    ledger.port.decide("b", {ADA: Decision(State.CANCELLED, "")})
    assert (ledger.claim("u", 1), ledger.claim("u", 2), ledger.entry.state) == (False, False, end)


def test_a_deferred_delivery_is_claimed_only_for_its_next_attempt(ledger, clock):
    first = clock()
    ledger.claim("t")
    ledger.settle("t", State.DEFERRED, "451 Later", first + timedelta(minutes=5))
    assert ledger.port.tally("b").next_retry_at == first + timedelta(minutes=5)
    clock.advance(minutes=5)
    assert (ledger.claim("stale", 1), ledger.claim("u", 2)) == (False, True)
    ledger.settle("t", State.FAILED, "under the old token")
    ledger.settle("u", State.SENT, "250 Ok")
    assert (ledger.entry.attempts, ledger.entry.first_attempt_at) == (2, first)
    assert [(event.kind, event.detail) for event in ledger.port.timeline("b", ADA)] == [
        ("deferred", "451 Later"),
        ("sent", "250 Ok"),
    ]


def test_a_claim_that_is_taken_back_leaves_no_trace_even_if_repeated(ledger):
    ledger.claim("t")
    ledger.settle("t", State.QUEUED)
    ledger.settle("t", State.QUEUED)
    assert (ledger.entry.state, ledger.entry.attempts, ledger.entry.first_attempt_at) == (
        State.QUEUED,
        0,
        None,
    )
    assert ledger.port.timeline("b", ADA) == []
    assert ledger.claim("u")


@pytest.mark.parametrize(
    ("late", "result"),
    [
        (State.SENT, State.SENT),
        (State.FAILED, State.FAILED),
        (State.QUEUED, State.UNKNOWN),
        (State.DEFERRED, State.UNKNOWN),
    ],
)
def test_only_evidence_resolves_an_abandoned_claim(ledger, late, result):
    ledger.claim("t")
    ledger.port.abandon("b", [ledger.entry], State.UNKNOWN, "It died.")
    ledger.settle("t", late)
    assert ledger.entry.state is result


def test_abandoning_loses_to_a_settlement(ledger):
    ledger.claim("t")
    seen = ledger.entry
    ledger.settle("t", State.SENT)
    ledger.port.abandon("b", [seen], State.UNKNOWN, "It died.")
    assert ledger.port.tally("b").counts == {State.SENT: 1}


def test_requeuing_takes_only_the_named_states(ledger):
    ledger.claim("t")
    ledger.settle("t", State.UNKNOWN)
    assert ledger.port.requeue("b", [State.FAILED]) == 0
    assert ledger.port.requeue("b", [State.FAILED, State.UNKNOWN]) == 1
    assert ledger.claim("u", 2)


def test_a_postponement_spends_no_attempt_and_starts_the_horizon(ledger, clock):
    started = clock()
    for _ in range(2):
        due = clock() + timedelta(minutes=5)
        ledger.port.decide("b", {ADA: Decision(State.DEFERRED, "Their server is down.", due)})
        clock.advance(minutes=5)
    entry = ledger.entry
    assert (entry.state, entry.attempts, entry.first_attempt_at) == (State.DEFERRED, 0, started)
    assert ledger.port.tally("b").next_retry_at == due
    assert [event.detail for event in ledger.port.timeline("b", ADA)] == ["Their server is down."]
    assert ledger.claim("t", 1)


def test_a_delivery_is_found_by_its_providers_id(ledger):
    ledger.claim("t")
    sent = Settlement("b", ADA, "t", State.SENT, provider_id="0100-abc")
    ledger.port.exchange([sent], [], ledger.ticket("next"))
    assert ledger.entry.provider_id == "0100-abc"
    assert (ledger.port.locate("0100-abc"), ledger.port.locate("")) == ([("b", ADA)], [])


def test_one_who_is_queued_until_a_time_is_not_due_before(ledger, clock):
    due = clock() + timedelta(minutes=1)
    ledger.port.decide("b", {ADA: Decision(State.QUEUED, "It waits its turn.", due)})
    tally = ledger.port.tally("b")
    assert (tally.counts, next_due(tally, 1, clock())) == ({State.QUEUED: 1}, due)
    assert next_due(tally, 2, clock()) == clock()


def test_several_batches_are_read_at_once(ledger):
    claims = [Claim("b", ADA, 1), Claim("c", ADA, 1), Claim("c", "bo@example.com", 1), Claim("d", ADA, 1)]
    ledger.port.exchange([], claims, ledger.ticket("t"))
    ledger.settle("t", State.SENT, "250 Ok")
    found = ledger.port.read_many(["b", "c", "empty"])
    assert found == {"b": ledger.port.read("b"), "c": ledger.port.read("c"), "empty": {}}
    assert (found["b"][ADA].state, len(found["c"])) == (State.SENT, 2)
    assert ledger.port.read_many([]) == {}


def test_one_exchange_settles_and_claims_in_many_batches_and_is_safe_to_repeat(ledger, clock):
    port, ticket = ledger.port, ledger.ticket("u")
    places = [(f"notice{n}", ADA) for n in range(70)] + [("chunk", f"{n}@example.com") for n in range(130)]
    port.exchange([], [Claim(*place, 1) for place in places[::2]], ledger.ticket("t"))
    settlements = [Settlement(*place, "t", State.DEFERRED, "451 Later") for place in places[::4]]
    claims = [Claim(*place, 1) for place in places]
    for _ in range(2):
        assert port.exchange(settlements, claims, ticket) == [False, True] * 100
    assert port.tally("chunk").counts == {State.SENDING: 98, State.DEFERRED: 32}
    assert len(port.timeline("notice0", ADA)) == 1
    assert port.find("notice1", ADA) == Delivery(ADA, State.SENDING, 1, "", clock(), clock(), None, ticket)
    assert port.find("notice1", "bo@example.com") is None


def test_a_claim_that_is_taken_back_can_be_won_in_the_same_exchange(ledger):
    ledger.claim("t")
    back = Settlement("b", ADA, "t", State.QUEUED)
    assert ledger.port.exchange([back], [Claim("b", ADA, 1)], ledger.ticket("u")) == [True]
    assert (ledger.entry.ticket.token, ledger.entry.attempts) == ("u", 1)


def test_a_settlement_with_no_claim_changes_nothing(ledger):
    ledger.port.exchange([Settlement("b", ADA, "t", State.SENT, provider_id="x")], [], ledger.ticket("u"))
    assert (ledger.port.read("b"), ledger.port.locate("x")) == ({}, [])
    assert ledger.port.locate("x" * 70_000) == []


def test_abandoning_ends_only_the_claim_that_was_read(ledger, clock):
    ledger.claim("t")
    seen = ledger.entry
    ledger.port.abandon("b", [seen], State.DEFERRED, "It died.")
    assert (ledger.entry.state, ledger.entry.retry_at, ledger.entry.ticket) == (State.DEFERRED, clock(), None)
    assert ledger.claim("u", 2)
    ledger.port.abandon("b", [seen], State.DEFERRED, "It died.")
    ledger.settle("t", State.SENT)
    assert (ledger.entry.state, ledger.entry.ticket.token) == (State.SENDING, "u")


def test_evidence_resolves_only_what_is_unknown_and_is_the_last_word(ledger):
    assert not ledger.port.resolve("b", ADA, State.SENT, "A click")
    ledger.claim("t")
    assert not ledger.port.resolve("b", ADA, State.SENT, "A click")
    ledger.port.abandon("b", [ledger.entry], State.UNKNOWN, "It died.")
    assert ledger.port.resolve("b", ADA, State.FAILED, "A bounce")
    assert not ledger.port.resolve("b", ADA, State.SENT, "A click")
    ledger.settle("t", State.SENT)
    assert (ledger.entry.state, ledger.entry.reply) == (State.FAILED, "A bounce")
    assert [one.state for one in ledger.port.endings(["b"])["b", ADA]] == [State.UNKNOWN, State.FAILED]


def test_a_whole_chunk_is_decided_around_those_who_are_not_waiting(ledger, clock):
    ledger.claim("t")
    clock.advance(seconds=1)
    everyone = [*(f"{number}@example.com" for number in range(249)), ADA]
    ledger.port.decide("b", dict.fromkeys(everyone, Decision(State.CANCELLED, "The owner cancelled it.")))
    tally = ledger.port.tally("b")
    assert tally.counts == {State.CANCELLED: 249, State.SENDING: 1}
    assert (tally.next_retry_at, tally.updated_at, tally.postponed) == (None, clock(), 0)


def test_a_note_made_once_keeps_its_first_time(ledger, clock):
    port, start = ledger.port, clock()
    first, other = Event(start, "clicked", "a"), Event(start + timedelta(seconds=1), "clicked", "b")
    again = Event(start + timedelta(seconds=2), "clicked", "a")
    port.note_once([])
    port.note_once([Note("b", ADA, first), Note("b", ADA, again), Note("c", ADA, again)])
    port.note_once([Note("b", ADA, again), Note("b", ADA, other)])
    assert (port.timeline("b", ADA), port.timeline("c", ADA)) == ([first, other], [again])


def test_endings_only_grow_and_the_timeline_has_the_notes_in_their_place(ledger, clock):
    port, start = ledger.port, clock()
    port.decide("b", {ADA: Decision(State.DEFERRED, "Their server is down.")})
    assert port.endings(["b", "empty"]) == {}
    ledger.claim("t")
    ledger.settle("t", State.DEFERRED, "451 Später")
    port.decide("b", {ADA: Decision(State.FAILED, "Given up")})
    port.requeue("b", [State.FAILED])
    assert (ledger.entry.reply, ledger.entry.first_attempt_at) == ("", None)
    clock.advance(minutes=2)
    ledger.claim("u", 2)
    ledger.settle("u", State.SENT, "250 Ok")
    port.note("b", ADA, Event(clock() + timedelta(microseconds=1), "clicked", "https://example.com/'"))
    port.note("b", ADA, Event(start + timedelta(minutes=1), "delayed"))
    port.note("b", "bo@example.com", Event(clock(), "opened"))
    assert [(one.at, one.state, one.reply) for one in port.endings(["b"])["b", ADA]] == [
        (start, State.DEFERRED, "451 Später"),
        (start, State.FAILED, "Given up"),
        (clock(), State.SENT, "250 Ok"),
    ]
    kinds = [event.kind for event in port.timeline("b", ADA)]
    assert kinds == ["deferred", "failed", "requeued", "delayed", "sent", "clicked"]


def test_a_forgotten_batch_leaves_nothing_and_its_neighbour_stays(ledger, clock):
    port = ledger.port
    port.exchange([], [Claim(batch, ADA, 1) for batch in "bc"], ledger.ticket("t"))
    sent = [Settlement(batch, ADA, "t", State.SENT, provider_id="x") for batch in "bc"]
    port.exchange(sent, [], ledger.ticket("u"))
    port.note("b", ADA, Event(clock(), "opened"))
    port.forget(["b", "empty"])
    assert (port.read("b"), port.timeline("b", ADA), port.locate("x")) == ({}, [], [("c", ADA)])
    assert ledger.claim("v")


def test_an_anonymised_delivery_keeps_its_state_and_endings_and_loses_its_name(ledger, clock):
    alias, port = "x@erased.example", ledger.port
    ledger.claim("t1")
    ledger.settle("t1", State.DEFERRED, "451 4.2.2 Ada Lovelace is over her quota", clock())
    ledger.claim("t2", 2)
    sent = Settlement("b", ADA, "t2", State.SENT, f"Taken for {ADA.upper()}", provider_id="p1")
    port.exchange([sent], [], ledger.ticket("next"))
    port.note("b", ADA, Event(clock(), "replied", "From Ada"))
    port.decide("other", {ADA: Decision(State.CANCELLED, "Gone")})
    tally = port.tally("b")
    port.decide("b", {alias: Decision(State.CANCELLED, "A dispatcher came first")})
    for _ in range(2):
        port.anonymise("b", ADA, alias)
    assert (list(port.read("b")), port.tally("b"), port.timeline("b", ADA)) == ([alias], tally, [])
    assert [(one.kind, one.detail) for one in port.timeline("b", alias)] == [
        ("deferred", "451 4.2.2"),
        ("sent", "Taken for [erased]"),
    ]
    assert (port.locate("p1"), list(port.read("other"))) == ([], [ADA])
    port.anonymise("b", "queued@example.com", "y@erased.example")
    assert list(port.read("b")) == [alias]

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from mailyard.stores.leases import Holding
from mailyard.stores.leases.tenure import Tenure
from mailyard.stores.schema import to_microseconds
from tests.support.server import eventually
from tests.support.yard import on_adapters, on_both_databases

on_all = on_adapters("sqlite", "postgresql", "etcd")
LONG, SHORT = timedelta(minutes=5), timedelta(seconds=1)


@pytest.fixture
def leases(stores):
    return stores.leases


@on_all
def test_one_of_many_gets_a_lease(leases):
    with ThreadPoolExecutor(8) as threads:
        tokens = list(threads.map(lambda holder: leases.acquire("lead", holder, LONG), "abcdefgh"))
    assert len([token for token in tokens if token]) == 1


@on_all
def test_the_token_stays_through_renewals_and_grows_with_each_tenure(leases, clock):
    first = leases.acquire("lead", "a", LONG)
    assert leases.acquire("lead", "a", LONG) == first
    assert leases.acquire("lead", "b", LONG) is None
    assert leases.held(["lead", *map(str, range(150))]) == {"lead"}
    assert leases.acquire("lead", "a", SHORT) == first
    clock.now += SHORT
    eventually(lambda: not leases.held(["lead"]))  # etcd goes by its own clock.
    second = leases.acquire("lead", "b", LONG)
    leases.release("lead", "a")
    assert leases.held(["lead"]) == {"lead"}
    leases.release("lead", "b")
    assert first < second < leases.acquire("lead", "a", LONG)


@on_both_databases
def test_a_renewal_starts_the_lifetime_again(leases, clock):
    """etcd has a clock of its own, and so its own test of this."""
    token = leases.acquire("renewed", "a", LONG)
    leases.acquire("left", "a", LONG)
    clock.now += LONG / 2
    leases.acquire("renewed", "a", LONG)
    clock.now += LONG / 2
    assert leases.holdings("") == {"renewed": Holding("a", token)}


@on_all
def test_tokens_start_from_the_time_so_another_store_can_take_over(leases, clock):
    before = to_microseconds(min(clock(), datetime.now(UTC)))
    assert leases.acquire("lead", "a", LONG) >= before
    assert leases.assign("seat", "a", None) >= before


@on_all
def test_an_assigned_lease_changes_only_for_one_who_knows_its_token(leases, clock):
    with ThreadPoolExecutor(8) as threads:
        [first] = filter(None, threads.map(lambda holder: leases.assign("seat", holder, None), "abcdefgh"))
    clock.advance(days=900)
    assert leases.acquire("seat", "x", LONG) is None
    second = leases.assign("seat", "y", first)
    assert second > first
    assert leases.assign("seat", "z", first) is None
    assert leases.holdings("se") == {"at": Holding("y", second)}
    leases.release("seat", "y")
    assert leases.assign("seat", "z", second) is None
    assert leases.assign("seat", "z", None) > second


@on_all
def test_holdings_are_those_of_one_prefix(leases):
    tokens = {name: leases.acquire(name, "å", LONG) for name in ("a_/1", "a_/é 😀", "ab/1", "a_0", "A_/2")}
    assert leases.holdings("a_/") == {name: Holding("å", tokens[f"a_/{name}"]) for name in ("1", "é 😀")}


@on_all
def test_a_tenure_excludes_others_until_it_ends(leases):
    with Tenure(leases, "lead", LONG) as leader, Tenure(leases, "lead", LONG) as standby:
        assert leader.token
        assert standby.token is None
    assert (leader.token, leases.held(["lead"])) == (None, set())


@on_all
def test_renewing_together_leaves_out_what_was_lost(leases):
    tokens = {holder: leases.acquire(name, holder, LONG) for name, holder in ("1a", "2b", "3c", "4d")}
    leases.release("3", "c")
    leases.release("4", "d")
    leases.acquire("4", "e", LONG)
    assert leases.renew({"a": "1", "b": "2", "c": "3", "d": "4"}, LONG) == {one: tokens[one] for one in "ab"}
    assert leases.held([*"1234"]) == set("124")


def test_tenures_keep_their_leases_and_a_standby_takes_over(leases, clock):
    brief = timedelta(seconds=0.2)
    with Tenure(leases, "kept", brief) as kept:
        first = leases.holdings("")["kept"].token
        leases.acquire("wanted", "other", brief * 3 / 4)
        with Tenure(leases, "wanted", brief) as standby:
            assert standby.token is None
            clock.now += brief * 3 / 4
            assert eventually(lambda: standby.token) > first
        assert eventually(lambda: kept.token) == first
        assert leases.held(["kept", "wanted"]) == {"kept"}

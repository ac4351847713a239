import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from threading import Barrier

import pytest

from mailyard.errors import Conflict, Unavailable
from mailyard.mailboxes.revision import Revision
from mailyard.stores.database import Sqlite
from mailyard.stores.mailboxes import State, loading
from mailyard.stores.mailboxes.records import SEEN, Kind, Mark
from mailyard.stores.mailboxes.sql import SqlMailStore
from mailyard.stores.migrations import migrate
from tests.support.mail_store import Box, add, churn, edit, ids, link, receipt, remove
from tests.support.yard import on_adapters

pytestmark = on_adapters("sqlite", "postgresql", "cassandra")
READ = frozenset({SEEN})


@pytest.fixture
def store(stores):
    return stores.mail


@pytest.fixture
def box(store, clock):
    return Box(store, clock)


@pytest.fixture
def source(tmp_path, clock, monkeypatch):
    """A mailbox of an embedded install, with some of its log and its receipts expired. Pages are small."""
    for module in (loading.__name__, SqlMailStore.__module__):
        monkeypatch.setattr(f"{module}.PAGE", 7)
    with closing(Sqlite(tmp_path / "source.db", durable=False)) as database:
        migrate("mailboxes", database)
        source, chance = Box(SqlMailStore(database, clock), clock), random.Random(1)
        for _ in range(10):
            clock.advance(days=4)
            source.do(churn(chance))
        source.store.sweep()
        yield source


def test_a_commit_stands_only_if_no_other_came_first(box, store):
    assert box.state == State(0, 0, {})
    for number in range(2):
        first, second = box.plan(add(f"first{number}")), box.plan(add("m1"), link(k0="k1"), receipt(k0="m1"))
        assert store.commit(box.id, first)
        before = box.everything()
        assert [store.commit(box.id, one) for one in (second, first)] == [False, False]
        assert box.everything() == before
    other = Box(store, box.clock)
    assert not store.commit(other.id, box.plan(add("m2")))
    assert (box.state.change_seq, box.state.used_bytes, box.state.folders["inbox"].total) == (4, 200, 2)


def test_one_of_the_writers_that_race_for_a_change_wins(box, store):
    def race(commit):
        start.wait()
        return store.commit(box.id, commit)

    start, winners = Barrier(3), []
    with ThreadPoolExecutor(3) as threads:
        for turn in range(3):
            names = [f"{turn}-{number}" for number in range(3)]
            won = list(threads.map(race, [box.plan(add(name)) for name in names]))
            assert won.count(True) == 1
            winners.insert(0, names[won.index(True)])
    assert box.newest() == winners


def test_listings_go_back_in_time_and_then_by_id_from_any_position(box, store):
    box.do(add("a", "c"), add("old", age=timedelta(days=400)), add("b", flags=READ))
    box.do(add("ancient", age=timedelta(days=30_000)), add("elsewhere", folder_id="archive"))
    listed = store.newest(box.id, "inbox", None, 10)
    assert ids(listed) == ["c", "b", "a", "old", "ancient"]
    for number, message in enumerate(listed, 1):
        assert box.newest(before=message.position, limit=2) == ids(listed[number : number + 2])
    assert box.newest(unread=True, limit=3) == ["c", "a", "old"]
    box.do(edit("c", flags=READ), edit("b", flags=frozenset()), edit("old", listed_at=box.clock()))
    assert box.newest(unread=True) == ["old", "b", "a", "ancient"]
    assert box.newest(limit=0) == []


def test_a_folder_lists_by_uid_and_remembers_the_uids_that_left(box, store):
    box.do(add("a", "b", "c", "d"))
    gone = box.do(remove("c")).change_seq
    box.do(edit("a", folder_id="archive"))
    last = box.do(edit("a", folder_id="inbox"), edit("b", flags=READ)).change_seq
    assert [(one.uid, one.id, one.is_read) for one in store.by_uid(box.id, "inbox", 0, 9)] == [
        (2, "b", True),
        (4, "d", False),
        (5, "a", False),
    ]
    assert [ids(store.by_uid(box.id, "inbox", after, 1)) for after in (2, 5, 2**32)] == [["d"], [], []]
    assert store.marks(box.id, "inbox", 0, 9) == list(map(Mark.of, store.by_uid(box.id, "inbox", 0, 9)))
    assert [ids(store.marks(box.id, "inbox", after, 1)) for after in (2, 5, 2**32)] == [["d"], [], []]
    assert [store.expunged(box.id, "inbox", seq) for seq in (0, gone, last)] == [[1, 3], [1], []]
    assert store.expunged(box.id, "archive", 0) == [1]


def test_threads_and_links_follow_their_messages(box, store):
    box.do(add("b", "a"), add("old", thread_id="k1", age=timedelta(hours=1)), link(x="k0", y="k1", z="k1"))
    box.do(edit("old", thread_id="k0"), remove("b"), link(y="k0", z=None))
    assert {key: ids(one) for key, one in store.threads(box.id, ["k0", "k1"]).items()} == {"k0": ["old", "a"]}
    assert store.links(box.id, "xyz") == {"x": "k0", "y": "k0"}
    assert list(store.messages(box.id, ["a", "b", "a"])) == ["a"]


def test_the_log_gives_any_range_of_changes_for_thirty_days(box, store, clock):
    old = box.do(add("a", "b", "c")).changes
    clock.advance(days=29)
    new = box.do(remove("a", "b")).changes
    assert [one.kind for one in new] == [Kind.MESSAGE_REMOVED] * 2
    store.sweep()
    assert [store.changes(box.id, *span) for span in ((3, 3), (5, 99), (7, 5))] == [
        [*old[3:], new[0]],
        new,
        [],
    ]
    clock.advance(days=2)
    store.sweep()
    assert [store.changes(box.id, 0, limit) for limit in (5, 6)] == [[], new[:1]]


def test_a_receipt_is_kept_for_a_week_and_alone_takes_no_number(box, store, clock):
    box.do(add("a"), receipt(first="a"))
    stale, seq = box.plan(receipt(late="x")), box.do(remove("a")).change_seq
    assert not store.commit(box.id, stale)
    clock.advance(days=6)
    box.do(receipt(second="b"))
    assert store.receipts(box.id, ["first", "second", "late"]) == {"first": "a", "second": "b"}
    clock.advance(days=6)
    assert store.receipts(box.id, ["first", "second"]) == {"second": "b"}
    clock.advance(days=6)
    box.do(receipt(second="a"))
    assert (store.receipts(box.id, ["second"]), box.state.change_seq) == ({"second": "a"}, seq)


def test_odd_ids_and_those_of_another_mailbox_find_nothing(box, store):
    box.do(add("m1"), link(k0="k0"), receipt(k0="m1"))
    other = Box(store, box.clock)
    other.do()
    assert [name for name, found in other.everything().items() if found] == ["state", "changes"]
    odd = ["", "m1' --", "é" * 70_000]
    for find in (store.messages, store.threads, store.links, store.receipts):
        assert find(box.id, odd) == find(box.id, []) == {}
    for one in odd:
        assert box.newest(one) == store.by_uid(box.id, one, 0, 5) == store.expunged(box.id, one, 0) == []
    assert [box.newest(before=(box.clock(), one)) for one in odd] == [[], ["m1"], ["m1"]]


def test_a_commit_may_hold_thousands_of_changes(box, store):
    chance, names = random.Random(2), [f"{number:04}" for number in range(2100)]
    steps = [add(one, thread_id=one[:2], flags=READ, subject=chance.randbytes(130).hex()) for one in names]
    commit = box.do(*steps)
    assert box.newest(limit=1200) == names[:-1201:-1]
    assert ids(store.by_uid(box.id, "inbox", 990, 1020)) == names[990:2010]
    assert store.changes(box.id, 1000, 1100) == commit.changes[1000:2100]


def test_an_erased_mailbox_is_empty_and_can_be_used_again(box, store, clock):
    empty, neighbour = box.everything(), Box(store, clock)
    neighbour.do(add("m1"))
    box.do(add("m1", "m2", "m3"), link(k0="k0"), receipt(k0="m1"))
    box.do(remove("m1"))
    late = box.plan(add("m4"))
    for _ in range(2):
        store.erase(box.id)
        assert not store.commit(box.id, late)
        assert box.everything() == empty
    box.do(add("m1"))
    assert box.everything() == neighbour.everything() != empty


def test_a_loaded_mailbox_is_its_source_over_again_and_goes_on_from_there(source, store, clock):
    box, chance = source.on(store), random.Random(2)
    store.load(box.id, source.store)
    assert all(source.history())
    assert (box.everything(), box.history()) == (source.everything(), source.history())
    clock.advance(days=4)
    assert store.commit(box.id, source.do(churn(chance, 30)))
    for one in (store, source.store):
        one.sweep()
    assert box.everything() == source.everything()
    source.store.erase(box.id)
    source.store.load(box.id, store)
    source.store.sweep()
    assert (source.everything(), source.history()) == (box.everything(), box.history())


def test_a_load_that_was_cut_short_shows_no_mailbox_and_can_be_repeated(source, store, monkeypatch):
    def cut_short(mailbox_id):
        yield next(history(mailbox_id))
        raise Unavailable("Down.")

    box, history = source.on(store), source.store.history
    with monkeypatch.context() as patch:
        patch.setattr(source.store, "history", cut_short)
        with pytest.raises(Unavailable, match="Down"):
            store.load(box.id, source.store)
    assert box.state.change_seq == 0
    source.do(remove(*source.newest()[:3]))
    for _ in range(2):
        store.load(box.id, source.store)
    assert (box.everything(), box.history()) == (source.everything(), source.history())


def test_a_load_refuses_a_source_that_changes_and_a_target_that_has_moved_on(source, store, monkeypatch):
    box, history = source.on(store), source.store.history
    with monkeypatch.context() as patch:
        patch.setattr(source.store, "history", lambda own: source.do(add("meanwhile")) and history(own))
        with pytest.raises(Conflict, match="changed while"):
            store.load(box.id, source.store)
    store.load(box.id, source.store)
    box.do(add("since"))
    with pytest.raises(Conflict, match="they differ"):
        store.load(box.id, source.store)
    assert {"meanwhile", "since"} < set(box.newest())


def test_the_log_goes_on_after_a_gap(box, store):
    before = box.do(add("m1", "m2")).change_seq
    after = box.do(Revision.break_with_the_past).change_seq
    box.do(remove("m1"), add("m3"))
    assert box.state.change_seq == after + 2 > before + 1_000_000
    assert store.changes(box.id, before, 100) == []
    assert [one.id for one in store.changes(box.id, after, 100)] == ["m1", "m3"]
    assert (sorted(box.newest()), store.expunged(box.id, "inbox", before)) == (["m2", "m3"], [1])

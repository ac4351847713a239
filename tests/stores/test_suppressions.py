from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

from mailyard.stores.ledger.suppressions import EMAIL, EVERYTHING, MARKETING, Reason, Removal, Suppression
from tests.support.yard import on_adapters

pytestmark = on_adapters("sqlite", "postgresql", "cassandra")


def test_one_reason_never_overwrites_another_and_the_first_record_stands(ledger_ports, clock):
    left = Suppression("ada@example.com", MARKETING, Reason.UNSUBSCRIBED, clock(), "link")
    dead = Suppression("ada@example.com", EVERYTHING, Reason.BOUNCED, clock())
    assert ledger_ports.suppressions.add("t", EMAIL, [left]) == 1
    assert ledger_ports.suppressions.add("t", EMAIL, [replace(left, source="import"), dead, dead]) == 1
    found = ledger_ports.suppressions.find("t", EMAIL, ["ada@example.com", "bob@example.com"])
    assert {address: set(entries) for address, entries in found.items()} == {"ada@example.com": {left, dead}}


def test_entries_belong_to_one_tenant_and_channel(ledger_ports, clock):
    ledger_ports.suppressions.add(
        "t", EMAIL, [Suppression("ada@example.com", EVERYTHING, Reason.MANUAL, clock())]
    )
    assert ledger_ports.suppressions.find("other", EMAIL, ["ada@example.com"]) == {}
    assert ledger_ports.suppressions.find("t", "sms", ["ada@example.com"]) == {}


def test_erasing_a_tenant_drops_its_entries_and_removals_and_none_of_anothers(ledger_ports, clock):
    store = ledger_ports.suppressions
    kept, lifted = (Suppression(f"{name}@example.com", EVERYTHING, Reason.MANUAL, clock()) for name in "ab")
    removal = Removal(lifted, clock(), "owner@example.com", "A mistake")
    for tenant_id in ("t", "other"):
        store.add(tenant_id, EMAIL, [kept, lifted])
        store.remove(tenant_id, EMAIL, removal)
    for _ in range(2):
        store.erase_tenant("t", EMAIL)
    for tenant_id, entries, removals in (("t", [], []), ("other", [kept], [removal])):
        assert store.scan(tenant_id, EMAIL, limit=9) == entries
        assert store.find(tenant_id, EMAIL, [kept.address]).get(kept.address, []) == entries
        assert store.removals(tenant_id, EMAIL, limit=9) == removals
        assert store.removals(tenant_id, EMAIL, address=lifted.address, limit=9) == removals


def test_a_scan_continues_within_an_address_and_filters(ledger_ports, clock):
    entries = [
        Suppression(address, EVERYTHING, reason, clock())
        for address in ("a.b@example.com", "a_b@example.com", "ab@example.com")
        for reason in (Reason.BOUNCED, Reason.MANUAL)
    ]
    ledger_ports.suppressions.add("t", EMAIL, entries[::-1])
    after = ("a_b@example.com", EVERYTHING, "bounced")
    assert ledger_ports.suppressions.scan("t", EMAIL, after=after, limit=2) == entries[3:5]
    assert ledger_ports.suppressions.scan("t", EMAIL, prefix="a_", reason=Reason.MANUAL, limit=9) == [
        entries[3]
    ]


def test_a_removal_is_recorded_once(ledger_ports, clock):
    entry = Suppression("ada@example.com", EVERYTHING, Reason.MANUAL, clock())
    removal = Removal(entry, clock(), "owner@example.com", "She asked by phone")
    ledger_ports.suppressions.add("t", EMAIL, [entry])
    assert ledger_ports.suppressions.remove("t", EMAIL, removal)
    assert not ledger_ports.suppressions.remove("t", EMAIL, removal)
    assert ledger_ports.suppressions.find("t", EMAIL, [entry.address]) == {}
    assert ledger_ports.suppressions.removals("t", EMAIL, address=entry.address, limit=9) == [removal]


def manual(address, clock):
    return Suppression(address, EVERYTHING, Reason.MANUAL, clock())


def test_a_long_list_is_found_and_scanned_in_order_without_what_was_removed(ledger_ports, clock):
    port = ledger_ports.suppressions
    starts = ("a", "z", "é", "\uffee", "\U0001d4b6")
    entries = [manual(f"{start}{number:02}@example.com", clock) for start in starts for number in range(50)]
    assert port.add("t", EMAIL, entries[::-1]) == 250
    for entry in entries[:15]:
        port.remove("t", EMAIL, Removal(entry, clock(), "owner", ""))
    kept = entries[15:]
    assert port.find("t", EMAIL, {one.address for one in entries}) == {one.address: [one] for one in kept}
    assert port.scan("t", EMAIL, limit=2) == kept[:2]
    after = (kept[1].address, EVERYTHING, "manual")
    assert port.scan("t", EMAIL, after=after, limit=2000) == kept[2:]
    assert port.scan("t", EMAIL, after=after, prefix="é", limit=2000) == entries[100:150]
    assert port.scan("t", EMAIL, after=("z", "", ""), prefix="a", limit=9) == []
    assert port.scan("other", EMAIL, limit=9) == []
    assert (port.add("t", EMAIL, []), port.find("t", EMAIL, [])) == (0, {})


def test_a_removal_spares_other_entries_and_its_own_can_be_made_again(ledger_ports, clock):
    port = ledger_ports.suppressions
    lists = [Suppression("ada@example.com", scope, Reason.UNSUBSCRIBED, clock()) for scope in ("l1", "l2")]
    port.add("t", EMAIL, lists)
    assert not port.remove("other", EMAIL, Removal(lists[0], clock(), "owner", ""))
    assert port.remove("t", EMAIL, Removal(lists[0], clock(), "owner", ""))
    assert port.find("t", EMAIL, ["ada@example.com"]) == {"ada@example.com": lists[1:]}
    again = replace(lists[0], source="again")
    assert port.add("t", EMAIL, [again]) == 1
    assert port.scan("t", EMAIL, limit=9) == [again, lists[1]]


def test_of_racing_writers_one_adds_an_entry_and_one_removes_it(ledger_ports, clock):
    port, entry = ledger_ports.suppressions, manual("ada@example.com", clock)
    removal = Removal(entry, clock(), "owner", "")
    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(lambda _: port.add("t", EMAIL, [entry]), range(4))) == 1
        assert sum(threads.map(lambda _: port.remove("t", EMAIL, removal), range(4))) == 1
    assert port.removals("t", EMAIL, limit=9) == [removal]


def test_removals_are_paged_newest_first_across_days(ledger_ports, clock):
    port, made = ledger_ports.suppressions, []
    for name, hours in zip("ababa", (0, 1, 30, 1, 900), strict=True):
        clock.advance(hours=hours)
        made.insert(0, Removal(manual(f"{name}@example.com", clock), clock(), "owner", "Asked"))
        port.add("t", EMAIL, [made[0].suppression])
        port.remove("t", EMAIL, made[0])
    assert port.removals("t", EMAIL, limit=4) == made[:4]
    assert port.removals("t", EMAIL, before=made[1].removed_at, limit=9) == made[2:]
    before = clock() - timedelta(hours=1)
    assert port.removals("t", EMAIL, address="a@example.com", before=before, limit=1) == [made[2]]
    assert port.removals("t", "sms", limit=9) == []


def test_a_forgotten_address_leaves_no_entry_and_no_record_and_can_be_added_again(ledger_ports, clock):
    port = ledger_ports.suppressions
    ada, bob = (
        Suppression(f"{name}@example.com", MARKETING, Reason.UNSUBSCRIBED, clock()) for name in ("ada", "bob")
    )
    for one in (ada, bob):
        port.add("t", EMAIL, [one, lifted := replace(one, scope="list")])
        port.remove("t", EMAIL, Removal(lifted, clock(), "Ann", "They asked"))
    port.add("other", EMAIL, [ada])
    for _ in range(2):
        port.forget("t", EMAIL, ada.address)
    assert (port.scan("t", EMAIL, limit=9), port.scan("other", EMAIL, limit=9)) == ([bob], [ada])
    assert [one.suppression.address for one in port.removals("t", EMAIL, limit=9)] == [bob.address]
    assert port.removals("t", EMAIL, address=ada.address, limit=9) == []
    assert (port.add("t", EMAIL, [ada]), port.scan("t", EMAIL, limit=9)) == (1, [ada, bob])

from sqlalchemy import select

from mailyard.audience.tables import contacts, memberships
from mailyard.stores.schema import TABLE_GROUPS, metadata
from mailyard.tenancy import rows
from mailyard.tenancy.holdings import APART, OF_PEOPLE, OF_THE_INSTALL, holdings
from tests.support.sending import Sending, people
from tests.support.yard import on_both_databases


def test_every_table_is_a_tenants_or_is_said_to_be_anothers():
    """Give a new table a `tenant_id`, or name it in tenancy/holdings.py."""
    assert set(metadata.tables) == {*holdings(), *OF_PEOPLE, *OF_THE_INSTALL, *APART}


def test_the_ports_have_no_table_that_deletion_does_not_know():
    erased_through_a_port = {"deliveries", "delivery_events", "suppressions", "suppression_removals"}
    erased_through_a_port |= {"dead_letters", "search_entries", "search_heads", "search_people"}
    passing = {"bus_messages", "idempotency_keys", "leases", "notes", "rate_counters", "wake_ups"}
    others = {
        name
        for group in TABLE_GROUPS.keys() - {"database", "mailboxes"}
        for name in TABLE_GROUPS[group].tables
    }
    assert others == erased_through_a_port | passing


def test_every_table_that_refers_to_a_person_goes_with_them():
    referring = {
        table.name
        for table in metadata.tables.values()
        if any(key.column.table.name == "users" and not key.ondelete for key in table.foreign_keys)
    }
    assert referring - {"tenant_users"} <= set(OF_PEOPLE)


def test_a_table_is_emptied_before_all_that_it_refers_to():
    places = {name: place for place, name in enumerate(holdings())}
    for name, holding in holdings().items():
        parents = {*holding.parents, *(key.column.table.name for key in holding.table.foreign_keys)}
        assert all(places[parent] > places[name] for parent in parents & places.keys() - {name}), name


@on_both_databases
def test_rows_come_once_each_however_they_fall_into_pages(yard, tenant_id, other_tenant_id, monkeypatch):
    monkeypatch.setattr(rows, "PAGE", 3)
    ours = [Sending(yard, tenant_id).make_list(people(size), str(size)) for size in (0, 1, 3, 7, 2)]
    Sending(yard, other_tenant_id).make_list(people(5))
    read = rows.TenantRows(yard.stores.database, tenant_id).of
    assert [one.address for one in read(contacts)] == people(7)
    with yard.stores.database.read() as connection:
        wanted = connection.execute(select(*memberships.primary_key).where(memberships.c.list_id.in_(ours)))
        assert sorted((one.list_id, one.address) for one in read(memberships)) == sorted(map(tuple, wanted))

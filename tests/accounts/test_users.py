import pytest
from sqlalchemy import select

from mailyard.accounts import tables
from mailyard.accounts.links import SpentLink
from mailyard.errors import Invalid
from tests.support.yard import on_both_databases

ADA = "ada@example.com"
PASSWORD = "crème brûlée"


def link_for(yard, email=ADA):
    return yard.sign_in_links.for_user(email).rpartition("/")[2]


@on_both_databases
def test_one_owner_has_two_workspaces_keeps_their_password_and_returns_to_the_last_chosen(yard):
    first = yard.tenants.create("Acme", ADA, PASSWORD)
    second = yard.tenants.create("Globex", "ADA@example.com", "another password")
    session = yard.sessions.find(yard.users.sign_in(ADA, PASSWORD))
    assert (session.tenant, session.workspaces) == (first, (first, second))
    yard.sessions.switch(session, second.id)
    assert yard.sessions.find(yard.users.sign_in(ADA, "cre\u0300me bru\u0302le\u0301e")).tenant == second


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ((" ", ADA), "name"),
        (("a\0", ADA), "name"),
        (("Acme", "ada"), "email"),
        (("Acme", ADA, "short"), "password"),
    ],
)
def test_a_refused_tenant_stores_nothing(yard, arguments, field):
    with pytest.raises(Invalid) as refusal:
        yard.tenants.create(*arguments)
    assert (refusal.value.field, yard.tenants.all()) == (field, [])


def test_someone_without_a_password_cannot_sign_in_with_an_empty_one(yard, tenant_id):
    with pytest.raises(Invalid):
        yard.users.sign_in("owner@example.com", "")


@on_both_databases
def test_a_new_password_ends_other_sessions_links_and_the_old_password(yard):
    yard.tenants.create("Acme", ADA, PASSWORD)
    here, elsewhere = yard.users.sign_in(ADA, PASSWORD), yard.sign_in_links.redeem(link_for(yard))
    unused = link_for(yard)
    yard.users.change_password(yard.sessions.find(here), PASSWORD, "battery staple")
    assert (bool(yard.sessions.find(here)), yard.sessions.find(elsewhere)) == (True, None)
    with pytest.raises(SpentLink):
        yard.sign_in_links.redeem(unused)
    with pytest.raises(Invalid):
        yard.users.sign_in(ADA, PASSWORD)
    assert yard.users.sign_in(ADA, "battery staple")


def test_a_link_waives_the_old_password_for_an_hour(yard, clock):
    yard.tenants.create("Acme", ADA, PASSWORD)
    token = yard.sign_in_links.redeem(link_for(yard))
    assert yard.sessions.find(token).may_reset_password
    clock.advance(hours=1)
    with pytest.raises(Invalid, match="current password"):
        yard.users.change_password(yard.sessions.find(token), "", "battery staple")


def test_a_sweep_drops_only_what_has_expired(yard, tenant_id, clock):
    yard.sign_in_links.redeem(link_for(yard, "owner@example.com"))
    link_for(yard, "owner@example.com")
    clock.advance(days=30)
    live = yard.sign_in_links.redeem(link_for(yard, "owner@example.com"))
    yard.sessions.sweep()
    with yard.stores.database.read() as connection:
        assert connection.execute(select(tables.links)).all() == []
        assert connection.scalars(select(tables.sessions.c.digest)).all() == [yard.sessions.find(live).digest]


def test_no_secret_is_stored_as_it_is(yard, settings):
    tenant = yard.tenants.create("Acme", ADA, PASSWORD)
    secrets = [
        PASSWORD,
        yard.users.sign_in(ADA, PASSWORD),
        link_for(yard),
        yard.api_keys.issue(tenant.id, "K").secret,
    ]
    stored = b"".join(path.read_bytes() for path in settings.data_dir.glob("*.db*"))
    assert b"$argon2id$" in stored
    assert [secret for secret in secrets if secret.encode() in stored] == []

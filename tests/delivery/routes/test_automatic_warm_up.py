"""Who is on a ramp that no one started."""

import pytest

from mailyard.delivery.warm_up.warm_up import Limits
from tests.support.web import text_of
from tests.support.yard import on_both_databases, tenant_id_of

ADDRESS = "127.0.0.2"


@pytest.fixture
def options():
    return {"delivery_url": "mx:", "default_pool": f"out.example.com={ADDRESS}"}


@pytest.fixture
def first(yard, visitor):
    owner = {"name": "First", "email": "ada@example.com", "password": "correct horse"}
    visitor.get("/sign-in")
    visitor.post(yard.sign_in_links.first_owner(), data=owner)
    tenant_id = tenant_id_of(yard, "First")
    yard.domains.add(tenant_id, "example.com", verified=True)
    return tenant_id


def met(yard, tenant_id):
    return yard.warm_up.limits(tenant_id, "example.com", [ADDRESS]).via(ADDRESS)


@on_both_databases
def test_the_first_owner_is_on_both_ramps_and_may_lift_them(yard, first, visitor):
    booked, ramps = yard.warm_up.book(met(yard, first), 500)
    assert (booked, [ramp.name for ramp in ramps]) == (45, ["example.com", ADDRESS])
    assert "They are already warm" in text_of(visitor.get("/warm-up"))
    visitor.post("/warm-up/example.com", data={"warm": "yes"})
    assert [ramp.name for ramp in met(yard, first)] == [ADDRESS]
    assert "They are already warm" not in text_of(visitor.post("/warm-up"))
    assert met(yard, first) == []


def test_the_operators_tenant_meets_only_what_the_operator_starts(yard, first):
    made = yard.tenants.create("Made", "grace@example.com").id
    yard.warm_up.book(met(yard, first), 500)
    assert yard.warm_up.limits(made, "example.com", [ADDRESS]) == Limits(None, {})
    assert [ramp.warm for ramp in yard.warm_up.addresses(made)] == [True]
    yard.warm_up.set_tenant(made, warm=False)
    assert [ramp.name for ramp in met(yard, made)] == ["example.com"]
    yard.warm_up.set_address(ADDRESS, warm=False)
    yard.warm_up.lift_addresses(first)
    for tenant_id in (first, made):
        assert [ramp.name for ramp in met(yard, tenant_id)] == ["example.com", ADDRESS]

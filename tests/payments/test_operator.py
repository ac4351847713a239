from tests.support.web import text_of


def test_the_operator_sees_a_subscription_and_can_override_its_plan(yard, dashboard, customer):
    yard.console.operators.grant("owner@example.com")
    customer.subscribe("starter")
    here = f"/operator/tenants/{customer.id}"
    assert "Pays for starter At Stripe Active" in text_of(dashboard.get(here))

    dashboard.post(f"{here}/plan", data={"plan": "pro"})
    assert customer.plan == "pro"
    dashboard.post(f"{here}/plan", data={"plan": ""})

    assert customer.plan == "starter"
    assert customer.audit[-2:] == [("plan.assigned", "operator"), ("plan.unassigned", "operator")]

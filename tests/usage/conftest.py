import pytest

from mailyard.settings import Settings
from mailyard.usage.plans import Limits
from tests.support.endpoint import LOOPBACK
from tests.support.feedback import learn


class Books:
    def __init__(self, yard, tenant_id):
        self.yard, self.tenant_id = yard, tenant_id

    def do(self, change, *arguments, **options):
        getattr(self.yard.usage.standings, change)(self.tenant_id, *arguments, **options)

    def quota(self, **limits):
        self.do("set_quotas", Limits(**limits))

    def enrol(self):
        with self.yard.stores.database.write() as connection:
            self.yard.allowance.enrol(connection, self.tenant_id)

    @property
    def statement(self):
        return self.yard.usage.statements.of(self.tenant_id)

    @property
    def left(self):
        return self.yard.allowance.sends_left(self.tenant_id)

    def sends(self):
        learn(self.yard)
        return self.statement.gauges["sends"].used


@pytest.fixture
def settings(settings, request, tmp_path):
    """A test that asks for `plans` has Stripe's key, and one that asks for `sink` sends to it."""
    more = {"allow_networks": LOOPBACK, "review_allowance": 3}
    if "sink" in request.fixturenames:
        more["delivery_url"] = request.getfixturevalue("sink").url
    if "plans" in request.fixturenames:
        more |= {"plans_file": request.getfixturevalue("plans"), "stripe_key": "sk_test_1"}
        more |= {"stripe_webhook_secret": "whsec_1", "stripe_url": request.getfixturevalue("endpoint").url}
    return Settings(**settings.model_dump(exclude_unset=True) | more)


@pytest.fixture
def plans(tmp_path):
    (file := tmp_path / "plans.toml").write_text(
        '[free]\nname = "Free"\nsends = 5\nseats = 1\n'
        '[pro]\nname = "Pro"\nsends = 10\nstripe_price = "price_1"\noverage_price = "price_2"\n'
    )
    return file


@pytest.fixture
def books(yard, tenant_id):
    return Books(yard, tenant_id)

from contextlib import closing

import pytest

from mailyard.settings import Settings
from tests.support.stripe.stand_in import StandIn


@pytest.fixture
def settings(settings, clock):
    """With billing, whose routes are otherwise not there."""
    stripe = StandIn(clock)
    with closing(stripe.endpoint):
        yield Settings(**settings.model_dump(exclude_unset=True) | stripe.settings, api_rate_limit=10**6)

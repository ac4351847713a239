from datetime import timedelta
from unittest.mock import Mock

import pytest

from mailyard.campaigns.schedule import Once
from mailyard.stores.bus import Message
from mailyard_workers import scheduler
from tests.support.sending import people


def a_campaign(yard, sending, at):
    sending.schedule(sending.make_list(people(1)), when=Once(at))


def a_timer(yard, _, at):
    with yard.stores.database.write() as connection:
        yard.stores.timers.set(connection, Message("topic", "key"), at)


@pytest.mark.parametrize("plan", [a_campaign, a_timer])
def test_the_scheduler_naps_in_a_lull_only_if_it_would_miss_nothing(plan, yard, sending, clock, monkeypatch):
    lull = Mock()
    monkeypatch.setattr(yard.stores.database, "lull", lull)
    plan(yard, sending, clock() + timedelta(seconds=60))
    naps = []
    for seconds in (40, 10):
        clock.advance(seconds=seconds)
        scheduler.run(yard, Mock(is_set=Mock(side_effect=[False, True])))
        naps.append(lull.nap.call_count)
    assert naps == [1, 1]

"""The soak is outside CI. These show that it spares each process, and that its check for creep can fail."""

import os
from itertools import pairwise

import psutil
import pytest

from tests.soak import creep, kills

MINUTES = 60


def breaches(levels, gauge="MB", lives=None):
    lives = lives or [1] * len(levels)
    samples = [creep.Sample(at, "web", lives[at], {gauge: level}) for at, level in enumerate(levels)]
    return [breach for one in creep.trends(samples) for breach in one.breaches]


@pytest.mark.parametrize("seed", range(1, 11))
def test_each_process_is_killed_and_also_spared_for_seven_minutes(seed):
    planned = kills.schedule(seed, 20 * MINUTES)
    assert planned == kills.schedule(seed, 20 * MINUTES)
    assert {victim for _, victim in planned} == {*kills.PROCESSES, kills.WHOLE}
    for name in kills.PROCESSES:
        deaths = [0, *(at for at, victim in planned if victim in (name, kills.WHOLE)), 20 * MINUTES]
        assert max(later - earlier for earlier, later in pairwise(deaths)) > 7 * MINUTES


@pytest.mark.parametrize("gauge", creep.ALLOWED)
def test_a_steady_rise_is_caught(gauge):
    assert len(breaches([creep.ALLOWED[gauge] * at / 45 for at in range(100)], gauge)) == 1


def test_a_warm_up_and_bursts_are_no_creep():
    assert breaches([min(at, 20) * 5 + 64 * (at > 70 and at % 2) for at in range(100)]) == []


def test_a_kill_hides_no_leak():
    assert breaches([*range(50), *range(25), *range(25)], lives=[1] * 50 + [2] * 25 + [3] * 25)


def test_real_open_files_that_are_never_closed_are_caught():
    leaked, samples = [], []
    for at in range(40):
        leaked.append(os.open(os.devnull, os.O_RDONLY))
        samples.append(creep.Sample(at, "web", 1, creep.gauges_of(psutil.Process())))
    for one in leaked:
        os.close(one)
    [trend] = creep.trends(samples)
    assert any(one.endswith("files") for one in trend.breaches)

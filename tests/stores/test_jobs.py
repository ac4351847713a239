import sqlite3
import threading
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from mailyard.errors import Unavailable
from tests.support.jobs import add_job, working
from tests.support.server import eventually
from tests.support.yard import on_adapters

pytestmark = on_adapters("sqlite", "postgresql", "redis")


@pytest.fixture
def run(stores):
    with stores.database.write() as connection:
        stores.jobs.add(connection, "count", "job1", "tenant")
    return lambda handler, stop=None: stores.jobs.run("job1", {"count": handler}, stop or threading.Event())


def test_a_job_whose_wake_up_was_lost_is_woken_again_and_done_once(stores, clock, run):
    done, stop = [], threading.Event()
    clock.advance(seconds=15)
    stores.jobs.wake_forgotten()
    stores.jobs.work({"count": lambda job: (done.append(job.id), stop.set())}, stop)
    run(done.append)
    assert done == ["job1"]


def test_only_its_own_failures_count_against_a_job(run):
    starts, stopping = [], threading.Event()
    stopping.set()

    def outage(job):
        raise Unavailable("Down.")

    def full_scratch_database(job):
        with closing(sqlite3.connect("")) as scratch:
            scratch.executescript("PRAGMA max_page_count = 1; CREATE TABLE rows (cell)")

    run(lambda job: job.checkpoint(), stopping)
    run(outage)
    run(full_scratch_database)
    run(lambda job: Path("/dev/full").write_text("Rejected rows"))
    with pytest.raises(ZeroDivisionError):
        run(lambda job: 1 / 0)
    run(lambda job: starts.append(job.starts))
    assert starts == [2]


def test_a_job_in_other_hands_is_left_alone(stores, run):
    started = []
    stores.leases.acquire("job job1", "another", timedelta(minutes=1))
    run(started.append)
    assert started == []


def test_three_jobs_run_at_once_and_the_next_takes_a_place_that_is_freed(stores):
    started, finish = [], threading.Semaphore(0)
    with working(stores, lambda job: (started.append(job.id), finish.acquire(timeout=60))):
        for name in "abcd":
            add_job(stores, name)
        eventually(lambda: len(started) == 3)
        finish.release()
        eventually(lambda: len(started) == 4)
        finish.release(3)
    assert sorted(started) == list("abcd")


def test_a_job_that_fails_is_started_again(stores, clock):
    starts = []
    with working(stores, lambda job: (starts.append(job.starts), 1 / (job.starts - 1))):
        add_job(stores, "a")
        eventually(lambda: starts and not stores.leases.held(["job a"]))
        clock.advance(seconds=15)
        stores.jobs.wake_forgotten()
        eventually(lambda: len(starts) == 2)
    assert starts == [1, 2]

import os
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta

import pytest

from mailyard.stores.bus import Message
from mailyard.stores.lull import Lull
from mailyard.stores.timers import timers
from tests.support.server import eventually


def set_a_timer(stores, clock):
    with stores.database.write() as connection:
        stores.timers.set(connection, Message("topic", "key"), clock())


def keep_alive(stores, clock):
    stores.leases.acquire("lead", "a", timedelta(seconds=5))
    stores.signals.post("board", "key", b"note", timedelta(seconds=5))
    with stores.database.write() as connection:
        connection.execute(timers.delete())


@pytest.mark.parametrize(
    ("act", "is_work"),
    [
        (set_a_timer, True),
        (lambda stores, _: stores.bus.publish([Message("topic", "key")]), True),
        (lambda stores, _: stores.signals.wake("mailbox", 1), True),
        (keep_alive, False),
    ],
)
def test_work_ends_a_lull_and_heartbeats_do_not(stores, clock, monkeypatch, act, is_work):
    ended = []
    monkeypatch.setattr(Lull, "end", lambda _: ended.append(True))
    act(stores, clock)
    assert bool(ended) is is_work


@pytest.mark.parametrize("waker", ["work in another process", "a stop"])
def test_a_nap_lasts_until(waker, tmp_path, monkeypatch):
    monkeypatch.setattr("mailyard.stores.lull.AFTER_SECONDS", 0.05)
    file, stop = tmp_path / "last-work", threading.Event()
    lull, roused = Lull(tmp_path), threading.Semaphore(0)
    with ThreadPoolExecutor(2) as threads:
        threads.submit(lull.watch, stop, roused.acquire)
        try:
            eventually(file.exists)
            os.utime(file, (0, 0))
            roused.release()

            def napping():
                return wait([threads.submit(lull.nap, 60)], timeout=0.3).not_done

            [nap] = eventually(napping)
            monkeypatch.setattr("mailyard.stores.lull.AFTER_SECONDS", 60)
            stop.set() if waker == "a stop" else Lull(tmp_path).end()
            roused.release()
            nap.result(timeout=30)
        finally:
            stop.set()
            roused.release()

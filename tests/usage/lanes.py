import threading
from contextlib import contextmanager

from mailyard_workers import notices


@contextmanager
def running(role, yard, *arguments):
    stop = threading.Event()
    (thread := threading.Thread(target=role.run, args=(yard, stop, *arguments))).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def notices_running(yard, *channels):
    return running(notices, yard, channels)

"""`mailyard serve`: start a process for each assignment, restart one that dies, and drain all on a signal.

Children are forked, so they start at once and share the loaded code. That is safe only while the supervisor
has no thread and no open store, so whatever needs one is done `apart`.
"""

import gc
import multiprocessing
import os
import signal
import socket
import time
from collections.abc import Callable, Collection, Mapping
from functools import partial

import structlog

from mailyard.errors import Misconfigured
from mailyard.settings import Settings
from mailyard_workers import child
from mailyard_workers.plan import DRAIN_SECONDS, PORT_SETTINGS, Assignment, Role, plan

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 15
_HEALTHY_AFTER_SECONDS = 10
_FORKING = multiprocessing.get_context("fork")

log = structlog.get_logger()


class _Child:
    def __init__(self, name: str, work: Callable[[], None]) -> None:
        self._name = name
        self._work = work
        self._pause = _FIRST_PAUSE_SECONDS
        self._restart_at: float | None = None
        self._start()

    def watch(self) -> None:
        """Restart it if it has died, with a growing pause if it keeps dying."""
        now = time.monotonic()
        if self._restart_at is None and (status := self._process.exitcode) is not None:
            log.error("a role has died, and will be restarted", role=self._name, status=status)
            if now - self._started_at > _HEALTHY_AFTER_SECONDS:
                self._pause = _FIRST_PAUSE_SECONDS
            self._restart_at = now + self._pause
            self._pause = min(self._pause * 2, _LONGEST_PAUSE_SECONDS)
        if self._restart_at is not None and self._restart_at <= now:
            self._restart_at = None
            self._start()

    def wait(self, deadline: float) -> None:
        self._process.join(max(0, deadline - time.monotonic()))
        if self._process.is_alive():
            log.error("a role did not drain in time", role=self._name)
            self._process.kill()
            self._process.join()

    def _start(self) -> None:
        self._started_at = time.monotonic()
        self._process = _FORKING.Process(target=self._work, name=self._name)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, child.STOP_SIGNALS)  # So that it misses none.
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def listen(settings: Settings, roles: Collection[Role]) -> dict[str, socket.socket]:
    """The supervisor keeps the ports open, so clients wait while a role restarts."""
    names = [name for role, ports in PORT_SETTINGS.items() if role in roles for name in ports]
    return {name: _listen(settings, name) for name in names if getattr(settings, name)}


def _listen(settings: Settings, port_setting: str) -> socket.socket:
    host_setting = "http_host" if port_setting == "http_port" and settings.http_host else "host"
    host, port = getattr(settings, host_setting), getattr(settings, port_setting)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        names = f"MAILYARD_{host_setting.upper()}, MAILYARD_{port_setting.upper()}"
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise Misconfigured(f"Cannot listen on {host}:{port} ({names}): {cause}.") from error


def apart(work: Callable[[], None]) -> bool:
    """Do this in a process of its own, and say whether it succeeded."""

    def run() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches it through us, with no traceback.
        work()

    process = _FORKING.Process(target=run)
    process.start()
    before = {one: signal.signal(one, lambda *_: process.terminate()) for one in child.STOP_SIGNALS}
    process.join()
    for number, handler in before.items():
        signal.signal(number, handler)
    return process.exitcode == 0


def supervise(settings: Settings, roles: Collection[Role], listeners: Mapping[str, socket.socket]) -> None:
    """Returns when every child has ended."""
    caught: list[int] = []
    for number in (*child.STOP_SIGNALS, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda number, _: caught.append(number))
    lifeline, our_end = os.pipe()

    def run(assignment: Assignment) -> None:
        os.close(our_end)
        for listener in listeners.values():
            if listener.fileno() not in assignment.listeners.values():
                listener.close()
        child.run(settings, assignment, lifeline)

    assignments = plan(settings, roles, {name: listener.fileno() for name, listener in listeners.items()})
    gc.freeze()  # Or each child's collector would write to the pages that they share.
    try:
        children = [_Child(one.name, partial(run, one)) for one in assignments]
        while not caught:
            for one in children:
                one.watch()
            time.sleep(0.4)
        log.info("draining")
    finally:
        for listener in listeners.values():
            listener.close()
        os.close(our_end)
    deadline = time.monotonic() + DRAIN_SECONDS + 2
    for one in children:
        one.wait(deadline)
    log.info("stopped")

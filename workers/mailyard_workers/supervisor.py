"""`mailyard serve`: start a process for each assignment, restart one that dies, and drain all on a signal.

Children are forked, so they start at once and share the loaded code. That is safe only while the supervisor
has no thread and no open store, so the stores are prepared in a process of their own.
"""

import gc
import multiprocessing
import os
import signal
import socket
import time
from collections.abc import Callable, Collection, Mapping
from functools import partial
from multiprocessing.process import BaseProcess

import structlog

from mailyard.errors import Misconfigured
from mailyard.settings import Settings
from mailyard.stores.lull import Lull
from mailyard_workers import child
from mailyard_workers.plan import DRAIN_SECONDS, PORT_SETTINGS, Assignment, Role, plan

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 15
_HEALTHY_AFTER_SECONDS = 10
_LOOK_SECONDS = 0.35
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

    def rouse(self) -> None:
        if self._process.pid and self._process.is_alive():
            os.kill(self._process.pid, child.ROUSE)

    def kill(self) -> None:
        self._process.kill()
        self._process.join()

    def wait(self, deadline: float) -> None:
        self._process.join(max(0, deadline - time.monotonic()))
        if self._process.is_alive():
            log.error("a role did not drain in time", role=self._name)
            self.kill()

    def _start(self) -> None:
        self._started_at = time.monotonic()
        self._process = _fork(self._work, {*child.STOP_SIGNALS, child.ROUSE})


def _fork(work: Callable[[], None], blocked: Collection[int]) -> BaseProcess:
    """It starts with these signals blocked, so that it misses none."""
    process = _FORKING.Process(target=work)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, blocked)
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return process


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


def supervise(
    settings: Settings,
    roles: Collection[Role],
    listeners: Mapping[str, socket.socket],
    prepare: Callable[[], None],
) -> bool:
    """The children load their code during `prepare`, and begin only if it succeeds.

    Returns whether it did, when every child has ended.
    """
    caught: list[int] = []
    for number in (*child.STOP_SIGNALS, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda number, _: caught.append(number))
    lifeline, our_end = os.pipe()
    go, say_go = os.pipe()

    def run(assignment: Assignment) -> None:
        os.close(our_end)
        for listener in listeners.values():
            if listener.fileno() not in assignment.listeners.values():
                listener.close()
        child.run(settings, assignment, lifeline, go)

    assignments = plan(settings, roles, {name: listener.fileno() for name, listener in listeners.items()})
    gc.freeze()  # Or each child's collector would write to the pages that they share.
    try:
        preparing = _fork(prepare, child.STOP_SIGNALS)
        children = [_Child(one.name, partial(run, one)) for one in assignments]
        if not _succeeds(preparing, caught):
            for one in children:
                one.kill()
            return False
        os.write(say_go, b".")  # No one takes it out, so a child that is restarted does not wait.
        _tend(children, Lull(settings.data_dir), caught)
        log.info("draining")
    finally:
        for listener in listeners.values():
            listener.close()
        os.close(our_end)
    deadline = time.monotonic() + DRAIN_SECONDS + 2
    for one in children:
        one.wait(deadline)
    log.info("stopped")
    return True


def _succeeds(process: BaseProcess, caught: Collection[int]) -> bool:
    while process.is_alive():
        if caught:
            process.kill()
        process.join(_LOOK_SECONDS)
    return process.exitcode == 0


def _tend(children: Collection[_Child], lull: Lull, caught: Collection[int]) -> None:
    seen = None
    while not caught:
        before, seen = seen, lull.last_work()
        for one in children:
            one.watch()
            if seen != before:
                one.rouse()
        time.sleep(_LOOK_SECONDS)

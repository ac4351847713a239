"""A child of the supervisor. It runs each role of its assignment in a thread.

It drains and ends on a signal, or when its lifeline closes: so it never outlives the supervisor, even
one that was killed. If a role ends by itself the process does too, and is started again.
"""

import gc
import os
import select
import signal
import threading
from collections.abc import Callable
from functools import partial

import structlog
from setproctitle import setproctitle

from mailyard.delivery.lanes import BULK
from mailyard.loading import loading
from mailyard.settings import Settings
from mailyard.stores.lull import LONGEST_NAP_SECONDS
from mailyard.yard import Yard
from mailyard_workers import (
    dispatcher,
    events,
    fanout,
    feedback,
    ingest,
    jobs,
    new_mail,
    notices,
    outbox,
    reconciler,
    router,
    scheduler,
    stepper,
    tracking,
)
from mailyard_workers.plan import DRAIN_SECONDS, Assignment, Role
from mailyard_workers.traces import exporting_traces

STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}
ROUSE = signal.SIGUSR1
"""Makes a child that is in a lull look whether it has ended."""
Loop = Callable[[Yard, threading.Event], None]
_SINGLE_NICENESS, _BULK_NICENESS = 4, 9
"""On a busy core a caller who waits comes first, then single messages, then campaigns."""

log = structlog.get_logger()


def _loops(role: Role, assignment: Assignment) -> list[Loop]:
    match role:
        case Role.WEB:
            from mailyard_workers import web  # Litestar takes 30 MB that no other role needs.

            return [partial(web.run, listener=assignment.listeners["http_port"])]
        case Role.MX:
            from mailyard_workers import mx

            return [partial(mx.run, listener=assignment.listeners["smtp_port"])]
        case Role.SUBMISSION | Role.IMAP | Role.POP3:
            from mailyard_workers import clients

            first = role is assignment.roles[0]  # One loop serves them all.
            return [partial(clients.run, listeners=assignment.listeners)] if first else []
        case Role.INGEST:
            # Two file, so that one mailbox's large message or slow scan holds up no other.
            return [ingest.file, ingest.file, ingest.index, ingest.learn, ingest.wake_snoozed]
        case Role.OUTBOX:
            return [outbox.run]
        case Role.SCHEDULER:
            return [scheduler.run]
        case Role.FANOUT:
            return [fanout.run]
        case Role.RECONCILER:
            return [reconciler.run, stepper.run]
        case Role.JOBS:
            return [jobs.run, jobs.upkeep, jobs.read_quotas]
        case Role.FEEDBACK:
            return [
                feedback.review,
                feedback.read_mail,
                feedback.read_events,
                feedback.read_dmarc_reports,
                feedback.find_providers,
                feedback.end_rests,
                feedback.sweep,
                tracking.store,
                tracking.count,
                tracking.upkeep,
            ]
        case Role.ROUTER:
            return [router.run]
        case Role.DISPATCHER if assignment.connections:
            return [partial(dispatcher.run, connections=assignment.connections, lanes=[BULK])]
        case Role.DISPATCHER:
            single = partial(dispatcher.run, connections=0, lanes=dispatcher.SINGLE)
            return [single, notices.run, events.run, new_mail.run]


def run(settings: Settings, assignment: Assignment, lifeline: int, go: int) -> None:
    """STOP_SIGNALS and ROUSE must be blocked already.

    `lifeline` and `go` are the reading ends of pipes. No store is opened until `go` has something to read.
    """
    setproctitle(f"mailyard {assignment.name}")
    if Role.DISPATCHER in assignment.roles:  # Before any thread starts: on Linux each has its own priority.
        os.nice(_BULK_NICENESS if assignment.connections else _SINGLE_NICENESS)
    with loading():
        loops = [loop for role in assignment.roles for loop in _loops(role, assignment)]
    if lifeline in select.select([lifeline, go], [], [])[0]:
        return
    yard = Yard(settings)
    notices.connect_relays(yard)  # The dashboard tests tenants' relays.
    stop, lull = threading.Event(), yard.stores.database.lull

    def start(work: Callable[[], object]) -> threading.Thread:
        def stop_after() -> None:
            try:
                work()
            except BaseException:  # Also SystemExit and a cancellation, which end a thread in silence.
                log.exception("a role has failed", roles=assignment.name)
            stop.set()
            os.kill(os.getpid(), ROUSE)

        thread = threading.Thread(target=stop_after, daemon=True)
        thread.start()
        return thread

    gc.set_threshold(10_000)  # Above what one chunk allocates, which is freed without the collector.
    with exporting_traces(settings, assignment.name):
        threads = [start(partial(loop, yard, stop)) for loop in loops]
        start(partial(yard.monitor.bulletins.keep_posting, assignment.roles, stop, lull))
        start(partial(os.read, lifeline, 1))
        start(partial(signal.sigwait, STOP_SIGNALS))
        lull.watch(stop, partial(signal.sigtimedwait, [ROUSE], LONGEST_NAP_SECONDS))
        signal.alarm(DRAIN_SECONDS)
        for thread in threads:
            thread.join()
    yard.close()

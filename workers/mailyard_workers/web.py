"""The web role: the API, the dashboard, webmail and the unsubscribe links.

It listens on a socket that the supervisor keeps open, so requests wait while it restarts.
"""

import asyncio
import os
import resource
import socket
import threading
from contextlib import suppress

import uvicorn

from mailyard.http.app import create_app
from mailyard.http.link_hosts import confined
from mailyard.http.observed import observed
from mailyard.yard import Yard
from mailyard_workers import tracking

FINISH_REQUESTS_SECONDS = 10
_OPEN_FILES = 65_536


class _Server(uvicorn.Server):
    stop: threading.Event

    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second. A tick numbered 0 renews the Date field."""
        stopped = asyncio.create_task(asyncio.to_thread(self.stop.wait))
        while not stopped.done():
            await self.on_tick(0)
            await asyncio.wait([stopped], timeout=1)


def run(yard: Yard, stop: threading.Event, *, listener: int) -> None:
    _allow_many_sockets()
    _wake_without_preempting()
    app = confined(create_app(yard), yard.tracking.link_domains)
    config = uvicorn.Config(
        observed(app, traced=bool(yard.settings.otlp_url)),
        log_config=None,
        log_level="warning",
        access_log=False,  # Paths hold sign-in and unsubscribe tokens.
        server_header=False,
        ws="websockets-sansio",
        ws_max_size=4096,  # Clients have nothing to send.
        ws_per_message_deflate=False,  # A frame is 50 bytes, and a compressor 50 KB a socket.
        ws_ping_interval=25,  # Within the minute for which a reverse proxy keeps a silent socket.
        ws_ping_timeout=25,
        timeout_keep_alive=75,  # Longer than a reverse proxy keeps a connection idle.
        timeout_graceful_shutdown=FINISH_REQUESTS_SECONDS,
    )
    server = _Server(config)
    server.stop = stop
    with tracking.serving(yard):
        server.run([socket.socket(fileno=listener)])


def _wake_without_preempting() -> None:
    """A thread that is woken would push aside the one that holds the GIL, only to wait for it."""
    with suppress(OSError):  # Some sandboxes allow no other policy.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _allow_many_sockets() -> None:
    """The usual soft limit is 1,024 open files, and each open tab holds one."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):  # macOS has a lower limit than it says.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))

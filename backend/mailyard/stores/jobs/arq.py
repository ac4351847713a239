"""Running jobs in arq's worker. Its queue holds only their ids, so Redis may lose it."""

import asyncio
import secrets
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import Any

import structlog
from arq import ArqRedis, Worker, func
from arq.constants import job_key_prefix
from arq.jobs import serialize_job
from arq.utils import timestamp_ms
from msgspec import json
from redis import RedisError
from redis.asyncio import ConnectionPool

from mailyard.errors import Unavailable
from mailyard.stores.redis_link import RETRY_SECONDS, TIMEOUTS, RedisLink

_FUNCTION = "run"
_POLL_SECONDS = 0.5
_KEPT = timedelta(days=1)
_LONGEST = timedelta(days=7)
"""arq needs a limit. It cannot stop a thread, so a longer job goes on."""

log = structlog.get_logger()


class ArqJobWaker:
    def __init__(self, url: str) -> None:
        self._link = RedisLink(url)
        self._queue = f"{self._link.prefix}:jobs"
        weakref.finalize(self, self._link.close)

    def wake(self, job_id: str) -> None:
        """As arq's `enqueue_job`, which needs an event loop.

        Each wake-up has an id of its own, or arq would refuse to start again the job of a killed worker.
        """
        wake_up, now = f"{self._link.prefix}:{secrets.token_hex(12)}", timestamp_ms()
        call = serialize_job(_FUNCTION, (job_id,), {}, None, now, serializer=json.encode)
        with self._link.use() as client, client.pipeline() as both:
            both.set(job_key_prefix + wake_up, call, ex=_KEPT)
            both.zadd(self._queue, {wake_up: now})
            both.execute()

    def listen(self, run: Callable[[str], None], at_once: int, stop: threading.Event) -> None:
        with ThreadPoolExecutor(at_once, "job") as threads:  # They outlive a worker that loses Redis.
            while not stop.is_set():
                if not self._link.is_down:
                    try:
                        with self._link.use():
                            asyncio.run(self._work(run, threads, at_once, stop))
                    except Unavailable:
                        log.warning("jobs wait for Redis")
                stop.wait(RETRY_SECONDS)

    async def _work(
        self, run: Callable[[str], None], threads: Executor, at_once: int, stop: threading.Event
    ) -> None:
        pool = ConnectionPool.from_url(self._link.url, **TIMEOUTS)
        client = ArqRedis(pool)

        async def job(context: dict[Any, Any], job_id: str) -> None:
            # From here the job's row and lease answer for it, and a killed worker leaves nothing queued.
            with suppress(RedisError):
                await client.zrem(self._queue, context["job_id"])
            await asyncio.get_running_loop().run_in_executor(threads, run, job_id)

        worker = Worker(
            [func(job, name=_FUNCTION)],  # type: ignore[arg-type]
            queue_name=self._queue,
            redis_pool=client,
            handle_signals=False,
            max_jobs=at_once,
            job_timeout=_LONGEST,
            keep_result=0,
            poll_delay=_POLL_SECONDS,
            job_serializer=_encode,
            job_deserializer=json.decode,
        )
        main = asyncio.create_task(worker.async_run())
        try:
            while not (stop.is_set() or main.done()):
                await asyncio.wait([main], timeout=_POLL_SECONDS)
            if main.done():
                main.result()
        finally:
            tasks = [main, *worker.tasks.values()]
            while not all(task.done() for task in tasks):  # The client can swallow a cancellation.
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks, timeout=_POLL_SECONDS)
            await asyncio.gather(*tasks, return_exceptions=True)
            await pool.disconnect()


def _encode(record: dict[str, Any]) -> bytes:
    """arq's record of an expired wake-up holds an exception."""
    return json.encode(record, enc_hook=repr)

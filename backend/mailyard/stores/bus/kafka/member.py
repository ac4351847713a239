"""A process's one member of a topic's group. It fills the inbox, and commits what is acknowledged.

It polls and sends heartbeats on the loop, whatever the handlers do, so slow work never gets it evicted.
"""

import asyncio
from collections.abc import Collection
from contextlib import suppress

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import CommitFailedError

from mailyard.clock import Clock
from mailyard.errors import Refusal
from mailyard.stores.bus.kafka.inbox import Inbox
from mailyard.stores.bus.kafka.loop import CLOSING_SECONDS, Loop, describe
from mailyard.stores.bus.kafka.records import message_of
from mailyard.stores.bus.kafka.topics import Topics
from mailyard.stores.bus.kafka.url import KafkaUrl

_BETWEEN_COMMITS_SECONDS = 0.1
_RECONNECT_SECONDS = 1
_LONG_MS = 5000

log = structlog.get_logger()


class Member:
    def __init__(self, topic: str, url: KafkaUrl, loop: Loop, topics: Topics, clock: Clock) -> None:
        self.topic = topic
        self.url = url
        self.topics = topics
        self.advanced = asyncio.Event()
        self.inbox = Inbox(clock, lambda: loop.soon(self.advanced.set))
        self._loop = loop
        self._session: Session | None = None
        self._trouble = ""

    async def join(self) -> None:
        self._task = asyncio.create_task(self._stay())

    async def leave(self) -> None:
        try:
            if self._session and self.inbox.is_open:
                with suppress(Exception):  # Then the next owner repeats a little.
                    await asyncio.wait_for(self._session.commit(), CLOSING_SECONDS)
        finally:
            self._task.cancel()
        await asyncio.wait([self._task])
        await self._loop.dismissed()

    async def _stay(self) -> None:
        while True:
            consumer = self._consumer()
            self._session = session = Session(self, consumer)
            try:
                await session.run()
            except* Exception as errors:
                self._complain(errors.exceptions[0])
            finally:
                session.end()
                self._loop.dismiss(consumer.stop())
            await asyncio.sleep(_RECONNECT_SECONDS)

    def note_joined(self) -> None:
        if self._trouble:
            log.info("a topic can be read again", topic=self.topic)
        self._trouble = ""

    def _complain(self, error: Exception) -> None:
        trouble = error.cause if isinstance(error, Refusal) else describe(error)
        if trouble != self._trouble:
            log.warning("a topic cannot be read", topic=self.topic, cause=trouble, error=repr(error))
        self._trouble = trouble

    def _consumer(self) -> AIOKafkaConsumer:
        session_ms = int(self.url.options.session * 1000)
        return AIOKafkaConsumer(
            **self.url.connection,
            group_id=self.url.name(self.topic),
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            session_timeout_ms=session_ms,
            rebalance_timeout_ms=session_ms,
            # A process reads up to ten topics, most of them quiet, and pays for each wait that runs out.
            heartbeat_interval_ms=session_ms // 4,
            fetch_max_wait_ms=session_ms // 4,
            consumer_timeout_ms=session_ms // 2,
            fetch_max_bytes=8 * 2**20,
        )


class Session(ConsumerRebalanceListener):  # type: ignore[misc]
    """The life of one consumer, until its first error. The inbox outlives it."""

    def __init__(self, member: Member, consumer: AIOKafkaConsumer) -> None:
        self._member = member
        self._inbox = member.inbox
        self._options = member.url.options
        self._name = member.url.name(member.topic)
        self._consumer = consumer
        self._committing = asyncio.Lock()
        self._faults: asyncio.Queue[Exception] = asyncio.Queue()
        self._ended = False

    async def run(self) -> None:
        async with asyncio.timeout(self._options.timeout):
            await self._member.topics.ensure([self._member.topic])
            await self._consumer.start()
        self._consumer.subscribe([self._name], listener=self)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._fetch())
            tasks.create_task(self._report())
            raise await self._faults.get()

    def end(self) -> None:
        self._ended = True
        self._inbox.shut()

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        """Work in hand gets a moment. If it takes longer and its partition moves, it is repeated."""
        if self._ended or not self._inbox.is_open:
            return
        self._inbox.shut()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._options.session / 4):
                while self._inbox.is_in_hand():  # noqa: ASYNC110  Other threads change it.
                    await asyncio.sleep(0.02)
        with suppress(Exception):  # What stays ours is committed after the rebalance.
            await asyncio.wait_for(self.commit(), self._options.session / 4)

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        try:
            async with asyncio.timeout(self._options.session / 2):  # It sends no heartbeat meanwhile.
                stored = await self._member.topics.progress(self._member.topic, assigned)
            if not self._ended:
                positions = self._inbox.open({one.partition: stored[one] for one in assigned})
                for one in assigned:
                    self._consumer.seek(one, positions[one.partition])
                self._throttle()
                self._member.advanced.set()
                self._member.note_joined()
        except Exception as error:  # aiokafka would only log it.
            self._faults.put_nowait(error)

    async def commit(self) -> None:
        async with self._committing:
            if progress := self._inbox.unreported():
                await self._consumer.commit(
                    {TopicPartition(self._name, n): (one.offset, one.metadata) for n, one in progress.items()}
                )
                self._inbox.reported(progress)

    async def _fetch(self) -> None:
        while True:
            fetched = await self._consumer.getmany(timeout_ms=_LONG_MS)
            if fetched and self._inbox.is_open:  # Or it is fetched again after the rebalance.
                for one, records in fetched.items():
                    topic = self._member.topic
                    self._inbox.add(
                        one.partition, [(each.offset, message_of(topic, each)) for each in records]
                    )
                self._throttle()

    async def _report(self) -> None:
        """A commit that takes a whole session ends it: by then the partitions may have moved."""
        while True:
            await self._member.advanced.wait()
            self._member.advanced.clear()
            if self._inbox.is_open:
                self._throttle()
                try:
                    async with asyncio.timeout(self._options.session):
                        await self.commit()
                except CommitFailedError:  # A rebalance has begun.
                    self._member.advanced.set()
            await asyncio.sleep(_BETWEEN_COMMITS_SECONDS)

    def _throttle(self) -> None:
        full, paused = self._inbox.full(), self._consumer.paused()
        self._consumer.pause(*(one for one in self._consumer.assignment() - paused if one.partition in full))
        self._consumer.resume(*(one for one in paused if one.partition not in full))

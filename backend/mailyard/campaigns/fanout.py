"""Walking a run's audience once, in order of address, into chunks.

Each step continues from where the last stored one ended, and is stored only if that one is still the last.
So a crash or a second walker can never put an address in two chunks.
"""

from sqlalchemy import select

from mailyard import tracing
from mailyard.audience.members import Members
from mailyard.batches import batched
from mailyard.campaigns.chunks import CHUNK_SIZE, insert_chunks
from mailyard.campaigns.cohorts import count_cohorts, form_cohorts
from mailyard.campaigns.model import Content
from mailyard.campaigns.tables import chunk_recipients, lock_tenant, runs
from mailyard.campaigns.window import Window
from mailyard.clock import Clock
from mailyard.stores.bus import Bus, Message
from mailyard.stores.database import Database

TOPIC = "campaigns.fan-out"
STEP = 10 * CHUNK_SIZE
_STEPS_A_TURN = 20


def fan_out_message(run_id: str) -> Message:
    return Message(TOPIC, run_id, trace=tracing.trace_of(run_id))


class FanOut:
    def __init__(self, database: Database, members: Members, window: Window, bus: Bus, clock: Clock) -> None:
        self._database = database
        self._members = members
        self._window = window
        self._bus = bus
        self._clock = clock

    def handle(self, message: Message) -> None:
        """A large audience goes to the back of the queue now and then, so that others can start."""
        if all(self.step(message.key) for _ in range(_STEPS_A_TURN)):
            self._bus.publish([message])

    def step(self, run_id: str) -> bool:
        """Whether there may be more to do."""
        with self._database.read() as connection:
            run = connection.execute(select(runs).where(runs.c.id == run_id)).first()
            if run is None or run.fanned_out:
                return False
            last = select(chunk_recipients.c.last_address).where(chunk_recipients.c.run_id == run_id)
            after = connection.scalar(last.where(chunk_recipients.c.number == run.chunk_count - 1)) or ""
        content = Content.load(run.content)
        step = self._members.step(
            run.tenant_id, content.audience, after=max(after, run.walked_through), limit=STEP
        )
        addresses = step.addresses
        parts = list(batched(addresses, CHUNK_SIZE))
        cohorts = form_cohorts(self._database, run, content.ab_test, parts)
        now, more = self._clock(), step.through is not None
        advance = runs.update().where(
            runs.c.id == run_id, runs.c.chunk_count == run.chunk_count, ~runs.c.fanned_out
        )
        advance = advance.where(runs.c.walked_through == run.walked_through)
        advance = advance.values(walked_through=step.through or "")
        advance = advance.values(chunk_count=run.chunk_count + len(parts), fanned_out=not more, walked_at=now)
        with self._database.write() as connection:
            lock_tenant(self._database, connection, run.tenant_id)
            if not connection.execute(advance).rowcount:
                return True
            insert_chunks(connection, run_id, run.chunk_count, parts, now, cohorts)
            count_cohorts(self._database, connection, run_id, (one for its in cohorts for one in its))
        # From the first on, each finished chunk makes way for the next. But a segment's may come too slowly.
        if run.chunk_count == 0 or content.segment_ids:
            self._window.top_up(run.tenant_id)
        return more

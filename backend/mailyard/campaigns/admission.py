"""Whether a campaign's whole audience fits in what its workspace may still send."""

from datetime import UTC

from sqlalchemy import Connection

from mailyard.accounts.allowance import Allowance
from mailyard.campaigns.model import Content
from mailyard.campaigns.reach import Reach
from mailyard.campaigns.schedule import Schedule
from mailyard.clock import Clock
from mailyard.stores.database import Database


class Admission:
    def __init__(self, allowance: Allowance, reach: Reach, clock: Clock) -> None:
        self._allowance = allowance
        self._reach = reach
        self._clock = clock

    def advise(self, tenant_id: str, content: Content, schedule: Schedule | None = None) -> None:
        """At scheduling and resuming. A later month has its whole limit."""
        now = self._clock().astimezone(UTC)
        first = max(now, (schedule and schedule.first(now)) or now).astimezone(UTC)
        this_month = (first.year, first.month) == (now.year, now.month)
        self._allowance.advise(tenant_id, self._people(tenant_id, content), this_month=this_month)

    def require(self, tenant_id: str, content: Content) -> int:
        """At firing, outside any transaction. Gives the number to reserve."""
        self._allowance.require_sends(tenant_id, people := self._people(tenant_id, content))
        return people

    def make_room(self, database: Database, tenant_id: str, run_id: str, people: int) -> None:
        """For those of a run who are to be sent to again."""
        self._allowance.require_sends(tenant_id, people)
        with database.write() as connection:
            self.reserve(connection, tenant_id, run_id, people)

    def reserve(self, connection: Connection, tenant_id: str, run_id: str, people: int) -> None:
        self._allowance.reserve(connection, tenant_id, run_id, people)

    def is_lifted(self, connection: Connection, tenant_id: str, cause: str) -> bool:
        return self._allowance.is_lifted(connection, tenant_id, cause)

    def _people(self, tenant_id: str, content: Content) -> int:
        """Nobody is counted without a limit, and a large audience only if its ceiling does not fit."""
        if (left := self._allowance.sends_left(tenant_id)) is None:
            return 0
        estimate = self._reach.estimate(tenant_id, content)
        if estimate.is_ceiling and estimate.people > left:
            return self._reach.count(tenant_id, content)
        return estimate.people

"""What an owner does with a campaign."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta

import msgspec
from sqlalchemy import Connection, select

from mailyard.campaigns.admission import Admission
from mailyard.campaigns.catalogue import Catalogue, read_campaign
from mailyard.campaigns.checks import Checks
from mailyard.campaigns.chunks import Chunks
from mailyard.campaigns.cohorts import Timetable
from mailyard.campaigns.guard import accept_rates
from mailyard.campaigns.lateness import catch_up
from mailyard.campaigns.model import MAX_NAME, Campaign, Definition, Mode, Status
from mailyard.campaigns.runs import Runs
from mailyard.campaigns.schedule import Local, Once, Recurring, Schedule
from mailyard.campaigns.tables import campaigns, lock_tenant, runs
from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid
from mailyard.ids import new_id
from mailyard.stores.database import Database
from mailyard.stores.ledger.deliveries import State

RETRYABLE = (State.FAILED, State.UNKNOWN)
_UNDER_WAY = (Status.SCHEDULED, Status.HELD, Status.SENDING, Status.PAUSED)


class Campaigns(Catalogue):
    def __init__(
        self,
        database: Database,
        checks: Checks,
        admission: Admission,
        runs: Runs,
        chunks: Chunks,
        clock: Clock,
    ) -> None:
        super().__init__(database)
        self._checks = checks
        self._admission = admission
        self._runs = runs
        self._chunks = chunks
        self._clock = clock

    def create(
        self,
        tenant_id: str,
        definition: Definition,
        schedule: Schedule | None = None,
        campaign_id: str | None = None,
    ) -> Campaign:
        """With no schedule it is a draft."""
        campaign_id = campaign_id or new_id("cam")
        self._checks.references(tenant_id, definition.content)
        if schedule:
            definition = self._ready(tenant_id, definition)
            self._admission.advise(tenant_id, definition.content, schedule)
        row = {"id": campaign_id, "tenant_id": tenant_id, "created_at": self._clock(), "fence": 0}
        insert = self._database.insert(campaigns).values(row | _columns(definition) | self._timing(schedule))
        with self._database.write() as connection:
            connection.execute(insert.on_conflict_do_nothing())
        return self.get(tenant_id, campaign_id)

    def edit(
        self, tenant_id: str, campaign_id: str, definition: Definition, schedule: Schedule | None
    ) -> Campaign:
        """Set both. A schedule that is new starts the campaign, and none makes it a draft again.

        Name, priority and rate can change at any time. The rest affects only fires still to come.
        """
        seen = self.get(tenant_id, campaign_id)
        rescheduled, rewritten = schedule != seen.schedule, definition.content != seen.definition.content
        if _unpinned(definition).content != _unpinned(seen.definition).content:
            self._checks.references(tenant_id, definition.content)
        if schedule and (rescheduled or rewritten):
            definition = self._ready(tenant_id, definition)
            self._admission.advise(tenant_id, definition.content, schedule)
        with self._changing(tenant_id, campaign_id) as (connection, campaign):
            if (campaign.schedule, campaign.definition.content) != (seen.schedule, seen.definition.content):
                raise Conflict("The campaign was changed meanwhile. Look at it again.")
            if (rescheduled or rewritten) and not can_be_rewritten(campaign):
                raise Conflict(
                    f"A campaign that is {campaign.status} keeps its content and schedule. Duplicate it."
                )
            values = _columns(definition)
            if rescheduled:
                values |= self._rescheduling(connection, campaign, schedule)
            _update(connection, campaign_id, **values)
        return self.get(tenant_id, campaign_id)

    def check(self, tenant_id: str, definition: Definition) -> None:
        """Refuse what scheduling would refuse, and store nothing."""
        self._ready(tenant_id, definition)

    def schedule(self, tenant_id: str, campaign_id: str, schedule: Schedule) -> Campaign:
        return self.edit(tenant_id, campaign_id, self.get(tenant_id, campaign_id).definition, schedule)

    def unschedule(self, tenant_id: str, campaign_id: str) -> Campaign:
        """Back to a draft, which follows its template's latest version again."""
        definition = self.get(tenant_id, campaign_id).definition
        return self.edit(tenant_id, campaign_id, _unpinned(definition), None)

    def duplicate(self, tenant_id: str, campaign_id: str, new_campaign_id: str | None = None) -> Campaign:
        definition = _unpinned(_standalone(self.get(tenant_id, campaign_id)).definition)
        name = f"{definition.name[: MAX_NAME - 7]} (copy)"
        return self.create(tenant_id, replace(definition, name=name), None, new_campaign_id)

    def delete(self, tenant_id: str, campaign_id: str) -> None:
        with self._changing(tenant_id, campaign_id) as (connection, campaign):
            if campaign.has_runs:
                raise Conflict("A campaign that has fired is the record of who was sent what, so it stays.")
            connection.execute(campaigns.delete().where(campaigns.c.id == campaign_id))

    def pause(self, tenant_id: str, campaign_id: str) -> Campaign:
        with self._changing(tenant_id, campaign_id) as (connection, campaign):
            _require(campaign, _UNDER_WAY, "paused")
            _update(connection, campaign_id, mode=Mode.PAUSED.value, notice="")
        return self.get(tenant_id, campaign_id)

    def resume(self, tenant_id: str, campaign_id: str) -> Campaign:
        """Go on after a pause, or send a held fire now."""
        if (seen := self.get(tenant_id, campaign_id)).status is Status.HELD:
            self._admission.advise(tenant_id, seen.definition.content)
        with self._changing(tenant_id, campaign_id) as (connection, campaign):
            _require(campaign, _UNDER_WAY, "resumed")
            now, next_fire_at = self._clock(), campaign.next_fire_at
            if campaign.status is Status.HELD:
                next_fire_at = now
            elif campaign.status is Status.PAUSED and isinstance(campaign.schedule, Recurring):
                following = _next_fire(connection, campaign, campaign.schedule, now)
                # The owner meant to miss those in between.
                next_fire_at = next_fire_at if _is_ahead_at_home(campaign, now) else following
            if campaign.status is Status.PAUSED:
                catch_up(connection, campaign, now)
            accept_rates(connection, campaign_id)
            _update(connection, campaign_id, mode=Mode.ACTIVE.value, next_fire_at=next_fire_at, notice="")
        return self.get(tenant_id, campaign_id)

    def skip(self, tenant_id: str, campaign_id: str) -> Campaign:
        """Drop a recurring campaign's next fire, held or still to come."""
        with self._changing(tenant_id, campaign_id) as (connection, campaign):
            _require(campaign, (Status.SCHEDULED, Status.HELD, Status.SENDING), "skipped")
            if not isinstance(campaign.schedule, Recurring) or campaign.next_fire_at is None:
                raise Conflict("Only a recurring campaign has a fire to skip. Cancel or unschedule this one.")
            next_fire_at = campaign.schedule.after(max(self._clock(), campaign.next_fire_at))
            _update(connection, campaign_id, mode=Mode.ACTIVE.value, next_fire_at=next_fire_at, notice="")
        return self.get(tenant_id, campaign_id)

    def cancel(self, tenant_id: str, campaign_id: str) -> Campaign:
        with self._changing(tenant_id, campaign_id) as (connection, campaign):
            _require(campaign, (*_UNDER_WAY, Status.DRAFT, Status.CANCELLED), "cancelled")
            _update(connection, campaign_id, mode=Mode.CANCELLED.value, next_fire_at=None, notice="")
            unfinished = runs.update().where(runs.c.campaign_id == campaign_id, runs.c.finished_at.is_(None))
            run_ids = connection.scalars(unfinished.values(cancelled=True).returning(runs.c.id)).all()
        for run_id in run_ids:  # A small run is accounted for at once. The reconciler does the rest.
            self._chunks.cancel_some(tenant_id, run_id)
        return self.get(tenant_id, campaign_id)

    def retry(
        self, tenant_id: str, campaign_id: str, states: Collection[State], run_id: str | None = None
    ) -> int:
        """Send again to those of a run who failed or are unknown. Says how many they are."""
        if not states or not set(states) <= set(RETRYABLE):
            raise Invalid("Only those who are failed or unknown can be sent to again.", field="states")
        campaign = _standalone(self.get(tenant_id, campaign_id))
        _require(campaign, (*_UNDER_WAY, Status.COMPLETED), "sent again")
        run = self._runs.find(tenant_id, campaign_id, run_id)
        if run is None:
            raise Conflict("The campaign has not been sent yet.")
        counts = self._runs.counts(run.id)
        people = sum(getattr(counts, state) for state in set(states))
        self._admission.make_room(self._database, tenant_id, run.id, people)
        return self._chunks.requeue(tenant_id, run.id, states)

    def _ready(self, tenant_id: str, definition: Definition) -> Definition:
        return replace(definition, content=self._checks.ready(tenant_id, definition.content))

    def _rescheduling(
        self, connection: Connection, campaign: Campaign, schedule: Schedule | None
    ) -> dict[str, object]:
        if campaign.has_runs and not isinstance(schedule, Recurring):
            raise Conflict("A recurring campaign that has fired stays recurring. Pause or cancel it instead.")
        timing = self._timing(schedule)
        if isinstance(schedule, Recurring):
            timing["next_fire_at"] = _next_fire(connection, campaign, schedule, self._clock())
        if schedule and campaign.status is Status.PAUSED:
            timing["mode"] = Mode.PAUSED.value
        return timing

    def _timing(self, schedule: Schedule | None) -> dict[str, object]:
        return {
            "mode": (Mode.ACTIVE if schedule else Mode.DRAFT).value,
            "next_fire_at": schedule.first(self._clock()) if schedule else None,
            "scheduled_at": schedule.at if isinstance(schedule, Once) else None,
            "cron": schedule.cron if isinstance(schedule, Recurring) else None,
            "timezone": schedule.timezone if isinstance(schedule, Recurring) else None,
            "local_time": msgspec.to_builtins(schedule) if isinstance(schedule, Local) else None,
            "notice": "",
        }

    @contextmanager
    def _changing(self, tenant_id: str, campaign_id: str) -> Iterator[tuple[Connection, Campaign]]:
        with self._database.write() as connection:
            lock_tenant(self._database, connection, tenant_id)
            yield connection, _standalone(read_campaign(connection, tenant_id, campaign_id))


def can_be_rewritten(campaign: Campaign) -> bool:
    return campaign.status is Status.DRAFT or campaign.next_fire_at is not None


def _next_fire(
    connection: Connection, campaign: Campaign, schedule: Recurring, now: datetime
) -> datetime | None:
    """A run in local time fires up to a day ahead, so a changed schedule could name its date again."""
    latest = select(runs.c.id).filter_by(campaign_id=campaign.id).order_by(runs.c.scheduled_at.desc())
    run_id, fire = connection.scalar(latest.limit(1)), schedule.after(now)
    if fire and run_id and (appointment := Timetable.read(connection, run_id).appointment):
        return max(fire, schedule.after_day(appointment.wall.date()) or fire)
    return fire


def _is_ahead_at_home(campaign: Campaign, now: datetime) -> bool:
    """Whether its next fire is in local time, and the fallback zone has yet to reach that."""
    schedule, due_at = campaign.schedule, campaign.next_fire_at
    return isinstance(schedule, Local) and due_at is not None and schedule.appointment(due_at).at() > now


def _standalone(campaign: Campaign) -> Campaign:
    if campaign.definition.content.sequence_id:
        raise Conflict("This is a step of a sequence. Change the sequence instead.")
    return campaign


def _require(campaign: Campaign, statuses: Collection[Status], done: str) -> None:
    if campaign.status not in statuses:
        what = "A draft" if campaign.status is Status.DRAFT else f"A campaign that is {campaign.status}"
        raise Conflict(f"{what} cannot be {done}.")


def _unpinned(definition: Definition) -> Definition:
    return replace(definition, content=definition.content.unpinned())


def _columns(definition: Definition) -> dict[str, object]:
    return {
        "name": " ".join(definition.name.split()),
        "content": definition.content.stored(),
        "priority": definition.priority.value,
        "rate_per_minute": definition.rate_per_minute,
        "grace_minutes": definition.grace // timedelta(minutes=1),
    }


def _update(connection: Connection, campaign_id: str, **values: object) -> None:
    connection.execute(campaigns.update().where(campaigns.c.id == campaign_id).values(values))

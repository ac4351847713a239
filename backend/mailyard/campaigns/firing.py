"""Turning a campaign that is due into a run. Safe for two schedulers at once, though only one leads."""

from dataclasses import replace
from datetime import datetime, timedelta

import msgspec
from sqlalchemy import Connection, Update, bindparam, exists, func, select

from mailyard import meters, tracing
from mailyard.audience.imports.imports import Imports
from mailyard.audience.walk import snapshot_of
from mailyard.campaigns.ab.tables import trials
from mailyard.campaigns.admission import Admission
from mailyard.campaigns.catalogue import read_campaign
from mailyard.campaigns.chunks import UNTRIED
from mailyard.campaigns.fanout import fan_out_message
from mailyard.campaigns.model import Campaign, Mode
from mailyard.campaigns.schedule import Local
from mailyard.campaigns.tables import campaigns, chunks, lock_tenant, runs
from mailyard.campaigns.wall_clock import EARLIEST, Appointment
from mailyard.clock import Clock
from mailyard.errors import Barred, NotFound, OverLimit
from mailyard.ids import new_id
from mailyard.stores.database import Database
from mailyard.stores.timers import Timers

_MISSED = "It missed its time by more than its grace period, so it waits for you."
_IMPORTING = "It waits for an import into its list to finish."
_BEHIND = "Its next run waits until the last one has tried everyone."
_ASKING = "Its next run waits until you have picked the winner of the last one's A/B test."
OLDEST_UNFIRED = select(func.min(campaigns.c.next_fire_at)).where(
    campaigns.c.mode == Mode.ACTIVE.value, campaigns.c.notice.not_in([_IMPORTING, _BEHIND, _ASKING])
)
"""Of those that wait for nothing but the scheduler."""
_DUE = (
    select(campaigns.c.tenant_id, campaigns.c.id)
    .where(campaigns.c.mode == Mode.ACTIVE.value, campaigns.c.next_fire_at <= bindparam("now"))
    .order_by(campaigns.c.next_fire_at)
)


class Firing:
    def __init__(
        self, database: Database, imports: Imports, admission: Admission, timers: Timers, clock: Clock
    ) -> None:
        self._database = database
        self._imports = imports
        self._admission = admission
        self._timers = timers
        self._clock = clock

    def due_within(self, span: timedelta) -> bool:
        with self._database.read() as connection:
            return connection.execute(_DUE, {"now": self._clock() + span}).first() is not None

    def fire_due(self, fence: int) -> None:
        """`fence` is the scheduler's fencing token. Each run goes on the bus when the timers next fire."""
        with self._database.read() as connection:
            found = connection.execute(_DUE, {"now": self._clock()}).all()
        for tenant_id, campaign_id in found:
            try:
                with self._database.read() as connection:
                    campaign = read_campaign(connection, tenant_id, campaign_id)
                try:
                    self._fire(campaign, fence)
                except (OverLimit, Barred) as refusal:
                    self._hold(campaign, refusal.cause, fence)
            except NotFound:  # Deleted just now.
                continue

    def _fire(self, campaign: Campaign, fence: int) -> None:
        now, due_at = self._clock(), campaign.next_fire_at
        if due_at is None or due_at > now or campaign.schedule is None:
            return
        changes: dict[str, object]
        people = 0
        schedule, grace = campaign.schedule, campaign.definition.grace
        appointment = schedule.appointment(due_at) if isinstance(schedule, Local) else None
        # A run in local time fires early for most. It is late only by the clocks of its fallback zone.
        at_home = replace(appointment, missed_before=None).at() if appointment else due_at
        if now - max(due_at, at_home) > grace:
            changes = {"mode": Mode.HELD.value, "notice": _MISSED}
        elif cause := self._cause_to_wait(campaign):
            if campaign.notice == cause:
                return
            changes = {"notice": cause}
        else:
            people = self._admission.require(campaign.tenant_id, campaign.definition.content)
            # From now, not from `due_at`: the fires missed in one outage become one.
            lead = at_home - (appointment.wall.replace(tzinfo=EARLIEST) if appointment else due_at)
            changes = {"next_fire_at": schedule.after(max(due_at, now - lead)), "notice": ""}
        ours, run_id = _ours(campaign, fence), None
        with self._database.write() as connection:
            lock_tenant(self._database, connection, campaign.tenant_id)
            if read_campaign(connection, campaign.tenant_id, campaign.id) != campaign:
                return
            if connection.execute(ours.values(fence=fence, **changes)).rowcount and "next_fire_at" in changes:
                run = _run(connection, campaign, appointment, due_at, now)
                logged = self._database.insert(runs).values(run)
                if run_id := connection.scalar(logged.on_conflict_do_nothing().returning(runs.c.id)):
                    self._admission.reserve(connection, campaign.tenant_id, run_id, people)
                    if campaign.definition.content.ab_test:
                        connection.execute(trials.insert().values(run_id=run_id, look_at=now))
                    self._timers.set(connection, fan_out_message(run_id), now)
        if run_id:
            meters.FIRE_DELAY_SECONDS.observe((now - due_at).total_seconds())
            span = tracing.begin_for("fire campaign", run_id)
            span.describe({"mailyard.campaign_id": campaign.id, "mailyard.run_id": run_id})
            span.end()

    def _hold(self, campaign: Campaign, cause: str, fence: int) -> None:
        with self._database.write() as connection:
            lock_tenant(self._database, connection, campaign.tenant_id)
            unchanged = read_campaign(connection, campaign.tenant_id, campaign.id) == campaign
            # The operator may have lifted the bar just now, and would not release it a second time.
            if unchanged and not self._admission.is_lifted(connection, campaign.tenant_id, cause):
                connection.execute(
                    _ours(campaign, fence).values(fence=fence, mode=Mode.HELD.value, notice=cause)
                )

    def _cause_to_wait(self, campaign: Campaign) -> str | None:
        audience = campaign.definition.content.audience
        if self._imports.running(
            campaign.tenant_id, None if audience.segments_named else audience.lists_named
        ):
            return _IMPORTING
        # Or a week without a relay would end with seven daily messages for everyone in one minute.
        untried = ~runs.c.fanned_out | exists().where(chunks.c.run_id == runs.c.id, UNTRIED)
        unfinished = select(runs.c.id).where(runs.c.campaign_id == campaign.id, runs.c.finished_at.is_(None))
        asking = unfinished.join(trials).where(trials.c.look_at.is_(None), trials.c.decided_at.is_(None))
        with self._database.read() as connection:
            if connection.execute(asking).first():
                return _ASKING
            return _BEHIND if connection.execute(unfinished.where(untried)).first() else None


def _ours(campaign: Campaign, fence: int) -> Update:
    return campaigns.update().where(
        campaigns.c.id == campaign.id, campaigns.c.mode == Mode.ACTIVE.value, campaigns.c.fence <= fence
    )


def _run(
    connection: Connection,
    campaign: Campaign,
    appointment: Appointment | None,
    due_at: datetime,
    now: datetime,
) -> dict[str, object]:
    if appointment and appointment.missed_before:  # After an outage, nobody is later than the grace allows.
        appointment = replace(appointment, missed_before=max(due_at, now - campaign.definition.grace))
    content = campaign.definition.content
    if content.audience.segments_named:
        content = replace(
            content, snapshot=snapshot_of(connection, campaign.tenant_id, content.audience, now)
        )
    return {
        "id": new_id("run"),
        "campaign_id": campaign.id,
        "tenant_id": campaign.tenant_id,
        "scheduled_at": due_at,
        "fired_at": now,
        "content": content.stored(),
        "appointment": msgspec.to_builtins(appointment),
        "chunk_count": 0,
        "walked_at": now,
        "fanned_out": False,
        "notice": "",
        "cancelled": False,
    }

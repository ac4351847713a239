"""The figures of the whole install. They are read from the stores at each scrape, so a dead role shows."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import Connection, func, select

from mailyard.campaigns.firing import OLDEST_UNFIRED
from mailyard.deliverability.insight.rates import Figures
from mailyard.deliverability.insight.rollups import slot_of
from mailyard.deliverability.insight.tables import COUNTED, rollups
from mailyard.delivery.lanes import BULK, PERSONAL, TRANSACTIONAL
from mailyard.delivery.providers.tables import accounts
from mailyard.events.model import LANE
from mailyard.mail.trail import Stream
from mailyard.mailboxes import arrivals
from mailyard.notifications import topics
from mailyard.notifications.routing.tables import agenda
from mailyard.providers.model import Channel
from mailyard.stores.bus import Backlog, Bus
from mailyard.stores.bus.dead_letters import DeadLetters
from mailyard.stores.database import Database
from mailyard.stores.timers import timers

RECENT = timedelta(hours=2)
_LANES = (*(lane.topic for lane in (BULK, TRANSACTIONAL, PERSONAL, LANE)), *topics.LANES.values())
_IDLE = dict.fromkeys((*_LANES, arrivals.TOPIC), Backlog(0, timedelta()))
_FIRST_DUE = {
    "fire": ("campaign that should have fired", OLDEST_UNFIRED),
    "timer": ("timer that should be on the bus", select(func.min(timers.c.due_at))),
    "routing": ("notification that should be routed", select(func.min(agenda.c.due_at))),
}


def gauge(name: str, documentation: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"mailyard_{name}", documentation, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def backlogs(bus: Bus) -> dict[str, Backlog]:
    """The lanes are there even while they are idle."""
    return {**_IDLE, **bus.backlog()}


def overdue(connection: Connection, now: datetime) -> dict[str, timedelta]:
    """How late the oldest fire, timer and routing is."""
    due = {name: connection.scalar(query) or now for name, (_, query) in _FIRST_DUE.items()}
    return {name: max(timedelta(), now - at) for name, at in due.items()}


def of_bus(bus: Bus) -> list[Metric]:
    backlog = backlogs(bus)
    ages = {topic: one.age.total_seconds() for topic, one in backlog.items()}
    sizes = {topic: one.waiting for topic, one in backlog.items()}
    return [
        gauge("lane_lag_seconds", "The age of a topic's oldest unacknowledged message.", "lane", ages),
        gauge("lane_waiting", "A topic's unacknowledged messages.", "lane", sizes),
    ]


def of_dead_letters(letters: DeadLetters) -> list[Metric]:
    counts = {**dict.fromkeys(_IDLE, 0), **letters.counts()}
    return [gauge("dead_letters", "Messages of the bus that kept failing.", "lane", counts)]


def of_database(database: Database, now: datetime) -> list[Metric]:
    with database.read() as connection:
        return [*_lags(connection, now), _breakers(connection), *_rates(connection, now)]


def _lags(connection: Connection, now: datetime) -> Sequence[Metric]:
    return [
        GaugeMetricFamily(
            f"mailyard_{name}_lag_seconds",
            f"How long overdue the oldest {_FIRST_DUE[name][0]} is.",
            lag.total_seconds(),
        )
        for name, lag in overdue(connection, now).items()
    ]


def _breakers(connection: Connection) -> Metric:
    down = select(accounts.c.channel, func.count()).where(accounts.c.down_since.is_not(None))
    counts = dict(connection.execute(down.group_by(accounts.c.channel)).all())
    values = {channel.value: counts.get(channel.value, 0) for channel in Channel}
    return gauge("breakers_open", "Provider accounts whose breaker is open.", "channel", values)


def _rates(connection: Connection, now: datetime) -> Sequence[Metric]:
    sums = select(rollups.c.stream, *(func.sum(rollups.c[name]) for name in COUNTED))
    sums = sums.where(rollups.c.slot >= slot_of(now - RECENT)).group_by(rollups.c.stream)
    found = {stream: Figures().plus(counts) for stream, *counts in connection.execute(sums)}
    figures = {stream.value: found.get(stream.value, Figures()) for stream in Stream}
    sent = {stream: one.sent for stream, one in figures.items()}
    bounced = {stream: one.bounce_rate or 0 for stream, one in figures.items()}
    complained = {stream: one.complaint_rate or 0 for stream, one in figures.items()}
    return [
        gauge("recent_emails", "Emails that were sent in the last two hours.", "stream", sent),
        gauge("bounce_ratio", "The share of recent emails that have bounced.", "stream", bounced),
        gauge("complaint_ratio", "The share of recent emails reported as spam.", "stream", complained),
    ]

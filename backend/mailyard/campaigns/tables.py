from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from mailyard.accounts.tables import tenants
from mailyard.stores.database import Database
from mailyard.stores.schema import Instant, Key, metadata

COUNTED = ("queued", "deferred", "sent", "failed", "suppressed", "unknown", "cancelled")

campaigns = Table(
    "campaigns",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, ForeignKey(tenants.c.id), nullable=False),
    Column("name", Text, nullable=False),
    Column("content", JSON, nullable=False),
    Column("priority", Text, nullable=False),
    Column("rate_per_minute", Integer),
    Column("grace_minutes", Integer, nullable=False),
    Column("scheduled_at", Instant),
    Column("cron", Text),
    Column("timezone", Text),
    Column("local_time", JSON(none_as_null=True)),  # With it, `timezone` is only the fallback.
    Column("sequence_id", Key),  # Of the sequence that it is a step of, and that steers it.
    Column("mode", Text, nullable=False),
    Column("next_fire_at", Instant),
    Column("notice", Text, nullable=False),
    Column("fence", BigInteger, nullable=False),
    Column("created_at", Instant, nullable=False),
    Index(None, "tenant_id", "id"),
    Index(None, "mode", "next_fire_at"),
)

# The trigger log: one row per fire, written before anything is published.
runs = Table(
    "campaign_runs",
    metadata,
    Column("id", Key, primary_key=True),
    Column("campaign_id", Key, ForeignKey(campaigns.c.id), nullable=False),
    Column("tenant_id", Key, nullable=False),
    Column("scheduled_at", Instant, nullable=False),
    Column("fired_at", Instant, nullable=False),
    Column("content", JSON, nullable=False),
    Column("appointment", JSON(none_as_null=True)),
    Column("chunk_count", Integer, nullable=False),
    Column("walked_at", Instant, nullable=False),
    Column("walked_through", Key, nullable=False, server_default=""),  # A step may find nobody.
    Column("fanned_out", Boolean, nullable=False),
    Column("next_release_at", Instant),
    Column("held_until", Instant),
    Column("notice", Text, nullable=False),
    Column("cancelled", Boolean, nullable=False),
    Column("finished_at", Instant),
    # Set when its delivery records expire: how many people reacted in each way. Only totals are left then.
    Column("kept_reactions", JSON(none_as_null=True)),
    Column("purged_at", Instant),  # When the last of those records went.
    UniqueConstraint("campaign_id", "scheduled_at"),
    Index(None, "finished_at", "tenant_id"),
    Index("ix_runs_of_campaign", "campaign_id", "id"),
    Index("ix_runs_newest", "tenant_id", "fired_at", "id"),
    Index("ix_runs_of_tenant", "tenant_id", "id"),
)

# Insert-only: who was meant. Apart from `chunks`, so that summing the counters reads no addresses.
chunk_recipients = Table(
    "chunk_recipients",
    metadata,
    Column("run_id", Key, ForeignKey(runs.c.id), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("last_address", Key, nullable=False),
    Column("addresses", Text, nullable=False),
    Column("cohorts", LargeBinary),
    UniqueConstraint("run_id", "last_address"),
)

# The cohorts of all of a run's chunks, added up.
run_cohorts = Table(
    "run_cohorts",
    metadata,
    Column("run_id", Key, ForeignKey(runs.c.id), primary_key=True),
    Column("zone", Key, primary_key=True),
    Column("withheld", Boolean, primary_key=True),
    Column("people", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# What each turn of a chunk read of the contacts that it wrote to, compressed.
chunk_contacts = Table(
    "chunk_contacts",
    metadata,
    Column("run_id", Key, ForeignKey(runs.c.id), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("contacts", LargeBinary, nullable=False),
)

# The addresses that are still to be cut out of `chunk_contacts`.
stale_copies = Table(
    "stale_copies",
    metadata,
    Column("tenant_id", Key, primary_key=True),
    Column("address", Key, primary_key=True),
    Column("at", Instant, nullable=False),
    sqlite_with_rowid=False,
)

chunks = Table(
    "chunks",
    metadata,
    Column("run_id", Key, ForeignKey(runs.c.id), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("size", Integer, nullable=False),
    Column("stage", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("since", Instant, nullable=False),
    Column("allowance", Integer),
    *(Column(name, Integer, nullable=False) for name in COUNTED),
    Column("dormant", Integer, nullable=False, server_default="0"),  # Of the queued. See cohorts.py.
    Column("waking", Integer, nullable=False, server_default="0"),  # Of the dormant: when its wait ends.
    Column("capped", Integer, nullable=False, server_default="0"),  # Of the suppressed.
    Column("counted_at", Instant),
    Index(None, "run_id", "stage", "number"),
    sqlite_with_rowid=False,
)

samples = Table(
    "run_samples",
    metadata,
    Column("run_id", Key, ForeignKey(runs.c.id), primary_key=True),
    Column("at", Instant, primary_key=True),
    Column("sent", Integer, nullable=False),
    Column("not_sent", Integer, nullable=False),
    sqlite_with_rowid=False,
)

reactions = Table(
    "run_reactions",
    metadata,
    Column("run_id", Key, ForeignKey(runs.c.id), primary_key=True),
    Column("kind", Key, primary_key=True),
    Column("address", Key, primary_key=True),
    sqlite_with_rowid=False,
)

# What the guard knows of a run's bounces, and of its complaints.
watches = Table(
    "run_watches",
    metadata,
    Column("run_id", Key, ForeignKey(runs.c.id), primary_key=True),
    Column("kind", Key, primary_key=True),
    Column("people", Integer, nullable=False),
    Column("sample", Integer, nullable=False),  # When it was last counted.
    # As they were at the last resume, with the rate that its owner then accepted.
    Column("people_before", Integer, nullable=False),
    Column("sample_before", Integer, nullable=False),
    Column("accepted_rate", Float, nullable=False),
    Column("level", Text),
    Column("alert", Text),
    Column("untold_id", Key, index=True),  # Names the alert's mail, until that is sent.
)


def lock_tenant(database: Database, connection: Connection, tenant_id: str) -> None:
    """Every change to a tenant's campaigns, runs and chunks takes this first, so none can deadlock."""
    database.lock(connection, f"campaigns of {tenant_id}")

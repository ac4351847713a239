from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Integer, Table, Text

from mailyard.stores.schema import Instant, Key, metadata

endpoints = Table(
    "event_endpoints",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, nullable=False, index=True),
    Column("url", Text, nullable=False),
    Column("description", Text, nullable=False),
    Column("types", JSON, nullable=False),
    Column("sealed", Text, nullable=False),
    Column("set_by", Key),  # The person or the API key that chose its URL, or last enabled it again.
    Column("overlap_until", Instant),
    Column("disabled_reason", Text),
    Column("deleted", Boolean, nullable=False, default=False),
    Column("failures", Integer, nullable=False, default=0),
    Column("cause", Text, nullable=False, default=""),
    Column("down_since", Instant),
    Column("probe_at", Instant),
    Column("worked_at", Instant),
    Column("turn", BigInteger, nullable=False, default=0),
    Column("turn_at", Instant),
    Column("created_at", Instant, nullable=False),
)

# Both the queue and the log. Only a pending post has a `due_at`, and a `batch` once it is taken up.
posts = Table(
    "event_posts",
    metadata,
    Column("endpoint_id", Key, primary_key=True),
    Column("id", Key, primary_key=True),
    Column("type", Key, nullable=False),
    Column("body", Text, nullable=False),
    Column("state", Key, nullable=False),
    Column("replies", JSON, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("batch", Key, index=True),
    Column("due_at", Instant),
    Column("created_at", Instant, nullable=False),
    Index(None, "endpoint_id", "created_at", "id"),
    Index(None, "endpoint_id", "state", "created_at", "id"),
    Index(None, "endpoint_id", "due_at"),
)

from sqlalchemy import JSON, Column, Index, Table, Text

from mailyard.stores.schema import Instant, Key, metadata

entries = Table(
    "audit_entries",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key),  # Null in the install's own entries.
    Column("at", Instant, nullable=False),
    Column("action", Key, nullable=False),
    Column("actor_kind", Key, nullable=False),
    Column("actor_id", Key),
    Column("actor_name", Text),
    Column("ip", Key),
    Column("target_id", Key),
    Column("target", Text),
    Column("details", JSON, nullable=False),
    Index(None, "tenant_id", "at", "id"),
    Index(None, "tenant_id", "action", "at", "id"),
    Index(None, "target_id", "at"),
)

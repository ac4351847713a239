from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Integer, Table, Text

from mailyard.stores.schema import Instant, Key, metadata

requests = Table(
    "privacy_requests",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, nullable=False),
    Column("kind", Key, nullable=False),
    Column("status", Key, nullable=False),
    Column("mailbox", Boolean, nullable=False),
    Column("correspondence", Boolean, nullable=False),
    Column("sealed_subject", Text),  # Until an erasure is done, or an export's file has gone.
    Column("percent", Integer, nullable=False, default=0),
    Column("done", JSON, nullable=False),  # The names of the finished steps.
    Column("cursors", JSON, nullable=False),  # By step, the last id that it has dealt with.
    Column("waiting_for", Text, nullable=False, default=""),
    Column("file_digest", Key),
    Column("file_size", BigInteger),
    Column("created_at", Instant, nullable=False),
    Column("finished_at", Instant),
    Index(None, "tenant_id", "id"),
    Index(None, "status", "kind"),
)

policies = Table(
    "retention_policies",
    metadata,
    Column("tenant_id", Key, primary_key=True),
    Column("days", JSON, nullable=False),
    Column("applied_at", Instant),
    Column("due_at", Instant, nullable=False),
)

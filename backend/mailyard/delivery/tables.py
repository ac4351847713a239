from sqlalchemy import Boolean, Column, ForeignKey, Index, LargeBinary, Table, Text

from mailyard.accounts.tables import tenants
from mailyard.stores.schema import Instant, Key, metadata

letters = Table(
    "letters",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, ForeignKey(tenants.c.id), nullable=False),
    Column("sender", Text, nullable=False),
    Column("recipient", Text, nullable=False),
    Column("notice", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("subject", Text, nullable=False),
    Column("html", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("metered", Boolean, nullable=False, server_default="0"),  # It counts as one of the month's sends.
    Column("holds_room_of", Key, index=True),  # Its tenant, while it is metered and has not reached an end.
    Index(None, "tenant_id", "id"),
)

captured = Table(
    "captured_messages",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, ForeignKey(tenants.c.id), nullable=False),
    Column("sender", Text, nullable=False),
    Column("recipient", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("channel", Key, nullable=False, server_default="email"),
    Column("raw", LargeBinary, nullable=False),
    Index(None, "tenant_id", "id"),
)

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, LargeBinary, Table, Text, text

from mailyard.stores.schema import Instant, Key, metadata

_FOLDED = text("folded_into IS NOT NULL")

notifications = Table(
    "notifications",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, nullable=False),
    Column("user_id", Key),
    Column("status", Key, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("send_at", Instant, nullable=False),
    Column("expires_at", Instant, nullable=False),
    Column("default_expiry", Boolean, nullable=False, server_default="0"),
    Column("request", LargeBinary, nullable=False),
    Column("review_at", Instant, server_default="0"),  # When the history next looks at it, if ever.
    Index(None, "review_at", "tenant_id"),
    Index(None, "tenant_id", "status", "id"),
    Index(None, "tenant_id", "id"),
    Index(None, "tenant_id", "user_id", "id"),
)

notices = Table(
    "notices",
    metadata,
    Column("id", Key, primary_key=True),
    Column(
        "notification_id", Key, ForeignKey(notifications.c.id, ondelete="CASCADE"), nullable=False, index=True
    ),
    Column("tenant_id", Key, nullable=False),
    Column("user_id", Key),
    Column("channel", Key, nullable=False),
    Column("stage", Key, nullable=False),
    Column("reason", Text, nullable=False),
    Column("addresses", LargeBinary, nullable=False),
    Column("people", Integer, nullable=False, server_default="1"),  # How many addresses.
    Column("content", LargeBinary),
    Column("locale", Key),
    Column("consent", LargeBinary),
    Column("folded_into", Key),
    Column("created_at", Instant, nullable=False),
    Column("updated_at", Instant, nullable=False),
    # For frequency caps: the person on this channel, and when a notice that counts was released.
    Column("reach", Key),
    Column("category", Key),
    Column("counted_at", Instant),
    Index(None, "tenant_id", "stage", "id"),
    Index(None, "tenant_id", "stage", "channel", "notification_id"),
    Index(None, "folded_into", sqlite_where=_FOLDED, postgresql_where=_FOLDED),
    Index(None, "reach", "counted_at"),
)

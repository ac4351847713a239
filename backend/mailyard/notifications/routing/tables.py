"""The router's work in hand. A row goes when its work is done."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, Integer, LargeBinary, Table

from mailyard.notifications.tables import notices, notifications
from mailyard.stores.schema import Instant, Key, metadata

agenda = Table(
    "routing_agenda",
    metadata,
    Column("notification_id", Key, ForeignKey(notifications.c.id, ondelete="CASCADE"), primary_key=True),
    Column("tenant_id", Key, nullable=False),
    Column("person", Key, nullable=False),
    Column("send_at", Instant, nullable=False),
    Column("due_at", Instant, nullable=False, index=True),
    # It gives way to its tenant's single notifications.
    Column("bulk", Boolean, nullable=False),
    Column("default_expiry", Boolean, nullable=False),
    Column("version", Integer, nullable=False),
    Column("emails", Integer, nullable=False, server_default="0"),  # The sends that it may still take.
    Index(None, "tenant_id", "bulk", "due_at"),
    Index(None, "person", "send_at"),
)

waits = Table(
    "routing_waits",
    metadata,
    Column("notice_id", Key, ForeignKey(notices.c.id, ondelete="CASCADE"), primary_key=True),
    Column("notification_id", Key, nullable=False, index=True),
    Column("reach", Key, nullable=False),
    Column("quiet_until", Instant),
    Column("digest_id", Key, index=True),
    Column("digest_key", Key),
    Column("closes_at", Instant),
    Index(None, "reach", "quiet_until"),
)

releases = Table(
    "routing_releases",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("tenant_id", Key, nullable=False),
    Column("topic", Key, nullable=False),
    Column("key", Key, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("trace", Key, nullable=False, server_default=""),
    sqlite_autoincrement=True,
)
"""The outbox that carries released notices from the database to their lanes, in order."""

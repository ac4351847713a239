from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from mailyard.mailboxes.directory.tables import mailbox_column
from mailyard.stores.schema import Instant, Key, metadata

uploads = Table(
    "uploads",
    metadata,
    Column("id", Key, primary_key=True),
    mailbox_column(),
    Column("filename", Text, nullable=False),
    Column("content_type", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("content_id", Text),
    Column("digest", Text, nullable=False),
    Column("pin", Text, nullable=False),
    Column("spent", Boolean, nullable=False),  # A message has taken its own copy.
    Column("expires_at", Instant, nullable=False, index=True),
    Index(None, "mailbox_id"),
)

# What was typed. A draft's own bytes cannot hold all of it.
drafts = Table(
    "drafts",
    metadata,
    mailbox_column(primary_key=True),
    Column("id", Key, primary_key=True),
    Column("check_at", Instant, nullable=False, index=True),
    Column("attachment_ids", JSON, nullable=False),
    Column("typed", LargeBinary, nullable=False),
)

outgoing = Table(
    "outgoing_messages",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, nullable=False),
    mailbox_column(),
    Column("message_id", Key, nullable=False),
    Column("draft_id", Key),
    Column("original_id", Key),
    Column("automatic", Boolean, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("stage", Text, nullable=False),
    Column("released_at", Instant),
    Column("outsiders", Integer, nullable=False),
    Column("alerted_at", Instant),
    Column("reviewed", Boolean, nullable=False),
    Column("finished", Boolean, nullable=False),
    Column("attachment_ids", JSON, nullable=False),
    Column("record", LargeBinary, nullable=False),
    Column("typed", LargeBinary),  # For as long as it can be taken back.
    UniqueConstraint("mailbox_id", "message_id", "automatic"),
    UniqueConstraint("mailbox_id", "draft_id"),
    Index(None, "mailbox_id", "original_id"),
    Index(None, "mailbox_id", "released_at"),
    Index(None, "mailbox_id", "alerted_at"),
    Index(None, "tenant_id", "stage", "id"),
    Index(None, "automatic", "created_at"),
    Index(None, "tenant_id", "finished", "id"),
)

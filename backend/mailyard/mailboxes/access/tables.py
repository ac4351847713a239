from sqlalchemy import Column, Index, Integer, Table, Text

from mailyard.mailboxes.directory.tables import mailbox_column
from mailyard.stores.schema import Instant, Key, metadata

tokens = Table(
    "mailbox_tokens",
    metadata,
    Column("digest", Key, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("sign_in_id", Key, nullable=False, index=True),
    mailbox_column(),
    Column("epoch", Integer, nullable=False),
    Column("expires_at", Instant, nullable=False, index=True),
    Column("app_password_id", Key),
    Column("session_digest", Key),  # Of the dashboard session that opened it, if one did.
    Column("way", Key),
    Column("signed_in_at", Instant),
    Column("seen_at", Instant),
    Column("user_agent", Text),
    Column("ip", Key),
    Index(None, "mailbox_id"),
)

app_passwords = Table(
    "app_passwords",
    metadata,
    Column("id", Key, primary_key=True),
    mailbox_column(),
    Column("epoch", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("digest", Key, nullable=False, unique=True),
    Column("created_at", Instant, nullable=False),
    Column("last_used_at", Instant),
    Index(None, "mailbox_id"),
)

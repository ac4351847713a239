from sqlalchemy import JSON, Boolean, Column, ForeignKey, Index, Table, Text

from mailyard.stores.schema import Instant, Key, metadata

tenants = Table(
    "tenants",
    metadata,
    Column("id", Key, primary_key=True),
    Column("name", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
)

users = Table(
    "users",
    metadata,
    Column("id", Key, primary_key=True),
    Column("email", Key, nullable=False, unique=True),
    Column("password_hash", Text),
    # It was made from an invitation whose link its sender saw, so it may not be its address's owner's.
    Column("address_unproved", Boolean, nullable=False, server_default="0"),
    Column("is_operator", Boolean, nullable=False, server_default="0"),
    Column("created_at", Instant, nullable=False),
)

memberships = Table(
    "tenant_users",
    metadata,
    Column("user_id", Key, ForeignKey("users.id"), primary_key=True),
    Column("tenant_id", Key, ForeignKey("tenants.id"), primary_key=True),
    Column("role", Key, nullable=False),
    Column("chosen_at", Instant),
    Column("joined_at", Instant),  # Null for whoever made the workspace.
    Column("mailbox_id", Key),
    Index(None, "tenant_id", "user_id"),
    Index(None, "mailbox_id", unique=True),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Key, primary_key=True),
    Column("user_id", Key, ForeignKey("users.id"), nullable=False, index=True),
    Column("tenant_id", Key, ForeignKey("tenants.id")),  # Null while the person has no workspace.
    Column("by_link", Boolean, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("expires_at", Instant, nullable=False, index=True),
    Column("awaits_code_after", Key),  # The way in, until the second factor is given. It opens nothing yet.
    Column("user_agent", Text),
    Column("ip", Key),
    Column("seen_at", Instant),
)

links = Table(
    "sign_in_links",
    metadata,
    Column("digest", Key, primary_key=True),
    Column("user_id", Key, ForeignKey("users.id")),  # Null in a link that makes the first owner.
    Column("expires_at", Instant, nullable=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, ForeignKey("tenants.id"), nullable=False),
    Column("name", Text, nullable=False),
    Column("digest", Key, nullable=False, unique=True),
    Column("prefix", Text, nullable=False),
    Column("scopes", JSON, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("last_used_at", Instant),
    Column("revoked_at", Instant),
    Column("made_by", Key),  # A user's id. Null for the operator's keys.
    Index(None, "tenant_id", "id"),
)

invitations = Table(
    "invitations",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, ForeignKey("tenants.id"), nullable=False),
    Column("email", Key, nullable=False, index=True),
    Column("role", Key, nullable=False),
    Column("mailbox_id", Key),
    Column("digest", Key, nullable=False, unique=True),
    Column("link_shown", Boolean, nullable=False),  # To its sender, since the install could not mail it.
    Column("invited_by", Key),  # A user's id. Null if one of the operator's keys made it.
    Column("created_at", Instant, nullable=False),
    Column("sent_at", Instant, nullable=False),
    Column("expires_at", Instant, nullable=False),
    Index(None, "tenant_id", "email", unique=True),
)

from sqlalchemy import Column, ForeignKey, Table, Text, UniqueConstraint

from mailyard.accounts.tables import users
from mailyard.stores.schema import Instant, Key, metadata

proofs = Table(
    "entry_links",
    metadata,
    Column("digest", Key, primary_key=True),
    Column("purpose", Key, nullable=False),
    Column("email", Key, nullable=False, index=True),
    Column("user_id", Key, ForeignKey(users.c.id, ondelete="CASCADE"), index=True),
    Column("credentials_digest", Key),  # Of the person's address and password, when it was made.
    Column("subject", Text),  # The provider's name for a stranger who came by sign-on.
    Column("expires_at", Instant, nullable=False, index=True),
)

identities = Table(
    "sign_on_identities",
    metadata,
    Column("issuer", Key, primary_key=True),
    Column("subject", Key, primary_key=True),
    Column("user_id", Key, ForeignKey(users.c.id, ondelete="CASCADE"), nullable=False),
    Column("created_at", Instant, nullable=False),
    UniqueConstraint("user_id", "issuer"),
)

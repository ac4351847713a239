from sqlalchemy import BigInteger, Column, ForeignKey, Index, Integer, Table

from mailyard.accounts.tables import tenants
from mailyard.stores.schema import Instant, Key, metadata

exports = Table(
    "tenant_exports",
    metadata,
    Column("id", Key, primary_key=True),
    Column("tenant_id", Key, ForeignKey(tenants.c.id), nullable=False),
    Column("status", Key, nullable=False),
    Column("percent", Integer, nullable=False),
    Column("digest", Key),
    Column("size", BigInteger),
    Column("created_at", Instant, nullable=False),
    Column("expires_at", Instant),
    Index(None, "tenant_id", "id"),
)

# A row outlasts its tenant by a day, until the last look for what was written late.
deletions = Table(
    "tenant_deletions",
    metadata,
    Column("tenant_id", Key, primary_key=True),
    Column("asked_at", Instant, nullable=False),
    Column("erased_at", Instant),
)

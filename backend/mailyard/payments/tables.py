from sqlalchemy import BigInteger, Boolean, Column, Date, ForeignKey, Index, Table

from mailyard.stores.schema import Instant, Key, metadata

accounts = Table(
    "billing_accounts",
    metadata,
    Column("tenant_id", Key, ForeignKey("tenants.id"), primary_key=True),
    Column("customer_id", Key, nullable=False, unique=True),
    Column("plan", Key),
    Column("status", Key),
    Column("period_end", Instant),
    Column("cancel_at", Instant),
    Column("grace_until", Instant),
    Column("lapsed", Boolean, nullable=False),
    Column("read_at", Instant, nullable=False),
    Column("read_again_at", Instant, nullable=False, index=True),
)

reports = Table(
    "overage_reports",
    metadata,
    Column("id", Key, primary_key=True),  # Also the meter event's identifier.
    Column("tenant_id", Key, ForeignKey("tenants.id"), nullable=False),
    Column("month", Date, nullable=False, index=True),
    Column("quantity", BigInteger, nullable=False),
    Column("state", Key, nullable=False, index=True),
    Column("customer_id", Key, nullable=False),
    # The attempts whose fate is unknown, by the timestamps that they carried. Null before the first.
    Column("meter_id", Key),
    Column("first_at", Instant),
    Column("last_at", Instant),
    Index(None, "tenant_id", "last_at"),
)

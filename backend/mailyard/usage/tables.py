from sqlalchemy import JSON, BigInteger, Boolean, Column, Date, ForeignKey, Table, Text

from mailyard.accounts.tables import tenants
from mailyard.stores.schema import Instant, Key, metadata

# A tenant with no row has no plan and no quota.
standings = Table(
    "standings",
    metadata,
    Column("tenant_id", Key, ForeignKey(tenants.c.id), primary_key=True),
    Column("self_serve", Boolean, nullable=False, server_default="0"),
    Column("assigned_plan", Key),
    Column("paid_plan", Key),
    Column("pays_overage", Boolean, nullable=False, server_default="0"),
    Column("quotas", JSON(none_as_null=True)),
    Column("suspended_at", Instant, index=True),
    Column("suspension", Text, nullable=False, server_default=""),
    Column("review", Key, index=True),
    Column("review_asked_at", Instant),
    Column("further", Boolean, nullable=False, server_default="0"),
    # No fewer than the tenant has, so that an import need not count them for each batch.
    Column("contacts_at_most", BigInteger),
)

usage_months = Table(
    "usage_months",
    metadata,
    Column("tenant_id", Key, primary_key=True),
    Column("month", Date, primary_key=True),
    Column("sends", BigInteger, nullable=False),
    Column("overage", BigInteger, nullable=False),  # Of the sends: those to be billed.
    sqlite_with_rowid=False,
)

usage_days = Table(
    "usage_days",
    metadata,
    Column("tenant_id", Key, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("product", Key, primary_key=True),
    Column("sends", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

reservations = Table(
    "send_reservations",
    metadata,
    Column("run_id", Key, primary_key=True),
    Column("tenant_id", Key, nullable=False, index=True),
    Column("people", BigInteger, nullable=False),
    Column("counted", BigInteger, nullable=False),  # Those whom the meter has.
)

# What the owners have been told in a month.
warnings = Table(
    "usage_warnings",
    metadata,
    Column("tenant_id", Key, primary_key=True),
    Column("month", Date, primary_key=True),
    Column("measure", Key, primary_key=True),
    Column("level", Key, primary_key=True),
    Column("limit", BigInteger, primary_key=True),
    sqlite_with_rowid=False,
)

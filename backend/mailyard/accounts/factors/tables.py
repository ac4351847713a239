from sqlalchemy import JSON, BigInteger, Column, Connection, Integer, Table, Text, select

from mailyard.stores.schema import Instant, Key, metadata

factors = Table(
    "second_factors",
    metadata,
    Column("holder_id", Key, primary_key=True),  # A person's id, or a mailbox's.
    Column("tenant_id", Key),  # Null for a person, who belongs to no one tenant.
    Column("sealed_secret", Text, nullable=False),
    Column("last_step", BigInteger, nullable=False),
    Column("recovery_digests", JSON, nullable=False),
    Column("wrong_codes", Integer, nullable=False),
    Column("waits_until", Instant),
    Column("created_at", Instant, nullable=False),
)


def has_factor(connection: Connection, holder_id: str) -> bool:
    return connection.scalar(select(factors.c.holder_id).filter_by(holder_id=holder_id)) is not None

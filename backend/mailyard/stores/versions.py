"""Refusing a store that a later release has written, before any store is changed."""

from typing import Protocol, runtime_checkable

from sqlalchemy import column, inspect, select, table

from mailyard.bundled import MIGRATIONS
from mailyard.errors import Misconfigured
from mailyard.stores.database import Database


@runtime_checkable
class Versioned(Protocol):
    """A server whose layout changes from one release to the next."""

    def refuse_if_newer(self) -> None:
        """It only reads."""


def version_of(group: str, database: Database) -> str | None:
    """None for a group that has no tables yet."""
    versions = table(f"alembic_version_{group}", column("version_num"))
    with database.read() as connection:
        return connection.scalar(select(versions)) if inspect(connection).has_table(versions.name) else None


def refuse_if_newer(group: str, database: Database) -> None:
    """A migration's file is named for its version, so Alembic need not load them to tell."""
    known = [path.name.partition("_")[0] for path in (MIGRATIONS / "versions" / group).glob("*.py")]
    if (version := version_of(group, database)) and version not in known:
        raise Misconfigured(
            f"The {group} store was written by a newer Mailyard: it is at version {version}, and this one "
            f"knows {max(known)}. Nothing was changed. Upgrade, or restore a backup from before."
        )

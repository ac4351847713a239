"""Bringing a keyspace up to date. Nodes can disagree for good if two clients change a schema at once."""

import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from mailyard.errors import Misconfigured, Unavailable
from mailyard.ids import new_id
from mailyard.stores.cassandra.chains import CHAINS
from mailyard.stores.cassandra.requests import InDoubt, Statement

if TYPE_CHECKING:
    from mailyard.stores.cassandra.keyspace import Keyspace

# The lock cannot guard the making of its own table. With a fixed id, two makers make the same one.
_TABLE = """
    CREATE TABLE IF NOT EXISTS "{keyspace}".schema_changes (
        chain text, number int, holder text, PRIMARY KEY (chain, number)
    ) WITH ID = {id}"""
_APPLIED = "SELECT number FROM schema_changes WHERE chain = ?"
_RECORD = "INSERT INTO schema_changes (chain, number) VALUES (?, ?)"
_LOCK_SECONDS = 150
_TAKE = "INSERT INTO schema_changes (chain, number, holder) VALUES ('lock', 0, ?) IF NOT EXISTS USING TTL ?"
_HOLDER = "SELECT holder FROM schema_changes WHERE chain = 'lock' AND number = 0"
_RELEASE = "DELETE FROM schema_changes WHERE chain = 'lock' AND number = 0 IF holder = ?"

PROBE = """SELECT number FROM "{keyspace}".schema_changes WHERE chain = 'ledger' LIMIT 1"""

Chains = Mapping[str, Sequence[str]]


class Unmigrated(Unavailable):
    """The keyspace or a table is missing."""


def refuse_if_newer(keyspace: "Keyspace", chains: Chains = CHAINS) -> None:
    with suppress(Unmigrated):
        _pending(keyspace, chains)


def migrate(keyspace: "Keyspace", chains: Chains = CHAINS) -> None:
    """A keyspace that is up to date is only read."""
    try:
        if not _pending(keyspace, chains):
            return
    except Unmigrated:
        _found(keyspace)
    holder = new_id("mig")
    while _pending(keyspace, chains):
        if not _take_lock(keyspace, holder):
            time.sleep(0.2)
            continue
        try:
            for chain, number in _pending(keyspace, chains)[:1]:
                keyspace.define(chains[chain][number - 1])
                keyspace.run(Statement(_RECORD, [chain, number]))
        finally:
            with suppress(InDoubt):  # If it is still ours, the next taking finds that.
                keyspace.run(Statement(_RELEASE, [holder]))


def _take_lock(keyspace: "Keyspace", holder: str) -> bool:
    """It is taken for one change, and outlasts the longest wait for one."""
    with suppress(InDoubt):  # Conditional writes that race can time out.
        keyspace.run(Statement(_TAKE, [holder, _LOCK_SECONDS]))
    return any(row.holder == holder for row in keyspace.run(Statement(_HOLDER, serial=True)))


def _pending(keyspace: "Keyspace", chains: Chains) -> list[tuple[str, int]]:
    pending: list[tuple[str, int]] = []
    for chain, changes in chains.items():
        version = max((row.number for row in keyspace.run(Statement(_APPLIED, [chain]))), default=0)
        if version > len(changes):
            raise Misconfigured(
                f"The {chain} store was written by a newer Mailyard. "
                f"Its tables in Cassandra are at version {version}, and this one knows {len(changes)}."
            )
        pending += [(chain, number) for number in range(version + 1, len(changes) + 1)]
    return pending


def _found(keyspace: "Keyspace") -> None:
    name = keyspace.url.name
    exists = True
    try:
        keyspace.define(f'USE "{name}"')
    except Unmigrated:
        exists = False
    if not exists:  # An operator may have made it, for a user who has no right to.
        copies = {dc or keyspace.local_datacenter(): n for dc, n in keyspace.url.replication.items()}
        replication = {"class": "NetworkTopologyStrategy", **copies}
        keyspace.define(f'CREATE KEYSPACE IF NOT EXISTS "{name}" WITH replication = {replication}')
    keyspace.define(_TABLE.format(keyspace=name, id=uuid.uuid5(uuid.NAMESPACE_URL, f"mailyard:{name}")))

"""The order of a run's recipients, where an erased one has left an alias in their place.

Aliases do not sort where they stand. So each takes the key of the last address before it, with its own
position after a tab, which sorts below every character of an address.
"""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from mailyard.campaigns.tables import chunk_recipients
from mailyard.stores.ledger.erased import is_alias


def sort_keys(connection: Connection, run_id: str, number: int, addresses: Sequence[str]) -> list[str]:
    """One for each recipient of a chunk, ascending. The last is the chunk's `last_address`."""
    before, keys = "", []
    if is_alias(addresses[0]):
        bound = select(chunk_recipients.c.last_address).filter_by(run_id=run_id, number=number - 1)
        before = (connection.scalar(bound) or "").partition("\t")[0]
    for position, address in enumerate(addresses):
        if is_alias(address):
            keys.append(f"{before}\t{number:07}.{position:03}")
        else:
            keys.append(before := address)
    return keys

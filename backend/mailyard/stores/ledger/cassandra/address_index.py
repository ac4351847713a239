"""The addresses that a tenant has ever suppressed, in order.

Each reason's are spread over a fixed number of partitions, and merged as they are read: 50 million make
partitions of about 60 MB. Only an erasure takes one out, since that could hide a suppression that is
being made again.
"""

import heapq
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from mailyard.batches import batched
from mailyard.stores.cassandra.keyspace import Keyspace
from mailyard.stores.cassandra.requests import Batch, Rows, Statement
from mailyard.stores.ledger.suppressions import Reason, Suppression

_SHARDS = 32
_ADD_AT_ONCE = 100
_ADD = "INSERT INTO suppressed_addresses (tenant_id, channel, reason, shard, address) VALUES (?, ?, ?, ?, ?)"
_ERASE = "DELETE FROM suppressed_addresses WHERE tenant_id = ? AND channel = ? AND reason = ? AND shard = ?"
_REMOVE = """
    DELETE FROM suppressed_addresses
    WHERE tenant_id = ? AND channel = ? AND reason = ? AND shard = ? AND address = ?"""
_FROM = """
    SELECT address FROM suppressed_addresses
    WHERE tenant_id = ? AND channel = ? AND reason = ? AND shard = ?
    AND address >= ? AND address <= ? LIMIT ?"""


class AddressIndex:
    def __init__(self, keyspace: Keyspace) -> None:
        self._keyspace = keyspace

    def add(self, tenant_id: str, channel: str, entries: Sequence[Suppression]) -> None:
        shards = defaultdict(list)
        for entry in entries:
            shard = (entry.reason.value, _shard(entry.address))
            shards[shard].append(Statement(_ADD, (tenant_id, channel, *shard, entry.address)))
        self._keyspace.run_all(
            Batch(some) for inserts in shards.values() for some in batched(inserts, _ADD_AT_ONCE)
        )

    def erase(self, tenant_id: str, channel: str) -> None:
        self._keyspace.run_all(
            Statement(_ERASE, (tenant_id, channel, reason.value, shard))
            for reason in Reason
            for shard in range(_SHARDS)
        )

    def remove(self, tenant_id: str, channel: str, address: str) -> None:
        self._keyspace.run_all(
            Statement(_REMOVE, (tenant_id, channel, one.value, _shard(address), address)) for one in Reason
        )

    def between(
        self, tenant_id: str, channel: str, first: str, last: str, reason: Reason | None, *, expected: int
    ) -> Iterator[str]:
        """Each once, with both ends included. `expected` is about how many will be taken."""
        if first > last:
            return iter(())
        size = 2 * expected // _SHARDS + 8
        reasons = [reason] if reason else list(Reason)
        shards = [(tenant_id, channel, one.value, shard) for one in reasons for shard in range(_SHARDS)]
        pages = self._keyspace.run_all(Statement(_FROM, (*shard, first, last, size)) for shard in shards)

        def walk(shard: tuple[object, ...], page: Rows) -> Iterator[str]:
            yield from (row.address for row in page)
            while len(page) == size:
                page = self._keyspace.run(Statement(_FROM, (*shard, page[-1].address, last, size)))
                yield from (row.address for row in page[1:])

        return (address for address, _ in groupby(heapq.merge(*map(walk, shards, pages))))


def _shard(address: str) -> int:
    return zlib.crc32(address.encode()) % _SHARDS

"""A tenant's part of the ledger, as records for an archive."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict

from mailyard.batches import batched
from mailyard.notifications.people.opt_outs import USER
from mailyard.providers.model import Channel
from mailyard.stores.ledger.deliveries import Deliveries
from mailyard.stores.ledger.suppressions import Suppressions
from mailyard.tenancy.rows import PAGE

CHANNELS = (*(channel.value for channel in Channel), USER)
_BATCHES_AT_ONCE = 20

Records = Iterator[dict[str, object]]


def deliveries(store: Deliveries, batches: Iterable[str]) -> Records:
    for some in batched(batches, _BATCHES_AT_ONCE):
        for batch, entries in store.read_many(some).items():
            for address, one in entries.items():
                yield {
                    "batch": batch,
                    "address": address,
                    "state": one.state,
                    "attempts": one.attempts,
                    "reply": one.reply,
                    "provider_id": one.provider_id or None,
                    "updated_at": one.updated_at,
                    "events": store.timeline(batch, address),
                }


def suppressions(store: Suppressions, tenant_id: str) -> Records:
    for channel in CHANNELS:
        after = None
        while page := store.scan(tenant_id, channel, after=after, limit=PAGE):
            yield from ({"channel": channel, **asdict(one)} for one in page if not one.is_rest)
            after = (page[-1].address, page[-1].scope, page[-1].reason.value)


def removals(store: Suppressions, tenant_id: str) -> Records:
    """A page ends only between two instants, since the next is asked for by time."""
    for channel in CHANNELS:
        before, limit = None, PAGE
        while page := store.removals(tenant_id, channel, before=before, limit=limit):
            whole = [one for one in page if len(page) < limit or one.removed_at > page[-1].removed_at]
            yield from ({"channel": channel, **asdict(one)} for one in whole)
            before, limit = (whole[-1].removed_at, PAGE) if whole else (before, 2 * limit)

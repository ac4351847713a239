"""Which tables hold a tenant's rows. It is read from the tables themselves, so that none is forgotten.

A table is a tenant's by its `tenant_id`, or by a foreign key to a table that is. Any other is named here.
"""

from dataclasses import dataclass
from functools import cache

from sqlalchemy import Column, Table

from mailyard.accounts.tables import tenants
from mailyard.stores.schema import metadata
from mailyard.usage.tables import standings

BATCHES = "the ledger's batches"

_UNDECLARED = {
    "batch_reviews": ("batch", [BATCHES]),
    "enrolments": ("sequence_id", ["sequences"]),
    "event_posts": ("endpoint_id", ["event_endpoints"]),
    "hits": ("run_id", ["campaign_runs"]),
    "memberships": ("list_id", ["lists"]),
    "provider_quotas": ("account", ["provider_accounts"]),
    "report_activity": ("subject", ["campaigns", "campaign_runs"]),
    "report_links": ("subject", ["campaigns", "campaign_runs"]),
    "report_totals": ("subject", ["campaigns", "campaign_runs"]),
    "report_unplaced": ("campaign_id", ["campaigns"]),
    "route_pins": ("batch", [BATCHES]),
    "spam_lessons": ("model", ["tenants"]),
    "tracked_links": ("campaign_id", ["campaigns"]),
    "warm_up_ramps": ("owner", ["tenants"]),
}
"""References with no foreign key: the column, and the tables whose ids it holds."""

OF_PEOPLE = {
    "entry_links": "user_id",
    "second_factors": "holder_id",
    "sessions": "user_id",
    "sign_in_links": "user_id",
    "sign_on_identities": "user_id",
    "users": "id",
}
"""The rows that go with a person, by the column that names them."""

OF_THE_INSTALL = {
    "copies",
    "greylist",
    "instance_keys",
    "recent_senders",
    "recipient_domains",
    "regions",
    "sending_hold",
    "spam_instance_model",
    "system_letters",
}

APART = {"blob_pins", "blobs", "jobs", "loose_objects", "region_seats", "tenant_deletions", "timers"}
"""Deletion has a step of its own for each."""


@dataclass(frozen=True, slots=True)
class Holding:
    table: Table
    column: Column[str]
    """It holds the tenant's id, or the id of a row of one of the parents."""
    parents: tuple[str, ...]


@cache
def holdings() -> dict[str, Holding]:
    """By table. Each comes before all that it refers to, so the tenant's own row is last."""
    found = {"tenants": Holding(tenants, tenants.c.id, ())}
    # Last but one, since it says that the tenant may send nothing.
    found[standings.name] = Holding(standings, standings.c.tenant_id, ("tenants",))
    for table in metadata.sorted_tables:
        if table.name not in OF_THE_INSTALL | APART and (holding := _declared(table, found)):
            found[table.name] = holding
    for name, (column, parents) in _UNDECLARED.items():
        found[name] = Holding(metadata.tables[name], metadata.tables[name].c[column], tuple(parents))
    return dict(reversed(found.items()))


def _declared(table: Table, found: dict[str, Holding]) -> Holding | None:
    if "tenant_id" in table.c:
        return Holding(table, table.c.tenant_id, ("tenants",))
    for column in table.c:
        for key in column.foreign_keys:
            if key.column.table.name in found and key.column.name == "id" and not column.nullable:
                return Holding(table, column, (key.column.table.name,))
    return None

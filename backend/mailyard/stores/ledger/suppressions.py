"""Who must not be written to. One entry per tenant, channel, address, scope and reason."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Protocol

EMAIL = "email"

EVERYTHING = "all"
"""The scope that stops all automated mail."""
MARKETING = "marketing"
"""The scope that stops every campaign. Any other scope is the id of a list."""


class Reason(StrEnum):
    MANUAL = "manual"
    UNSUBSCRIBED = "unsubscribed"
    BOUNCED = "bounced"
    COMPLAINED = "complained"

    @property
    def widest_scope(self) -> str:
        """An unsubscribe or a complaint never stops a password reset."""
        return EVERYTHING if self in (Reason.MANUAL, Reason.BOUNCED) else MARKETING


@dataclass(frozen=True, slots=True)
class Suppression:
    address: str
    """Normalised."""
    scope: str
    reason: Reason
    created_at: datetime
    source: str = ""
    """How it came about, in words for the owner."""

    @property
    def is_rest(self) -> bool:
        """It follows soft bounces, and a timer ends it. A copy would have no end, so no export holds one."""
        return (self.reason, self.scope) == (Reason.BOUNCED, MARKETING)

    def stops_campaign_to(self, list_ids: Collection[str]) -> bool:
        return self.scope in (EVERYTHING, MARKETING) or self.scope in list_ids


@dataclass(frozen=True, slots=True)
class Removal:
    suppression: Suppression
    removed_at: datetime
    removed_by: str
    note: str


class Suppressions(Protocol):
    def add(self, tenant_id: str, channel: str, entries: Sequence[Suppression]) -> int:
        """An entry that exists keeps its first time and source. Gives the number of new ones."""

    def erase_tenant(self, tenant_id: str, channel: str) -> None:
        """Drop all its entries and removals, with no record. Safe to repeat."""

    def find(self, tenant_id: str, channel: str, addresses: Collection[str]) -> dict[str, list[Suppression]]:
        """The entries of up to a few thousand addresses. An address with none is left out."""

    def scan(
        self,
        tenant_id: str,
        channel: str,
        *,
        after: tuple[str, str, str] | None = None,
        prefix: str = "",
        reason: Reason | None = None,
        limit: int,
    ) -> list[Suppression]:
        """Entries in order of (address, scope, reason), for addresses that start with `prefix`."""

    def remove(self, tenant_id: str, channel: str, removal: Removal) -> bool:
        """Record the removal and drop its entry. False, and no record, if there was no such entry."""

    def forget(self, tenant_id: str, channel: str, address: str) -> None:
        """Drop the address's entries and the record of its removals, leaving no record. Safe to repeat."""

    def removals(
        self,
        tenant_id: str,
        channel: str,
        *,
        address: str | None = None,
        before: datetime | None = None,
        limit: int,
    ) -> list[Removal]:
        """Newest first."""

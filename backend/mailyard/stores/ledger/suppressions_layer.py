"""The base of what wraps the suppressions port. Each call that a subclass leaves alone goes through."""

from collections.abc import Collection, Sequence
from datetime import datetime

from mailyard.stores.ledger.suppressions import Reason, Removal, Suppression, Suppressions


class SuppressionsLayer:
    def __init__(self, port: Suppressions) -> None:
        self._port = port

    def add(self, tenant_id: str, channel: str, entries: Sequence[Suppression]) -> int:
        return self._port.add(tenant_id, channel, entries)

    def remove(self, tenant_id: str, channel: str, removal: Removal) -> bool:
        return self._port.remove(tenant_id, channel, removal)

    def forget(self, tenant_id: str, channel: str, address: str) -> None:
        self._port.forget(tenant_id, channel, address)

    def erase_tenant(self, tenant_id: str, channel: str) -> None:
        self._port.erase_tenant(tenant_id, channel)

    def find(self, tenant_id: str, channel: str, addresses: Collection[str]) -> dict[str, list[Suppression]]:
        return self._port.find(tenant_id, channel, addresses)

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
        return self._port.scan(tenant_id, channel, after=after, prefix=prefix, reason=reason, limit=limit)

    def removals(
        self,
        tenant_id: str,
        channel: str,
        *,
        address: str | None = None,
        before: datetime | None = None,
        limit: int,
    ) -> list[Removal]:
        return self._port.removals(tenant_id, channel, address=address, before=before, limit=limit)

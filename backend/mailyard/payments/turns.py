"""One process at a time deals with Stripe for a tenant, so an older reading never replaces a newer one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from mailyard.errors import Unavailable
from mailyard.stores.leases import Leases
from mailyard.stores.leases.tenure import Tenure

_LEASE = timedelta(seconds=20)
_PATIENCE_SECONDS = 5
_BUSY = "Another change to this workspace's billing is under way. Try again in a moment."


@dataclass(frozen=True, slots=True)
class Turn:
    tenant_id: str
    _tenure: Tenure
    _token: int

    def confirm(self) -> None:
        """Before acting on what Stripe said, since its answer may have taken long."""
        if self._tenure.token != self._token:
            raise Unavailable(_BUSY)


@contextmanager
def turn_for(leases: Leases, tenant_id: str) -> Iterator[Turn]:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with Tenure(leases, f"billing {tenant_id}", _LEASE) as tenure:
            if (token := tenure.token) is not None:
                yield Turn(tenant_id, tenure, token)
                return
        time.sleep(0.1)
    raise Unavailable(_BUSY)

"""Suspension as the lanes see it."""

from datetime import datetime, timedelta

from sqlalchemy import select

from mailyard.accounts.allowance import SUSPENDED
from mailyard.clock import Clock
from mailyard.delivery.source import Hold
from mailyard.notifications.model import Stage
from mailyard.notifications.routing.submissions import LIFETIME
from mailyard.notifications.tables import notices, notifications
from mailyard.stores.database import Database
from mailyard.usage.tables import standings

_TRUST_FOR = timedelta(seconds=1)
_SOONEST, _LATEST = timedelta(seconds=3), timedelta(minutes=2)
"""Held mail asks again, less often the longer the suspension has lasted."""
_AT_ONCE = 1000
_SUSPENDED = select(standings.c.tenant_id, standings.c.suspended_at).where(
    standings.c.suspended_at.is_not(None)
)


def patient_hold(reason: str, since: datetime, now: datetime) -> Hold:
    return Hold(reason, now + min(_LATEST, max(_SOONEST, (now - since) / 20)), patient=True)


class Suspensions:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._known: tuple[datetime, dict[str, datetime]] | None = None

    def hold(self, tenant_id: str) -> Hold | None:
        """It costs a process one query a second, and only while it sends."""
        now, known = self._clock(), self._known
        if known is None or not known[0] <= now < known[0] + _TRUST_FOR:
            known = self._known = now, self._read()
        if since := known[1].get(tenant_id):
            return patient_hold(SUSPENDED, since, now)
        return None

    def forget(self, tenant_id: str) -> None:
        self._known = None

    def sweep(self) -> None:
        """Keep held notifications from expiring, unless their sender chose the time."""
        now = self._clock()
        for tenant_id in self._read():
            held = select(notices.c.notification_id).filter_by(
                tenant_id=tenant_id, stage=Stage.RELEASED.value
            )
            stale = held.join(notifications).where(
                notifications.c.default_expiry, notifications.c.expires_at < now + LIFETIME / 2
            )
            renew = notifications.update().where(
                notifications.c.id.in_(stale.limit(_AT_ONCE).correlate(None))
            )
            while True:
                with self._database.write() as connection:
                    if not connection.execute(renew.values(expires_at=now + LIFETIME)).rowcount:
                        break

    def _read(self) -> dict[str, datetime]:
        with self._database.read() as connection:
            return dict(connection.execute(_SUSPENDED).all())

"""A device says that it has a message, by posting to a URL that came with it."""

from datetime import timedelta

from sqlalchemy import bindparam, select

from mailyard.clock import Clock
from mailyard.delivery.events import Announcer, EventType, TenantEvent
from mailyard.ids import new_id
from mailyard.notifications.devices.tables import devices
from mailyard.notifications.tables import notices
from mailyard.providers.model import Channel
from mailyard.stores.adapters import Stores
from mailyard.stores.ciphers import Cipher
from mailyard.stores.ledger.deliveries import Event

DELIVERED = "delivered"
_REPLY = "The device has acknowledged it."
_LEASE = timedelta(seconds=15)
_NOTICE = select(notices.c.notification_id, notices.c.user_id).filter_by(id=bindparam("id"))
_REFRESH = devices.update().filter_by(id=bindparam("device")).values(seen_at=bindparam("now"))


class Receipts:
    def __init__(self, stores: Stores, events: Announcer, public_url: str, clock: Clock) -> None:
        self._stores = stores
        self._cipher = Cipher(stores.vault, "push receipts", "receipt")
        self._events = events
        self._public_url = public_url
        self._clock = clock

    def url(self, tenant_id: str, notice_id: str, device_id: str) -> str:
        """With no notice, as for new mail, a receipt only keeps the device from going idle."""
        token = self._cipher.token(f"{tenant_id} {notice_id} {device_id}".encode())
        return f"{self._public_url}/receipts/{token}"

    def take(self, token: str) -> None:
        tenant_id, notice_id, device_id = self._cipher.read(token).decode().split(" ")
        if not notice_id:
            self._refresh(device_id)
        elif not self._is_noted(notice_id, device_id):
            # The ledger takes any note, so the lease keeps two posts at once from making two.
            leases, name, holder = self._stores.leases, f"receipt {notice_id} {device_id}", new_id("hol")
            if leases.acquire(name, holder, _LEASE):
                try:
                    self._note(tenant_id, notice_id, device_id)
                finally:
                    leases.release(name, holder)

    def _note(self, tenant_id: str, notice_id: str, device_id: str) -> None:
        """The note comes last, so that a repeat finishes what a crash has cut short."""
        with self._stores.database.read() as connection:
            notice = connection.execute(_NOTICE, {"id": notice_id}).first()
        if notice is None or self._is_noted(notice_id, device_id):
            return
        self._refresh(device_id)
        data = {
            "product": "notification",
            "channel": Channel.PUSH.value,
            "address": device_id,
            "reply": _REPLY,
            "notification_id": notice.notification_id,
            "user_id": notice.user_id,
        }
        now, key = self._clock(), f"push {DELIVERED} {notice_id} {device_id}"
        self._events.announce(tenant_id, [TenantEvent(key, EventType.DELIVERED, now, data)])
        self._stores.deliveries.note(notice_id, device_id, Event(now, DELIVERED, _REPLY))

    def _is_noted(self, notice_id: str, device_id: str) -> bool:
        return any(one.kind == DELIVERED for one in self._stores.deliveries.timeline(notice_id, device_id))

    def _refresh(self, device_id: str) -> None:
        with self._stores.database.write() as connection:
            connection.execute(_REFRESH, {"device": device_id, "now": self._clock()})

"""The front of this part: the registry of devices, and their receipts."""

from collections.abc import Collection, Iterator
from dataclasses import asdict
from datetime import timedelta
from hashlib import sha256

from sqlalchemy import bindparam, select
from sqlalchemy.exc import IntegrityError

from mailyard.audience import fields
from mailyard.clock import Clock
from mailyard.delivery.events import Announcer
from mailyard.errors import NotFound
from mailyard.ids import new_id
from mailyard.notifications.devices.model import Device, MailOwner, Owner, Watching, read_device
from mailyard.notifications.devices.receipts import Receipts
from mailyard.notifications.devices.tables import devices
from mailyard.notifications.people.names import is_user_id
from mailyard.providers.guard import Guard
from mailyard.providers.model import Target
from mailyard.providers.push.targets import checked_target
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores
from mailyard.stores.sweeping import delete_in_batches

MAX_DEVICES = 20
"""Of one owner. Each reinstall leaves a token behind, so one more replaces the longest idle."""
MAX_NAME = 100
MAX_IDLE = timedelta(days=90)
_SWEEP_BATCH = 500
_WATCHED_PAGE = 25

_IDS = select(devices.c.id).filter_by(tenant_id=bindparam("tenant"), user_id=bindparam("user")).order_by("id")
_SOME = select(devices).where(devices.c.id.in_(bindparam("ids", expanding=True)))
_WATCHED = select(devices.c.mailbox_id).distinct().order_by(devices.c.mailbox_id)
_WATCHED_AMONG = _WATCHED.where(devices.c.mailbox_id.in_(bindparam("ids", expanding=True)))


class Devices:
    def __init__(
        self, stores: Stores, guard: Guard, events: Announcer, settings: Settings, clock: Clock
    ) -> None:
        self.receipts = Receipts(stores, events, settings.public_url, clock)
        self._database = stores.database
        self._guard = guard
        self._clock = clock

    def register(
        self,
        tenant_id: str,
        owner: Owner,
        target: Target,
        name: str = "",
        device_id: str | None = None,
        watching: Watching | None = None,
    ) -> Device:
        """Doing so again refreshes it. A token that had another owner gets a new id, so that what still
        waits for them does not reach it."""
        theirs, target = _columns(tenant_id, owner), checked_target(target, self._guard)
        name, now = fields.line(name, "name", MAX_NAME), self._clock()
        # One app may be both a user's and a mailbox's.
        key = f"{'mailbox' if isinstance(owner, MailOwner) else 'user'} {target.platform} {target.token}"
        same = {"tenant_id": tenant_id, "fingerprint": sha256(key.encode()).hexdigest()}
        latest = asdict(target) | asdict(watching or Watching()) | {"seen_at": now}
        latest |= {"name": name} if name else {}
        refresh = devices.update().filter_by(**theirs | same).values(latest)
        new = {"id": device_id or new_id("dev"), "name": name, "created_at": now} | theirs | same | latest
        kept = (
            select(devices.c.id).filter_by(**theirs).order_by(devices.c.seen_at.desc(), devices.c.id.desc())
        )
        try:
            with self._database.write() as connection:
                self._database.lock(connection, f"devices {tenant_id}")
                if not (row := connection.execute(refresh.returning(devices)).first()):
                    connection.execute(devices.delete().filter_by(**same))
                    connection.execute(devices.delete().where(devices.c.id.in_(kept.offset(MAX_DEVICES - 1))))
                    row = connection.execute(devices.insert().returning(devices), new).one()
        except IntegrityError:
            raise NotFound("mailbox" if isinstance(owner, MailOwner) else "user") from None
        return read_device(row)

    def of(self, tenant_id: str, owner: Owner) -> list[Device]:
        """Oldest first."""
        query = select(devices).filter_by(**_columns(tenant_id, owner)).order_by("id")
        with self._database.read() as connection:
            return list(map(read_device, connection.execute(query)))

    def remove(self, tenant_id: str, owner: Owner, device_id: str) -> None:
        delete = devices.delete().filter_by(id=device_id, **_columns(tenant_id, owner))
        with self._database.write() as connection:
            if not connection.execute(delete).rowcount:
                raise NotFound("device")

    def ids_of(self, tenant_id: str, user_id: str) -> list[str]:
        with self._database.read() as connection:
            return list(connection.scalars(_IDS, {"tenant": tenant_id, "user": user_id}))

    def targets(self, tenant_id: str, device_ids: Collection[str]) -> dict[str, Target]:
        """Of those that are still registered."""
        with self._database.read() as connection:
            rows = connection.execute(_SOME, {"ids": list(device_ids)}).all()
        return {row.id: read_device(row).target for row in rows if row.tenant_id == tenant_id}

    def remove_dead(self, tenant_id: str, device_id: str) -> None:
        with self._database.write() as connection:
            connection.execute(devices.delete().filter_by(tenant_id=tenant_id, id=device_id))

    def remove_signed_out(self, mailbox_id: str, sign_in_ids: Collection[str]) -> None:
        ended = devices.delete().filter_by(mailbox_id=mailbox_id).where(devices.c.sign_in_id.in_(sign_in_ids))
        with self._database.write() as connection:
            connection.execute(ended)

    def watched(self) -> Iterator[list[str]]:
        """The mailboxes that have a device, a few at a time."""
        after = ""
        while True:
            with self._database.read() as connection:
                page = _WATCHED.where(devices.c.mailbox_id > after).limit(_WATCHED_PAGE)
                if not (some := list(connection.scalars(page))):
                    return
            yield some
            after = some[-1]

    def watched_among(self, mailbox_ids: Collection[str]) -> list[str]:
        if not mailbox_ids:
            return []
        with self._database.read() as connection:
            return list(connection.scalars(_WATCHED_AMONG, {"ids": list(mailbox_ids)}))

    def told(self, device_ids: Collection[str], change_seq: int) -> None:
        behind = devices.update().where(devices.c.id.in_(device_ids), devices.c.told_seq < change_seq)
        with self._database.write() as connection:
            connection.execute(behind.values(told_seq=change_seq))

    def receipt_url(self, tenant_id: str, notice_id: str, device_id: str) -> str:
        """What the device posts to, to say that it has the message. Only a process's first reads a store."""
        return self.receipts.url(tenant_id, notice_id, device_id)

    def sweep(self) -> None:
        idle = devices.c.seen_at <= self._clock() - MAX_IDLE
        delete_in_batches(self._database, devices, idle, _SWEEP_BATCH)


def _columns(tenant_id: str, owner: Owner) -> dict[str, object]:
    if isinstance(owner, MailOwner):
        return {"tenant_id": tenant_id, "mailbox_id": owner.mailbox_id}
    if not is_user_id(owner):
        raise NotFound("user")
    return {"tenant_id": tenant_id, "user_id": owner}

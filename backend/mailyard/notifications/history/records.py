"""A notification with its notices, as the database has them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from msgspec import Struct, json
from sqlalchemy import Connection, bindparam, select

from mailyard.mail.addresses import parse_named_address
from mailyard.notifications.model import Content, Notice, Notification, Request, Status
from mailyard.notifications.rows import (
    IDS,
    NOTICES_BY_ID,
    NOTICES_BY_NOTIFICATION,
    NOTIFICATIONS_BY_ID,
    read_notice,
    read_notification,
)
from mailyard.notifications.tables import notices, notifications
from mailyard.providers.model import Channel

_MEMBERS = (
    select(notices.c.notification_id)
    .where(notices.c.folded_into == bindparam("notice_id"))
    .order_by(notices.c.notification_id)
    .limit(1000)
)
_MEMBERS_REQUESTS = (
    select(notices.c.folded_into, notifications.c.id, notifications.c.request)
    .join_from(notices, notifications)
    .where(notices.c.folded_into.in_(IDS))
)


class _Secrecy(Struct):
    """Of a Request, which is slower to read whole."""

    sensitive: bool = False


_secrecy = json.Decoder(_Secrecy).decode


@dataclass(frozen=True, slots=True)
class Record:
    notification: Notification
    notices: Sequence[Notice]
    digests: Mapping[str, Notice]
    """The notices that its own were folded into, by id."""
    secret_members: Mapping[str, Sequence[str]]
    """By notice, the sensitive notifications that were folded into it."""

    def shown(self, notice: Notice | None) -> Content | None:
        """What may be seen of it. A digest is sensitive if anything in it is."""
        request = self.notification.request
        if request.sensitive or (notice and notice.id in self.secret_members):
            return None
        return (notice and notice.content) or request.content

    @property
    def finished(self) -> bool:
        routed = self.notification.status is not Status.ACCEPTED
        return routed and all(one.stage.final for one in (*self.notices, *self.digests.values()))

    @property
    def updated_at(self) -> datetime:
        times = (one.updated_at for one in (*self.notices, *self.digests.values()))
        return max(times, default=self.notification.created_at)

    @property
    def addresses(self) -> list[str]:
        """Every email address and number that it was meant for."""
        request = self.notification.request
        mail = request.envelope
        written = (*mail.to, *mail.cc, *mail.bcc) if mail else ()
        found = [request.person.email, request.person.phone]
        found += [parse_named_address(one).address for one in written]
        for notice in self.notices:
            if notice.channel in (Channel.EMAIL, Channel.SMS):
                found += notice.addresses
        return list(dict.fromkeys(filter(None, found)))


def read_records(connection: Connection, ids: Collection[str]) -> list[Record]:
    """Newest first. Notifications are read before notices, so one that is routed has all of its own."""
    wanted = {"ids": list(ids)}
    found = [read_notification(row) for row in connection.execute(NOTIFICATIONS_BY_ID, wanted)]
    own = defaultdict(list)
    for row in connection.execute(NOTICES_BY_NOTIFICATION, wanted):
        own[row.notification_id].append(read_notice(row))
    folded_into = list({one.folded_into for some in own.values() for one in some if one.folded_into})
    rows = connection.execute(NOTICES_BY_ID, {"ids": folded_into}).all() if folded_into else ()
    digests = {row.id: read_notice(row) for row in rows}
    leads = [n.id for one in found if one.request.digest for n in own[one.id] if not n.folded_into]
    secret = secret_members_of(connection, leads)
    return [
        Record(
            one,
            own[one.id],
            {key: digests[key] for n in own[one.id] if (key := n.folded_into or "") in digests},
            {n.id: secret[n.id] for n in own[one.id] if n.id in secret},
        )
        for one in sorted(found, key=lambda one: one.id, reverse=True)
    ]


def secret_members_of(connection: Connection, notice_ids: Sequence[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for row in connection.execute(_MEMBERS_REQUESTS, {"ids": notice_ids}) if notice_ids else ():
        if _secrecy(row.request).sensitive:
            found.setdefault(row.folded_into, []).append(row.id)
    return found


def sensitive_data_in(connection: Connection, notice_id: str) -> list[object]:
    """Of the sensitive notifications that were folded into this notice."""
    rows = connection.execute(_MEMBERS_REQUESTS, {"ids": [notice_id]}).all()
    return [json.decode(row.request, type=Request).data for row in rows if _secrecy(row.request).sensitive]


def members_of(connection: Connection, notice_id: str) -> Sequence[str]:
    """The first of the notifications that were folded into this notice."""
    return connection.scalars(_MEMBERS, {"notice_id": notice_id}).all()

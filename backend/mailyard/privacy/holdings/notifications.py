"""A notified user, and the notifications that went to them or to their addresses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from msgspec import json
from msgspec.structs import replace
from sqlalchemy import Connection, select, union

from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.delivery.chores import IN_FLIGHT, anonymise, forget_batches
from mailyard.delivery.tables import captured
from mailyard.mail.addresses import parse_named_address
from mailyard.notifications.channels.tables import waits
from mailyard.notifications.devices.tables import devices
from mailyard.notifications.history.history import History
from mailyard.notifications.history.records import Record, read_records
from mailyard.notifications.history.tables import addressed, feed_items
from mailyard.notifications.history.upkeep import without_secrets
from mailyard.notifications.model import Person, Stage, Status
from mailyard.notifications.people.tables import users
from mailyard.notifications.sms.tables import keywords
from mailyard.notifications.tables import notices, notifications
from mailyard.privacy.case import Case, Records, Wait, pages, read
from mailyard.privacy.pseudonyms import Pseudonyms
from mailyard.stores.adapters import Stores
from mailyard.stores.ledger.deliveries import Decision, State

_AT_ONCE = 50
ERASED = Decision(State.CANCELLED, "The person was erased.")


@dataclass(frozen=True, eq=False)
class Notifications:
    stores: Stores
    history: History
    pseudonyms: Pseudonyms
    clock: Clock

    def users(self, case: Case) -> Records:
        query = select(users.c.person, users.c.preferences, users.c.created_at, users.c.updated_at)
        theirs = query.filter_by(tenant_id=case.tenant_id).where(users.c.id.in_(case.subject.user_ids))
        for row in read(self.stores.database, theirs):
            yield row | {name: json.decode(row[name]) for name in ("person", "preferences")}

    def devices(self, case: Case) -> Records:
        query = select(
            *(devices.c[name] for name in ("user_id", "platform", "name", "created_at", "seen_at"))
        )
        theirs = query.filter_by(tenant_id=case.tenant_id).where(devices.c.user_id.in_(case.subject.user_ids))
        return read(self.stores.database, theirs)

    def feed(self, case: Case) -> Records:
        query = select(feed_items).filter_by(tenant_id=case.tenant_id)
        theirs = query.where(feed_items.c.user_id.in_(case.subject.user_ids))
        for rows in pages(self.stores.database, theirs, feed_items.c.id, case.checkpoint):
            yield from (row._asdict() | {"content": row.content and json.decode(row.content)} for row in rows)

    def keywords(self, case: Case) -> Records:
        query = select(keywords.c.number, keywords.c.stop, keywords.c.at).filter_by(tenant_id=case.tenant_id)
        return read(self.stores.database, query.where(keywords.c.number.in_(case.subject.phones)))

    def messages(self, case: Case) -> Records:
        """Without the other recipients of each, and without what a sensitive one said."""
        for record in (record for some in self._theirs(case) for record in some):
            notification, shared = record.notification, _is_shared(case, record)
            deliveries = [
                {"channel": one.channel, "stage": one.stage, "reason": one.reason, "consent": one.consent}
                | {"content": record.shown(one), "address": address}
                | {"events": self.stores.deliveries.timeline(one.id, address) if address else []}
                for one in record.notices
                for address in one.addresses or ("",)
                if not shared or address in case.subject.addresses
            ]
            request = notification.request
            yield {
                "id": notification.id,
                "created_at": notification.created_at,
                "category": request.category,
            } | {
                "data": None if request.sensitive or shared else request.data,
                "deliveries": deliveries,
            }

    def erase_users(self, case: Case) -> None:
        """Their devices and their feed go with them."""
        theirs = (
            users.delete().filter_by(tenant_id=case.tenant_id).where(users.c.id.in_(case.subject.user_ids))
        )
        with self.stores.database.write() as connection:
            connection.execute(theirs)

    def erase(self, case: Case) -> None:
        busy = False
        for some in self._theirs(case):
            own = [one for one in some if not _is_shared(case, one)]
            for record in some:
                for notice in record.notices:
                    if notice.stage is Stage.RELEASED:
                        stopped = [
                            to for to in notice.addresses if record in own or to in case.subject.emails
                        ]
                        self.stores.deliveries.decide(notice.id, dict.fromkeys(stopped, ERASED))
                if record not in own:
                    busy |= not self._leave(case, record)
            delete_notifications(self.stores, own, self.clock())
        if busy:
            raise Wait("an email that goes to others too")
        # A keyword's row stays, since its id alone tells a replay from a new START.
        for phone in case.subject.phones:
            nameless = {"number": self.pseudonyms.hash(case.tenant_id, phone), "source": ""}
            theirs = keywords.update().filter_by(tenant_id=case.tenant_id, number=phone)
            with self.stores.database.write() as connection:
                if any(connection.scalars(theirs.values(nameless).returning(keywords.c.due_at)).all()):
                    raise Wait("a STOP or START that has just come in")

    def _theirs(self, case: Case) -> Iterator[list[Record]]:
        self.history.catch_up(case.tenant_id)
        by_user = select(notifications.c.id).filter_by(tenant_id=case.tenant_id)
        by_address = select(addressed.c.notification_id).filter_by(tenant_id=case.tenant_id)
        ids = union(
            by_user.where(notifications.c.user_id.in_(case.subject.user_ids)),
            by_address.where(addressed.c.address.in_(case.subject.addresses)),
        )
        with self.stores.database.read() as connection:
            found = sorted(connection.scalars(ids))
        for some in batched(found, _AT_ONCE):
            case.checkpoint()
            with self.stores.database.read() as connection:
                records = read_records(connection, some)
            yield records[::-1]

    def _leave(self, case: Case, record: Record) -> bool:
        """The others keep their deliveries, and an alias takes the person's. False if it is on its way."""
        notification, request = record.notification, record.notification.request
        mail = request.envelope
        assert mail
        unrouted = notification.status is Status.ACCEPTED and not mail.as_written
        if not (record.finished or unrouted):
            return False
        aliases = {email: self.pseudonyms.alias(case.tenant_id, email) for email in case.subject.emails}

        def renamed(people: Sequence[str]) -> tuple[str, ...]:
            return tuple(aliases.get(parse_named_address(one).address, one) for one in people)

        mail = replace(mail, to=renamed(mail.to), cc=renamed(mail.cc), bcc=renamed(mail.bcc))
        request = replace(request, envelope=replace(mail, reply_to=renamed(mail.reply_to)))
        if request.person.email in aliases:
            request = replace(request, person=Person(email=aliases[request.person.email]))
        if record.finished:
            _unpin(self.stores, record)
            request = without_secrets(request)
        unchanged = notifications.update().filter_by(id=notification.id, status=notification.status.value)
        with self.stores.database.write() as connection:
            if not connection.execute(unchanged.values(request=json.encode(request))).rowcount:
                return False
            for notice in record.notices:
                to = [aliases.get(one, one) for one in notice.addresses]
                values = {"addresses": json.encode(to), "reason": case.subject.blanked(notice.reason)}
                connection.execute(notices.update().filter_by(id=notice.id).values(content=None, **values))
                for email in aliases.keys() & notice.addresses:
                    anonymise(connection, case.tenant_id, notice.id, email, aliases[email])
            _unlist(connection, record, case.subject.addresses)
        return True


def delete_notifications(stores: Stores, records: Sequence[Record], now: datetime) -> None:
    """With their files, captured copies, feed items and rows in the ledger."""
    for record in records:
        _unpin(stores, record)
    if not records:
        return
    with stores.database.write() as connection:
        for record in records:
            one = record.notification
            gone = notices.delete().filter_by(notification_id=one.id).returning(notices.c.id)
            notice_ids = connection.scalars(gone).all()
            connection.execute(notifications.delete().filter_by(id=one.id))
            connection.execute(waits.delete().where(waits.c.notice_id.in_(notice_ids)))
            for name in (f"cap_{notice_id.partition('_')[2]}" for notice_id in notice_ids):
                connection.execute(captured.delete().where(captured.c.id.between(name, f"{name}z")))
            if one.user_id:
                shown = {"tenant_id": one.tenant_id, "user_id": one.user_id, "notification_id": one.id}
                connection.execute(feed_items.delete().filter_by(**shown))
            _unlist(connection, record, record.addresses)
            forget_batches(connection, one.tenant_id, notice_ids, now if record.finished else now + IN_FLIGHT)


def _unpin(stores: Stores, record: Record) -> None:
    one = record.notification
    for file in one.request.envelope.files if one.request.envelope else ():
        stores.blobs.unpin(one.tenant_id, file.digest, pin=one.id)


def _unlist(connection: Connection, record: Record, addresses: Sequence[str]) -> None:
    one = record.notification
    listed = addressed.delete().filter_by(tenant_id=one.tenant_id, notification_id=one.id)
    connection.execute(listed.where(addressed.c.address.in_(addresses)))


def _is_shared(case: Case, record: Record) -> bool:
    """An email with other recipients as well."""
    mail = record.notification.request.envelope
    everyone = (
        {parse_named_address(one).address for one in (*mail.to, *mail.cc, *mail.bcc)} if mail else set()
    )
    return record.notification.user_id not in case.subject.user_ids and bool(
        everyone - {*case.subject.emails}
    )

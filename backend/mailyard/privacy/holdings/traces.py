"""What sending leaves behind, whichever product sent: copies, reports, events, suppressions and the log."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import json
from sqlalchemy import or_, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.tables import invitations, memberships, users
from mailyard.clock import Clock
from mailyard.deliverability.feedback.bounces import REST_TOPIC
from mailyard.deliverability.feedback.tables import evidence
from mailyard.deliverability.insight.tables import rollups
from mailyard.delivery.chores import IN_FLIGHT, Chores, forget_batches
from mailyard.delivery.marketing_cap.tables import bookings
from mailyard.delivery.tables import captured, letters
from mailyard.events.posts import Posts
from mailyard.events.tables import endpoints, posts
from mailyard.mail.addresses import readable
from mailyard.notifications.people.opt_outs import USER, address_key
from mailyard.privacy.case import AnyRow, Case, Records, Wait, pages, read
from mailyard.privacy.holdings.notifications import ERASED
from mailyard.privacy.opt_outs import HashedSuppressions
from mailyard.privacy.subjects import Subject
from mailyard.providers.model import Channel
from mailyard.reports.tables import deeds
from mailyard.stores.adapters import Stores
from mailyard.stores.ledger.deliveries import OPEN
from mailyard.stores.ledger.erased import unnamed
from mailyard.stores.ledger.suppressions import EMAIL
from mailyard.stores.timers import timers

_MOST_REMOVALS = 1000


@dataclass(frozen=True, eq=False)
class Traces:
    stores: Stores
    suppressions: HashedSuppressions
    posts: Posts
    chores: Chores
    audit: AuditLog
    clock: Clock

    def opt_outs(self, case: Case) -> Records:
        for channel, key in _ledger_keys(case.subject):
            entries = self.suppressions.find(case.tenant_id, channel, [key]).get(key, [])
            lifted = self.suppressions.removals(case.tenant_id, channel, address=key, limit=_MOST_REMOVALS)
            yield from ({"channel": channel, "entry": one} for one in entries)
            yield from (
                {"channel": channel, "entry": one.suppression, "lifted_at": one.removed_at} for one in lifted
            )

    def feedback(self, case: Case) -> Records:
        query = select(*(evidence.c[name] for name in ("address", "at", "kind", "cause", "status", "reply")))
        theirs = query.filter_by(tenant_id=case.tenant_id).where(evidence.c.address.in_(case.subject.emails))
        return read(self.stores.database, theirs)

    def letters(self, case: Case) -> Records:
        return (row._asdict() for row in self._letters(case))

    def events(self, case: Case) -> Records:
        return (json.decode(row.body) for _, rows in self._posts(case) for row in rows)

    def audit_entries(self, case: Case) -> Records:
        """Without whoever else did it to them, or had it done by them."""
        for address in case.subject.addresses:
            yield from (
                {"at": one.at, "action": one.action} for one in self.audit.about(case.tenant_id, address)
            )

    def shield_opt_outs(self, case: Case) -> None:
        for channel, key in _ledger_keys(case.subject):
            self.suppressions.shield(case.tenant_id, channel, key)

    def hide_opt_outs(self, case: Case) -> None:
        for channel, key in _ledger_keys(case.subject):
            self.suppressions.hide(case.tenant_id, channel, key)

    def erase_letters(self, case: Case) -> None:
        for row in self._letters(case):
            entries = self.stores.deliveries.read(row.id).values()
            is_open = not entries or any(one.state in OPEN for one in entries)
            if is_open:
                self.stores.deliveries.decide(row.id, dict.fromkeys(case.subject.emails, ERASED))
            with self.stores.database.write() as connection:
                connection.execute(letters.delete().filter_by(id=row.id))
                forget_batches(connection, case.tenant_id, [row.id], self.clock() + IN_FLIGHT * is_open)

    def erase_ledger(self, case: Case) -> None:
        self.chores.finish(case.tenant_id)
        if self.chores.are_left(case.tenant_id):
            raise Wait("messages that were being handed over")

    def erase_copies(self, case: Case) -> None:
        query = select(captured.c.id, captured.c.recipient, captured.c.raw).filter_by(
            tenant_id=case.tenant_id
        )
        for rows in pages(self.stores.database, query, captured.c.id, case.checkpoint, size=20):
            heads = {
                row.id: row.recipient.encode() + b" " + row.raw.partition(b"\r\n\r\n")[0] for row in rows
            }
            if ids := [one for one, head in heads.items() if case.subject.is_in(head)]:
                with self.stores.database.write() as connection:
                    connection.execute(captured.delete().where(captured.c.id.in_(ids)))

    def erase_reports(self, case: Case) -> None:
        """The totals stay. A rollup quotes one reply for each cause, which may have been about them."""
        database, emails = self.stores.database, case.subject.emails
        for column in (evidence.c.address, deeds.c.address, bookings.c.address, invitations.c.email):
            with database.write() as connection:
                connection.execute(
                    column.table.delete().filter_by(tenant_id=case.tenant_id).where(column.in_(emails))
                )
        rests = timers.c.key.in_([f"{case.tenant_id} {email}" for email in emails])
        with database.write() as connection:
            connection.execute(timers.delete().filter_by(topic=REST_TOPIC).where(rests))
        for email in emails:
            words = {email, *map(" ".join, case.subject.names)}
            quoting = select(rollups).filter_by(tenant_id=case.tenant_id)
            quoting = quoting.where(or_(*(rollups.c.reply.icontains(one, autoescape=True) for one in words)))
            for row in read(database, quoting):
                this = rollups.update().filter_by(**{one.name: row[one.name] for one in rollups.primary_key})
                with database.write() as connection:
                    connection.execute(this.values(reply=unnamed(row["reply"], email)))

    def erase_events(self, case: Case) -> None:
        for endpoint_id, rows in self._posts(case):
            self.posts.drop(endpoint_id, [row.id for row in rows])

    def erase_audit(self, case: Case) -> None:
        """A member's entries stay as long as they are one, or an admin could wipe their own trail."""
        members = select(users.c.email).join(memberships).where(memberships.c.tenant_id == case.tenant_id)
        staying = {one["email"] for one in read(self.stores.database, members)}
        for key in {*case.subject.addresses, *case.subject.user_ids} - staying:
            self.audit.erase(case.tenant_id, key)
        for typed in {*case.subject.addresses, *map(readable, case.subject.emails)}:
            self.audit.erase_look_ups(case.tenant_id, typed)

    def _letters(self, case: Case) -> Iterator[AnyRow]:
        query = select(*(letters.c[name] for name in ("id", "recipient", "created_at", "subject", "text")))
        for rows in pages(
            self.stores.database, query.filter_by(tenant_id=case.tenant_id), letters.c.id, case.checkpoint
        ):
            yield from (row for row in rows if case.subject.is_in(row.recipient))

    def _posts(self, case: Case) -> Iterator[tuple[str, list[AnyRow]]]:
        def is_theirs(body: str) -> bool:
            return (
                case.subject.is_in(body) or json.decode(body)["data"].get("user_id") in case.subject.user_ids
            )

        for endpoint in read(
            self.stores.database, select(endpoints.c.id).filter_by(tenant_id=case.tenant_id)
        ):
            query = select(posts.c.id, posts.c.body).filter_by(endpoint_id=endpoint["id"])
            for rows in pages(self.stores.database, query, posts.c.id, case.checkpoint, size=1000):
                if theirs := [row for row in rows if is_theirs(row.body)]:
                    yield endpoint["id"], theirs


def _ledger_keys(subject: Subject) -> list[tuple[str, str]]:
    """Each channel and key that a suppression of theirs can lie under."""
    return [
        *((EMAIL, email) for email in subject.emails),
        *((Channel.SMS.value, phone) for phone in subject.phones),
        *((USER, key) for key in (*subject.user_ids, *map(address_key, subject.emails))),
    ]

"""The messages of campaigns and sequences, notifications, and single letters."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import Select, literal, select

from mailyard.accounts.system_mail import SYSTEM, system_letters
from mailyard.campaigns.recipients import Recipients
from mailyard.campaigns.runs import Runs
from mailyard.campaigns.tables import runs
from mailyard.console.messages.model import Product, Sighting, step_of
from mailyard.delivery.tables import letters
from mailyard.errors import NotFound
from mailyard.mail.addresses import parse_named_address
from mailyard.notifications.history.history import History
from mailyard.notifications.history.reports import Step, trace
from mailyard.notifications.history.search import Query
from mailyard.notifications.history.standings import Standing, Summary
from mailyard.notifications.tables import notices, notifications
from mailyard.paging import Paging
from mailyard.reports.timeline import enrolments
from mailyard.sequences.people import Enrolled
from mailyard.stores.database import Database
from mailyard.stores.ledger.deliveries import Deliveries, Delivery

MAX_RUNS = 1000
"""Of a workspace, the newest that are searched for an address."""
MAX_LETTERS = 20_000
"""Of the install, likewise. They have no index by address."""
_LETTERS = select(*letters.c["id", "tenant_id", "sender", "recipient", "created_at"]).order_by(
    letters.c.id.desc()
)
_SYSTEM = select(
    system_letters.c.id, literal(SYSTEM), literal(""), *system_letters.c["recipient", "created_at"]
).order_by(system_letters.c.id.desc())


@dataclass(frozen=True, eq=False)
class CampaignMail:
    database: Database
    runs: Runs
    recipients: Recipients
    enrolled: Enrolled

    def one(self, run_id: str, address: str) -> Iterator[Sighting]:
        with self.database.read() as connection:
            tenant_id = connection.scalar(select(runs.c.tenant_id).filter_by(id=run_id))
        with suppress(NotFound):
            run = self.runs.get(tenant_id or "", run_id)
            recipient = self.recipients.get(run, address)
            delivery = recipient.delivery
            yield Sighting(
                f"{run.id} {address}",
                run.tenant_id,
                Product.CAMPAIGN,
                run.content.sender.address,
                [address],
                delivery.first_attempt_at or run.fired_at,
                delivery.state.value,
                {
                    "Campaign": run.campaign_name,
                    "Campaign ID": run.campaign_id,
                    "Batch": recipient.batch,
                    "Provider’s ID": delivery.provider_id or None,
                },
                lambda: [step_of(event) for event in recipient.timeline],
            )

    def to(self, tenant_id: str, address: str, count: int) -> Iterator[Sighting]:
        fired, _ = self.recipients.runs_with(tenant_id, address, None, count, MAX_RUNS)
        steps = enrolments.run_ids(self.enrolled.of(tenant_id, address))
        for run_id in sorted({*(run_id for _, run_id in fired), *steps}, reverse=True)[:count]:
            yield from self.one(run_id, address)


@dataclass(frozen=True, eq=False)
class NotificationMail:
    database: Database
    deliveries: Deliveries
    history: History

    def one(self, notification_id: str, channel: str = "") -> Iterator[Sighting]:
        """One for each of its channels, unless one is named."""
        with self.database.read() as connection:
            tenant_id = connection.scalar(select(notifications.c.tenant_id).filter_by(id=notification_id))
        with suppress(NotFound):
            summary = self.history.summary(tenant_id or "", notification_id)
            yield from (
                self._sighting(summary, on) for on in summary.standings if channel in ("", on.channel)
            )

    def of_notice(self, notice_id: str) -> Iterator[Sighting]:
        place = select(notices.c.notification_id, notices.c.channel).filter_by(id=notice_id)
        with self.database.read() as connection:
            row = connection.execute(place).first()
        return self.one(*row) if row else iter(())

    def to(self, tenant_id: str, address: str, count: int) -> Iterator[Sighting]:
        for summary in self.history.page(tenant_id, Query(address=address), Paging(count)).items:
            yield from (self._sighting(summary, standing) for standing in summary.standings)

    def _sighting(self, summary: Summary, standing: Standing) -> Sighting:
        notification, notice = summary.notification, standing.digest or standing.notice
        envelope = notification.request.envelope if standing.channel == "email" else None
        entries = self.deliveries.read(notice.id).values() if notice else ()
        return Sighting(
            f"{notification.id} {standing.channel}",
            notification.tenant_id,
            Product.NOTIFICATION,
            parse_named_address(envelope.sender).address if envelope else "",
            notice.addresses if notice else (),
            notification.created_at,
            standing.state.value,
            {
                "Notification ID": notification.id,
                "Delivery ID": notice.id if notice else None,
                "Provider’s ID": ", ".join(sorted({one.provider_id for one in entries} - {""})) or None,
            },
            lambda: trace(notification, standing, self.deliveries)[1],
            standing.channel.value,
        )


@dataclass(frozen=True, eq=False)
class LetterMail:
    """The workspaces' letters, and the install's own."""

    database: Database
    deliveries: Deliveries

    def one(self, letter_id: str) -> Sequence[Sighting]:
        return self._read(_LETTERS.filter_by(id=letter_id)) or self._read(_SYSTEM.filter_by(id=letter_id))

    def to(self, tenant_id: str | None, address: str, count: int) -> Sequence[Sighting]:
        """In all workspaces, unless one is named."""
        newest = select(letters.c.id).order_by(letters.c.id.desc()).limit(MAX_LETTERS)
        recipient = letters.c.recipient
        theirs = (recipient == address) | recipient.endswith(f"<{address}>", autoescape=True)
        query = _LETTERS.where(letters.c.id.in_(newest), theirs).limit(count)
        if tenant_id:
            return self._read(query.filter_by(tenant_id=tenant_id))
        return self._read(query) + self._read(_SYSTEM.filter_by(recipient=address).limit(count))

    def _read(self, query: Select[*tuple[Any, ...]]) -> list[Sighting]:
        with self.database.read() as connection:
            rows = connection.execute(query).all()
        entries, found = self.deliveries.read_many([row.id for row in rows]), []
        for letter_id, tenant_id, sender, recipient, at in rows:
            to = parse_named_address(recipient).address
            delivery = entries[letter_id].get(to) or Delivery(to)
            found.append(
                Sighting(
                    letter_id,
                    tenant_id,
                    Product.LETTER,
                    sender and parse_named_address(sender).address,
                    [to],
                    at,
                    delivery.state.value,
                    {"ID": letter_id, "Provider’s ID": delivery.provider_id or None},
                    partial(self._timeline, letter_id, to, Step(at, "accepted")),
                )
            )
        return found

    def _timeline(self, letter_id: str, to: str, first: Step) -> list[Step]:
        return [first, *map(step_of, self.deliveries.timeline(letter_id, to))]

"""What follows from a report that is tied to its delivery.

The steps in other ports come first, and each is safe to repeat. The commit that keeps the evidence comes
last, and after it a repeat changes nothing: not even for an address that its owner has let through again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from msgspec import structs

from mailyard.audience import moves
from mailyard.campaigns.guard import RunGuard
from mailyard.campaigns.links import Addressee
from mailyard.campaigns.tables import lock_tenant
from mailyard.campaigns.unsubscribes import Unsubscribes
from mailyard.clock import Clock
from mailyard.deliverability.feedback.bounces import RECIPIENTS_OWN, Bounces
from mailyard.deliverability.feedback.doubts import Doubts
from mailyard.deliverability.feedback.evidence import Evidence, quoted
from mailyard.deliverability.feedback.facts import Fact, Observer
from mailyard.deliverability.feedback.ties import Tie
from mailyard.delivery.events import Announcer, EventType, TenantEvent
from mailyard.mail.feedback.model import Cause, Diagnosis, Finding, Kind, Report
from mailyard.stores.adapters import Stores
from mailyard.stores.ledger.deliveries import Event
from mailyard.stores.ledger.erased import is_alias
from mailyard.stores.ledger.suppressions import EMAIL, MARKETING, Reason, Suppression

_NOTED = {
    Kind.BOUNCE: "bounced",
    Kind.DELAYED: "delayed",
    Kind.DELIVERED: "delivered",
    Kind.COMPLAINT: "complained",
    Kind.AUTO_REPLY: "auto_replied",
}
_ANNOUNCED = {
    Kind.BOUNCE: EventType.BOUNCED,
    Kind.DELIVERED: EventType.DELIVERED,
    Kind.COMPLAINT: EventType.COMPLAINED,
    Kind.UNSUBSCRIBE: EventType.UNSUBSCRIBED,
}
_GUARDED = {Kind.BOUNCE: Reason.BOUNCED, Kind.COMPLAINT: Reason.COMPLAINED}


@dataclass(frozen=True, slots=True)
class Word:
    """A report, and the delivery that it is about."""

    tie: Tie
    report: Report
    source: str
    """`mail`, `junk`, or a provider's name."""
    received_at: datetime
    original: bytes = b""

    @property
    def kind(self) -> Kind:
        return self.report.kind

    @property
    def finding(self) -> Finding:
        """Of the address that we wrote to. It is not to blame for a mailbox that it passes mail on to."""
        findings = self.report.findings or (Finding(""),)
        if own := [one for one in findings if _is_about(one, self.tie.address)]:
            return next((one for one in own if one.address.lower() == self.tie.address), own[0])
        diagnosis = findings[0].diagnosis
        if diagnosis and (diagnosis.dead or diagnosis.cause in RECIPIENTS_OWN):
            return structs.replace(findings[0], diagnosis=Diagnosis(Cause.FORWARDED, diagnosis.status))
        return findings[0]

    @property
    def name(self) -> str:
        """A bounce that proves the address dead is news, even after one that did not."""
        diagnosis = self.finding.diagnosis
        return "dead" if self.kind is Kind.BOUNCE and diagnosis and diagnosis.dead else self.kind.value

    def fact(self) -> Fact:
        origin, finding = self.tie.origin, self.finding
        diagnosis = finding.diagnosis or Diagnosis(Cause.UNKNOWN)
        return Fact(
            origin,
            self.tie.address,
            self.received_at,
            self.kind,
            "" if origin.sensitive or is_alias(self.tie.address) else quoted(finding.reply),
            diagnosis if self.kind in (Kind.BOUNCE, Kind.DELAYED) else None,
            late=True,
        )


def _is_about(finding: Finding, address: str) -> bool:
    """A server may drop a +tag, or name the mailbox by a host inside its domain."""
    if not (tried := (finding.forwarded_to or finding.address).lower()):
        return True
    (name, _, domain), (our_name, _, ours) = tried.rpartition("@"), address.rpartition("@")
    related = f".{domain}".endswith(f".{ours}") or ours.endswith(f".{domain}")
    return related and name.partition("+")[0] == our_name.partition("+")[0]


class Consequences:
    def __init__(
        self,
        stores: Stores,
        evidence: Evidence,
        bounces: Bounces,
        doubts: Doubts,
        unsubscribes: Unsubscribes,
        guard: RunGuard,
        events: Announcer,
        observers: Sequence[Observer],
        clock: Clock,
    ) -> None:
        self._stores = stores
        self._evidence = evidence
        self._bounces = bounces
        self._doubts = doubts
        self._unsubscribes = unsubscribes
        self._guard = guard
        self._events = events
        self._observers = observers
        self._clock = clock

    def draw(self, words: Sequence[Word]) -> None:
        news = [(word, word.fact()) for word in words if self._is_news(word)]
        if not news:
            return
        self._bounces.suppress([fact for _, fact in news])
        for word, fact in news:
            delivery = self._stores.deliveries.find(fact.origin.batch, fact.recipient)
            fact.sent_at = delivery.updated_at if delivery else None
            self._doubts.resolve(fact.origin, fact.recipient)
            self._opt_out(word, fact)
            self._note(word, fact)
            self._announce(word, fact)
        database = self._stores.database
        with database.write() as connection:
            for tenant_id in sorted({fact.origin.tenant_id for word, fact in news if word.kind in _GUARDED}):
                lock_tenant(database, connection, tenant_id)
            kept = []
            for word, fact in news:
                if self._evidence.keep(connection, fact, word.name, word.source, word.original):
                    if not (word.kind is Kind.BOUNCE and self._evidence.bounced_twice(connection, fact)):
                        kept.append(fact)
                    if fact.origin.run_id and word.kind in _GUARDED:
                        self._guard.count(
                            connection, fact.origin.run_id, _GUARDED[word.kind], [fact.recipient]
                        )
            for observe in self._observers:
                observe(connection, kept)

    def _is_news(self, word: Word) -> bool:
        """Someone who was let through again and asks again by mail must be heard again."""
        if word.kind is Kind.UNSUBSCRIBE and not word.report.id:
            return True
        return word.name not in self._evidence.names(word.tie.origin.batch, word.tie.address)

    def _opt_out(self, word: Word, fact: Fact) -> None:
        origin = fact.origin
        if word.kind is Kind.UNSUBSCRIBE and origin.run_id:
            by_mail = word.source == "mail"
            how = "Unsubscribe address" if by_mail else f"Unsubscribe link of {word.source}"
            addressee = Addressee(origin.tenant_id, origin.run_id, fact.recipient)
            self._unsubscribes.remove(addressee, how, everything=not by_mail)
        elif word.kind in (Kind.UNSUBSCRIBE, Kind.COMPLAINT):
            reason = Reason.COMPLAINED if word.kind is Kind.COMPLAINT else Reason.UNSUBSCRIBED
            source = "Moved to Junk" if word.source == "junk" else f"Reported by {word.source}"
            addresses = moves.with_present(self._stores.database, origin.tenant_id, fact.recipient)
            entries = [Suppression(one, MARKETING, reason, self._clock(), source) for one in addresses]
            self._stores.suppressions.add(origin.tenant_id, EMAIL, entries)

    def _note(self, word: Word, fact: Fact) -> None:
        deliveries, batch = self._stores.deliveries, fact.origin.batch
        if kind := _NOTED.get(word.kind):
            noted = {(one.kind, one.detail) for one in deliveries.timeline(batch, fact.recipient)}
            if (kind, fact.reply) not in noted:
                deliveries.note(batch, fact.recipient, Event(fact.at, kind, fact.reply))

    def _announce(self, word: Word, fact: Fact) -> None:
        origin, kind = fact.origin, _ANNOUNCED.get(word.kind)
        told_already = word.kind is Kind.UNSUBSCRIBE and origin.run_id
        if kind and origin.ids and not told_already:
            data = {**origin.ids, "channel": EMAIL, "address": fact.recipient, "reply": fact.reply or None}
            if word.kind in (Kind.COMPLAINT, Kind.UNSUBSCRIBE):
                data["scope"] = MARKETING
            key = f"{origin.batch} {fact.recipient} late {word.kind}"
            self._events.announce(origin.tenant_id, [TenantEvent(key, kind, fact.at, data)])

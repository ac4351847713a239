"""Mailboxes' mail. The mail store has no index across mailboxes, so each question names one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from mailyard.console.messages.model import Product, Sighting, step_of
from mailyard.mail.authentication.results import Authentication
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.model import Mailbox
from mailyard.mailboxes.screening.quarantine import Quarantine, State
from mailyard.mailboxes.search.words import address_word
from mailyard.mailboxes.sending.model import Stage
from mailyard.mailboxes.sending.outgoing import Outgoing, Records
from mailyard.mailboxes.sending.tables import outgoing
from mailyard.mailboxes.summaries import thread_key
from mailyard.notifications.history.reports import Step
from mailyard.stores.adapters import Stores
from mailyard.stores.mailboxes.records import StoredMessage
from mailyard.stores.search import Field, Phrase, Term

MAX_OUTGOING = 200
"""Of a workspace, the newest whose envelopes are searched. They also hold Bcc, and outlast a Sent copy."""
_PEOPLE = (Field.SENDER, Field.TO, Field.CC)
_WORST_FIRST = ("failed", "unknown", "deferred", "sending", "queued", "suppressed", "cancelled", "sent")


@dataclass(frozen=True, eq=False)
class HostedMail:
    stores: Stores
    directory: Directory
    records: Records
    quarantine: Quarantine

    def sent(self, outgoing_id: str) -> Sequence[Sighting]:
        return [self._outgoing(one) for one in self.records.where(outgoing.c.id == outgoing_id)]

    def sent_to(self, tenant_id: str, address: str, count: int) -> Sequence[Sighting]:
        lately = self.records.newest(tenant_id, MAX_OUTGOING)
        theirs = [one for one in lately if address in (one.sender.address, *one.recipients)]
        return [self._outgoing(one) for one in theirs[:count]]

    def one(self, mailbox_id: str, message_id: str) -> Sequence[Sighting]:
        mailbox = self.directory.find(mailbox_id)
        return self.with_id(mailbox, message_id) if mailbox else []

    def with_id(self, mailbox: Mailbox, message_id: str) -> Sequence[Sighting]:
        return self._sightings(mailbox, [message_id])

    def with_message_id(self, mailbox: Mailbox, header: str) -> Sequence[Sighting]:
        """Threading already keeps a digest of each Message-ID."""
        key, mail = thread_key(header), self.stores.mail
        if not (links := mail.links(mailbox.id, [key])):
            return []
        thread = mail.threads(mailbox.id, [links[key]]).get(links[key], [])
        return self._sightings(mailbox, [one.id for one in thread if one.summary.thread_keys[:1] == (key,)])

    def with_address(self, mailbox: Mailbox, address: str, count: int) -> Sequence[Sighting]:
        """As far as the search index has come."""
        query = [[Term(Phrase(address_word(address), _PEOPLE))]]
        hits = self.stores.search.find(mailbox.id, query, None, count)
        return self._sightings(mailbox, [message_id for _, message_id in hits]) if hits else []

    def quarantined(self, item_id: str) -> Iterator[Sighting]:
        if item := self.quarantine.find(item_id):
            arrival = item.arrival
            steps = [
                Step(arrival.received_at, "quarantined" if item.state is State.HELD else item.state.value)
            ]
            yield Sighting(
                item.id,
                arrival.tenant_id,
                Product.INCOMING,
                arrival.mail_from,
                [arrival.recipient],
                arrival.received_at,
                steps[0].kind,
                {"ID": item.id, "Authentication": _checks(arrival.authentication)},
                steps.copy,
            )

    def _sightings(self, mailbox: Mailbox, ids: Sequence[str]) -> list[Sighting]:
        """A writer's own copy stands for the message that left. A draft is no one's business."""
        sent = {one.message_id: one for one in self.records.behind(mailbox.id, ids)}
        stored = self.stores.mail.messages(mailbox.id, [one for one in ids if one not in sent]).values()
        return [
            *map(self._outgoing, sent.values()),
            *(self._incoming(mailbox, one) for one in stored if not one.is_draft),
        ]

    def _incoming(self, mailbox: Mailbox, message: StoredMessage) -> Sighting:
        notes, sender = message.notes, message.summary.sender

        def timeline() -> list[Step]:
            folder = self.stores.mail.state(mailbox.id).folder(message.folder_id)
            place = folder.role.capitalize() if folder and folder.role else "a folder of its owner’s"
            how = "received" if notes.delivered_to else "imported" if notes.import_id else "stored"
            return [Step(message.received_at, how, f"It is in {place} now.")]

        return Sighting(
            f"{mailbox.id} {message.id}",
            mailbox.tenant_id,
            Product.INCOMING,
            sender.address if sender else "",
            [notes.delivered_to or mailbox.address],
            message.received_at,
            "filed",
            {
                "ID": message.id,
                "Mailbox": mailbox.address,
                "Size": f"{message.source.size:,} bytes",
                "Authentication": _checks(notes.authentication),
            },
            timeline,
        )

    def _outgoing(self, message: Outgoing) -> Sighting:
        """With several recipients, its state is that of the one who fared worst."""
        state, entries = message.stage.value, self.stores.deliveries.read(message.id)
        if message.stage is Stage.RELEASED:
            states = [entries[to].state.value if to in entries else "queued" for to in message.recipients]
            state = min(states, key=_WORST_FIRST.index, default="sent")
        return Sighting(
            message.id,
            message.tenant_id,
            Product.OUTGOING,
            message.sender.address,
            message.recipients,
            message.created_at,
            state,
            {
                "ID": message.message_id,
                "Batch": message.id,
                "Provider’s ID": ", ".join(sorted({one.provider_id for one in entries.values()} - {""}))
                or None,
            },
            partial(self._journey, message),
        )

    def _journey(self, message: Outgoing) -> list[Step]:
        steps = [Step(message.created_at, "accepted")]
        if message.released_at:
            steps.append(Step(message.released_at, "released"))
        else:
            steps.append(Step(message.alerted_at or message.created_at, message.stage.value, message.reason))
        for to in message.recipients:
            steps += [step_of(event, to) for event in self.stores.deliveries.timeline(message.id, to)]
        return sorted(steps, key=lambda step: step.at)


def _checks(found: Authentication | None) -> str | None:
    if found is None:
        return None
    dkim = "/".join(one.result for one in found.dkim) or "none"
    return f"SPF {found.spf.result}, DKIM {dkim}, DMARC {found.dmarc.result}"

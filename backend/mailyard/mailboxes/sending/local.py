"""Mail for this install's own mailboxes. It enters by the same door as mail from the MX."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from mailyard.accounts.allowance import Allowance
from mailyard.clock import Clock
from mailyard.delivery.gates import Senders
from mailyard.mail.authentication.header import results_field
from mailyard.mail.authentication.results import Authentication, Dkim, Dmarc, Result, Spf
from mailyard.mail.compose import signed
from mailyard.mail.dkim import Signer
from mailyard.mailboxes.arrivals import Arrival
from mailyard.mailboxes.contents import Contents, new_pin
from mailyard.mailboxes.directory.routes import DeadEnd, Route, Routes
from mailyard.mailboxes.model import Mailbox
from mailyard.mailboxes.reader import Reader
from mailyard.mailboxes.sending.outgoing import Outgoing
from mailyard.stores.adapters import Stores
from mailyard.stores.ledger.deliveries import Decision, State
from mailyard.stores.ledger.suppressions import EMAIL, EVERYTHING

_DELIVERED = Decision(State.SENT, "Delivered to the mailbox.")
_UNKNOWN = Decision(State.FAILED, "550 5.1.1 There is no such mailbox.")
_DISABLED = Decision(State.FAILED, "550 5.2.1 The mailbox is disabled.")
_FULL = Decision(State.FAILED, "552 5.2.2 The mailbox is full.")
_SUPPRESSED = Decision(State.SUPPRESSED, "The address is on the suppression list.")


class LocalPost:
    def __init__(
        self,
        stores: Stores,
        routes: Routes,
        reader: Reader,
        contents: Contents,
        senders: Senders,
        allowance: Allowance,
        host: str,
        clock: Clock,
    ) -> None:
        self._stores = stores
        self._routes = routes
        self._reader = reader
        self._contents = contents
        self._senders = senders
        self._allowance = allowance
        self._host = host
        self._clock = clock

    def sort(self, tenant_id: str, addresses: Sequence[str]) -> tuple[list[str], int]:
        """Those that are not hosted here, and how many lead outside the workspace."""
        remote = self._remote(addresses)
        routes = (self._routes.find(one) for one in addresses if one not in remote)
        neighbours = sum(isinstance(one, Route) and one.mailboxes[0].tenant_id != tenant_id for one in routes)
        return remote, len(remote) + neighbours

    def require_sends(self, tenant_id: str, addresses: Sequence[str]) -> None:
        """Mail between the install's own mailboxes is free."""
        self._allowance.require_sends(tenant_id, len(self._remote(addresses)))

    def deliver(self, message: Outgoing) -> None:
        """To all its local recipients. A repeat makes the same arrivals, which ingest files once."""
        decided = self._stores.deliveries.read(message.id)
        addresses = [one for one in message.recipients if one not in message.remote and one not in decided]
        decisions = self._suppressed(message, addresses)
        by_tenant: dict[str, dict[Mailbox, str]] = defaultdict(dict)
        for address in [one for one in addresses if one not in decisions]:
            route = self._routes.find(address)
            if isinstance(route, DeadEnd):
                decisions[address] = _DISABLED if route is DeadEnd.DISABLED else _UNKNOWN
                continue
            decisions[address] = _FULL
            for mailbox in route.mailboxes:
                if self._has_room(mailbox, message):
                    by_tenant[mailbox.tenant_id].setdefault(mailbox, address)
                    decisions[address] = _DELIVERED
        for tenant_id, recipients in by_tenant.items():
            self._stores.bus.publish(
                [one.message() for one in self._arrivals(message, tenant_id, recipients)]
            )
        self._stores.deliveries.decide(message.id, decisions)

    def tell(self, mailbox: Mailbox, message_id: str, raw: bytes) -> None:
        """A notice of our own, which even a full mailbox takes. The same bytes are filed once."""
        source = replace(self._contents.keep(mailbox, message_id, raw), trace="Return-Path: <>\r\n")
        arrival = Arrival(
            message_id, mailbox.tenant_id, mailbox.id, source, self._clock(), "", mailbox.address, local=True
        )
        self._stores.bus.publish([arrival.message()])

    def _remote(self, addresses: Sequence[str]) -> list[str]:
        hosted = set(filter(self._routes.hosts, {one.rpartition("@")[2] for one in addresses}))
        return [one for one in addresses if one.rpartition("@")[2] not in hosted]

    def _arrivals(
        self, message: Outgoing, tenant_id: str, recipients: Mapping[Mailbox, str]
    ) -> list[Arrival]:
        ids = {mailbox: message.derived_id("msg", mailbox.id) for mailbox in recipients}
        pins = {mailbox: new_pin(mailbox.id, ids[mailbox]) for mailbox in recipients}
        mail_from = "" if message.automatic else message.sender.address
        source, trace, authentication = message.source, f"Return-Path: <{mail_from}>\r\n", None
        is_own = tenant_id == message.tenant_id
        if not is_own:
            found = self._senders.signer(message.tenant_id, message.sender)
            signer = found if isinstance(found, Signer) else None
            raw = signed(b"".join(self._contents.blocks(message.tenant_id, source)), signer)
            first = next(iter(recipients))
            source = self._contents.keep(first, ids[first], raw)
            pins[first], authentication = source.pin, _authentication(message.sender.domain, signer)
            trace += results_field(self._host, authentication)
        self._stores.blobs.pin(tenant_id, source.digest, [one for one in pins.values() if one != source.pin])
        return [
            Arrival(
                ids[mailbox],
                tenant_id,
                mailbox.id,
                replace(source, pin=pins[mailbox], trace=trace),
                self._clock(),
                mail_from,
                address,
                authentication,
                local=is_own,
            )
            for mailbox, address in recipients.items()
        ]

    def _has_room(self, mailbox: Mailbox, message: Outgoing) -> bool:
        """On a repeat, it may be this very message that has filled it."""
        return self._reader.has_room(mailbox, message.source.size) or bool(
            self._reader.find(mailbox, [message.derived_id("msg", mailbox.id)])
        )

    def _suppressed(self, message: Outgoing, addresses: Sequence[str]) -> dict[str, Decision]:
        if not (message.automatic and addresses):
            return {}
        found = self._stores.suppressions.find(message.tenant_id, EMAIL, addresses)
        return {
            address: _SUPPRESSED
            for address, all_ in found.items()
            if any(one.scope == EVERYTHING for one in all_)
        }


def _authentication(domain: str, signer: Signer | None) -> Authentication:
    """No SMTP client was there for SPF to judge. The signature is our own, for a domain that was proved."""
    spf = Spf(Result.NONE, domain)
    if signer is None:
        return Authentication(spf, (), Result.NONE, Dmarc(Result.NONE, domain))
    dkim = Dkim(Result.PASS, signer.domain, signer.selector)
    return Authentication(spf, (dkim,), Result.NONE, Dmarc(Result.PASS, domain, aligned=True))

"""The gates that all email passes."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache

from mailyard.accounts.system_mail import SYSTEM
from mailyard.clock import Clock
from mailyard.delivery.source import Batch, Hold, Verdict
from mailyard.delivery.trails import Trails
from mailyard.domains.domains import Domains, SigningKey
from mailyard.errors import Invalid
from mailyard.mail.addresses import NamedAddress, readable
from mailyard.mail.dkim import Signer
from mailyard.stores.ledger.deliveries import Decision, State
from mailyard.stores.ledger.suppressions import EMAIL, Reason, Suppressions

_TRUST_PROOF_FOR = timedelta(seconds=2)
_ASK_AGAIN = timedelta(seconds=10)
_SUPPRESSED = {
    Reason.MANUAL: "The address is on the suppression list.",
    Reason.UNSUBSCRIBED: "This person has unsubscribed.",
    Reason.BOUNCED: "The address has bounced.",
    Reason.COMPLAINED: "This person has reported mail as spam.",
}
_load_signer = lru_cache(maxsize=256)(SigningKey.signer)


class SuppressionGate:
    """Reads the durable store every time. Nothing here may be cached."""

    def __init__(self, suppressions: Suppressions) -> None:
        self._suppressions = suppressions

    def check(self, batch: Batch, addresses: Sequence[str]) -> Verdict:
        return {
            address: Decision(State.SUPPRESSED, _SUPPRESSED[entry.reason])
            for address, entries in self._suppressions.find(batch.tenant_id, EMAIL, addresses).items()
            for entry in entries
            if batch.is_stopped_by(entry)
        }


class Senders:
    """No mail leaves from a domain that its tenant has not proved, except to the capture outbox."""

    def __init__(self, domains: Domains, trails: Trails, clock: Clock, *, captured: bool) -> None:
        self.trails = trails
        self._domains = domains
        self._clock = clock
        self._captured = captured
        self._proofs: dict[tuple[str, str], datetime] = {}

    def require(self, tenant_id: str, sender: NamedAddress, *, leaving: bool = False) -> None:
        """Refuse a sender at once whose mail the gate would hold."""
        if not sender.address.isascii():
            raise Invalid("The part of a sender's address before the @-sign must be ASCII.", field="from")
        if not self._may_send(self._domains.signing_key(tenant_id, sender.domain), leaving):
            raise Invalid(_unproved(sender), field="from")

    def check(self, batch: Batch, addresses: Sequence[str]) -> Verdict:
        now, claim = self._clock(), (batch.tenant_id, batch.sender.domain)
        if self._proofs.get(claim, now) <= now:
            if not self._may_send(self._key(*claim)):
                return Hold(_unproved(batch.sender), now + _ASK_AGAIN)
            self._proofs[claim] = now + _TRUST_PROOF_FOR
        return {}

    def signer(self, tenant_id: str, sender: NamedAddress, *, leaving: bool = False) -> Signer | Hold | None:
        """None for captured mail from a domain that has no key. What is `leaving` is never captured."""
        key = self._key(tenant_id, sender.domain)
        if not self._may_send(key, leaving):
            return Hold(_unproved(sender), self._clock() + _ASK_AGAIN)
        return _load_signer(key) if key else None

    def _key(self, tenant_id: str, domain: str) -> SigningKey | None:
        """The operator names the sender of system mail, so it is signed by whoever has proved that domain."""
        holder = self._domains.holder(domain) if tenant_id == SYSTEM else tenant_id
        return self._domains.signing_key(holder, domain) if holder else None

    def _may_send(self, key: SigningKey | None, leaving: bool = False) -> bool:
        return (self._captured and not leaving) or (key is not None and key.verified)


def _unproved(sender: NamedAddress) -> str:
    return f"The domain {readable(sender.domain)} is not verified. Add and verify it under Domains."

"""The door for SMS providers' calls. Nothing changes until the signature has been checked."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import parse_qsl

from mailyard.accounts.audit.log import AuditLog
from mailyard.clock import Clock
from mailyard.delivery.events import Announcer
from mailyard.errors import NotFound
from mailyard.notifications.channels.channels import Channels
from mailyard.notifications.sms.keywords import Keywords
from mailyard.notifications.sms.pauses import Pauses
from mailyard.notifications.sms.receipts import Receipts
from mailyard.notifications.sms.suppressed import SuppressedNumbers
from mailyard.providers.sms import sinch_calls, twilio_calls
from mailyard.providers.sms.gateway import MESSAGE_ID
from mailyard.providers.sms.reports import Call, Keyword, Receipt
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores

_READERS: dict[str, Callable[[Any, Call], Receipt | Keyword | None]] = {
    "twilio": twilio_calls.read,
    "sinch": sinch_calls.read,
}


class Callbacks:
    def __init__(
        self,
        stores: Stores,
        channels: Channels,
        pauses: Pauses,
        events: Announcer,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self.numbers = SuppressedNumbers(stores.suppressions, events, AuditLog(stores.database, clock), clock)
        self._channels = channels
        self._public_url = settings.public_url
        self._keywords = Keywords(stores, events, clock)
        self._receipts = Receipts(stores, pauses, self._keywords, events, clock)

    def urls(self, tenant_id: str) -> list[tuple[str, str]]:
        """Each account's provider, and where it must send incoming texts."""
        accounts = [account for kind in _READERS for account in self._channels.accounts.of(tenant_id, kind)]
        return [(account.kind.label, self._url(account.kind.name, account.id)) for account in accounts]

    def receive(
        self, kind: str, account_id: str, query: str, headers: Mapping[str, str], body: bytes
    ) -> None:
        """Raises NotFound, BadSignature, Invalid or Unavailable."""
        account = self._channels.accounts.find(account_id)
        if account is None or account.kind.name != kind:
            raise NotFound(f"{kind.title()} account")
        url = self._url(kind, account.id) + (f"?{query}" if query else "")
        told = _READERS[kind](account.config, Call(url, headers, body))
        if isinstance(told, Keyword):
            source = f"Replied {'STOP' if told.stop else 'START'} through {account.kind.label}"
            self._keywords.hear(account.tenant_id, told, source)
        elif isinstance(told, Receipt):
            notice_id = told.reference or dict(parse_qsl(query)).get("notice", "")
            if MESSAGE_ID.fullmatch(notice_id):
                self._receipts.take(account.tenant_id, notice_id, told)

    def sweep(self) -> None:
        self._keywords.sweep()
        self._receipts.sweep()

    def _url(self, kind: str, account_id: str) -> str:
        return f"{self._public_url}/webhooks/{kind}/{account_id}"

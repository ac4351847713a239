"""How a notice travels on a channel: what is sent, by which accounts, and what a refusal means."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from mailyard.delivery.providers.kinds import LABELS
from mailyard.delivery.providers.model import Account
from mailyard.notifications.channels.briefing import Briefing
from mailyard.notifications.model import Content, Notice, Notification, Person
from mailyard.providers.model import Pace
from mailyard.providers.outcome import Outcome
from mailyard.stores.ledger.deliveries import Decision, State


class Origin(NamedTuple):
    """Whose reputation an email draws on."""

    tenant_id: str
    domain: str
    source_address: str | None


class Carriage(ABC):
    kin: str | None = None
    """What it shares with the notices that `obstacle` would hold too."""
    pace: Pace | None = None
    """A rate that holds whichever account it goes by."""

    def __init__(self, briefing: Briefing, notification: Notification, notice: Notice) -> None:
        self.desk = briefing.desk
        self.notification = notification
        self.notice = notice
        self.content = notice.content or Content()
        self.secrets = briefing.secrets(notification, notice)
        self.spent: list[Origin] = []
        """One for each email that has left, until the warm-up has counted it."""
        self._briefing = briefing

    @cached_property
    def accounts(self) -> list[Account]:
        return self._briefing.lineup(self.notice.tenant_id, self.notice.channel)

    def group(self, address: str) -> Sequence[Account]:
        """The accounts that can reach it, in order."""
        return self.accounts

    def own_server(self, address: str) -> str:
        """The server of the recipient's own that it goes to, if any. Its troubles are not the account's."""
        return ""

    def far_end(self, address: str, account: Account) -> str:
        """Where its call goes, if the account's calls go to many servers, each of which may hang."""
        return self.own_server(address)

    def person(self, address: str) -> Person:
        """Whose terms decide for this address."""
        return self.notification.request.person

    def obstacle(self) -> str | None:
        """Why it is held, for a cause that the tenant can remove."""
        return None

    def dead_end(self, address: str) -> Decision | None:
        if self.group(address) or self.desk.settings.way_out is None:
            return None
        return Decision(
            State.FAILED, f"There is no provider for {self.label(address)}. Add one under Providers."
        )

    def label(self, address: str) -> str:
        return LABELS[self.notice.channel]

    @abstractmethod
    def payload(self, address: str, account: Account) -> object: ...

    @abstractmethod
    async def keep(self, address: str) -> Outcome:
        """Where it goes with no provider."""

    def tried(self, account: Account, outcome: Outcome) -> None:  # noqa: B027
        """After each call to an account."""

    def refused(self, address: str, outcome: Outcome) -> Outcome:
        """Draw the consequences, before the ledger has the refusal. Safe to repeat."""
        return outcome

    def _capture(self, address: str, recipient: str, raw: bytes) -> Outcome:
        notice, content = self.notice, self.content
        name = f"{notice.id}{notice.addresses.index(address)}"
        subject = content.subject or content.text[:200]
        return self.desk.outbox.keep_call(
            notice.tenant_id, name, notice.channel, recipient, subject, raw, notice.created_at
        )

"""An SES account's set-up checklist. It ends with a bounce from Amazon's mailbox simulator arriving."""

import asyncio
from dataclasses import dataclass

from sqlalchemy import select

from mailyard.deliverability.feedback.evidence import Evidence
from mailyard.delivery.letters import Letters
from mailyard.delivery.providers.model import Account
from mailyard.delivery.providers.providers import Providers
from mailyard.delivery.providers.tables import bounce_tests
from mailyard.delivery.tables import letters
from mailyard.domains.domains import Domains
from mailyard.errors import Conflict, Invalid
from mailyard.ids import new_id
from mailyard.mail.addresses import NamedAddress
from mailyard.mail.feedback.model import Kind
from mailyard.providers.email import ses
from mailyard.providers.email.ses_setup import BOUNCE_SIMULATOR, State, Step, checklist
from mailyard.stores.database import Database
from mailyard.stores.ledger import deliveries

_TEXT = "Amazon's mailbox simulator bounces this message, to show that bounces reach Mailyard."


@dataclass(frozen=True, slots=True)
class BounceTest:
    state: State
    words: str


class SesSetUp:
    def __init__(
        self,
        database: Database,
        providers: Providers,
        domains: Domains,
        letters: Letters,
        evidence: Evidence,
        public_url: str,
    ) -> None:
        self._database = database
        self._providers = providers
        self._domains = domains
        self._letters = letters
        self._evidence = evidence
        self._public_url = public_url

    def domains(self, tenant_id: str) -> list[str]:
        """Only proved ones, since the install's account also knows of other tenants' domains."""
        return [domain.name for domain in self._domains.all(tenant_id) if domain.verified]

    def steps(self, account: Account, domain: str | None) -> list[Step]:
        """It asks SES. With no `domain`, about the first."""
        config, name = self.config(account), self._domain(account, domain)

        async def ask() -> list[Step]:
            async with self._providers.quotas.client(config) as client:
                return await checklist(client, name, self._webhook_url(account))

        return asyncio.run(ask())

    def send_test(self, account: Account, domain: str | None, letter_id: str | None = None) -> None:
        self.config(account)
        sender = NamedAddress(f"bounce-test@{self._domain(account, domain)}")
        letter_id = letter_id or new_id("ltr")
        # The simulator ignores a label. Without one, the first test's bounce would suppress the second.
        to = NamedAddress(BOUNCE_SIMULATOR.replace("@", f"+{letter_id[-12:]}@"))
        self._providers.routes.pin(letter_id, account)
        words = {"subject": "A test bounce", "html": f"<p>{_TEXT}</p>", "text": _TEXT}
        self._letters.send(
            account.tenant_id, sender=sender, to=to, letter_id=letter_id, metered=False, **words
        )
        with self._database.write() as connection:
            row = {"account_id": account.id, "letter_id": letter_id}
            connection.execute(self._database.upsert(bounce_tests), row)

    def test(self, account: Account) -> BounceTest:
        """How the latest stands."""
        latest = select(bounce_tests.c.letter_id).filter_by(account_id=account.id)
        with self._database.read() as connection:  # Its letter goes with the other delivery records.
            letter_id = connection.scalar(select(letters.c.id).where(letters.c.id.in_(latest)))
        if letter_id is None:
            return BounceTest(State.TO_DO, "Send a message to Amazon's mailbox simulator, which bounces it.")
        letter = self._letters.get(account.tenant_id, letter_id)
        pieces = self._evidence.of_delivery(letter_id, letter.to.address)
        if any(piece.kind is Kind.BOUNCE and piece.source == ses.KIND.name for piece in pieces):
            return BounceTest(State.DONE, "The bounce has arrived, so dead addresses will be suppressed.")
        if letter.state is deliveries.State.SENT:
            hint = f"After a minute, check that {self._webhook_url(account)} is subscribed to the topic."
            return BounceTest(State.WAITING, f"SES has the message, and its bounce is still to come. {hint}")
        if letter.finished:
            return BounceTest(State.TO_DO, f"The message was not sent. {letter.reply}")
        return BounceTest(State.WAITING, f"The message waits to be sent. {letter.reply}".strip())

    def config(self, account: Account) -> ses.Config:
        if not (config := self._providers.quotas.config(account)):
            raise Conflict(f"{account.name} is not an account with Amazon SES.")
        return config

    def _domain(self, account: Account, wanted: str | None) -> str:
        if not (verified := self.domains(account.tenant_id)):
            raise Invalid("Add and verify a domain under Domains first.", field="domain")
        if wanted and wanted not in verified:
            raise Invalid("Choose one of your verified domains.", field="domain")
        return wanted or verified[0]

    def _webhook_url(self, account: Account) -> str:
        return account.callback_url(self._public_url) or f"{self._public_url}/webhooks/ses"

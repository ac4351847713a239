"""What an unsubscribe link shows and does."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from mailyard.accounts.tenants import Tenants
from mailyard.audience import moves
from mailyard.audience.lists import Lists, MailingList
from mailyard.campaigns.links import Addressee, UnsubscribeLinks
from mailyard.campaigns.recipients import Recipients
from mailyard.campaigns.runs import Run, Runs
from mailyard.clock import Clock
from mailyard.delivery.events import Announcer, of_suppressions
from mailyard.errors import NotFound
from mailyard.stores.database import Database
from mailyard.stores.ledger.deliveries import Event
from mailyard.stores.ledger.suppressions import EMAIL, MARKETING, Reason, Suppression, Suppressions


@dataclass(frozen=True, slots=True)
class Subscription:
    organisation: str
    address: str
    list_names: list[str]
    left_lists: bool
    left_everything: bool


class Unsubscribes:
    def __init__(
        self,
        database: Database,
        links: UnsubscribeLinks,
        suppressions: Suppressions,
        tenants: Tenants,
        lists: Lists,
        runs: Runs,
        recipients: Recipients,
        events: Announcer,
        clock: Clock,
    ) -> None:
        self.preview_url = links.preview_url
        self._database = database
        self._links = links
        self._suppressions = suppressions
        self._tenants = tenants
        self._lists = lists
        self._runs = runs
        self._recipients = recipients
        self._events = events
        self._clock = clock
        self.observers: list[Callable[[str, str], None]] = []
        """Each is called with (tenant_id, address) once an opt-out is stored, also for a repeat."""

    def look_up(self, token: str) -> Subscription:
        """Changes nothing: link scanners follow links."""
        addressee = self._links.read(token)
        tenant_id, _, address = addressee
        lists = self._lists_of(self._run(addressee))
        entries = self._suppressions.find(tenant_id, EMAIL, [address]).get(address, [])
        scopes = {entry.scope for entry in entries if entry.reason is Reason.UNSUBSCRIBED}
        return Subscription(
            organisation=self._tenants.get(tenant_id).name,
            address=address,
            list_names=[one.name for one in lists],
            left_lists=MARKETING in scopes or (bool(lists) and all(one.id in scopes for one in lists)),
            left_everything=MARKETING in scopes,
        )

    def leave(self, token: str, *, everything: bool = False) -> None:
        """The campaign's lists, or all marketing."""
        self.remove(self._links.read(token), "Unsubscribe link", everything=everything)

    def remove(self, addressee: Addressee, how: str, *, everything: bool = False) -> None:
        """Safe to repeat. It reaches a contact whose address has changed since."""
        now, run = self._clock(), self._run(addressee)
        if run is None and not self._tenants.exists(addressee.tenant_id):
            return  # It sends no more, and nothing must be stored for it.
        list_ids = [one.id for one in self._lists_of(run)]
        scopes = list_ids if list_ids and not everything else [MARKETING]
        source = f"{how} in “{run.campaign_name}”" if run else how
        tenant_id = addressee.tenant_id
        addresses = moves.with_present(self._database, tenant_id, addressee.address)
        entries = [
            Suppression(one, scope, Reason.UNSUBSCRIBED, now, source) for one in addresses for scope in scopes
        ]
        self._suppressions.add(tenant_id, EMAIL, entries)
        for address in addresses:
            for observer in self.observers:
                observer(tenant_id, address)
            self._announce(addressee._replace(address=address), run, scopes)
        if run:
            with suppress(NotFound):
                self._recipients.react(run, addressee.address, Event(now, Reason.UNSUBSCRIBED.value))

    def _announce(self, addressee: Addressee, run: Run | None, scopes: list[str]) -> None:
        tenant_id, run_id, address = addressee
        stored = self._suppressions.find(tenant_id, EMAIL, [address]).get(address, [])
        left = [one for one in stored if one.reason is Reason.UNSUBSCRIBED and one.scope in scopes]
        campaign_id = run.campaign_id if run else None
        told = of_suppressions(EMAIL, left, product="campaign", campaign_id=campaign_id, run_id=run_id)
        self._events.announce(tenant_id, told)

    def _lists_of(self, run: Run | None) -> list[MailingList]:
        """None at all if one was deleted, or if the run is unknown, as after restoring an older backup.
        Leaving a list that is gone would stop nothing, so the link then stops all marketing."""
        if run is None:
            return []
        lists = [one for one in self._lists.all(run.tenant_id) if one.id in run.content.lists_to_leave]
        return lists if len(lists) == len(run.content.lists_to_leave) else []

    def _run(self, addressee: Addressee) -> Run | None:
        try:
            return self._runs.get(addressee.tenant_id, addressee.run_id)
        except NotFound:
            return None

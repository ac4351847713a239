"""The front of this part: users, their terms, and the tenant's categories and caps."""

from collections import defaultdict
from collections.abc import Collection

from mailyard.accounts.audit.log import AuditLog
from mailyard.clock import Clock
from mailyard.delivery.events import Announcer
from mailyard.notifications.model import Person, Priority
from mailyard.notifications.people.caps import Cap, Caps
from mailyard.notifications.people.categories import Categories
from mailyard.notifications.people.choices import Choices
from mailyard.notifications.people.dossier import Dossier
from mailyard.notifications.people.links import Holder, PreferenceLinks
from mailyard.notifications.people.opt_outs import OptOuts
from mailyard.notifications.people.terms import Ask, Terms, judge
from mailyard.notifications.people.users import Users
from mailyard.providers.guard import Guard
from mailyard.providers.model import Channel
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores

__all__ = ["Ask", "Cap", "People", "Terms"]


class People:
    def __init__(
        self, stores: Stores, guard: Guard, events: Announcer, settings: Settings, clock: Clock
    ) -> None:
        self._database = stores.database
        self._suppressions = stores.suppressions
        self._clock = clock
        self.users = Users(stores.database, guard, clock)
        self.opt_outs = OptOuts(stores.suppressions, events, AuditLog(stores.database, clock), clock)
        self.categories = Categories(stores.database)
        self.caps = Caps(stores.database)
        self.choices = Choices(stores, self.users, self.categories, events, clock)
        self.links = PreferenceLinks(stores.vault, settings.public_url)

    def put(self, tenant_id: str, person: Person) -> Person:
        """Store a user. Gives them in normal form."""
        return self.users.put(tenant_id, person).person

    def find(self, tenant_id: str, user_ids: Collection[str]) -> dict[str, Person]:
        return self.users.find(tenant_id, user_ids)

    def checked(self, person: Person) -> Person:
        """In normal form. Raises Invalid, with the field at fault."""
        return self.users.checked(person)

    def terms(
        self, tenant_id: str, person: Person, channel: Channel, category: str | None, priority: Priority
    ) -> Terms:
        ask = Ask(tenant_id, person, channel, category, priority)
        return self.terms_of([ask])[ask]

    def terms_of(self, asks: Collection[Ask]) -> dict[Ask, Terms]:
        """Read from the durable stores each time. The router asks, and the lane again before it sends."""
        by_tenant, terms = defaultdict(list), dict[Ask, Terms]()
        for ask in asks:
            by_tenant[ask.tenant_id].append(ask)
        for tenant_id, theirs in by_tenant.items():
            dossier, now = Dossier(self._database, self._suppressions, tenant_id, theirs), self._clock()
            terms |= {ask: judge(dossier.case(ask), now) for ask in theirs}
        return terms

    def refusal(self, tenant_id: str, person: Person, channel: Channel) -> str | None:
        """Why nothing at all may reach the person on this channel."""
        return self.terms(tenant_id, person, channel, None, Priority.CRITICAL).consent.refusal

    def preferences_url(self, tenant_id: str, person: Person, category: str | None) -> str | None:
        """The hosted page. A one-click POST to it leaves the category, if that is marketing.

        None for a recipient with neither an id nor an email address, under which a choice could be kept.
        """
        if not (person.id or person.email):
            return None
        return self.links.url(Holder(tenant_id, person.id or "", person.email or "", category or ""))

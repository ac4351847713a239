"""What the hosted preference page shows and changes: marketing, and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mailyard.audience.lists import Lists, MailingList
from mailyard.audience.views import view
from mailyard.clock import Clock
from mailyard.delivery.events import Announcer, EventType, TenantEvent
from mailyard.notifications.people.categories import Categories
from mailyard.notifications.people.links import Holder
from mailyard.notifications.people.opt_outs import USER, address_key, category_scope
from mailyard.notifications.people.users import User, Users
from mailyard.stores.adapters import Stores
from mailyard.stores.ledger.erased import ERASED_SOURCE
from mailyard.stores.ledger.suppressions import EMAIL, EVERYTHING, MARKETING, Reason, Removal, Suppression

ALL_MARKETING = "everything"
MAILING = "mailing"
"""The lists of a campaign, which its link leaves together."""
_SOURCE = "Preference page"


class _Place(NamedTuple):
    """Where in the ledger a choice is kept."""

    channel: str
    key: str
    scope: str


@dataclass(frozen=True, slots=True)
class Topic:
    key: str
    label: str
    left: bool
    """By the person's own choice, which they can take back."""
    locked: bool
    """It is off for a reason that the page cannot change."""
    places: Sequence[_Place] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Sheet:
    """One person's choices."""

    holder: Holder
    topics: list[Topic]
    everything: Topic
    blocked: bool
    """By a bounce, a complaint or the sender, the address gets no marketing whatever is chosen."""

    def topic(self, key: str) -> Topic | None:
        return next((one for one in (*self.topics, self.everything) if one.key == key), None)

    @property
    def own(self) -> Topic | None:
        """The category of the message that held the link, if it is marketing."""
        return self.topic(category_scope(self.holder.category))


class Choices:
    def __init__(
        self, stores: Stores, users: Users, categories: Categories, events: Announcer, clock: Clock
    ) -> None:
        self._database = stores.database
        self._suppressions = stores.suppressions
        self._lists = Lists(stores.database, stores.jobs, clock)
        self._users = users
        self._categories = categories
        self._events = events
        self._clock = clock

    def sheet(self, holder: Holder, mailing: Sequence[str] | None = None) -> Sheet:
        """A campaign's link gives the ids of its lists as `mailing`. Any other shows those of the address."""
        tenant_id, users = holder.tenant_id, self._users_of(holder)
        emails = sorted({one for one in (holder.email, *(user.person.email for user in users)) if one})
        ids = {one for one in (holder.user_id, *(user.id for user in users)) if one}
        keys = [*ids, *map(address_key, emails)]
        held = self._held(tenant_id, EMAIL, emails) + self._held(tenant_id, USER, keys)
        left = {place for place, entry in held if entry.reason is Reason.UNSUBSCRIBED}
        blocked = any(
            entry.reason is not Reason.UNSUBSCRIBED and entry.scope in (EVERYTHING, MARKETING)
            for _, entry in held
        )

        def topic(key: str, label: str, places: list[_Place], *, locked: bool = False) -> Topic:
            return Topic(key, label, not left.isdisjoint(places), locked, places)

        topics = []
        for key, lists in self._list_groups(tenant_id, emails, mailing).items():
            places = [_Place(EMAIL, email, one.id) for email in emails for one in lists]
            topics.append(topic(key, ", ".join(one.name for one in lists), places, locked=blocked))
        for category in self._categories.all(tenant_id):
            if category.marketing:
                scope = category_scope(category.name)
                off = bool(users) and all(
                    one.preferences.categories.get(category.name) is False for one in users
                )
                topics.append(
                    topic(scope, category.label, [_Place(USER, key, scope) for key in keys], locked=off)
                )
        places = [_Place(EMAIL, email, MARKETING) for email in emails]
        places += (_Place(USER, user_id, MARKETING) for user_id in ids)
        return Sheet(holder, topics, topic(ALL_MARKETING, "All marketing", places), blocked)

    def leave(self, holder: Holder, topic: Topic) -> None:
        """A choice made by address is about that address, and leaves its users' other channels alone."""
        tenant_id, now = holder.tenant_id, self._clock()
        places = [
            one
            for one in topic.places
            if holder.user_id or one.key in (holder.email, address_key(holder.email))
        ]
        for channel, key, scope in places:
            self._suppressions.add(
                tenant_id, channel, [Suppression(key, scope, Reason.UNSUBSCRIBED, now, _SOURCE)]
            )
        stored = [entry for _, entry in self._chosen(tenant_id, places)]
        if stored and all(entry.source == ERASED_SOURCE for entry in stored):
            return  # An event would store their address again.
        at = max((entry.created_at for entry in stored), default=now)
        data = {
            "product": "notification",
            "channel": EMAIL if holder.email else None,
            "address": holder.email or None,
            "user_id": holder.user_id or None,
            "scope": MARKETING if topic.key == ALL_MARKETING else topic.key,
            "reply": f"{_SOURCE}: {topic.label}",
        }
        key = f"left {holder.user_id} {holder.email} {topic.key} {at.isoformat()}"
        self._events.announce(tenant_id, [TenantEvent(key, EventType.UNSUBSCRIBED, at, data)])

    def rejoin(self, holder: Holder, topic: Topic) -> None:
        """It lifts an unsubscribe, on record, and never a complaint, a bounce or the sender's block."""
        for place, entry in self._chosen(holder.tenant_id, topic.places):
            removal = Removal(entry, self._clock(), holder.email or holder.user_id, _SOURCE)
            self._suppressions.remove(holder.tenant_id, place.channel, removal)

    def _users_of(self, holder: Holder) -> list[User]:
        if holder.user_id:
            return self._users.having(holder.tenant_id, id=holder.user_id)
        return self._users.having(holder.tenant_id, email=holder.email)

    def _list_groups(
        self, tenant_id: str, emails: Sequence[str], mailing: Sequence[str] | None
    ) -> dict[str, list[MailingList]]:
        lists = {one.id: one for one in self._lists.all(tenant_id)}
        if mailing is not None:
            whole = mailing and all(one in lists for one in mailing)
            return {MAILING: [lists[one] for one in mailing]} if whole else {}
        contacts = view(self._database, self._suppressions, tenant_id, emails, lists)
        return {one.list_id: [lists[one.list_id]] for contact in contacts for one in contact.memberships}

    def _chosen(self, tenant_id: str, places: Sequence[_Place]) -> list[tuple[_Place, Suppression]]:
        return [
            (place, entry)
            for channel in (EMAIL, USER)
            for place, entry in self._held(
                tenant_id, channel, [one.key for one in places if one.channel == channel]
            )
            if place in places and entry.reason is Reason.UNSUBSCRIBED
        ]

    def _held(self, tenant_id: str, channel: str, keys: Sequence[str]) -> list[tuple[_Place, Suppression]]:
        found = self._suppressions.find(tenant_id, channel, keys)
        return [(_Place(channel, key, entry.scope), entry) for key in found for entry in found[key]]

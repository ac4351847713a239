"""What people have said no to. It is kept in the ledger, so it outlives the user.

On the ledger's channel `user`, an entry is under a user's id or an `address_key`. Its scope is a
channel, a `category_scope`, or MARKETING.
"""

from dataclasses import dataclass
from datetime import datetime

from mailyard.accounts.audit.log import AuditLog
from mailyard.audience import fields
from mailyard.audience.suppression_list import MAX_NOTE
from mailyard.clock import Clock
from mailyard.delivery.events import Announcer, EventType, TenantEvent
from mailyard.errors import Invalid, NotFound
from mailyard.notifications.people.users import User
from mailyard.providers.model import Channel
from mailyard.stores.ledger.suppressions import Reason, Removal, Suppression, Suppressions

USER = "user"
CATEGORY = "category:"
_NUMBER = "number:"
"""Notes which number an SMS opt-out also stopped, as the user may have another when it is lifted."""
_LISTED = 100


def address_key(email: str) -> str:
    """No user's id holds a space."""
    return f"email {email}"


def category_scope(name: str) -> str:
    return CATEGORY + name


@dataclass(frozen=True, slots=True)
class OptOut:
    channel: Channel
    created_at: datetime
    source: str
    lifted_at: datetime | None = None
    lifted_by: str | None = None
    note: str | None = None


class OptOuts:
    def __init__(self, suppressions: Suppressions, events: Announcer, audit: AuditLog, clock: Clock) -> None:
        self._suppressions = suppressions
        self._events = events
        self._audit = audit
        self._clock = clock

    def add(self, tenant_id: str, user: User, channel: Channel, source: str = "API") -> OptOut:
        """Safe to repeat. The first time and source stay."""
        now, phone = self._clock(), user.person.phone if channel is Channel.SMS else None
        scopes = [channel.value, _NUMBER + phone] if phone else [channel.value]
        entries = [Suppression(user.id, scope, Reason.UNSUBSCRIBED, now, source) for scope in scopes]
        if self._suppressions.add(tenant_id, USER, entries):
            self._audit.write(tenant_id, "suppression.added", user.id, channel=channel)
        if phone:
            entry = Suppression(phone, _number_scope(user), Reason.UNSUBSCRIBED, now, f"Opt-out of {user.id}")
            self._suppressions.add(tenant_id, channel.value, [entry])
        stored = next(
            (one for one in self.of(tenant_id, user) if one.channel is channel), OptOut(channel, now, source)
        )
        data = {
            "product": "notification",
            "channel": channel.value,
            "address": user.person.email if channel is Channel.EMAIL else phone,
            "user_id": user.id,
            "reply": stored.source,
        }
        key = f"opt-out {user.id} {channel} {stored.created_at.isoformat()}"
        self._events.announce(tenant_id, [TenantEvent(key, EventType.UNSUBSCRIBED, stored.created_at, data)])
        return stored

    def of(self, tenant_id: str, user: User) -> list[OptOut]:
        entries = {entry.scope: entry for entry in self._entries(tenant_id, USER, user.id)}
        return [
            OptOut(one, entries[one].created_at, entries[one].source) for one in Channel if one in entries
        ]

    def lifted(self, tenant_id: str, user: User) -> list[OptOut]:
        """The latest, newest first."""
        return [
            OptOut(
                Channel(entry.scope), entry.created_at, entry.source, one.removed_at, one.removed_by, one.note
            )
            for one in self._suppressions.removals(tenant_id, USER, address=user.id, limit=_LISTED)
            if (entry := one.suppression).scope in tuple(Channel)
        ]

    def lift(self, tenant_id: str, user: User, channel: Channel, *, by: str, note: str) -> None:
        """It is recorded. A STOP from the number stays: only START or the number's own page lifts that."""
        if not (note := fields.line(note, "note", MAX_NOTE)):
            raise Invalid("Say why this user may be reached on this channel again.", field="note")
        entries = {entry.scope: entry for entry in self._entries(tenant_id, USER, user.id)}
        if channel not in entries:
            raise NotFound("opt-out")
        doomed: list[tuple[str, Suppression]] = []
        for scope, entry in entries.items():
            if channel is Channel.SMS and scope.startswith(_NUMBER):
                of_number = self._entries(tenant_id, channel.value, scope.removeprefix(_NUMBER))
                doomed += [(channel.value, one) for one in of_number if one.scope == _number_scope(user)]
                doomed.append((USER, entry))
        # The opt-out itself goes last, so that a lifting that was cut short can be asked for again.
        for book, entry in (*doomed, (USER, entries[channel])):
            self._suppressions.remove(tenant_id, book, Removal(entry, self._clock(), by, note))
        self._audit.write(tenant_id, "suppression.removed", user.id, channel=channel)

    def _entries(self, tenant_id: str, book: str, key: str) -> list[Suppression]:
        return self._suppressions.find(tenant_id, book, [key]).get(key, [])


def _number_scope(user: User) -> str:
    """Apart from a STOP, so that lifting either leaves the other."""
    return f"user:{user.id}"

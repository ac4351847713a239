"""The second half of a double opt-in: what a confirmation link shows and does."""

from collections.abc import Callable
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection, select

from mailyard.audience import profiles
from mailyard.audience.consent_tables import sign_ups
from mailyard.audience.entries import Entry
from mailyard.audience.intake import Intake
from mailyard.audience.lists import list_ids_of
from mailyard.audience.profiles import Profile
from mailyard.clock import Clock
from mailyard.delivery.events import Announcer, EventType, TenantEvent
from mailyard.errors import Conflict, OverLimit
from mailyard.signup.consents import Consents
from mailyard.signup.links import ConfirmLinks
from mailyard.signup.model import SignedUp, SignUp, Status, Visitor
from mailyard.signup.rejoining import Rejoining, in_the_way, is_blocked, left_since
from mailyard.stores.adapters import Stores
from mailyard.stores.ledger.suppressions import EMAIL, Suppression
from mailyard.templates.locales import locale_of

_FULL = "This list cannot take new subscribers just now. Your link stays valid, so please try again later."


class Standing(StrEnum):
    """What a link can do now."""

    READY = "ready"
    CONFIRMED = "confirmed"
    EXPIRED = "expired"
    LEFT_SINCE = "left_since"
    BLOCKED = "blocked"
    NO_LIST = "no_list"


class SignUps:
    def __init__(
        self,
        stores: Stores,
        intake: Intake,
        consents: Consents,
        rejoining: Rejoining,
        links: ConfirmLinks,
        events: Announcer,
        clock: Clock,
    ) -> None:
        self._database = stores.database
        self._suppressions = stores.suppressions
        self._intake = intake
        self._consents = consents
        self._rejoining = rejoining
        self._links = links
        self._events = events
        self._clock = clock
        self.observers: list[Callable[[Connection, SignedUp], None]] = []
        """Each is called once for a sign-up, in the transaction that makes the person a subscriber."""

    def look_up(self, token: str) -> tuple[SignUp, Standing]:
        """Changes nothing: link scanners follow links."""
        sign_up = self._consents.find(self._links.read(token))
        return sign_up, self._standing(sign_up, self._entries(sign_up))

    def confirm(self, token: str, visitor: Visitor) -> tuple[SignUp, Standing]:
        """The opt-out is lifted first. After a crash in between, the link still works and finishes it."""
        sign_up = self._consents.find(self._links.read(token))
        entries = self._entries(sign_up)
        if self._standing(sign_up, entries) is Standing.READY:
            self._rejoining.lift(sign_up, in_the_way(entries, sign_up.terms.lists))
            try:
                with self._database.write() as connection:
                    self._subscribe(connection, sign_up, visitor, self._clock())
            except OverLimit:  # The workspace's plan is no business of the visitor's.
                raise Conflict(_FULL) from None
            self._intake.greet(sign_up.tenant_id, [sign_up.address])
        sign_up, standing = self.look_up(token)
        if standing is Standing.CONFIRMED:
            self._announce(sign_up)
        return sign_up, standing

    def _announce(self, sign_up: SignUp) -> None:
        """One event for each list. A repeat counts once."""
        data = {"product": "form", "channel": EMAIL, "address": sign_up.address}
        ids = {"form_id": sign_up.form_id, "sign_up_id": sign_up.id, "contact_id": sign_up.contact_id}
        with self._database.read() as connection:
            list_ids = _surviving_lists(connection, sign_up)
        kind, at = EventType.SUBSCRIBED, sign_up.confirmed_at or self._clock()
        told = [TenantEvent(f"{sign_up.id} {one}", kind, at, ids | data | {"scope": one}) for one in list_ids]
        self._events.announce(sign_up.tenant_id, told)

    def _entries(self, sign_up: SignUp) -> list[Suppression]:
        return self._suppressions.find(sign_up.tenant_id, EMAIL, [sign_up.address]).get(sign_up.address, [])

    def _standing(self, sign_up: SignUp, entries: list[Suppression]) -> Standing:
        unsubscribes = in_the_way(entries, sign_up.terms.lists)
        if sign_up.status is Status.BLOCKED or is_blocked(entries):
            return Standing.BLOCKED
        if sign_up.status is Status.CONFIRMED:
            return Standing.LEFT_SINCE if unsubscribes else Standing.CONFIRMED
        if sign_up.status is Status.EXPIRED:
            return Standing.EXPIRED
        if left_since(sign_up, unsubscribes):
            return Standing.LEFT_SINCE
        with self._database.read() as connection:
            return Standing.READY if _surviving_lists(connection, sign_up) else Standing.NO_LIST

    def _subscribe(self, connection: Connection, sign_up: SignUp, visitor: Visitor, now: datetime) -> None:
        tenant_id, address, tags = sign_up.tenant_id, sign_up.address, sign_up.terms.tags
        profiles.lock(self._database, connection, tenant_id)
        waiting = sign_ups.c.id == sign_up.id, sign_ups.c.confirmed_at.is_(None)
        list_ids = _surviving_lists(connection, sign_up)
        if not list_ids or not connection.scalar(select(sign_ups.c.id).where(*waiting)):
            return
        entry = _entry(sign_up, visitor, profiles.load(connection, tenant_id, [address]).get(address), now)
        for list_id in list_ids:
            source = f"Double opt-in through the form “{sign_up.form_name}”"
            self._intake.store(connection, tenant_id, list_id, [entry], source)
        contact_id = profiles.load(connection, tenant_id, [address])[address].id
        proof = {"confirmed_at": now, "confirmed_ip": visitor.address, "confirmed_agent": visitor.agent}
        connection.execute(sign_ups.update().where(*waiting).values(contact_id=contact_id, **proof))
        told = SignedUp(tenant_id, sign_up.id, sign_up.form_id, contact_id, address, list_ids, tags, now)
        for observer in self.observers:
            observer(connection, told)


def _entry(sign_up: SignUp, visitor: Visitor, known: Profile | None, now: datetime) -> Entry:
    """A form with no script gives no time zone, so the browser that confirms fills the gaps.

    A browser's language is a guess, and gives way to any that the contact has or that the form asked for.
    """
    details = sign_up.details
    attributes, locale = details.attributes, details.locale or visitor.locale
    had = known.attributes if known and not sign_up.terms.form_locale else {}
    if locale and not locale_of({"attributes": had | attributes}):
        attributes = {"locale": locale} | attributes
    return Entry(
        sign_up.address,
        details.first_name,
        details.last_name,
        details.timezone or visitor.timezone,
        list(sign_up.terms.tags),
        attributes,
        confirmed=True,
        consent_at=now,
        consent_ip=visitor.address,
    )


def _surviving_lists(connection: Connection, sign_up: SignUp) -> tuple[str, ...]:
    existing = set(list_ids_of(connection, sign_up.tenant_id))
    return tuple(one for one in sign_up.terms.lists if one in existing)

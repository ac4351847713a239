"""Who a request is about: every address, number and id that the workspace knows them by."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from msgspec import json
from sqlalchemy import ColumnElement, Connection, select

from mailyard.accounts.names import checked_email
from mailyard.audience import moves, profiles
from mailyard.errors import Invalid
from mailyard.mail.addresses import readable
from mailyard.mailboxes.directory.tables import mailboxes
from mailyard.notifications.model import Person
from mailyard.notifications.people.names import checked_user_id
from mailyard.notifications.people.tables import users
from mailyard.providers.sms.numbers import e164
from mailyard.stores.ledger.erased import BLANK


@dataclass(frozen=True)
class Subject:
    label: str
    """What they were asked for by."""
    emails: tuple[str, ...] = ()
    phones: tuple[str, ...] = ()
    user_ids: tuple[str, ...] = ()
    names: tuple[tuple[str, str], ...] = ()
    """First and last, where both are known."""
    mailbox_ids: tuple[str, ...] = ()

    @property
    def addresses(self) -> tuple[str, ...]:
        return *self.emails, *self.phones

    def overlaps(self, other: "Subject") -> bool:
        return bool({*self.addresses} & {*other.addresses} or {*self.user_ids} & {*other.user_ids})

    def is_in(self, text: str | bytes) -> bool:
        """Whether it holds one of their addresses or numbers, whole. A name is too often another's too."""
        return bool(self._mention.search(text.decode(errors="replace") if isinstance(text, bytes) else text))

    def blanked(self, text: str) -> str:
        """Without their addresses, numbers and full name."""
        text = self._mention.sub(BLANK, text)
        for name in self.names:
            text = re.sub(re.escape(" ".join(name)), BLANK, text, flags=re.IGNORECASE)
        return text

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        spellings = {re.escape(one) for email in self.emails for one in (email, readable(email))}
        patterns = [rf"(?<![\w.+-]){one}(?![\w-]|\.\w)" for one in spellings]
        patterns += [rf"(?<!\w)\+?{phone[1:]}(?!\w)" for phone in self.phones]
        return re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)


def find_subject(
    connection: Connection, tenant_id: str, email: str = "", phone: str = "", user_id: str = ""
) -> Subject:
    """By exactly one of the three. A stranger is a subject too, since mail may have gone to them."""
    email, phone, user_id = email.strip(), phone.strip(), user_id.strip()
    if sum(map(bool, (email, phone, user_id))) != 1:
        raise Invalid("Give one of an email address, a phone number and a user's id.", field="email")
    emails = _with_formers(connection, tenant_id, {checked_email(email)} if email else set())
    phones = {e164(phone)} if phone else set()
    if user_id:
        people = list(_users(connection, tenant_id, users.c.id == checked_user_id(user_id, "user_id")))
    else:
        people = [one for address in (*emails, *phones) for one in _having(connection, tenant_id, address)]
    ids = {one for one in (user_id, *(person.id for person in people)) if one}

    def theirs_alone(address: str) -> bool:
        return all(one.id in ids for one in _having(connection, tenant_id, address))

    phones |= {one.phone for one in people if one.phone and theirs_alone(one.phone)}
    emails |= {one.email for one in people if one.email and theirs_alone(one.email)}
    emails = _with_formers(connection, tenant_id, emails)
    names = {(one.first_name, one.last_name) for one in people}
    names |= {
        (one.first_name, one.last_name) for one in profiles.load(connection, tenant_id, emails).values()
    }
    hosted = select(mailboxes.c.id).filter_by(tenant_id=tenant_id).where(mailboxes.c.address.in_(emails))
    return Subject(
        readable(checked_email(email)) if email else e164(phone) if phone else user_id,
        tuple(sorted(emails)),
        tuple(sorted(phones)),
        tuple(sorted(ids)),
        tuple(sorted(filter(all, names))),
        tuple(connection.scalars(hosted)),
    )


def _with_formers(connection: Connection, tenant_id: str, emails: set[str]) -> set[str]:
    if not emails:
        return emails
    present = set(moves.present(connection, tenant_id, emails).values())
    formers = moves.formers(connection, tenant_id, present) if present else []
    return emails | present | {one.address for one in formers}


def _having(connection: Connection, tenant_id: str, address: str) -> list[Person]:
    likely = users.c.email == address if "@" in address else users.c.search_text.endswith(address)
    return [one for one in _users(connection, tenant_id, likely) if address in (one.email, one.phone)]


def _users(connection: Connection, tenant_id: str, which: ColumnElement[bool]) -> Iterator[Person]:
    for person in connection.scalars(
        select(users.c.person).filter_by(tenant_id=tenant_id).where(which)
    ).all():
        yield json.decode(person, type=Person)

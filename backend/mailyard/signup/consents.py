"""The record of sign-ups. A confirmed one is the proof of consent, and lasts as long as its contact."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import timedelta
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Row, func, select

from mailyard.accounts.names import checked_email
from mailyard.audience.consent_erasure import forget
from mailyard.audience.consent_tables import sign_ups
from mailyard.audience.keyed import as_json
from mailyard.audience.spreadsheet import csv_file
from mailyard.clock import Clock
from mailyard.errors import NotFound
from mailyard.mail.addresses import readable
from mailyard.paging import Page, Paging, every_page
from mailyard.signup.model import LINK_LIFETIME, Details, SignUp, Status, Terms
from mailyard.stores.database import Database

KEEP_UNCONFIRMED = timedelta(days=30)
_BATCH = 500
_HEADER = (
    "email status form lists heading introduction consent email_subject email_text answers timezone locale "
    "requested_at requested_ip requested_agent page confirmed_at confirmed_ip confirmed_agent id"
)


@dataclass(frozen=True, slots=True)
class Tally:
    confirmed: int = 0
    unconfirmed: int = 0
    """Of the last 30 days, whatever the cause."""


@dataclass(frozen=True, slots=True)
class Among:
    form_id: str = ""
    contact_id: str = ""
    email: str = ""
    status: Status | None = None


class Consents:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def find(self, sign_up_id: str) -> SignUp:
        """Whoever's it is."""
        for found in self._newest(1, sign_ups.c.id == sign_up_id):
            return found
        raise NotFound("sign-up")

    def get(self, tenant_id: str, sign_up_id: str) -> SignUp:
        if (found := self.find(sign_up_id)).tenant_id != tenant_id:
            raise NotFound("sign-up")
        return found

    def of(self, tenant_id: str, contact_id: str, limit: int = 50) -> Sequence[SignUp]:
        """The confirmed ones, newest first. They follow a contact to a new address."""
        return self.page(tenant_id, Paging(limit), Among(contact_id=contact_id)).items

    def page(self, tenant_id: str, paging: Paging, among: Among) -> Page[SignUp]:
        """Newest first."""
        conditions = self._conditions(tenant_id, among)
        if after := paging.after:
            conditions.append(sign_ups.c.id < after)
        return paging.page(self._newest(paging.limit + 1, *conditions), lambda one: one.id)

    def tallies(self, form_ids: Sequence[str]) -> dict[str, Tally]:
        counts = select(sign_ups.c.form_id, func.count(sign_ups.c.confirmed_at), func.count())
        with self._database.read() as connection:
            rows = connection.execute(
                counts.where(sign_ups.c.form_id.in_(form_ids)).group_by("form_id")
            ).all()
        return dict.fromkeys(form_ids, Tally()) | {one: Tally(yes, asked - yes) for one, yes, asked in rows}

    def export(self, tenant_id: str, among: Among) -> Iterator[bytes]:
        """Refuses at once, and reads on as the result is consumed."""
        pages = every_page(lambda paging: self.page(tenant_id, paging, among), Paging(_BATCH))
        return csv_file(_HEADER.split(), (map(_cells, some) for some in pages))

    def sweep(self) -> None:
        """Forget those who never confirmed, with the message that they were sent."""
        stale = select(sign_ups.c.id).where(
            sign_ups.c.confirmed_at.is_(None), sign_ups.c.requested_at < self._clock() - KEEP_UNCONFIRMED
        )
        while True:
            with self._database.read() as connection:
                ids = connection.scalars(stale.limit(_BATCH)).all()
            if not ids:
                return
            with self._database.write() as connection:
                forget(connection, ids)

    def _conditions(self, tenant_id: str, among: Among) -> list[ColumnElement[bool]]:
        address = among.email and checked_email(among.email)
        equal = {"form_id": among.form_id, "contact_id": among.contact_id, "address": address}
        conditions = [sign_ups.c.tenant_id == tenant_id]
        conditions += (sign_ups.c[name] == value for name, value in equal.items() if value)
        if among.status:
            asked = sign_ups.c.confirmed_at.is_(None) & ~sign_ups.c.blocked
            fresh = sign_ups.c.requested_at > self._clock() - LINK_LIFETIME
            by_status: dict[Status, ColumnElement[bool]] = {
                Status.CONFIRMED: sign_ups.c.confirmed_at.is_not(None),
                Status.BLOCKED: sign_ups.c.blocked.is_(True),
                Status.UNCONFIRMED: asked & fresh,
                Status.EXPIRED: asked & ~fresh,
            }
            conditions.append(by_status[among.status])
        return conditions

    def _newest(self, limit: int, *conditions: ColumnElement[bool]) -> list[SignUp]:
        query = select(sign_ups).where(*conditions).order_by(sign_ups.c.id.desc()).limit(limit)
        with self._database.read() as connection:
            return [self._sign_up(row) for row in connection.execute(query)]

    def _sign_up(self, row: Row[Any]) -> SignUp:
        if row.confirmed_at or row.blocked:
            status = Status.BLOCKED if row.blocked else Status.CONFIRMED
        else:
            status = (
                Status.UNCONFIRMED if row.requested_at > self._clock() - LINK_LIFETIME else Status.EXPIRED
            )
        details, terms = msgspec.convert(row.details, Details), msgspec.convert(row.terms, Terms)
        values: dict[str, Any] = row._asdict() | {"status": status, "details": details, "terms": terms}
        return SignUp(*(values[one.name] for one in fields(SignUp)))


def _cells(one: SignUp) -> list[str]:
    wording = one.terms.wording
    return [
        readable(one.address),
        one.status,
        one.form_name,
        ", ".join(one.terms.lists.values()),
        wording.heading,
        wording.introduction,
        wording.consent,
        wording.email_subject,
        wording.email_text,
        as_json(dict(one.answers)) if one.answers else "",
        one.details.timezone,
        one.details.locale,
        one.requested_at.isoformat(),
        one.requested_ip,
        one.requested_agent,
        one.page,
        one.confirmed_at.isoformat() if one.confirmed_at else "",
        one.confirmed_ip or "",
        one.confirmed_agent or "",
        one.id,
    ]

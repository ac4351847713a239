"""The capture outbox: the way out of a new install. Mail is kept to be looked at, and goes nowhere."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from sqlalchemy import func, select

from mailyard.accounts.system_mail import SYSTEM
from mailyard.delivery.parcel import Parcel
from mailyard.delivery.tables import captured
from mailyard.delivery.transport import Outcome, Result, Send
from mailyard.errors import NotFound, Refusal, Unavailable
from mailyard.ids import new_id
from mailyard.mail.dkim import Signer
from mailyard.mail.message import Email
from mailyard.paging import Page, Paging
from mailyard.stores.database import Database

KEPT = 10_000
"""Per tenant. A trial with a million contacts must not fill the disk."""
_TRIM_BATCH = 500
_KEPT = "Kept in the capture outbox."
_SUMMARY = select(
    captured.c.id,
    captured.c.sender,
    captured.c.recipient,
    captured.c.subject,
    captured.c.created_at,
    captured.c.channel,
)


@dataclass(frozen=True, slots=True)
class Captured:
    id: str
    sender: str
    recipient: str
    """Or several, with commas between."""
    subject: str
    created_at: datetime
    channel: str


class CaptureOutbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, tenant_id: str, email: Email, raw: bytes) -> None:
        if tenant_id == SYSTEM:  # It stays where it is, sealed, for the operator.
            return
        summary = {"sender": str(email.sender), "recipient": email.to.address, "subject": email.subject}
        row = {"id": new_id("cap"), "tenant_id": tenant_id, "created_at": email.date, "raw": raw, **summary}
        with self._database.write() as connection:
            connection.execute(captured.insert(), row)

    def keep_parcel(self, tenant_id: str, parcel: Parcel, raw: bytes) -> None:
        """Once, however many it goes to."""
        message_id, address = f"cap_{parcel.id.partition('_')[2]}", parcel.recipient
        with self._database.write() as connection:
            self._database.lock(connection, message_id)
            earlier = connection.scalar(select(captured.c.recipient).filter_by(id=message_id))
            if earlier is None:
                summary = {"sender": str(parcel.sender), "recipient": address, "subject": parcel.subject}
                row = {"id": message_id, "tenant_id": tenant_id, "created_at": parcel.date, "raw": raw}
                connection.execute(captured.insert(), row | summary)
            elif address not in earlier.split(", "):
                everyone = f"{earlier}, {address}"
                connection.execute(captured.update().filter_by(id=message_id).values(recipient=everyone))

    def keep_call(
        self, tenant_id: str, name: str, channel: str, recipient: str, subject: str, raw: bytes, at: datetime
    ) -> Outcome:
        """An SMS as its text, or a push or a webhook as JSON. Once for each `name`, which is an id."""
        row = {"id": f"cap_{name.partition('_')[2]}", "tenant_id": tenant_id, "created_at": at, "raw": raw}
        summary = {"channel": channel, "sender": "", "recipient": recipient, "subject": subject}
        with self._database.write() as connection:
            connection.execute(self._database.insert(captured).on_conflict_do_nothing(), row | summary)
        return Outcome(Result.ACCEPTED, _KEPT)

    def page(self, tenant_id: str, paging: Paging, search: str = "") -> Page[Captured]:
        """Newest first. `search` is any part of the recipient's address."""
        query = _SUMMARY.where(captured.c.tenant_id == tenant_id).order_by(captured.c.id.desc())
        if paging.after:
            query = query.where(captured.c.id < paging.after)
        if search := search.strip().lower():
            query = query.where(func.lower(captured.c.recipient).contains(search, autoescape=True))
        with self._database.read() as connection:
            rows = connection.execute(query.limit(paging.limit + 1))
            return paging.page([Captured(*row) for row in rows], lambda message: message.id)

    def get(self, tenant_id: str, message_id: str) -> tuple[Captured, bytes]:
        query = _SUMMARY.add_columns(captured.c.raw)
        with self._database.read() as connection:
            row = connection.execute(
                query.where(captured.c.tenant_id == tenant_id, captured.c.id == message_id)
            ).first()
        if row is None:
            raise NotFound("message")
        return Captured(*row[:-1]), row.raw

    def trim(self, tenant_id: str, keep: int = KEPT) -> None:
        """Drop all but the newest `keep` messages."""
        newest_first = (
            select(captured.c.id).where(captured.c.tenant_id == tenant_id).order_by(captured.c.id.desc())
        )
        while True:
            with self._database.read() as connection:
                old = connection.scalars(newest_first.offset(keep).limit(_TRIM_BATCH)).all()
            if not old:
                return
            with self._database.write() as connection:
                connection.execute(captured.delete().where(captured.c.id.in_(old)))

    def sweep(self) -> None:
        with self._database.read() as connection:
            tenant_ids = connection.scalars(select(captured.c.tenant_id).distinct()).all()
        for tenant_id in tenant_ids:
            self.trim(tenant_id)


class CaptureTransport:
    """It has no connection to keep, so it is its own session."""

    usable = True

    def __init__(self, outbox: CaptureOutbox) -> None:
        self._outbox = outbox

    async def connect(self) -> "CaptureTransport":
        return self

    def prepare(self, tenant_id: str, email: Email | Parcel, signer: Signer | None) -> Send:
        if isinstance(email, Parcel):
            return partial(self._keep_parcel, tenant_id, email, signer)
        return partial(self._keep, tenant_id, email, email.to_bytes(signer))

    async def _keep(self, tenant_id: str, email: Email, raw: bytes) -> Outcome:
        try:
            await asyncio.to_thread(self._outbox.keep, tenant_id, email, raw)
        except Unavailable as error:
            return Outcome(Result.BLOCKED, error.cause)
        return Outcome(Result.ACCEPTED, _KEPT)

    async def _keep_parcel(self, tenant_id: str, parcel: Parcel, signer: Signer | None) -> Outcome:
        try:
            raw = await parcel.content.signed(signer, international=True)
            await asyncio.to_thread(self._outbox.keep_parcel, tenant_id, parcel, raw)
        except Refusal as error:
            return Outcome(Result.BLOCKED, error.cause)
        return Outcome(Result.ACCEPTED, _KEPT)

    def close(self) -> None:
        """Nothing is open."""

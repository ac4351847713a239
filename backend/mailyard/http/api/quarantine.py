"""Mail that was kept out of a mailbox, for malware or because it could not be scanned."""

from datetime import datetime
from typing import Self

from litestar import Response
from litestar.params import FromPath, FromQuery
from pydantic import Field

from mailyard.http.rest import ApiRequest, Collection, Once, Out, Paged, Scope, delete, get, post
from mailyard.mailboxes.screening.quarantine import Quarantined

READ, WRITE = Scope.MAILBOXES_READ, Scope.MAILBOXES_WRITE


class QuarantinedOut(Out):
    id: str
    mailbox_id: str
    recipient: str
    mail_from: str = Field(description="The envelope's sender.")
    sender: str = Field(alias="from")
    subject: str
    reasons: list[str]
    size: int
    received_at: datetime

    @classmethod
    def describing(cls, item: Quarantined, **more: object) -> Self:
        arrival = item.arrival
        return cls(
            id=item.id,
            mailbox_id=arrival.mailbox_id,
            recipient=arrival.recipient,
            mail_from=arrival.mail_from,
            sender=item.sender,
            subject=item.subject,
            reasons=list(item.reasons),
            size=arrival.source.size,
            received_at=arrival.received_at,
            **more,
        )


class QuarantinedFileOut(Out):
    filename: str
    content_type: str
    size: int


class QuarantinedContentOut(QuarantinedOut):
    text: str
    attachments: list[QuarantinedFileOut]


class QuarantineReleaseOut(Out):
    mailbox_id: str
    message_id: str = Field(description="The id that it has in the mailbox, once it is filed.")


@get("/quarantine", scope=READ)
def list_quarantine(
    request: ApiRequest, paging: Paged, mailbox_id: FromQuery[str | None] = None
) -> Collection[QuarantinedOut]:
    """Newest first. A message stays until it is released or deleted."""
    if mailbox_id:
        request.yard.directory.get(request.tenant_id, mailbox_id)
    page = request.yard.screening.quarantine.page(request.tenant_id, paging, mailbox_id)
    return Collection.page(page, QuarantinedOut.describing)


@get("/quarantine/{quarantined_id:str}", scope=READ)
def get_quarantined(request: ApiRequest, quarantined_id: FromPath[str]) -> QuarantinedContentOut:
    """With its text, and the names of its attachments."""
    quarantine = request.yard.screening.quarantine
    item = quarantine.get(request.tenant_id, quarantined_id)
    message = quarantine.message(item)
    files = [QuarantinedFileOut.of(one) for one in message.attachments]
    return QuarantinedContentOut.describing(item, text=message.text, attachments=files)


@post("/quarantine/{quarantined_id:str}/release", scope=WRITE, status_code=200)
def release_quarantined(
    request: ApiRequest, quarantined_id: FromPath[str], once: Once
) -> Response[QuarantineReleaseOut]:
    """Deliver it as it is, with no further scan. It arrives once, however often this is called."""

    def release(_: str) -> QuarantineReleaseOut:
        arrival = request.yard.screening.quarantine.release(request.tenant_id, quarantined_id).arrival
        return QuarantineReleaseOut(mailbox_id=arrival.mailbox_id, message_id=arrival.id)

    return once(None, "msg", release)


@delete("/quarantine/{quarantined_id:str}", scope=WRITE)
def delete_quarantined(request: ApiRequest, quarantined_id: FromPath[str]) -> None:
    request.yard.screening.quarantine.delete(request.tenant_id, quarantined_id)


ROUTES = [list_quarantine, get_quarantined, release_quarantined, delete_quarantined]

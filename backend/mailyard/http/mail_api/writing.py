"""Writing mail: addresses to complete, attachments, drafts, sending, and taking back."""

from dataclasses import asdict
from typing import Annotated, BinaryIO, cast

from litestar import Response
from litestar.params import FromPath, FromQuery, JSONBody, MultipartBody, QueryParameter
from litestar.response import Stream

from mailyard.errors import NotFound
from mailyard.http.downloads import stored_download
from mailyard.http.mail_api.bodies import PersonOut
from mailyard.http.mail_api.request import MailApiRequest
from mailyard.http.mail_api.writing_bodies import (
    AcceptedOut,
    AnswerIn,
    DraftIn,
    DraftOut,
    MessageIn,
    ReplacementIn,
    SendIn,
    UploadIn,
    UploadOut,
)
from mailyard.http.rest import Collection, Once, delete, get, post, put
from mailyard.http.routing import AROUND_A_FILE
from mailyard.mailboxes.model import MAX_ATTACHMENT_BYTES
from mailyard.mailboxes.sending.model import Composition
from mailyard.stores.mailboxes.records import StoredMessage


@get("/addresses")
def complete_address(
    request: MailApiRequest, q: FromQuery[str] = "", limit: Annotated[int, QueryParameter(ge=1, le=1000)] = 8
) -> Collection[PersonOut]:
    """Correspondents and colleagues whose name or address starts like `q`, the likeliest first."""
    people = request.yard.mail_search.people(request.mailbox, q, limit)
    return Collection(data=[PersonOut.of(one) for one in people], next_cursor=None)


@post("/attachments", request_max_body_size=MAX_ATTACHMENT_BYTES + AROUND_A_FILE)
def upload_attachment(
    request: MailApiRequest, data: MultipartBody[UploadIn], once: Once
) -> Response[UploadOut]:
    """A message's attachments can have 25 MB together."""

    def add(new_id: str) -> UploadOut:
        file, uploads = data.file, request.yard.sending.uploads
        content = cast(BinaryIO, file.file)
        return UploadOut.of(
            uploads.add(
                request.mailbox,
                content,
                file.filename,
                file.content_type,
                inline=data.inline,
                upload_id=new_id,
            )
        )

    return once(data, "upl", add)


@get("/attachments/{attachment_id:str}")
def get_attachment(request: MailApiRequest, attachment_id: FromPath[str]) -> UploadOut:
    return UploadOut.of(request.yard.sending.uploads.get(request.mailbox, [attachment_id])[0])


@get("/attachments/{attachment_id:str}/content", media_type="*/*", may_redirect=True)
def download_attachment(request: MailApiRequest, attachment_id: FromPath[str]) -> Stream:
    uploads = request.yard.sending.uploads
    [upload] = uploads.get(request.mailbox, [attachment_id])
    file = uploads.file(request.mailbox, upload.id)
    return stored_download(upload.filename, upload.content_type, upload.size, file)


@post("/drafts")
def create_draft(request: MailApiRequest, data: JSONBody[DraftIn], once: Once) -> Response[DraftOut]:
    """It is a message in Drafts. Its addresses are checked only when it is sent."""
    return once(data, "msg", lambda new_id: _save(request, data.composition(), new_id))


@post("/messages/{message_id:str}/drafts")
def start_answer(
    request: MailApiRequest, message_id: FromPath[str], data: JSONBody[AnswerIn], once: Once
) -> Response[DraftOut]:
    """The draft of a reply or a forward, with its people, subject, quotation and attachments."""

    def start(new_id: str) -> DraftOut:
        composition = request.yard.sending.drafts.answer(request.mailbox, message_id, data.answer)
        return _save(request, composition, new_id)

    return once(data, "msg", start)


@get("/drafts/{draft_id:str}")
def get_draft(request: MailApiRequest, draft_id: FromPath[str]) -> DraftOut:
    return _shown(request, _draft(request, draft_id))


@put("/drafts/{draft_id:str}")
def replace_draft(
    request: MailApiRequest, draft_id: FromPath[str], data: JSONBody[ReplacementIn]
) -> DraftOut:
    return _save(request, data.composition(), _draft(request, draft_id).id)


@delete("/drafts/{draft_id:str}")
def delete_draft(request: MailApiRequest, draft_id: FromPath[str]) -> None:
    request.yard.writer.remove(request.mailbox, [_draft(request, draft_id).id])


@post("/drafts/{draft_id:str}/send", status_code=202)
def send_draft(
    request: MailApiRequest, draft_id: FromPath[str], data: JSONBody[SendIn], once: Once
) -> Response[AcceptedOut]:
    def send(new_id: str) -> AcceptedOut:
        sending = request.yard.sending
        # A retry after a crash may find the message accepted, and so the draft gone.
        accepted = sending.outbox.progress(request.mailbox, [new_id])
        composition = Composition() if accepted else sending.drafts.open(request.mailbox, draft_id)
        return _accepted(
            sending.outbox.send(
                request.access, composition, message_id=new_id, draft_id=draft_id, send_at=data.send_at
            )
        )

    return once(data, "msg", send)


@post("/messages", status_code=202, needs_idempotency_key=True)
def send_message(request: MailApiRequest, data: JSONBody[MessageIn], once: Once) -> Response[AcceptedOut]:
    def send(new_id: str) -> AcceptedOut:
        outbox = request.yard.sending.outbox
        return _accepted(
            outbox.send(request.access, data.composition(), message_id=new_id, send_at=data.send_at)
        )

    return once(data, "msg", send)


@post("/messages/{message_id:str}/take-back", status_code=200)
def take_message_back(request: MailApiRequest, message_id: FromPath[str]) -> DraftOut:
    """A waiting or held message becomes a draft again. Once it has gone, the answer is 409."""
    return _shown(request, request.yard.sending.outbox.take_back(request.access, message_id))


def _draft(request: MailApiRequest, draft_id: str) -> StoredMessage:
    found = request.yard.reader.find(request.mailbox, [draft_id]).get(draft_id)
    if found is None or not found.is_draft:
        raise NotFound("draft")
    return found


def _save(request: MailApiRequest, composition: Composition, draft_id: str) -> DraftOut:
    return _shown(request, request.yard.sending.drafts.save(request.access, composition, draft_id))


def _shown(request: MailApiRequest, draft: StoredMessage) -> DraftOut:
    composition = request.yard.sending.drafts.open(request.mailbox, draft.id)
    return DraftOut(id=draft.id, thread_id=draft.thread_id, **asdict(composition))


def _accepted(copy: StoredMessage) -> AcceptedOut:
    return AcceptedOut(message_id=copy.id, thread_id=copy.thread_id)


ROUTES = [
    complete_address,
    upload_attachment,
    get_attachment,
    download_attachment,
    create_draft,
    start_answer,
    get_draft,
    replace_draft,
    delete_draft,
    send_draft,
    send_message,
    take_message_back,
]

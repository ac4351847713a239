"""What an open composer asks for: its editor, people to write to, and files."""

from typing import BinaryIO, cast

from litestar.params import FromPath
from litestar.response import Stream
from litestar.types import ControllerRouterHandler

from mailyard.http.downloads import blocks_of, file_download
from mailyard.http.routing import AROUND_A_FILE
from mailyard.http.site import Html, get, post
from mailyard.http.webmail.request import MailRequest
from mailyard.mail.addresses import NamedAddress, readable
from mailyard.mailboxes.model import MAX_ATTACHMENT_BYTES
from mailyard.mailboxes.sending.model import Upload

# Mail is styled by attributes, which the pages forbid. Only our own scripts run, and nothing remote loads.
EDITOR_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)


@get("/compose/editor")
def editor(request: MailRequest) -> Html:
    response = request.render("webmail/compose/editor.html")
    response.headers.update({"Content-Security-Policy": EDITOR_POLICY, "X-Frame-Options": "SAMEORIGIN"})
    return response


@get("/compose/token")
def token(request: MailRequest) -> str:
    """For a page that was open while its reader signed in again. No other site can read an answer."""
    return request.csrf_token


@get("/compose/people")
def people(request: MailRequest) -> list[dict[str, str]]:
    found = request.yard.mail_search.people(request.mailbox, request.query("q"))
    shown = (NamedAddress(readable(person.address), person.name) for person in found)
    return [{"name": person.name, "address": person.address, "entry": str(person)} for person in shown]


@post("/compose/uploads", request_max_body_size=MAX_ATTACHMENT_BYTES + AROUND_A_FILE)
def upload(request: MailRequest) -> Upload:
    fields = request.fields
    file = fields.file("file")
    return request.yard.sending.uploads.add(
        request.mailbox,
        cast(BinaryIO, file.file),
        fields["filename"] or file.filename,
        file.content_type,
        inline="inline" in fields,
    )


@get("/compose/uploads/{upload_id:str}")
def uploaded(request: MailRequest, upload_id: FromPath[str]) -> Stream:
    uploads = request.yard.sending.uploads
    [found] = uploads.get(request.mailbox, [upload_id])
    blocks = blocks_of(uploads.open(request.mailbox, upload_id))
    return file_download(found.filename, found.content_type, found.size, blocks)


ROUTES: list[ControllerRouterHandler] = [editor, token, people, upload, uploaded]

"""Importing mail into the mailbox, and exporting it."""

from datetime import datetime
from typing import BinaryIO, cast

from litestar import Response
from litestar.datastructures import UploadFile
from litestar.params import FromPath, FromQuery, JSONBody, MultipartBody
from litestar.response import Stream
from pydantic import Field

from mailyard.http.downloads import mbox_download
from mailyard.http.mail_api.request import MailApiRequest
from mailyard.http.rest import Body, Collection, Once, Out, Paged, get, post
from mailyard.http.routing import AROUND_A_FILE
from mailyard.mailboxes.moving.imports import MailImport, Status
from mailyard.mailboxes.moving.model import MAX_UPLOAD
from mailyard.mailboxes.moving.remote import Account, Method, Security


class MailFileIn(Body):
    file: UploadFile = Field(description="An mbox, plain or gzipped, or a zip or tar of mboxes or Maildirs.")


class ImapAccountIn(Body):
    host: str
    port: int | None = Field(None, description="993, or 143 with STARTTLS.")
    security: Security = Security.TLS
    username: str
    secret: str = Field(description="The password or the access token. It is dropped when the import ends.")
    method: Method = Method.PASSWORD


class SkipOut(Out):
    where: str
    reason: str


class MailImportOut(Out):
    id: str
    source: str
    status: Status
    percent: int
    added: int
    duplicates: int = Field(description="Messages that were read, and found to be here already.")
    skipped: int
    skips: list[SkipOut] = Field(description="The first 100.")
    error: str | None
    created_at: datetime
    finished_at: datetime | None


@post("/mail-imports", status_code=202, request_max_body_size=MAX_UPLOAD + AROUND_A_FILE)
def import_mail_file(
    request: MailApiRequest, data: MultipartBody[MailFileIn], once: Once
) -> Response[MailImportOut]:
    """A mailbox runs one import at a time."""
    imports, file = request.yard.moving.imports, cast(BinaryIO, data.file.file)
    return once(
        data, "mim", lambda new_id: _out(imports.from_file(request.mailbox, file, data.file.filename, new_id))
    )


@post("/mail-imports/imap", status_code=202)
def import_imap_account(
    request: MailApiRequest, data: JSONBody[ImapAccountIn], once: Once
) -> Response[MailImportOut]:
    """A second import from the same account fetches only what is new."""
    imports, account = request.yard.moving.imports, Account(**data.model_dump())
    without_secret = data.model_copy(update={"secret": ""})  # The key's record outlives the import.
    return once(
        without_secret, "mim", lambda new_id: _out(imports.from_account(request.mailbox, account, new_id))
    )


@get("/mail-imports")
def list_mail_imports(request: MailApiRequest, paging: Paged) -> Collection[MailImportOut]:
    """The last 20."""
    imports = request.yard.moving.imports.all(request.mailbox)
    return Collection.page(paging.among(imports, lambda one: one.id), _out)


@get("/mail-imports/{import_id:str}")
def get_mail_import(request: MailApiRequest, import_id: FromPath[str]) -> MailImportOut:
    return _out(request.yard.moving.imports.get(request.mailbox, import_id))


@post("/mail-imports/{import_id:str}/cancel", status_code=200)
def cancel_mail_import(request: MailApiRequest, import_id: FromPath[str]) -> MailImportOut:
    """What it has brought stays."""
    return _out(request.yard.moving.imports.cancel(request.mailbox, import_id))


@get("/mail-export", media_type="application/mbox")
def export_mail(request: MailApiRequest, folder_id: FromQuery[str | None] = None) -> Stream:
    """The mailbox or one folder, as an mbox that imports back with its folders, flags and dates."""
    folder = request.folder(folder_id) if folder_id else None
    blocks = request.yard.moving.export(request.mailbox, folder)
    return mbox_download(folder.name if folder else request.mailbox.address, blocks)


def _out(one: MailImport) -> MailImportOut:
    return MailImportOut(
        id=one.id,
        source=one.source,
        status=one.status,
        percent=one.tally.percent,
        added=one.tally.added,
        duplicates=one.tally.duplicates,
        skipped=one.tally.skipped,
        skips=[SkipOut.of(skip) for skip in one.tally.skips],
        error=one.error,
        created_at=one.created_at,
        finished_at=one.finished_at,
    )


ROUTES = [
    import_mail_file,
    import_imap_account,
    list_mail_imports,
    get_mail_import,
    cancel_mail_import,
    export_mail,
]

"""Importing mail, and exporting it."""

from typing import BinaryIO, cast

from litestar.params import FromPath
from litestar.response import Stream

from mailyard.http.downloads import mbox_download
from mailyard.http.routing import AROUND_A_FILE
from mailyard.http.site import Html, get, post
from mailyard.http.webmail.request import MailRequest
from mailyard.mailboxes.moving.model import MAX_UPLOAD
from mailyard.mailboxes.moving.remote import Account, Method, Security


@get("/settings/moving")
def moving(request: MailRequest) -> Html:
    return _moving_page(request)


@post("/settings/moving/file", request_max_body_size=MAX_UPLOAD + AROUND_A_FILE)
def import_file(request: MailRequest) -> Html:
    with request.on_refusal(_moving_page):
        file = request.fields.file("file")
        request.yard.moving.imports.from_file(request.mailbox, cast(BinaryIO, file.file), file.filename)
    return _started(request)


@post("/settings/moving/account")
def import_account(request: MailRequest) -> Html:
    fields = request.fields
    with request.on_refusal(_moving_page):
        account = Account(
            fields["host"].strip(),
            fields["username"].strip(),
            fields["secret"],
            fields.integer("port"),
            Security.STARTTLS if fields["security"] == Security.STARTTLS else Security.TLS,
            Method.XOAUTH2 if fields["method"] == Method.XOAUTH2 else Method.PASSWORD,
        )
        request.yard.moving.imports.from_account(request.mailbox, account)
    return _started(request)


@post("/settings/moving/{import_id:str}/cancel")
def cancel_import(request: MailRequest, import_id: FromPath[str]) -> Html:
    request.yard.moving.imports.cancel(request.mailbox, import_id)
    return request.redirect(f"{request.root}/settings/moving", "Stopped. What was imported stays.")


@get("/settings/moving/export")
def export(request: MailRequest) -> Stream:
    folder_id, mailbox = request.query("folder_id"), request.mailbox
    folder = request.yard.reader.folder(mailbox, folder_id) if folder_id else None
    return mbox_download(
        folder.name if folder else mailbox.address, request.yard.moving.export(mailbox, folder)
    )


def _started(request: MailRequest) -> Html:
    return request.redirect(f"{request.root}/settings/moving", "Importing. You can leave this page.")


def _moving_page(request: MailRequest) -> Html:
    return request.render(
        "webmail/settings/moving.html",
        imports=request.yard.moving.imports.all(request.mailbox),
        export_choices=[(one.id, one.name) for one in request.yard.reader.folders(request.mailbox)],
        max_upload=MAX_UPLOAD,
    )


ROUTES = [moving, import_file, import_account, cancel_import, export]

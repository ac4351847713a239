"""Importing files of contacts, or of addresses to suppress."""

from datetime import datetime
from typing import BinaryIO, cast

import msgspec
from litestar import Response
from litestar.datastructures import UploadFile
from litestar.params import FromPath, FromQuery, MultipartBody
from litestar.response import Stream
from pydantic import Field

from mailyard.audience.imports.limits import MAX_UPLOAD
from mailyard.audience.imports.records import ImportStatus
from mailyard.errors import Invalid
from mailyard.http.downloads import stored_csv_download
from mailyard.http.rest import ApiRequest, Body, Collection, Once, Out, Paged, Scope, get, post
from mailyard.http.routing import AROUND_A_FILE
from mailyard.stores.ledger.suppressions import Reason


class ImportIn(Body):
    file: UploadFile = Field(description="CSV, XLSX, or a ZIP of CSVs.")
    mapping: str | None = Field(None, description='A JSON object, such as `{"E-mail": "email"}`.')
    encoding: str | None = Field(None, description="Needed only if not UTF-8, UTF-16 or Windows-1252.")


class SuppressionImportIn(ImportIn):
    reason: Reason = Field(Reason.UNSUBSCRIBED, description="For rows that give none.")


class ImportOut(Out):
    id: str
    list_id: str | None = Field(description="Null for an import into the suppression list.")
    filename: str
    status: ImportStatus
    percent: int
    added: int = Field(description="Rows that put someone new on the list.")
    updated: int = Field(description="Rows merged into someone already on it, or earlier in the file.")
    rejected: int
    duplicates: int = Field(description="Those of `updated` that repeat an address of this file.")
    opted_out: int = Field(description="People whom the file shows as not to be mailed.")
    notes: list[str]
    error: str | None
    created_at: datetime
    finished_at: datetime | None


@post(
    "/lists/{list_id:str}/imports",
    scope=Scope.AUDIENCE_WRITE,
    status_code=202,
    request_max_body_size=MAX_UPLOAD + AROUND_A_FILE,
)
def import_contacts(
    request: ApiRequest, list_id: FromPath[str], data: MultipartBody[ImportIn], once: Once
) -> Response[ImportOut]:
    """Starts at once. A fault in the first rows is refused here. A later one fails the import whole."""
    return once(data, "imp", lambda new_id: _start(request, list_id, data, new_id))


@post(
    "/suppressions/imports",
    scope=Scope.AUDIENCE_WRITE,
    status_code=202,
    request_max_body_size=MAX_UPLOAD + AROUND_A_FILE,
)
def import_suppressions(
    request: ApiRequest, data: MultipartBody[SuppressionImportIn], once: Once
) -> Response[ImportOut]:
    return once(data, "imp", lambda new_id: _start(request, data.reason, data, new_id))


@get("/imports", scope=Scope.AUDIENCE_READ)
def list_imports(
    request: ApiRequest, paging: Paged, list_id: FromQuery[str | None] = None
) -> Collection[ImportOut]:
    """Newest first."""
    return Collection.page(request.yard.imports.page(request.tenant_id, paging, list_id), ImportOut.of)


@get("/imports/{import_id:str}", scope=Scope.AUDIENCE_READ)
def get_import(request: ApiRequest, import_id: FromPath[str]) -> ImportOut:
    return ImportOut.of(request.yard.imports.get(request.tenant_id, import_id))


@get("/imports/{import_id:str}/rejected", scope=Scope.AUDIENCE_READ, media_type="text/csv", may_redirect=True)
def download_rejected_rows(request: ApiRequest, import_id: FromPath[str]) -> Stream:
    """Each row as it was, with its number and the reason. Kept for 30 days. The answer may be a redirect."""
    return stored_csv_download(
        "rejected rows", request.yard.imports.rejected_rows(request.tenant_id, import_id)
    )


def _start(request: ApiRequest, target: str | Reason, data: ImportIn, import_id: str) -> ImportOut:
    try:
        mapping = msgspec.json.decode(data.mapping) if data.mapping else None
    except (msgspec.DecodeError, RecursionError):
        raise Invalid('The mapping is not JSON. Write it as {"E-mail": "email"}.', field="mapping") from None
    started = request.yard.imports.start(
        request.tenant_id,
        target,
        cast(BinaryIO, data.file.file),
        data.file.filename,
        mapping=mapping,
        encoding=data.encoding,
        import_id=import_id,
    )
    return ImportOut.of(started)


ROUTES = [import_contacts, import_suppressions, list_imports, get_import, download_rejected_rows]

"""An import in the browser: upload, preview and mapping, progress, result."""

from dataclasses import dataclass
from typing import BinaryIO, cast

from litestar.params import FromPath
from litestar.response import Stream

from mailyard.audience.imports.cells import fold
from mailyard.audience.imports.columns import ATTRIBUTE_PREFIX, Column, Use, attribute_name, names_exactly
from mailyard.audience.imports.imports import Preview
from mailyard.audience.imports.limits import MAX_UPLOAD
from mailyard.audience.imports.records import ImportStatus
from mailyard.errors import Invalid
from mailyard.http.downloads import stored_csv_download
from mailyard.http.routing import AROUND_A_FILE
from mailyard.http.site import Html, PageRequest, Scope, get, post
from mailyard.http.site.forms import Fields
from mailyard.stores.ledger.suppressions import Reason


@dataclass(frozen=True, slots=True)
class ShownColumn:
    key: str
    """What the mapping calls it."""
    column: Column
    examples: list[str]


@get("/imports")
def imports(request: PageRequest) -> Html:
    page = request.yard.imports.page(request.tenant_id, request.paging())
    return request.render(
        "audience/imports.html", page=page, list_names=request.yard.lists.names(request.tenant_id)
    )


@get("/imports/new", scope=Scope.AUDIENCE_WRITE)
def new_import(request: PageRequest) -> Html:
    return _upload_page(request)


@post("/imports/new", request_max_body_size=MAX_UPLOAD + AROUND_A_FILE)
def upload(request: PageRequest) -> Html:
    yard, tenant_id, fields = request.yard, request.tenant_id, request.fields
    with request.on_refusal(_upload_page):
        file = fields.file("file")
        content = cast(BinaryIO, file.file)
        target: str | Reason = fields["list_id"]
        if fields["reason"] in list(Reason):
            target = Reason(fields["reason"])
        elif not target:
            yard.imports.check(content, file.filename)  # So that a refused file leaves no empty list.
            target = yard.lists.create(tenant_id, fields["name"]).id
        waiting = yard.imports.upload(tenant_id, target, content, file.filename)
    return request.redirect(f"/imports/{waiting.id}")


@get("/imports/{import_id:str}")
def one_import(request: PageRequest, import_id: FromPath[str]) -> Html:
    return _import_page(request, import_id)


@post("/imports/{import_id:str}")
def confirm(request: PageRequest, import_id: FromPath[str]) -> Html:
    with request.on_refusal(_import_page, import_id):
        mapping, encoding = _mapping(request.fields), request.query("encoding")
        request.yard.imports.confirm(request.tenant_id, import_id, mapping=mapping, encoding=encoding)
    return request.redirect(f"/imports/{import_id}")


@post("/imports/{import_id:str}/discard")
def discard(request: PageRequest, import_id: FromPath[str]) -> Html:
    with request.on_refusal(_import_page, import_id):
        request.yard.imports.discard(request.tenant_id, import_id)
    return request.redirect("/imports", "Upload discarded. Nothing was imported.")


@get("/imports/{import_id:str}/rejected")
def rejected_rows(request: PageRequest, import_id: FromPath[str]) -> Stream:
    return stored_csv_download(
        "rejected rows", request.yard.imports.rejected_rows(request.tenant_id, import_id)
    )


def _upload_page(request: PageRequest) -> Html:
    return request.render(
        "audience/upload.html", list_names=request.yard.lists.names(request.tenant_id), max_bytes=MAX_UPLOAD
    )


def _import_page(request: PageRequest, import_id: str) -> Html:
    record = request.yard.imports.get(request.tenant_id, import_id)
    list_name = request.yard.lists.names(request.tenant_id).get(record.list_id or "")
    if record.status is not ImportStatus.PREVIEW:
        return request.render("audience/import.html", record=record, list_name=list_name)
    preview = request.yard.imports.preview(request.tenant_id, import_id, encoding=request.query("encoding"))
    return request.render(
        "audience/mapping.html",
        record=record,
        list_name=list_name,
        preview=preview,
        columns=_columns(preview),
    )


def _columns(preview: Preview) -> list[ShownColumn]:
    """The sheets of one upload share a mapping, so a header that several have is shown once."""
    shown: dict[str, ShownColumn] = {}
    for part in [part for part in preview.parts if not part.is_aside] or preview.parts:
        for index, column in enumerate(part.layout.columns):
            repeated = column.header in part.table.headers[:index]
            key = f"Column {index + 1}" if repeated else column.header
            elsewhere = (name for name in shown if fold(name) == fold(key) and name not in part.table.headers)
            one = shown.setdefault(next(elsewhere, key), ShownColumn(key, column, []))
            one.examples[:] = list(dict.fromkeys(one.examples + part.table.values(index)))[:3]
    return list(shown.values())


def _mapping(fields: Fields) -> dict[str, str]:
    mapping = {}
    for index in fields.all("column"):
        key, use = fields[f"key-{index}"], fields[f"use-{index}"]
        if use == Use.ATTRIBUTE:
            name = fields[f"name-{index}"].strip()
            if not (name := name if name.isidentifier() or names_exactly(key) else attribute_name(name)):
                raise Invalid("Name the attribute.", field=f"name-{index}")
            use = ATTRIBUTE_PREFIX + name
        mapping[key] = use
    return mapping


ROUTES = [imports, new_import, upload, one_import, confirm, discard, rejected_rows]

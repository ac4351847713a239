"""Exporting and deleting the whole workspace."""

from datetime import datetime

from litestar import Response
from litestar.params import FromPath, JSONBody
from litestar.response import Stream
from pydantic import Field

from mailyard.http.downloads import archive_download
from mailyard.http.rest import ApiRequest, Body, Collection, Once, Out, Paged, Scope, delete, get, post
from mailyard.tenancy.exports import Status


class WorkspaceExportOut(Out):
    id: str
    status: Status
    percent: int
    size: int | None = Field(description="Of the archive, in bytes.")
    created_at: datetime
    expires_at: datetime | None


class WorkspaceDeletionIn(Body):
    name: str = Field(description="The name of the workspace, as a confirmation.")


@post("/workspace/exports", scope=Scope.OWNER, status_code=202)
def export_workspace(request: ApiRequest, once: Once) -> Response[WorkspaceExportOut]:
    """Starts on a ZIP archive of all its data. Once ready, that replaces the last one."""
    exports = request.yard.tenancy.exports
    return once(None, "exp", lambda new_id: WorkspaceExportOut.of(exports.start(request.tenant_id, new_id)))


@get("/workspace/exports", scope=Scope.OWNER)
def list_workspace_exports(request: ApiRequest, paging: Paged) -> Collection[WorkspaceExportOut]:
    """Oldest first."""
    found = request.yard.tenancy.exports.all(request.tenant_id)
    return Collection.page(paging.among(found, lambda one: one.id), WorkspaceExportOut.of)


@get("/workspace/exports/{export_id:str}", scope=Scope.OWNER)
def get_workspace_export(request: ApiRequest, export_id: FromPath[str]) -> WorkspaceExportOut:
    return WorkspaceExportOut.of(request.yard.tenancy.exports.get(request.tenant_id, export_id))


@get(
    "/workspace/exports/{export_id:str}/archive",
    scope=Scope.OWNER,
    media_type="application/zip",
    may_redirect=True,
)
def download_workspace_export(request: ApiRequest, export_id: FromPath[str]) -> Stream:
    """Kept for seven days. The answer may be a redirect."""
    return archive_download(*request.yard.tenancy.exports.download(request.tenant_id, export_id))


@delete("/workspace/exports/{export_id:str}", scope=Scope.OWNER)
def delete_workspace_export(request: ApiRequest, export_id: FromPath[str]) -> None:
    request.yard.tenancy.exports.discard(request.tenant_id, export_id)


@post("/workspace/deletion", scope=Scope.OWNER, status_code=204)
def delete_workspace(request: ApiRequest, data: JSONBody[WorkspaceDeletionIn]) -> None:
    """Access and sending end at once, for this key too, and a job erases the data. It cannot be undone."""
    request.yard.tenancy.deletion.begin(request.tenant_id, data.name)


ROUTES = [
    export_workspace,
    list_workspace_exports,
    get_workspace_export,
    download_workspace_export,
    delete_workspace_export,
    delete_workspace,
]

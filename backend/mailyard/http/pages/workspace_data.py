"""Exporting and deleting the whole workspace."""

from litestar.params import FromPath
from litestar.response import Stream

from mailyard.http.downloads import archive_download
from mailyard.http.site import Html, PageRequest, get, post
from mailyard.tenancy.exports import KEPT

_PAGE = "/workspace"


@get(_PAGE)
def workspace_data(request: PageRequest) -> Html:
    return _data_page(request)


@post("/workspace/exports")
def export_workspace(request: PageRequest) -> Html:
    with request.on_refusal(_data_page):
        request.yard.tenancy.exports.start(request.tenant_id)
    return request.redirect(_PAGE)


@get("/workspace/exports/{export_id:str}/archive")
def download_workspace_export(request: PageRequest, export_id: FromPath[str]) -> Stream:
    return archive_download(*request.yard.tenancy.exports.download(request.tenant_id, export_id))


@post("/workspace/exports/{export_id:str}/delete")
def delete_workspace_export(request: PageRequest, export_id: FromPath[str]) -> Html:
    request.yard.tenancy.exports.discard(request.tenant_id, export_id)
    return request.redirect(_PAGE, "Export deleted.")


@post("/workspace/deletion")
def delete_workspace(request: PageRequest) -> Html:
    member = request.member
    with request.on_refusal(_data_page):
        request.yard.tenancy.deletion.begin(request.tenant_id, request.fields["name"])
    landing = "/" if len(member.workspaces) > 1 else "/sign-in"
    return request.redirect(landing, f"“{member.tenant.name}” is deleted.")


def _data_page(request: PageRequest) -> Html:
    exports = request.yard.tenancy.exports.all(request.tenant_id)
    return request.render("account/data.html", exports=exports, days=KEPT.days)


ROUTES = [
    workspace_data,
    export_workspace,
    download_workspace_export,
    delete_workspace_export,
    delete_workspace,
]

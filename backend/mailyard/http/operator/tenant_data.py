"""Exporting or deleting a whole workspace. `tenancy` puts each step on the record."""

from litestar.params import FromPath
from litestar.response import Stream

from mailyard.http.downloads import archive_download
from mailyard.http.operator.tenants import tenant_page
from mailyard.http.site import Html, PageRequest, get, post


@post("/tenants/{tenant_id:str}/exports")
def export(request: PageRequest, tenant_id: FromPath[str]) -> Html:
    with request.on_refusal(tenant_page, tenant_id):
        request.yard.tenancy.exports.start(tenant_id)
    return request.redirect(f"/operator/tenants/{tenant_id}#data", "The export has started.")


@get("/tenants/{tenant_id:str}/exports/{export_id:str}")
def download(request: PageRequest, tenant_id: FromPath[str], export_id: FromPath[str]) -> Stream:
    return archive_download(*request.yard.tenancy.exports.download(tenant_id, export_id))


@post("/tenants/{tenant_id:str}/deletion")
def delete(request: PageRequest, tenant_id: FromPath[str]) -> Html:
    with request.on_refusal(tenant_page, tenant_id):
        request.yard.tenancy.deletion.begin(tenant_id, request.fields["name"])
    return request.redirect("/operator", "Its access and sending have ended, and its data is being erased.")


ROUTES = [export, download, delete]

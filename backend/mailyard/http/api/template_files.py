"""A template from a file."""

from litestar import Response
from litestar.datastructures import UploadFile
from litestar.params import MultipartBody
from pydantic import Field

from mailyard.errors import Invalid, TooLarge
from mailyard.http.api.template_bodies import TemplateOut
from mailyard.http.api.templates import template_out
from mailyard.http.rest import ApiRequest, Body, Once, Scope, post
from mailyard.http.routing import AROUND_A_FILE
from mailyard.templates.files import MAX_FILE, read_file


class FileIn(Body):
    file: UploadFile = Field(description="HTML or MJML, in UTF-8, UTF-16 or the charset that it declares.")
    name: str | None = Field(None, description="By default, the file's.")
    subject: str | None = Field(None, description="By default, its title, or else its name.")


@post(
    "/templates/imports",
    scope=Scope.TEMPLATES_WRITE,
    tags=["Templates"],
    request_max_body_size=MAX_FILE + AROUND_A_FILE,
)
def import_template(request: ApiRequest, data: MultipartBody[FileIn], once: Once) -> Response[TemplateOut]:
    """Make a template of an HTML or MJML file."""

    def create(new: str) -> TemplateOut:
        read = read_file(data.file.file, data.file.filename)
        name, subject = data.name or read.name, data.subject or read.subject
        try:
            made = request.yard.templates.create(request.tenant_id, name, subject, read.source, None, new)
        except (Invalid, TooLarge) as refusal:
            refusal.field = refusal.field if refusal.field in ("name", "subject") else "file"
            raise
        return template_out(request, made)

    return once(data, "tpl", create)


ROUTES = [import_template]

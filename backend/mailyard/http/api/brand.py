"""The brand, and the image library."""

from datetime import datetime
from typing import Annotated, BinaryIO, cast

from litestar import Response
from litestar.datastructures import UploadFile
from litestar.params import FromPath, JSONBody, MultipartBody, QueryParameter
from pydantic import Field

from mailyard.http.rest import ApiRequest, Body, Collection, Once, Out, Paged, Scope, delete, get, patch, post
from mailyard.http.routing import AROUND_A_FILE
from mailyard.sizes import MB
from mailyard.templates.images.fitting import MAX_UPLOAD


class ImageIn(Body):
    file: UploadFile = Field(description=f"PNG, JPEG, GIF or WebP, up to {MAX_UPLOAD // MB} MB.")
    name: str | None = Field(None, description="By default, the file's.")


class ImageName(Body):
    name: str


class ImageOut(Out):
    id: str
    name: str
    url: str = Field(description="Public. It works until the image is erased.")
    content_type: str
    width: int
    height: int
    size: int
    created_at: datetime


class BrandIn(Body):
    name: str | None = Field(None, description="As readers know you. By default, the workspace's name.")
    accent: str | None = Field(None, description="Buttons and links, such as `#2563eb`.")
    text: str | None = None
    background: str | None = Field(None, description="The page around the message.")
    surface: str | None = Field(None, description="The message itself.")
    logo_id: str | None = Field(None, description="An image of the library.")
    postal_address: str | None = None


class BrandOut(Out):
    name: str
    accent: str
    text: str
    background: str
    surface: str
    logo: ImageOut | None
    postal_address: str
    warnings: list[str] = Field(description="Colours that are hard to read together.")


@get("/brand", scope=Scope.TEMPLATES_READ)
def get_brand(request: ApiRequest) -> BrandOut:
    return BrandOut.of(request.yard.brands.get(request.tenant_id))


@patch("/brand", scope=Scope.TEMPLATES_WRITE)
def update_brand(request: ApiRequest, data: JSONBody[BrandIn]) -> BrandOut:
    """A field that is left out stays, and null brings back its default."""
    changes = {field: text or "" for field, text in data.model_dump(exclude_unset=True).items()}
    return BrandOut.of(request.yard.brands.update(request.tenant_id, **changes))


@post("/images", scope=Scope.TEMPLATES_WRITE, request_max_body_size=MAX_UPLOAD + AROUND_A_FILE)
def upload_image(request: ApiRequest, data: MultipartBody[ImageIn], once: Once) -> Response[ImageOut]:
    """A still image is turned upright and scaled down to 1,200 pixels wide. Metadata is removed."""
    images, name, file = request.yard.images, data.name or data.file.filename, cast(BinaryIO, data.file.file)
    return once(data, "img", lambda new_id: ImageOut.of(images.add(request.tenant_id, name, file, new_id)))


@get("/images", scope=Scope.TEMPLATES_READ)
def list_images(
    request: ApiRequest, paging: Paged, q: Annotated[str, QueryParameter(description="Part of a name.")] = ""
) -> Collection[ImageOut]:
    """Newest first."""
    return Collection.page(request.yard.images.page(request.tenant_id, paging, q), ImageOut.of)


@get("/images/{image_id:str}", scope=Scope.TEMPLATES_READ)
def get_image(request: ApiRequest, image_id: FromPath[str]) -> ImageOut:
    return ImageOut.of(request.yard.images.get(request.tenant_id, image_id))


@patch("/images/{image_id:str}", scope=Scope.TEMPLATES_WRITE)
def rename_image(request: ApiRequest, image_id: FromPath[str], data: JSONBody[ImageName]) -> ImageOut:
    return ImageOut.of(request.yard.images.rename(request.tenant_id, image_id, data.name))


@delete("/images/{image_id:str}", scope=Scope.TEMPLATES_WRITE)
def delete_image(
    request: ApiRequest,
    image_id: FromPath[str],
    erase: Annotated[bool, QueryParameter(description="Also stop serving it, in sent mail too.")] = False,
) -> None:
    """It leaves the library, and its URL goes on working."""
    images = request.yard.images
    (images.erase if erase else images.remove)(request.tenant_id, image_id)


ROUTES = [get_brand, update_brand, upload_image, list_images, get_image, rename_image, delete_image]

"""The categories of a tenant's notifications, and the caps on how often one person gets them."""

from litestar import Response, Router
from litestar.params import FromPath, JSONBody
from pydantic import Field

from mailyard.http.rest import ApiRequest, Body, Collection, Once, Out, Paged, Scope, delete, get, post, put
from mailyard.notifications.people.caps import Cap
from mailyard.notifications.people.categories import Category
from mailyard.notifications.people.names import checked_channel
from mailyard.providers.model import Channel

READ, WRITE = Scope.NOTIFICATIONS_READ, Scope.NOTIFICATIONS_WRITE
CHANNELS = f"One of {', '.join(Channel)}."


class CategoryIn(Body):
    label: str = Field("", description="As recipients see it. By default, the name.")
    marketing: bool = Field(False, description="Recipients can leave it, and its email says how.")


class NewCategory(CategoryIn):
    name: str


class CategoryOut(Out):
    name: str
    label: str
    marketing: bool


class CapIn(Body):
    count: int
    window_seconds: int
    channel: str | None = Field(None, description=f"{CHANNELS} By default, each by itself.")
    category: str | None = None


class CapOut(Out):
    id: str
    count: int
    window_seconds: int
    channel: Channel | None
    category: str | None


@post("/categories", scope=WRITE)
def create_category(request: ApiRequest, data: JSONBody[NewCategory], once: Once) -> Response[CategoryOut]:
    """A category that is not listed can still be used, and is not marketing."""
    categories, category = request.yard.people.categories, Category(**data.model_dump())
    return once(data, "cat", lambda _: CategoryOut.of(categories.add(request.tenant_id, category)))


@put("/categories/{name:str}", scope=WRITE)
def put_category(request: ApiRequest, name: FromPath[str], data: JSONBody[CategoryIn]) -> CategoryOut:
    """Create it or replace it."""
    category = Category(name, **data.model_dump())
    return CategoryOut.of(request.yard.people.categories.put(request.tenant_id, category))


@get("/categories", scope=READ)
def list_categories(request: ApiRequest, paging: Paged) -> Collection[CategoryOut]:
    found = request.yard.people.categories.all(request.tenant_id)
    return Collection.page(paging.among(found, lambda one: one.name), CategoryOut.of)


@get("/categories/{name:str}", scope=READ)
def get_category(request: ApiRequest, name: FromPath[str]) -> CategoryOut:
    return CategoryOut.of(request.yard.people.categories.get(request.tenant_id, name))


@delete("/categories/{name:str}", scope=WRITE)
def delete_category(request: ApiRequest, name: FromPath[str]) -> None:
    """Notifications that still name it no longer count as marketing."""
    request.yard.people.categories.delete(request.tenant_id, name)


@post("/frequency-caps", scope=WRITE)
def create_frequency_cap(request: ApiRequest, data: JSONBody[CapIn], once: Once) -> Response[CapOut]:
    """At most `count` for one recipient on one channel, in any `window_seconds`. `critical` ones pass."""

    def add(new: str) -> CapOut:
        channel = None if data.channel is None else checked_channel(data.channel)
        cap = Cap(data.count, data.window_seconds, channel, data.category, new)
        return _cap_out(request.yard.people.caps.add(request.tenant_id, cap))

    return once(data, "cap", add)


@get("/frequency-caps", scope=READ)
def list_frequency_caps(request: ApiRequest, paging: Paged) -> Collection[CapOut]:
    found = request.yard.people.caps.all(request.tenant_id)
    return Collection.page(paging.among(found, lambda one: one.id), _cap_out)


@delete("/frequency-caps/{cap_id:str}", scope=WRITE)
def delete_frequency_cap(request: ApiRequest, cap_id: FromPath[str]) -> None:
    request.yard.people.caps.delete(request.tenant_id, cap_id)


def _cap_out(cap: Cap) -> CapOut:
    return CapOut(
        id=cap.id, count=cap.count, window_seconds=cap.seconds, channel=cap.channel, category=cap.category
    )


_HANDLERS = [
    create_category,
    put_category,
    list_categories,
    get_category,
    delete_category,
    create_frequency_cap,
    list_frequency_caps,
    delete_frequency_cap,
]
ROUTES = [Router("/", tags=["Categories and caps"], route_handlers=_HANDLERS)]

"""Users of notifications: their details, preferences and opt-outs."""

from typing import Annotated

import msgspec
from litestar import Response, Router
from litestar.params import FromPath, JSONBody, QueryParameter

from mailyard.http.api.user_bodies import (
    NotifiedUserOut,
    OptOutIn,
    OptOutOut,
    PreferenceLinkOut,
    PreferencesBody,
    UserIn,
)
from mailyard.http.rest import ApiRequest, Collection, Once, Paged, Scope, delete, get, post, put
from mailyard.notifications.model import Person
from mailyard.notifications.people.names import checked_category, checked_channel
from mailyard.notifications.people.preferences import Preferences
from mailyard.notifications.people.users import User

READ, WRITE = Scope.NOTIFICATIONS_READ, Scope.NOTIFICATIONS_WRITE


@put("/{user_id:str}", scope=WRITE)
def put_user(request: ApiRequest, user_id: FromPath[str], data: JSONBody[UserIn]) -> NotifiedUserOut:
    """Create a user or replace their details. Preferences and opt-outs stay.

    The id is your own: up to 255 characters, with no space or slash.
    """
    person = Person(id=user_id, **data.model_dump(exclude_none=True))
    return _changed(request, request.yard.people.users.put(request.tenant_id, person))


@get("/", scope=READ)
def list_users(
    request: ApiRequest,
    paging: Paged,
    q: Annotated[str, QueryParameter(description="Part of an id, a name, an address or a number.")] = "",
) -> Collection[NotifiedUserOut]:
    """In order of id."""
    return Collection.page(request.yard.people.users.page(request.tenant_id, paging, q), _user_out)


@get("/{user_id:str}", scope=READ)
def get_user(request: ApiRequest, user_id: FromPath[str]) -> NotifiedUserOut:
    return _user_out(_user(request, user_id))


@delete("/{user_id:str}", scope=WRITE)
def delete_user(request: ApiRequest, user_id: FromPath[str]) -> None:
    """What still waits for them is not sent. Their opt-outs stay, and hold if the id is used again."""
    request.yard.people.users.delete(request.tenant_id, user_id)


@put("/{user_id:str}/preferences", scope=WRITE)
def put_preferences(
    request: ApiRequest, user_id: FromPath[str], data: JSONBody[PreferencesBody]
) -> PreferencesBody:
    """Replace all of them. What is not mentioned is on."""
    preferences = msgspec.convert(data.model_dump(), Preferences)
    user = request.yard.people.users.prefer(request.tenant_id, user_id, preferences)
    return _changed(request, user).preferences


@get("/{user_id:str}/preferences", scope=READ)
def get_preferences(request: ApiRequest, user_id: FromPath[str]) -> PreferencesBody:
    return _user_out(_user(request, user_id)).preferences


@get("/{user_id:str}/preference-link", scope=WRITE)
def get_preference_link(
    request: ApiRequest,
    user_id: FromPath[str],
    category: Annotated[str | None, QueryParameter(description="What a one-click POST leaves.")] = None,
) -> PreferenceLinkOut:
    """The user's hosted page. It never expires, and whoever has it can change their marketing choices."""
    person, category = _user(request, user_id).person, checked_category(category) if category else None
    return PreferenceLinkOut(
        url=request.yard.people.preferences_url(request.tenant_id, person, category) or ""
    )


@post("/{user_id:str}/opt-outs", scope=WRITE)
def opt_out(
    request: ApiRequest, user_id: FromPath[str], data: JSONBody[OptOutIn], once: Once
) -> Response[OptOutOut]:
    """Stop every notification on a channel, `critical` ones too. For SMS it also stops the number."""

    def add(_: str) -> OptOutOut:
        user, channel = _user(request, user_id), checked_channel(data.channel)
        return OptOutOut.of(request.yard.people.opt_outs.add(request.tenant_id, user, channel, _who(request)))

    return once(data, "opt", add)


@get("/{user_id:str}/opt-outs", scope=READ)
def list_opt_outs(
    request: ApiRequest,
    user_id: FromPath[str],
    paging: Paged,
    lifted: Annotated[bool, QueryParameter(description="The latest that were lifted, instead.")] = False,
) -> Collection[OptOutOut]:
    opt_outs = request.yard.people.opt_outs
    found = (opt_outs.lifted if lifted else opt_outs.of)(request.tenant_id, _user(request, user_id))
    return Collection.page(paging.among(found, lambda one: f"{one.created_at} {one.channel}"), OptOutOut.of)


@delete("/{user_id:str}/opt-outs/{channel:str}", scope=WRITE)
def lift_opt_out(
    request: ApiRequest,
    user_id: FromPath[str],
    channel: FromPath[str],
    note: Annotated[str, QueryParameter(description="Why, for the record.")] = "Lifted through the API",
) -> None:
    """It is recorded. A STOP that the number itself sent still holds."""
    user, opt_outs = _user(request, user_id), request.yard.people.opt_outs
    opt_outs.lift(request.tenant_id, user, checked_channel(channel), by=_who(request), note=note)


def _user(request: ApiRequest, user_id: str) -> User:
    return request.yard.people.users.get(request.tenant_id, user_id)


def _changed(request: ApiRequest, user: User) -> NotifiedUserOut:
    request.yard.routing.router.reconsider(request.tenant_id, user.person)
    return _user_out(user)


def _user_out(user: User) -> NotifiedUserOut:
    return NotifiedUserOut(
        **msgspec.to_builtins(user.person),
        preferences=msgspec.to_builtins(user.preferences),
        created_at=user.created_at,
        updated_at=user.updated_at,
    )


def _who(request: ApiRequest) -> str:
    return f"API key {request.key.name}"


_HANDLERS = [
    put_user,
    list_users,
    get_user,
    delete_user,
    put_preferences,
    get_preferences,
    get_preference_link,
    opt_out,
    list_opt_outs,
    lift_opt_out,
]
ROUTES = [Router("/users", tags=["Users"], route_handlers=_HANDLERS)]

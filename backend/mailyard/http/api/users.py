"""Users of notifications: their details, preferences and opt-outs."""

from datetime import datetime
from typing import Annotated

import msgspec
from litestar import Response, Router
from litestar.params import FromPath, JSONBody, QueryParameter
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator, field_validator

from mailyard.http.rest import ApiRequest, Body, Collection, Once, Out, Paged, Scope, delete, get, post, put
from mailyard.notifications.model import Person
from mailyard.notifications.people.names import checked_category, checked_channel
from mailyard.notifications.people.preferences import Preferences
from mailyard.notifications.people.users import User
from mailyard.providers.model import Channel

READ, WRITE = Scope.NOTIFICATIONS_READ, Scope.NOTIFICATIONS_WRITE
_CHANNELS = f"One of {', '.join(Channel)}."


class UserIn(Body):
    email: str | None = None
    phone: str | None = Field(None, examples=["+14155550123"])
    webhook_url: str | None = None
    first_name: str | None = None
    last_name: str | None = None
    timezone: str | None = Field(None, examples=["Europe/Paris"], description="Without one, UTC.")
    locale: str | None = Field(None, examples=["pt-BR"])


class QuietHoursBody(Body):
    start: str = Field(examples=["22:00"])
    end: str = Field(examples=["07:00"])


def _switch(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    """pydantic alone would report each side of the union, under a field that does not exist."""
    try:
        return validate(value)
    except ValidationError:
        raise ValueError('Give true, false, or one of them for each channel, as in {"sms": false}') from None


class PreferencesBody(Body):
    channels: dict[str, bool] = Field(
        {}, examples=[{"sms": False}], description="Or a list of the channels that are on."
    )
    categories: dict[str, Annotated[bool | dict[str, bool], WrapValidator(_switch)]] = Field(
        {}, examples=[{"tips": False, "comments": {"email": False}}]
    )
    quiet_hours: QuietHoursBody | None = Field(None, description="In the user's own time zone.")

    @field_validator("channels", mode="before")
    @classmethod
    def _from_list(cls, value: object) -> object:
        if isinstance(value, list):
            return dict.fromkeys(map(str, Channel), False) | dict.fromkeys(map(str, value), True)
        return value


class NotifiedUserOut(Out):
    id: str
    email: str | None = None
    phone: str | None = None
    webhook_url: str | None = None
    first_name: str = ""
    last_name: str = ""
    timezone: str | None = None
    locale: str | None = None
    preferences: PreferencesBody
    created_at: datetime
    updated_at: datetime


class OptOutIn(Body):
    channel: str = Field(description=_CHANNELS)


class OptOutOut(Out):
    channel: Channel
    source: str
    created_at: datetime
    lifted_at: datetime | None
    lifted_by: str | None
    note: str | None


class PreferenceLinkOut(Out):
    url: str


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

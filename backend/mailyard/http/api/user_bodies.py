"""A user of notifications as the API spells one."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator, field_validator

from mailyard.http.api.categories import CHANNELS
from mailyard.http.rest import Body, Out
from mailyard.providers.model import Channel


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
    channel: str = Field(description=CHANNELS)


class OptOutOut(Out):
    channel: Channel
    source: str
    created_at: datetime
    lifted_at: datetime | None
    lifted_by: str | None
    note: str | None


class PreferenceLinkOut(Out):
    url: str

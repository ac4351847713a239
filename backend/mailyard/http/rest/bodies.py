"""The shapes that requests and answers share."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Self, TypeVar

from litestar.di import NamedDependency
from litestar.params import QueryParameter, SkipValidation
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from mailyard.paging import Page, Paging

MAX_LIMIT = 1000

T = TypeVar("T")
Item = TypeVar("Item")


class Body(BaseModel):
    """A request's body. An unknown field is refused: ignoring a misspelt `scheduled_at` would do harm."""

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )


class Out(BaseModel):
    """An answer's body."""

    model_config = ConfigDict(from_attributes=True, validate_by_name=True, defer_build=True)

    @classmethod
    def of(cls, thing: Any, /) -> Self:
        """From the attributes that have the fields' names."""
        return cls.model_validate(thing)


class Collection(Out, Generic[T]):
    data: list[T]
    next_cursor: str | None

    @staticmethod
    def page(page: Page[Item], out: Callable[[Item], T]) -> "Collection[T]":
        return Collection(data=[out(item) for item in page.items], next_cursor=page.next_cursor)


async def paging(
    limit: Annotated[int, QueryParameter(ge=1, le=MAX_LIMIT, description="Items in a page.")] = 100,
    cursor: Annotated[str | None, QueryParameter(description="The last page's `next_cursor`.")] = None,
) -> Paging:
    return Paging(limit, cursor)


Paged = NamedDependency[SkipValidation[Paging]]


def _spelt_out(value: object) -> object:
    """pydantic alone would also take a bare date, or a number as seconds since 1970."""
    if not isinstance(value, str) or not re.fullmatch(r"\d{4}-.{11,}([Zz]|[+-]\d\d:?\d\d)", value):
        raise ValueError("Give an RFC 3339 time with an offset, such as 2027-01-04T09:00:00+01:00")
    return value


def _in_utc(time: datetime) -> datetime:
    if not 1900 <= time.year < 9000:
        raise ValueError("The year is out of range")
    return time.astimezone(UTC)


Time = Annotated[datetime, BeforeValidator(_spelt_out), AfterValidator(_in_utc)]
"""A time in a request."""

"""Keyset pages. A cursor is the last key of the page before, made opaque."""

import base64
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from mailyard.errors import Invalid

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    items: Sequence[T]
    next_cursor: str | None


@dataclass(frozen=True, slots=True)
class Paging:
    """Which page is wanted. Fetch `limit + 1` items beyond `after`, and give them to `page`."""

    limit: int = 50
    cursor: str | None = None

    @property
    def after(self) -> str | None:
        if not self.cursor:
            return None
        try:
            key = base64.b64decode(self.cursor + "=" * (-len(self.cursor) % 4), "-_", validate=True).decode()
        except ValueError:
            key = ""
        if not key or "\0" in key:
            raise bad_cursor()
        return key

    def page(self, items: Sequence[T], key: Callable[[T], str]) -> Page[T]:
        if len(items) <= self.limit:
            return Page(items, None)
        return Page(items[: self.limit], cursor_after(key(items[self.limit - 1])))

    def among(self, items: Sequence[T], key: Callable[[T], str]) -> Page[T]:
        """Of a short list that is held whole."""
        after = self.after or ""
        return self.page(sorted((item for item in items if key(item) > after), key=key), key)


def every_page(read: Callable[[Paging], Page[T]], first: Paging) -> Iterator[Sequence[T]]:
    """The first is read at once, so that a refusal comes before an answer begins."""

    def onwards(page: Page[T]) -> Iterator[Sequence[T]]:
        yield page.items
        while page.next_cursor:
            page = read(Paging(first.limit, page.next_cursor))
            yield page.items

    return onwards(read(first))


def cursor_after(key: str) -> str:
    return base64.urlsafe_b64encode(key.encode()).decode().rstrip("=")


def bad_cursor() -> Invalid:
    return Invalid("This is not a cursor that an earlier page gave.", field="cursor")

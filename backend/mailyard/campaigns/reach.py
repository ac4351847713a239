"""Whom a campaign would reach if it fired now."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mailyard.audience.lists import Lists
from mailyard.audience.members import Members
from mailyard.audience.segments.census import Census
from mailyard.audience.segments.segments import Segments
from mailyard.campaigns.model import Content

COUNTED_UP_TO = 5000


@dataclass(frozen=True, slots=True)
class Estimate:
    people: int
    is_ceiling: bool
    """The audience is too large to count at once, so this is the size of its lists and segments."""


class Reach:
    def __init__(self, lists: Lists, segments: Segments, census: Census, members: Members) -> None:
        self._lists = lists
        self._segments = segments
        self._census = census
        self._members = members

    def estimate(self, tenant_id: str, content: Content) -> Estimate:
        first = self._members.first(tenant_id, content.audience, COUNTED_UP_TO + 1)
        if first.through is None and len(first.addresses) <= COUNTED_UP_TO:
            stopped = self._members.stopped(tenant_id, content.audience, first.addresses)
            return Estimate(len(first.addresses) - len(stopped), is_ceiling=False)
        lists = self._lists.all(tenant_id)
        people = sum(one.size for one in lists if one.id in content.list_ids)
        for segment in self._segments.all(tenant_id) if content.segment_ids else ():
            if segment.id in content.segment_ids:
                people += self._census.count(tenant_id, segment.rules).people
        return Estimate(min(people, sum(one.size for one in lists)), is_ceiling=True)

    def count(self, tenant_id: str, content: Content) -> int:
        """Exactly, by walking the whole audience."""
        people = 0
        after: str | None = ""
        while after is not None:
            step = self._members.step(tenant_id, content.audience, after=after, limit=COUNTED_UP_TO)
            people += len(step.addresses) - len(
                self._members.stopped(tenant_id, content.audience, step.addresses)
            )
            after = step.through
        return people

    def first_contact(self, tenant_id: str, content: Content) -> Mapping[str, Any] | None:
        """As templates get it."""
        first = self._members.first(tenant_id, content.audience, 1)
        return next(iter(self._members.personal(tenant_id, first.addresses).values()), None)

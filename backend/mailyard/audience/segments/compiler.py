"""Rules as a test of a row of `contacts`. Whatever a user typed is a bound value."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import product
from string import digits

from sqlalchemy import Double, Text, and_, case, cast, false, func, literal, or_, select, true

from mailyard.audience.imports.cells import NO, YES
from mailyard.audience.profiles import tag_in_search_text
from mailyard.audience.segments.dialects import Dialect, Sql, Test, in_any_case
from mailyard.audience.segments.rules import (
    DATE_OPS,
    ENGAGEMENT,
    NUMBER_OPS,
    OPPOSITES,
    TRUTH_OPS,
    Condition,
    DateOrder,
    Field,
    Group,
    Match,
    Op,
)
from mailyard.audience.tables import contacts, engagement, memberships

_COMPARISONS = {
    Op.EQUALS: operator.eq,
    Op.GREATER_THAN: operator.gt,
    Op.AT_LEAST: operator.ge,
    Op.LESS_THAN: operator.lt,
    Op.AT_MOST: operator.le,
    Op.ON: operator.eq,
    Op.BEFORE: operator.lt,
    Op.AFTER: operator.gt,
}
_DATE_MARKS = "-./"  # A hyphen that comes first is no range in a GLOB.


@dataclass(frozen=True, slots=True)
class Compiler:
    dialect: Dialect
    tenant_id: str
    list_ids: Sequence[str]
    """The tenant's, largest first. Any other list has no members."""
    now: datetime
    left: frozenset[str] = frozenset()
    """The lists that the people in question have left. The ledger knows this, and no join can ask it."""

    def group(self, group: Group) -> Test:
        """Both databases stop at the first test that decides, so the cheap ones come first."""
        tests = [*map(self._condition, sorted(group.conditions, key=_cost)), *map(self.group, group.groups)]
        return (and_ if group.match is Match.ALL else or_)(*tests) if tests else true()

    def subscribed(self) -> Test:
        return self._confirmed([one for one in self.list_ids if one not in self.left])

    def _confirmed(self, list_ids: Sequence[str]) -> Test:
        """On any of these. Most people need no probe, or only one in the largest list."""
        probes = (self._member(some, memberships.c.confirmed) for some in (list_ids[:1], list_ids[1:]))
        return or_(_one_of(contacts.c.first_list_id, list_ids), *probes)

    def _condition(self, one: Condition) -> Test:
        if one.op in OPPOSITES:
            return ~func.coalesce(self._condition(replace(one, op=OPPOSITES[one.op])), false())
        lists = [one.list_id] if one.list_id in self.list_ids else []
        kept = [] if one.list_id in self.left else lists
        match one.field:
            case Field.TAG:
                return self.dialect.holds(contacts.c.search_text, tag_in_search_text(str(one.value)))
            case Field.LIST if one.op is Op.IS_ON:
                return self._confirmed(kept)
            case Field.LIST:  # Nor is it true of those who left: leaving never brings more mail.
                return ~self._member(lists, true())
            case Field.ADDED if one.list_id:
                return self._member(kept, memberships.c.confirmed & self._moment(memberships.c.added_at, one))
            case Field.ADDED:
                return self._moment(contacts.c.created_at, one)
            case Field.OPENED | Field.CLICKED | Field.REPLIED:
                return self._engaged(one)
            case Field.ATTRIBUTE:
                return self._attribute(self.dialect.attribute(one.attribute), one)
            case Field.EMAIL_DOMAIN:
                return self.dialect.fits(contacts.c.address, f"@{one.value}", start=False, end=True)
            case _:
                return self._text(contacts.c["address" if one.field is Field.EMAIL else one.field.value], one)

    def _member(self, list_ids: Sequence[str], test: Test) -> Test:
        if not list_ids:
            return false()
        return _probe(memberships.c.address, _one_of(memberships.c.list_id, list_ids), test)

    def _engaged(self, one: Condition) -> Test:
        return _probe(
            engagement.c.address,
            engagement.c.tenant_id == self.tenant_id,
            engagement.c.kind == one.field.value,
            engagement.c.campaign_id == one.campaign_id,
            true() if one.op is Op.EVER else self._moment(engagement.c.last_at, one),
        )

    def _moment(self, at: Sql, one: Condition) -> Test:
        if one.op is Op.WITHIN_DAYS:
            return at >= self.now - _days(one)
        start = datetime.combine(date.fromisoformat(str(one.value)), time(), UTC)
        end = start + timedelta(days=1)
        return {Op.BEFORE: at < start, Op.AFTER: at >= end, Op.ON: (at >= start) & (at < end)}[one.op]

    def _text(self, text: Sql, one: Condition) -> Test:
        if one.op is Op.IS_SET:
            return text != ""
        start, end = one.op in (Op.IS, Op.STARTS_WITH), one.op in (Op.IS, Op.ENDS_WITH)
        return self.dialect.fits(text, in_any_case(str(one.value)), start=start, end=end)

    def _attribute(self, text: Sql, one: Condition) -> Test:
        test: Test
        if one.op in NUMBER_OPS:  # Both sides are read from text by one routine, so they round alike.
            number = func.coalesce(self.dialect.plain_number(one.attribute), _once(text, self.dialect.number))
            test = _COMPARISONS[one.op](number, cast(literal(str(one.value)), Double))
        elif one.op in TRUTH_OPS:
            words = YES if one.op is Op.IS_TRUE else NO
            test = text.in_(sorted({form for word in words for form in (word, word.upper(), word.title())}))
        elif one.op not in DATE_OPS:
            test = self._text(text, one)
        else:
            test = self._dated(_once(text, lambda found: self._day(found, one.date_order)), one)
        return test

    def _dated(self, day: Sql, one: Condition) -> Test:
        if one.op in _COMPARISONS:
            test: Test = _COMPARISONS[one.op](day, str(one.value).replace("-", ""))
            return test
        today = self.now.astimezone(UTC).date()
        other = today - _days(one) if one.op is Op.WITHIN_DAYS else today + _days(one)
        return day.between(f"{min(today, other):%Y%m%d}", f"{max(today, other):%Y%m%d}")

    def _day(self, text: Sql, order: DateOrder) -> Sql:
        """The date with which the text begins, as YYYYMMDD, or NULL."""
        shapes = [(4, 2, 2), *((*widths, 4) for widths in product((2, 1), repeat=2) if order)]
        readings = []
        for a, b, c in shapes:
            places = [*[digits] * a, _DATE_MARKS, *[digits] * b, _DATE_MARKS, *[digits] * c]
            first, second, third = (
                literal("0" * (width == 1)) + func.substr(text, start, width, type_=Text)
                for start, width in ((1, a), (a + 2, b), (a + b + 3, c))
            )
            if a == 4:
                year, month, day = first, second, third
            else:
                year, month, day = (
                    (third, second, first) if order is DateOrder.DAY_FIRST else (third, first, second)
                )
            shaped = self.dialect.fits(text, places, start=True, end=False)
            readings.append(
                (shaped & month.between("01", "12") & day.between("01", "31"), year + month + day)
            )
        return case(*readings)


def _one_of(column: Sql, ids: Sequence[str]) -> Test:
    return column == ids[0] if len(ids) == 1 else column.in_(ids)


def _once(text: Sql, reading: Callable[[Sql], Sql]) -> Sql:
    """Each mention of an attribute would search its JSON again. OFFSET keeps a planner from inlining it."""
    found = select(text.label("text")).correlate(contacts).offset(0).subquery()
    return select(reading(found.c.text)).scalar_subquery()


def _probe(address: Sql, *tests: Test) -> Test:
    """Not EXISTS: PostgreSQL may hash a whole list for that, again for each stretch of a walk."""
    found = select(literal(1)).where(address == contacts.c.address, *tests).correlate(contacts)
    return found.limit(1).scalar_subquery().is_not(None)


def _days(one: Condition) -> timedelta:
    return timedelta(days=int(one.value or 0))


def _cost(one: Condition) -> int:
    if one.list_id or one.field in ENGAGEMENT:
        return 2
    return 1 if one.field is Field.ATTRIBUTE else 0

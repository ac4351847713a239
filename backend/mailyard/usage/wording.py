"""Refusals, each of which says what the limit is and how to get past it."""

from datetime import date

from mailyard.accounts.allowance import Measure
from mailyard.errors import OverLimit
from mailyard.usage.meter import month_after
from mailyard.usage.standing import Standing


def limit_in_words(standing: Standing, measure: Measure) -> str:
    source = (
        f"The {standing.plan.name} plan" if _is_plans(standing, measure) and standing.plan else "The quota"
    )
    amount = measure.in_words(standing.limits.of(measure) or 0)
    return f"{source} allows {amount}{' a month' if measure is Measure.SENDS else ''}"


def can_buy_more(standing: Standing, measure: Measure) -> bool:
    return _is_plans(standing, measure) and standing.assigned_plan is None


def remedy(standing: Standing, measure: Measure) -> str:
    return "Upgrade under Billing" if can_buy_more(standing, measure) else "Ask the operator for more"


def no_room(standing: Standing, measure: Measure, total: int) -> OverLimit:
    cause = f"{limit_in_words(standing, measure)}, and this would make {measure.amount(total)}."
    return OverLimit(f"{cause} {remedy(standing, measure)}, or make room.", measure)


def no_sends(standing: Standing, wanted: int, left: int, month: date) -> OverLimit:
    cause, fresh = limit_in_words(standing, Measure.SENDS), month_after(month)
    if left:
        cause += f". This needs {wanted:,}, and {left:,} {'is' if left == 1 else 'are'} left"
    else:
        cause += ", and none is left"
    waiting_helps = wanted <= (standing.limits.sends or 0)
    otherwise = f"wait until 1 {fresh:%B}" if waiting_helps else "send to fewer people"
    return OverLimit(f"{cause}. {remedy(standing, Measure.SENDS)}, or {otherwise}.", Measure.SENDS)


def _is_plans(standing: Standing, measure: Measure) -> bool:
    return standing.plan is not None and standing.quotas.of(measure) is None

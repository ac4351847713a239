"""What a workspace's owners are told about a payment that failed."""

from datetime import datetime

from mailyard.usage.letters import News

_NOTHING_LOST = "Nothing is deleted, and incoming mail still arrives."


def of_failure(plan: str, until: datetime) -> News:
    return _news(
        "A payment failed",
        f"We could not collect the payment for the {plan} plan.",
        f"You keep the plan until {until.day} {until:%B %Y, %H:%M} UTC. Pay the open invoice or "
        "update your payment method before then, or the free plan's limits will apply.",
    )


def of_lapse(plan: str) -> News:
    return _news(
        "The free plan's limits now apply",
        f"The invoice for the {plan} plan is still unpaid. {_NOTHING_LOST}",
        "Pay it, and the plan comes back at once.",
    )


def of_ending(plan: str) -> News:
    return _news(
        "Your subscription has ended",
        f"The {plan} plan ended with an invoice unpaid, so the free plan's limits apply. {_NOTHING_LOST}",
        "You can subscribe again at any time.",
    )


def _news(headline: str, *details: str) -> News:
    return News(headline, details, "Open billing", "/billing")

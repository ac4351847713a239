"""Limits that keep these forms from flooding an inbox, or from mailing many strangers.

Each counts alike whether or not the address has an account. If the counters are down, nothing is sent.
"""

from datetime import timedelta

from mailyard.accounts.limits import Client, RateLimits
from mailyard.accounts.tokens import digest
from mailyard.entry.proofs import LIFETIMES, Purpose
from mailyard.signup.limits import inbox_of

PER_INBOX = 3
"""In a link's lifetime, so whoever uses them up has sent the owner a link that still works."""
PER_CLIENT = 20
SIGN_UPS = 500
"""For the whole install, against a flood from many sources."""
CHANGES_PER_PERSON = 5
SIGN_ONS_PER_CLIENT = 600
_HOUR = timedelta(hours=1)


class EntryLimits:
    def __init__(self, limits: RateLimits) -> None:
        self._limits = limits

    def mail(self, purpose: Purpose, email: str, client: Client) -> None:
        cause = "There have been too many requests from your network."
        self._limits.count_client("entry", client, PER_CLIENT, _HOUR, cause)
        # A reset goes only to an account's exact address, so other spellings must not use up its share.
        inbox = email if purpose is Purpose.RESET else inbox_of(email)
        cause = f"This address has been given {PER_INBOX} times already. Look for a message, also in Junk."
        self._limits.count(f"entry:{purpose}:{digest(inbox)}", PER_INBOX, LIFETIMES[purpose], cause)
        if purpose is Purpose.SIGN_UP:
            self._limits.count("entry:sign-ups", SIGN_UPS, _HOUR, "Too many people are signing up just now.")

    def change(self, user_id: str) -> None:
        cause = "You have asked for too many changes of address."
        self._limits.count(f"entry:{user_id}", CHANGES_PER_PERSON, timedelta(days=1), cause)

    def sign_on(self, client: Client) -> None:
        """Each step may make a call to the provider."""
        cause = "There have been too many sign-ins from your network."
        self._limits.count_client("sign-on", client, SIGN_ONS_PER_CLIENT, _HOUR, cause)

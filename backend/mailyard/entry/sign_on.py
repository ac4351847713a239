"""The round trip to the provider. What must be remembered meanwhile travels sealed, in the browser."""

import hmac
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec import DecodeError, json

from mailyard.accounts.limits import Client
from mailyard.accounts.tokens import new_token
from mailyard.clock import Clock
from mailyard.entry.admission import Admission, Admitted, Stranger
from mailyard.entry.limits import EntryLimits
from mailyard.errors import Invalid, Misconfigured
from mailyard.providers.oidc.identity import Challenge
from mailyard.providers.oidc.provider import Provider
from mailyard.stores.vault import Vault

CALLBACK = "/sign-on/callback"
LIFETIME = timedelta(minutes=15)
_MAX_PATH = 1000  # It must fit in a cookie.


@dataclass(frozen=True, slots=True)
class Trip:
    challenge: Challenge
    back: str
    expires_at: datetime


class SignOn:
    def __init__(
        self, provider: Provider, admission: Admission, limits: EntryLimits, vault: Vault, clock: Clock
    ) -> None:
        self._provider = provider
        self._admission = admission
        self._limits = limits
        self._vault = vault
        self._clock = clock

    def begin(self, back: str, client: Client) -> tuple[str, str]:
        """The provider's URL, and the ticket that the browser must bring back."""
        self._limits.sign_on(client)
        challenge = Challenge(new_token(), new_token(), new_token())
        trip = Trip(challenge, back if len(back.encode()) <= _MAX_PATH else "/", self._clock() + LIFETIME)
        return self._provider.authorization_url(challenge), self._vault.seal(json.encode(trip)).rstrip("=")

    def trip(self, ticket: str, state: str) -> Trip:
        """Only for the browser that set out. Or a link could sign someone in to a stranger's account."""
        try:
            trip = json.decode(self._vault.unseal(ticket + "=" * (-len(ticket) % 4)), type=Trip)
        except (Misconfigured, DecodeError, ValueError):
            trip = None
        ours = trip and hmac.compare_digest(trip.challenge.state.encode(), state.encode())
        if not (trip and ours and trip.expires_at > self._clock()):
            raise Invalid("This sign-in took too long, or began in another browser. Try again.")
        return trip

    def finish(self, trip: Trip, code: str, client: Client) -> Admitted | Stranger:
        if not code:
            raise Invalid("Your provider did not sign you in.")
        self._limits.sign_on(client)
        return self._admission.admit(self._provider.identify(code, trip.challenge))

"""Rate limits on API calls and on guessing passwords."""

import math
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network

from mailyard.accounts.tokens import digest
from mailyard.clock import Clock
from mailyard.errors import Refusal, Unavailable
from mailyard.stores.signals import Signals, Usage

Client = IPv4Address | IPv6Address | None
"""Where a request came from, if that is known."""

_MINUTE = timedelta(minutes=1)
_BLOCKS = 1000
"""A process books a caller's limit in so many parts, which spares most calls a write to the counter."""
GUESS_WINDOW = timedelta(minutes=15)
# The tight limit is on the pair, so that one stranger cannot lock the owner out.
GUESSES_PER_PAIR = 10
GUESSES_PER_ACCOUNT = 100
GUESSES_PER_CLIENT = 200


class TooMany(Refusal):
    def __init__(self, cause: str, retry_after: int) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


@dataclass(slots=True)
class _Block:
    left: int
    until: datetime


class RateLimits:
    def __init__(
        self,
        signals: Signals,
        clock: Clock,
        calls_per_minute: int,
        trusted: Sequence[IPv4Network | IPv6Network],
    ) -> None:
        self._signals = signals
        self._clock = clock
        self._calls_per_minute = calls_per_minute
        self._trusted = trusted
        self._block_size = max(1, calls_per_minute // _BLOCKS)
        self._blocks: dict[str, _Block] = {}
        self._tidied_at = clock()
        self._booking = threading.Lock()

    def api_call(self, caller_id: str, client: Client, caller: str = "workspace") -> None:
        if self.api_call_at_once(caller_id, client):
            return
        with suppress(Unavailable):  # Losing the counters must not stop anyone's mail.
            if wait := self._book(caller_id):
                limit = f"This {caller} may make {self._calls_per_minute:,} API calls a minute."
                raise TooMany(f"{limit} Try again in {wait} s.", wait)

    def api_call_at_once(self, caller_id: str, client: Client) -> bool:
        """It never waits. If False, nothing is counted and `api_call` must be asked."""
        return self._trusts(client) or self._use_booked(caller_id)

    def password_guess(self, email: str, client: Client) -> None:
        """Counted before the check, so that parallel guesses count too."""
        for key, limit in self._guess_limits(email, client).items():
            usage = self._signals.count(key, GUESS_WINDOW)
            if usage.count > limit and usage.count - self._right_ones(key, usage, 0) > limit:
                wait = self._wait(usage)
                raise TooMany(f"Too many attempts. Try again in {math.ceil(wait / 60)} min.", wait)

    def password_was_right(self, email: str, client: Client) -> None:
        """It was no guess. Others' guesses stand, or a mail client's regular sign-ins would wipe them out."""
        self._signals.reset(pair := _pair(email, client))
        for key in self._guess_limits(email, client).keys() - {pair}:
            self._right_ones(key, self._signals.count(key, GUESS_WINDOW, 0), 1)

    def count(self, key: str, limit: int, window: timedelta, cause: str) -> None:
        usage = self._signals.count(key, window)
        if usage.count > limit:
            minutes = math.ceil((wait := self._wait(usage)) / 60)
            delay = f"{minutes} min" if minutes <= 90 else f"{math.ceil(minutes / 60)} hours"
            raise TooMany(f"{cause} Try again in {delay}.", wait)

    def count_client(self, name: str, client: Client, limit: int, window: timedelta, cause: str) -> None:
        if not self._trusts(client):
            self.count(f"{name}:{origin(client)}", limit, window, cause)

    def _guess_limits(self, email: str, client: Client) -> dict[str, int]:
        limits = {} if self._trusts(client) else {f"guess:{origin(client)}": GUESSES_PER_CLIENT}
        return limits | {_pair(email, client): GUESSES_PER_PAIR, _account(email): GUESSES_PER_ACCOUNT}

    def _right_ones(self, key: str, window: Usage, more: int) -> int:
        """They have a counter of their own, because a counter only grows."""
        return self._signals.count(f"{key}:right:{window.resets_at.timestamp()}", GUESS_WINDOW, more).count

    def _use_booked(self, caller_id: str) -> bool:
        now = self._clock()
        with self._booking:
            if now - self._tidied_at > _MINUTE:
                self._blocks = {key: block for key, block in self._blocks.items() if block.until > now}
                self._tidied_at = now
            block = self._blocks.get(caller_id)
            if not (block and block.left and block.until > now):
                return False
            block.left -= 1
            return True

    def _book(self, caller_id: str) -> int:
        """A block of calls, of which this is the first. Or else, the seconds to wait."""
        usage = self._signals.count(f"api:{caller_id}", _MINUTE, self._block_size)
        granted = self._block_size - max(0, usage.count - self._calls_per_minute)
        if granted <= 0:
            return self._wait(usage)
        with self._booking:
            earlier = self._blocks.get(caller_id)  # Another thread may have booked one just now.
            spare = earlier.left if earlier and earlier.until > self._clock() else 0
            self._blocks[caller_id] = _Block(spare + granted - 1, usage.resets_at)
        return 0

    def _wait(self, usage: Usage) -> int:
        return max(1, math.ceil((usage.resets_at - self._clock()).total_seconds()))

    def _trusts(self, client: Client) -> bool:
        return client is not None and any(client in network for network in self._trusted)


def origin(client: Client) -> str:
    """One IPv6 subscriber has a whole /64."""
    return str(IPv6Network((int(client), 64), strict=False) if isinstance(client, IPv6Address) else client)


def _account(email: str) -> str:
    return f"guess:{digest(email)}"


def _pair(email: str, client: Client) -> str:
    return f"{_account(email)}:{origin(client)}"

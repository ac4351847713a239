"""Greylisting (RFC 6647): a stranger's first attempt is deferred, since much spam is never sent twice."""

import hashlib
from datetime import timedelta

from sqlalchemy import bindparam, select

from mailyard.clock import Clock
from mailyard.mail.authentication.results import Result
from mailyard.mailboxes.reception.model import Envelope
from mailyard.mailboxes.reception.tables import greylist
from mailyard.stores.database import Database
from mailyard.stores.sweeping import delete_in_batches

RETRY_WITHIN = timedelta(days=2)
REMEMBER = timedelta(weeks=5)
"""From a client's last message, so that a monthly newsletter waits only once."""

_RENEW_AFTER = timedelta(days=1)
_SEEN = select(greylist.c.key, greylist.c.seen_at).where(
    greylist.c.key.in_([bindparam("origin"), bindparam("attempt")]), greylist.c.expires_at > bindparam("now")
)


class Greylist:
    def __init__(self, database: Database, clock: Clock, delay: timedelta) -> None:
        self._database = database
        self._clock = clock
        self._delay = delay

    def wait(self, envelope: Envelope, recipient: str) -> timedelta:
        """How much longer this attempt has to wait. Zero lets it in."""
        if not self._delay:
            return timedelta()
        # A large sender retries from another of its networks, and SPF says which those are.
        spf = envelope.spf
        origin = spf.domain if spf and spf.result is Result.PASS else envelope.client.network
        attempt = hashlib.sha256(f"{origin}\n{envelope.mail_from.lower()}\n{recipient}".encode()).hexdigest()
        now = self._clock()
        with self._database.read() as connection:
            rows = connection.execute(_SEEN, {"origin": origin, "attempt": attempt, "now": now})
            ages: dict[str, timedelta] = {key: now - seen_at for key, seen_at in rows}
        if origin in ages:
            if ages[origin] > _RENEW_AFTER:
                self._note(origin, REMEMBER)
        elif attempt not in ages:
            self._note(attempt, RETRY_WITHIN)
            return self._delay
        elif ages[attempt] < self._delay:
            return self._delay - ages[attempt]
        else:
            self._note(origin, REMEMBER)
        return timedelta()

    def sweep(self) -> None:
        delete_in_batches(self._database, greylist, greylist.c.expires_at <= self._clock())

    def _note(self, key: str, lifetime: timedelta) -> None:
        now = self._clock()
        row = {"key": key, "seen_at": now, "expires_at": now + lifetime}
        with self._database.write() as connection:
            connection.execute(self._database.upsert(greylist), row)

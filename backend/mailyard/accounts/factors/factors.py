"""Turning a second factor on and off, and checking its codes. People and mailboxes share all of it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.factors import codes
from mailyard.accounts.factors.tables import factors
from mailyard.accounts.limits import TooMany
from mailyard.accounts.names import checked_email
from mailyard.accounts.system_mail import Note, SystemMail
from mailyard.accounts.tables import users
from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid, NotFound, Refusal
from mailyard.stores.database import Database
from mailyard.stores.vault import Vault

APP, RECOVERY_CODE = "app", "recovery_code"
FREE_GUESSES = 5
LONGEST_WAIT = timedelta(hours=1)
_OFF = "Two-step sign-in is not on."

SignOut = Callable[[Connection, str, str], object]
"""Ends a holder's sessions, given the holder's id and the id of one session to keep."""


@dataclass(frozen=True, slots=True)
class Holder:
    id: str
    address: str
    tenant_id: str | None = None
    """A mailbox's. A person has none."""


@dataclass(frozen=True, slots=True)
class Factor:
    created_at: datetime
    recovery_codes_left: int


class Factors:
    def __init__(
        self, database: Database, vault: Vault, mail: SystemMail, sign_outs: Sequence[SignOut], clock: Clock
    ) -> None:
        self._database = database
        self._vault = vault
        self._mail = mail
        self._sign_outs = sign_outs
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def of(self, holder_id: str) -> Factor | None:
        with self._database.read() as connection:
            row = connection.execute(select(factors).filter_by(holder_id=holder_id)).first()
        return Factor(row.created_at, len(row.recovery_digests)) if row else None

    def person(self, email: str) -> Holder:
        known = select(users.c.id, users.c.email).filter_by(email=checked_email(email))
        with self._database.read() as connection:
            if row := connection.execute(known).first():
                return Holder(*row)
        raise NotFound("user", field="email")

    def turn_on(self, holder: Holder, secret: str, code: str, *, keep: str = "") -> list[str]:
        """The code shows that the app has the secret. Ends sessions but `keep`, and gives recovery codes."""
        if not codes.is_secret(secret):
            raise Invalid("This form has lost its key. Scan the new code.")
        if (step := codes.step_of(secret, code, self._clock())) is None:
            raise Invalid("This code is wrong. Check the key, and the time on your phone.", field="code")
        recovery_codes, digests = _new_recovery_codes(holder)
        new = self._database.insert(factors).values(
            holder_id=holder.id,
            tenant_id=holder.tenant_id,
            sealed_secret=self._vault.seal(secret.encode()),
            last_step=step,
            recovery_digests=digests,
            wrong_codes=0,
            created_at=self._clock(),
        )
        with self._database.write() as connection:
            if not connection.scalar(new.on_conflict_do_nothing().returning(factors.c.holder_id)):
                raise Conflict("Two-step sign-in is on already.")
            self._changed(connection, holder, "turned_on", keep)
        return recovery_codes

    def turn_off(self, holder: Holder, code: str, *, keep: str = "") -> None:
        self.check(holder, code)
        with self._database.write() as connection:
            if self.forget(connection, holder.id):
                self._changed(connection, holder, "turned_off", keep)

    def reset(self, holder: Holder) -> None:
        """With no code, for a holder who has lost them all. Only someone above the holder may ask."""
        with self._database.write() as connection:
            if not self.forget(connection, holder.id):
                raise Conflict(_OFF)
            self._changed(connection, holder, "reset", "")

    def renew_recovery_codes(self, holder: Holder, code: str) -> list[str]:
        self.check(holder, code)
        recovery_codes, digests = _new_recovery_codes(holder)
        with self._database.write() as connection:
            _update(connection, holder.id, recovery_digests=digests)
            self._record(connection, holder, "two_factor.recovery_codes_renewed")
        return recovery_codes

    def forget(self, connection: Connection, holder_id: str) -> bool:
        """When its holder goes, or changes hands."""
        return bool(connection.execute(factors.delete().filter_by(holder_id=holder_id)).rowcount)

    def check(self, holder: Holder, code: str) -> str:
        """Spend a code of either kind, and say which. Raises Invalid or TooMany."""
        theirs = select(factors).filter_by(holder_id=holder.id).with_for_update()
        with self._database.write() as connection:
            if (row := connection.execute(theirs).first()) is None:
                raise Conflict(_OFF)
            outcome = self._spend(connection, holder, row, code)
        if isinstance(outcome, Refusal):  # Only now, or the count of wrong codes would be rolled back.
            raise outcome
        return outcome

    def _spend(
        self, connection: Connection, holder: Holder, row: Row[*tuple[Any, ...]], code: str
    ) -> str | Refusal:
        now = self._clock()
        # A recovery code cannot be guessed, so it works while someone else's guesses hold the app's up.
        if (used := codes.recovery_digest(holder.id, code)) in row.recovery_digests:
            left = [one for one in row.recovery_digests if one != used]
            _update(connection, holder.id, recovery_digests=left, wrong_codes=0, waits_until=None)
            self._record(connection, holder, "two_factor.recovery_code_used", left=len(left))
            return RECOVERY_CODE
        if row.waits_until and now < row.waits_until:
            wait = math.ceil((row.waits_until - now).total_seconds())
            again = f"Try again in {math.ceil(wait / 60)} min, or use a recovery code."
            return TooMany(f"Too many wrong codes. {again}", wait)
        step = codes.step_of(self._vault.unseal(row.sealed_secret).decode(), code, now)
        if step is None:
            wrong = row.wrong_codes + 1
            _update(connection, holder.id, wrong_codes=wrong, waits_until=_after_guess(wrong, now))
            self._record(connection, holder, "two_factor.code_refused", in_a_row=wrong)
            return Invalid("This code is wrong.", field="code")
        if step <= row.last_step:
            return Invalid("This code has been used. Wait for your app’s next one.", field="code")
        _update(connection, holder.id, last_step=step, wrong_codes=0, waits_until=None)
        return APP

    def _changed(self, connection: Connection, holder: Holder, change: str, keep: str) -> None:
        for sign_out in self._sign_outs:
            sign_out(connection, holder.id, keep)
        self._record(connection, holder, f"two_factor.{change}")
        subject = f"Two-step sign-in was {change.replace('_', ' ')}"
        doubt = "If you did not ask for this, change your password, and tell your workspace’s owner."
        self._mail.send(
            connection, holder.address, Note(subject, [f"{subject} for {holder.address}.", doubt])
        )

    def _record(self, connection: Connection, holder: Holder, action: str, **details: int) -> None:
        if holder.tenant_id is None:
            self._audit.record_for_person(connection, holder.id, action, **details)
        else:
            self._audit.record(
                connection, holder.tenant_id, action, holder.address, target_id=holder.id, **details
            )


def _after_guess(wrong: int, now: datetime) -> datetime | None:
    """A minute after the last free guess, and twice as long after each further one."""
    if wrong < FREE_GUESSES:
        return None
    return now + min(timedelta(minutes=1 << min(wrong - FREE_GUESSES, 10)), LONGEST_WAIT)


def _new_recovery_codes(holder: Holder) -> tuple[list[str], list[str]]:
    made = [codes.new_recovery_code() for _ in range(codes.RECOVERY_CODES)]
    return made, [codes.recovery_digest(holder.id, code) for code in made]


def _update(connection: Connection, holder_id: str, **values: object) -> None:
    connection.execute(factors.update().filter_by(holder_id=holder_id).values(values))

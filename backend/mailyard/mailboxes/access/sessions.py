"""Sign-ins to a mailbox: a browser's cookie, or an application's pair of tokens.

Only a token's hash is stored, with the mailbox's epoch. So a new password ends them all, even one
that was being issued at that moment.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from mailyard.accounts.audit.actors import current
from mailyard.accounts.factors.factors import Holder
from mailyard.accounts.factors.tables import has_factor
from mailyard.accounts.limits import Client
from mailyard.accounts.links import SpentLink
from mailyard.accounts.sessions import SEEN_STEP, Session
from mailyard.accounts.tokens import digest, new_token
from mailyard.clock import Clock
from mailyard.errors import Invalid, NotFound, Unavailable
from mailyard.ids import new_id
from mailyard.mailboxes.access.app_passwords import note_use
from mailyard.mailboxes.access.credentials import BadGrant, Credentials
from mailyard.mailboxes.access.guards import guard_of
from mailyard.mailboxes.access.session_list import MailSessionList
from mailyard.mailboxes.access.sign_in_log import SignInLog
from mailyard.mailboxes.access.tables import tokens
from mailyard.mailboxes.access.tokens import LIFETIMES, PREFIXES, UNREVOKED, Kind, lasting, lock_sign_in
from mailyard.mailboxes.directory.rows import MAILBOXES
from mailyard.mailboxes.directory.tables import mailboxes
from mailyard.mailboxes.model import Access, Mailbox
from mailyard.stores.database import Database

_Row = Row[*tuple[Any, ...]]
_SignIn = dict[str, object]
"""The columns that all its tokens share."""
_CARRIED = ("sign_in_id", "app_password_id", "session_digest", "way", "signed_in_at", "seen_at")
_HOLDER = (
    MAILBOXES.add_columns(*(tokens.c[name] for name in _CARRIED))
    .join(tokens)
    .where(
        tokens.c.digest == bindparam("digest"),
        tokens.c.kind == bindparam("kind"),
        tokens.c.expires_at > bindparam("now"),
        UNREVOKED,
    )
)


@dataclass(frozen=True, slots=True)
class TokenPair:
    access_token: str = field(repr=False)
    refresh_token: str = field(repr=False)


class MailSessions:
    def __init__(self, database: Database, credentials: Credentials, clock: Clock) -> None:
        self._database = database
        self._credentials = credentials
        self._clock = clock
        self._log = SignInLog(database, clock)
        self.listed = MailSessionList(database, clock)

    def authenticate(self, address: str, password: str, client: Client) -> Mailbox:
        """Rate limited. Raises Invalid, with one message for every cause."""
        return self._credentials.owner(address, password, client)

    def confirm(self, user: Mailbox, password: str, client: Client) -> None:
        """Before a change that could lock the user out."""
        try:
            self.authenticate(user.address, password, client)
        except BadGrant:
            raise Invalid("This is not your current password.", field="current_password") from None

    def open_in_browser(self, user: Mailbox, way: str = "link", by: Session | None = None) -> str:
        """Every way into webmail ends here. Gives the cookie's token.

        If a second factor guards the mailbox, the token opens nothing until `admit` has replaced it.
        `by` is its member's dashboard session. That has passed the member's own factor, if they have one.
        """
        sign_in = self._new_sign_in(user, way=way, session_digest=by.digest if by else None)
        with self._database.write() as connection:
            if guard_of(connection, user) and not (by and has_factor(connection, by.user_id)):
                return self._issue(connection, Kind.AWAITING, sign_in)
            self._log.by_browser(connection, user, way)
            return self._issue(connection, Kind.BROWSER, sign_in)

    def reopen_in_browser(self, user: Mailbox) -> str:
        """For the browser whose session has just ended because it changed the password."""
        with self._database.write() as connection:
            return self._issue(connection, Kind.BROWSER, self._new_sign_in(user, way="password"))

    def guard_of(self, user: Mailbox) -> Holder | None:
        with self._database.read() as connection:
            return guard_of(connection, user)

    def awaiting(self, token: str) -> Holder | None:
        """Whose code this token awaits."""
        user = self._find(Kind.AWAITING, token, seen=False)
        return self.guard_of(user) if user else None

    def admit(self, token: str, second_factor: str) -> str:
        """Its code was right. Gives a new token, so that the first step's never opens anything."""
        with self._database.write() as connection:
            row = self._row(connection, Kind.AWAITING, token)
            if not (row and _spend(connection, token)):
                raise NotFound("sign-in")
            self._log.by_browser(connection, _user(row), row.way, second_factor)
            return self._issue(connection, Kind.BROWSER, _carried(row))

    def find_in_browser(self, token: str, *, seen: bool = False) -> Mailbox | None:
        """Who has signed in, unless the session has ended. `seen` notes the use for the list of sessions."""
        return self._find(Kind.BROWSER, token, seen)

    def open_in_app(self, user: Mailbox, app_password_id: str | None = None) -> TokenPair:
        """If an app password opened it, it ends with that."""
        with self._database.write() as connection:
            return self._pair(connection, self._new_sign_in(user, app_password_id=app_password_id))

    def find_in_app(self, access_token: str, *, seen: bool = False) -> Mailbox | None:
        return self._find(Kind.ACCESS, access_token, seen)

    def refresh(self, refresh_token: str) -> TokenPair:
        """Each works once. A second use may be a thief's, so it ends the sign-in (RFC 9700 4.14.2)."""
        with self._database.write() as connection:
            sign_in_id = self._locked_sign_in(connection, refresh_token)
            if row := self._row(connection, Kind.REFRESH, refresh_token):
                spend = tokens.update().filter_by(digest=digest(refresh_token)).values(kind=Kind.SPENT)
                connection.execute(spend)
                if row.app_password_id:
                    note_use(connection, row.app_password_id, self._clock())
                return self._pair(connection, _carried(row))
            if reused := self._row(connection, Kind.SPENT, refresh_token):
                connection.execute(tokens.delete().filter_by(sign_in_id=sign_in_id))
        if reused:
            raise BadGrant("This refresh token was already used, so its sign-in has ended. Sign in again.")
        raise BadGrant("This refresh token is unknown, expired or revoked. Sign in again.")

    def end(self, token: str) -> None:
        """With every other token of the same sign-in."""
        with self._database.write() as connection:
            connection.execute(tokens.delete().filter_by(sign_in_id=self._locked_sign_in(connection, token)))

    def sign_in_of(self, token: str) -> str:
        """Its id, which outlives each refresh. Empty if there is none."""
        with self._database.read() as connection:
            return _sign_in_of(connection, token)

    def app_password_of(self, token: str) -> str | None:
        with self._database.read() as connection:
            return _app_password_of(connection, token)

    def lasting(self, user: Mailbox) -> set[str]:
        """The ids of the user's sign-ins that have not ended."""
        theirs = select(tokens.c.sign_in_id).join(mailboxes)
        with self._database.read() as connection:
            return set(connection.scalars(theirs.where(lasting(user, self._clock()))))

    def link(self, user: Mailbox) -> str:
        """The token of a one-time sign-in link, `/mail/sign-in/TOKEN`. For the demo and the operator."""
        with self._database.write() as connection:
            return self._issue(connection, Kind.LINK, self._new_sign_in(user))

    def redeem(self, token: str) -> Mailbox:
        """Raises SpentLink."""
        with self._database.write() as connection:
            row = self._row(connection, Kind.LINK, token)
            if not (row and _spend(connection, token)):
                raise SpentLink
            return _user(row)

    def access(self, user: Mailbox, mailbox_id: str) -> Access:
        return self._credentials.access(user, mailbox_id)

    def sweep(self) -> None:
        with self._database.write() as connection:
            connection.execute(tokens.delete().where(tokens.c.expires_at <= self._clock()))

    def _new_sign_in(self, user: Mailbox, **opened_by: str | None) -> _SignIn:
        now = self._clock()
        return {
            "sign_in_id": new_id("sgn"),
            "mailbox_id": user.id,
            "epoch": user.epoch,
            "signed_in_at": now,
            **opened_by,
        }

    def _pair(self, connection: Connection, sign_in: _SignIn) -> TokenPair:
        return TokenPair(*(self._issue(connection, kind, sign_in) for kind in (Kind.ACCESS, Kind.REFRESH)))

    def _issue(self, connection: Connection, kind: Kind, sign_in: _SignIn) -> str:
        token = PREFIXES.get(kind, "") + new_token()
        own = {"digest": digest(token), "kind": kind, "expires_at": self._clock() + LIFETIMES[kind]}
        connection.execute(tokens.insert(), {**sign_in, **self._seen(), **own})
        return token

    def _find(self, kind: Kind, token: str, seen: bool) -> Mailbox | None:
        with self._database.read() as connection:
            row = self._row(connection, kind, token)
        if row and seen and (row.seen_at is None or self._clock() - row.seen_at >= SEEN_STEP):
            usable = tokens.update().where(tokens.c.sign_in_id == row.sign_in_id, tokens.c.kind != Kind.SPENT)
            with suppress(Unavailable), self._database.write() as connection:
                lock_sign_in(self._database, connection, row.sign_in_id)
                connection.execute(usable.values(self._seen()))
        return _user(row) if row else None

    def _seen(self) -> dict[str, object]:
        return {"seen_at": self._clock(), "ip": current().ip, "user_agent": current().user_agent}

    def _row(self, connection: Connection, kind: Kind, token: str) -> _Row | None:
        values = {"digest": digest(token), "kind": kind, "now": self._clock()}
        row = connection.execute(_HOLDER, values).first()
        return row if row and not row.disabled else None

    def _locked_sign_in(self, connection: Connection, token: str) -> str:
        """Empty if there is none."""
        sign_in_id = _sign_in_of(connection, token)
        lock_sign_in(self._database, connection, sign_in_id)
        return sign_in_id


def _user(row: _Row) -> Mailbox:
    return Mailbox(*row[: -len(_CARRIED)])


def _carried(row: _Row) -> _SignIn:
    return {
        **dict(zip(_CARRIED, row[-len(_CARRIED) :], strict=True)),
        "mailbox_id": row.id,
        "epoch": row.epoch,
    }


def _spend(connection: Connection, token: str) -> bool:
    return bool(connection.execute(tokens.delete().filter_by(digest=digest(token))).rowcount)


def _app_password_of(connection: Connection, token: str) -> str | None:
    return connection.scalar(select(tokens.c.app_password_id).filter_by(digest=digest(token))) or None


def _sign_in_of(connection: Connection, token: str) -> str:
    return connection.scalar(select(tokens.c.sign_in_id).filter_by(digest=digest(token))) or ""

"""What opens a mailbox: its own password, or in a mail client an app password."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from enum import Enum, auto

from sqlalchemy import select

from mailyard.accounts.limits import Client, RateLimits
from mailyard.accounts.passwords import RecentPasswords
from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.errors import Invalid, NotFound, Unavailable
from mailyard.mail.addresses import BadAddress, normalise
from mailyard.mailboxes.access.app_passwords import AppPasswords
from mailyard.mailboxes.access.guards import GUARDED, guard_of
from mailyard.mailboxes.access.sign_in_log import Door, SignInLog
from mailyard.mailboxes.access.tables import app_passwords
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.directory.rows import MAILBOXES
from mailyard.mailboxes.directory.tables import mailboxes, members
from mailyard.mailboxes.model import Access, Mailbox
from mailyard.stores.database import Database

_BATCH = 500


class BadGrant(Invalid):
    """The password or the refresh token proves nothing."""


@dataclass(frozen=True, slots=True)
class Credential:
    """What a session has proved."""

    user: Mailbox
    app_password_id: str | None = None
    shared_id: str | None = None
    """The shared mailbox that it opened in place of the user's own."""


class Lapse(Enum):
    REVOKED = auto()
    ELSEWHERE = auto()


class Credentials:
    def __init__(
        self,
        database: Database,
        directory: Directory,
        app_passwords: AppPasswords,
        limits: RateLimits,
        require_region: Callable[[str], None],
        clock: Clock,
    ) -> None:
        self._database = database
        self._directory = directory
        self._app_passwords = app_passwords
        self._limits = limits
        self._require_region = require_region
        self._recent = RecentPasswords()
        self._log = SignInLog(database, clock)

    def owner(self, address: str, password: str, client: Client, door: Door = Door.WEBMAIL) -> Mailbox:
        """By the mailbox's own password. Raises TooMany, or BadGrant with one message for every cause."""
        address = _normal(address)
        account = f"mailbox {address}"  # A dashboard user may have the same address, and another password.
        self._limits.password_guess(account, client)
        usable = MAILBOXES.add_columns(mailboxes.c.password_hash).filter_by(address=address, disabled=False)
        with self._database.read() as connection:
            row = connection.execute(usable).first()
        if not self._recent.matches(password, row.password_hash if row else None) or row is None:
            if row:
                self._log.failed(Mailbox(*row[:-1]), door, client, "wrong_password")
            raise BadGrant("The email address or the password is wrong.")
        self._limits.password_was_right(account, client)
        return Mailbox(*row[:-1])

    def for_api(self, address: str, password: str, client: Client) -> Credential:
        """Raises BadGrant or TooMany."""
        credential = self._prove(address, password, client, Door.API)
        self._log.by_program(credential.user, Door.API, client, credential.app_password_id)
        return credential

    def sign_in(self, address: str, password: str, client: Client) -> Credential:
        """For a mail client. Raises BadGrant, TooMany or Unavailable."""
        credential = self._prove(address, password, client, Door.MAIL_APP)
        self._require_region(credential.user.tenant_id)
        self._log.by_program(credential.user, Door.MAIL_APP, client, credential.app_password_id)
        return credential

    def access(self, user: Mailbox, mailbox_id: str) -> Access:
        """To the user's own mailbox, or a shared one that they belong to. Any other is NotFound.

        Its address will do for its id.
        """
        wanted = _normal(mailbox_id) if "@" in mailbox_id else mailbox_id
        if wanted in (user.id, user.address):
            return Access(user, user)
        for shared in self._directory.shared_with(user):
            if wanted in (shared.id, shared.address):
                return Access(shared, user)
        raise NotFound("mailbox")

    def open_shared(self, credential: Credential, address: str) -> tuple[Credential, Access]:
        """With a credential that also lapses when the membership does."""
        access = self.access(credential.user, address)
        return replace(credential, shared_id=access.mailbox.id if access.mailbox.shared else None), access

    def lapsed(self, credentials: Collection[Credential]) -> dict[Credential, Lapse]:
        """Those that no longer hold. Three reads serve 500 users, so a process asks for all at once."""
        epochs: set[tuple[str, int]] = set()
        guarded: set[str] = set()
        passwords: set[str | None] = {None}
        memberships: set[tuple[str, str]] = set()
        user_ids = list({one.user.id for one in credentials})
        with self._database.read() as connection:
            for some in batched(user_ids, _BATCH):
                users = select(mailboxes.c.id, mailboxes.c.epoch, GUARDED.label("guarded"))
                rows = connection.execute(users.where(mailboxes.c.id.in_(some))).all()
                epochs.update((row.id, row.epoch) for row in rows)
                guarded.update(row.id for row in rows if row.guarded)
                theirs = select(app_passwords.c.id).where(app_passwords.c.mailbox_id.in_(some))
                passwords.update(connection.scalars(theirs))
                shared = select(members).join(mailboxes, mailboxes.c.id == members.c.mailbox_id)
                shared = shared.where(members.c.member_id.in_(some), ~mailboxes.c.disabled)
                memberships.update((row.member_id, row.mailbox_id) for row in connection.execute(shared))
        elsewhere = set(filter(self._is_elsewhere, {one.user.tenant_id for one in credentials}))
        return {one: Lapse.ELSEWHERE for one in credentials if one.user.tenant_id in elsewhere} | {
            one: Lapse.REVOKED
            for one in credentials
            if (one.user.id, one.user.epoch) not in epochs
            or one.app_password_id not in passwords
            or (one.app_password_id is None and one.user.id in guarded)
            or (one.shared_id and (one.user.id, one.shared_id) not in memberships)
        }

    def _prove(self, address: str, password: str, client: Client, door: Door) -> Credential:
        """An app password cannot be guessed, so it works while the mailbox is throttled."""
        if used := self._app_passwords.use(_normal(address), password):
            return Credential(*used)
        user = self.owner(address, password, client, door)
        with self._database.read() as connection:
            guard = guard_of(connection, user)
        if guard:  # A program has no way to ask for a code.
            self._log.failed(user, door, client, "app_password_needed")
            raise BadGrant("Two-step sign-in is on, so use an app password. Make one in webmail's settings.")
        return Credential(user)

    def _is_elsewhere(self, tenant_id: str) -> bool:
        try:
            self._require_region(tenant_id)
        except Unavailable:
            return True
        return False


def _normal(address: str) -> str:
    try:
        return normalise(address)
    except BadAddress:
        return ""

"""Mailboxes, as their workspace makes and changes them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, or_, select

from mailyard.accounts.allowance import Allowance, Measure
from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.factors.tables import factors
from mailyard.accounts.passwords import hash_password
from mailyard.accounts.tables import invitations, memberships
from mailyard.clock import Clock
from mailyard.delivery.chores import IN_FLIGHT, forget_batches
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.ids import new_id
from mailyard.mail.addresses import MAX_NAME
from mailyard.mailboxes.directory.rows import (
    MAILBOXES,
    claim_address,
    own_mailboxes,
    read_address,
    read_mailboxes,
)
from mailyard.mailboxes.directory.tables import mailboxes, members
from mailyard.mailboxes.folders import Folders
from mailyard.mailboxes.model import Mailbox
from mailyard.mailboxes.sending.tables import outgoing
from mailyard.paging import Page, Paging
from mailyard.stores.database import Database
from mailyard.stores.jobs.queue import Job, JobQueue

SET_UP_JOB = "set up mailbox"
ERASE_JOB = "erase mailbox"
MAX_QUOTA = 2**50
MAX_DAILY_LIMIT = 1_000_000


@dataclass(frozen=True, slots=True)
class Terms:
    name: str = ""
    quota_bytes: int | None = None
    daily_limit: int | None = None

    def checked(self) -> dict[str, object]:
        name = " ".join(self.name.split())
        if len(name) > MAX_NAME or any(character < " " or "\x7f" <= character < "\xa0" for character in name):
            raise Invalid(f"A name is plain text of at most {MAX_NAME} characters.", field="name")
        if self.quota_bytes is not None and not 0 < self.quota_bytes <= MAX_QUOTA:
            raise Invalid("A quota is above zero and at most a petabyte.", field="quota_bytes")
        if self.daily_limit is not None and not 0 < self.daily_limit <= MAX_DAILY_LIMIT:
            raise Invalid(f"A daily limit is from 1 to {MAX_DAILY_LIMIT:,}.", field="daily_limit")
        return {"name": name, "quota_bytes": self.quota_bytes, "daily_limit": self.daily_limit}


@dataclass(frozen=True, slots=True)
class Changes:
    """None leaves a thing as it is."""

    terms: Terms | None = None
    password: str | None = None
    """A new one ends every sign-in."""
    disabled: bool | None = None
    """A disabled mailbox keeps its mail, but takes no more, and no one can open it."""
    member_ids: Collection[str] | None = None


class Directory:
    def __init__(
        self, database: Database, folders: Folders, jobs: JobQueue, allowance: Allowance, clock: Clock
    ) -> None:
        self._database = database
        self._folders = folders
        self._jobs = jobs
        self._allowance = allowance
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def create(
        self,
        tenant_id: str,
        address: str,
        password: str | None,
        terms: Terms = Terms(),
        *,
        member_ids: Collection[str] = (),
        mailbox_id: str | None = None,
    ) -> Mailbox:
        """Without a password it is a shared mailbox."""
        address, mailbox_id = read_address(address), mailbox_id or new_id("mbx")
        if address.startswith("*@"):
            raise Invalid("That address stands for a catch-all. Make it an alias.", field="address")
        row = {"id": mailbox_id, "tenant_id": tenant_id, "address": address, **terms.checked()}
        row |= {"shared": password is None, "disabled": False, "created_at": self._clock(), "epoch": 0}
        row["password_hash"] = None if password is None else hash_password(password)
        if not self.find(mailbox_id):
            with self._database.write() as connection:
                row["domain_id"] = claim_address(self._database, connection, tenant_id, address)
                self._database.lock(connection, f"mailboxes of {tenant_id}")
                held = connection.scalar(select(func.count()).where(mailboxes.c.tenant_id == tenant_id)) or 0
                self._allowance.require(connection, tenant_id, Measure.MAILBOXES, held + 1)
                connection.execute(mailboxes.insert(), row)
                _put_members(connection, _one(connection, tenant_id, mailbox_id), member_ids)
                self._jobs.add(connection, SET_UP_JOB, f"{mailbox_id} folders", tenant_id)
                self._audit.record(connection, tenant_id, "mailbox.created", address, target_id=mailbox_id)
        mailbox = self.get(tenant_id, mailbox_id)
        self._folders.set_up(mailbox)
        return mailbox

    def finish_creating(self, job: Job) -> None:
        """In case its creator died before it had made the folders."""
        if mailbox := self.find(job.id.split()[0]):
            self._folders.set_up(mailbox)

    def get(self, tenant_id: str, mailbox_id: str) -> Mailbox:
        with self._database.read() as connection:
            return _one(connection, tenant_id, mailbox_id)

    def find(self, mailbox_id: str) -> Mailbox | None:
        """In any workspace. For the roles, which are given ids that we made."""
        return next(iter(self._read(mailboxes.c.id == mailbox_id)), None)

    def at(self, address: str) -> Mailbox | None:
        """The mailbox whose own address this is, in normal form."""
        return next(iter(self._read(mailboxes.c.address == address)), None)

    def page(self, tenant_id: str, paging: Paging, search: str = "") -> Page[Mailbox]:
        """By address. `search` is any part of the address or the name."""
        which = (mailboxes.c.tenant_id == tenant_id) & (mailboxes.c.address > (paging.after or ""))
        if search := search.strip().lower():
            columns = (mailboxes.c.address, func.lower(mailboxes.c.name))
            which &= or_(*(column.contains(search, autoescape=True) for column in columns))
        return paging.page(self._read(which, paging.limit + 1), lambda mailbox: mailbox.address)

    def everyone(self) -> Iterator[Mailbox]:
        """Of every workspace."""
        after = ""
        while some := self._read(mailboxes.c.address > after, 500):
            yield from some
            after = some[-1].address

    def change(self, tenant_id: str, mailbox_id: str, changes: Changes) -> Mailbox:
        """All of them, or none."""
        values = changes.terms.checked() if changes.terms else {}
        if changes.password is not None:
            if self.get(tenant_id, mailbox_id).shared:
                raise Conflict(
                    "A shared mailbox has no password. Its members use their own.", field="password"
                )
            values["password_hash"] = hash_password(changes.password)
        if changes.disabled is not None:
            values["disabled"] = changes.disabled
        values["epoch"] = mailboxes.c.epoch + int(bool(changes.disabled) or changes.password is not None)
        with self._database.write() as connection:
            connection.execute(
                mailboxes.update().filter_by(tenant_id=tenant_id, id=mailbox_id).values(values)
            )
            mailbox = _one(connection, tenant_id, mailbox_id)
            if changes.member_ids is not None:
                _put_members(connection, mailbox, changes.member_ids)
                self._record(connection, mailbox, "mailbox.members_set", count=len(set(changes.member_ids)))
            if changes.password is not None:
                self._record(connection, mailbox, "mailbox.password_changed")
            if changes.disabled is not None:
                self._record(
                    connection, mailbox, "mailbox.disabled" if changes.disabled else "mailbox.enabled"
                )
        return mailbox

    def delete(self, tenant_id: str, mailbox_id: str) -> None:
        """With all its mail, which a job erases."""
        with self._database.write() as connection:
            self._record(connection, _one(connection, tenant_id, mailbox_id), "mailbox.deleted")
            sent = select(outgoing.c.id).filter_by(mailbox_id=mailbox_id)
            forget_batches(connection, tenant_id, connection.scalars(sent).all(), self._clock() + IN_FLIGHT)
            connection.execute(mailboxes.delete().filter_by(id=mailbox_id))
            connection.execute(factors.delete().filter_by(holder_id=mailbox_id))
            for table in (memberships, invitations):
                theirs = table.update().filter_by(tenant_id=tenant_id, mailbox_id=mailbox_id)
                connection.execute(theirs.values(mailbox_id=None))
            self._jobs.add(connection, ERASE_JOB, mailbox_id, tenant_id)
        self._jobs.wake(mailbox_id)

    def members(self, mailbox: Mailbox) -> list[Mailbox]:
        return self._read(mailboxes.c.id.in_(select(members.c.member_id).filter_by(mailbox_id=mailbox.id)))

    def shared_with(self, user: Mailbox) -> list[Mailbox]:
        theirs = select(members.c.mailbox_id).filter_by(member_id=user.id)
        return self._read(mailboxes.c.id.in_(theirs) & ~mailboxes.c.disabled)

    def _record(self, connection: Connection, mailbox: Mailbox, action: str, **details: int) -> None:
        self._audit.record(
            connection, mailbox.tenant_id, action, mailbox.address, target_id=mailbox.id, **details
        )

    def _read(self, which: ColumnElement[bool], limit: int | None = None) -> list[Mailbox]:
        with self._database.read() as connection:
            return read_mailboxes(connection, MAILBOXES.where(which).limit(limit))


def _one(connection: Connection, tenant_id: str, mailbox_id: str) -> Mailbox:
    if found := read_mailboxes(connection, MAILBOXES.filter_by(tenant_id=tenant_id, id=mailbox_id)):
        return found[0]
    raise NotFound("mailbox")


def _put_members(connection: Connection, mailbox: Mailbox, member_ids: Collection[str]) -> None:
    chosen = own_mailboxes(connection, mailbox.tenant_id, member_ids, "member_ids")
    if chosen and not mailbox.shared:
        raise Conflict("Only a shared mailbox has members.", field="member_ids")
    if any(member.shared for member in chosen):
        raise Invalid("A member needs a sign-in, which a shared mailbox lacks.", field="member_ids")
    connection.execute(members.delete().filter_by(mailbox_id=mailbox.id))
    if chosen:
        connection.execute(
            members.insert(), [{"mailbox_id": mailbox.id, "member_id": one.id} for one in chosen]
        )

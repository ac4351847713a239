"""A member's own mailbox: giving it, taking it back, and handing it on."""

from contextlib import suppress

from msgspec.structs import replace
from sqlalchemy import Connection, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.factors.tables import factors
from mailyard.accounts.tables import invitations, memberships
from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.directory.rows import MAILBOXES, read_mailboxes
from mailyard.mailboxes.directory.tables import mailboxes, members
from mailyard.mailboxes.model import Access, Mailbox
from mailyard.mailboxes.preferences.preferences import Preferences
from mailyard.mailboxes.sending.model import Stage
from mailyard.mailboxes.sending.outbox import Outbox
from mailyard.mailboxes.sending.tables import outgoing
from mailyard.stores.database import Database
from mailyard.team.authority import Authority
from mailyard.team.roster import Member, change_member, free_mailbox, holder_of, lock_team, one_member

MAX_CHOICES = 1000


class Holdings:
    def __init__(
        self, database: Database, directory: Directory, preferences: Preferences, outbox: Outbox, clock: Clock
    ) -> None:
        self._database = database
        self._directory = directory
        self._preferences = preferences
        self._outbox = outbox
        self._audit = AuditLog(database, clock)

    def of(self, tenant_id: str, user_id: str) -> Mailbox | None:
        """In one read, so that a mailbox which is being taken back never comes with its new epoch."""
        theirs = select(memberships.c.mailbox_id).filter_by(tenant_id=tenant_id, user_id=user_id)
        with self._database.read() as connection:
            return next(iter(read_mailboxes(connection, MAILBOXES.where(mailboxes.c.id.in_(theirs)))), None)

    def holder(self, mailbox: Mailbox) -> Member | None:
        with self._database.read() as connection:
            return holder_of(connection, mailbox.tenant_id, mailbox.id)

    def unheld(self, tenant_id: str) -> list[Mailbox]:
        """The first of those that could become someone's own."""
        held = select(memberships.c.user_id).where(memberships.c.mailbox_id == mailboxes.c.id).exists()
        free = MAILBOXES.filter_by(tenant_id=tenant_id, shared=False).where(~held)
        with self._database.read() as connection:
            return read_mailboxes(connection, free.limit(MAX_CHOICES))

    def hand_on(self, by: Authority, mailbox_id: str, heir_id: str) -> Mailbox:
        """Whoever used it is shut out, member or not."""
        mailbox = self._directory.get(by.tenant_id, mailbox_id)
        if mailbox.shared:
            raise Conflict("A shared mailbox is not handed on. Change its members.")
        with self._database.write() as connection:
            lock_team(self._database, connection, by.tenant_id)
            if holder := holder_of(connection, by.tenant_id, mailbox_id):
                if holder.id == heir_id:
                    raise Invalid("The mailbox is theirs already.", field="member_id")
                by.require_over(holder.role)
                self.take_back(connection, by.tenant_id, holder)
            else:
                _shut_out(connection, mailbox_id)
            self.bequeath(
                connection, by, mailbox_id, one_member(connection, by.tenant_id, heir_id, "member_id")
            )
        self.quieten(mailbox_id)
        return self._directory.get(by.tenant_id, mailbox_id)

    def give(self, connection: Connection, tenant_id: str, member: Member, mailbox_id: str) -> None:
        """Its password and its mail clients go on working, since they are usually this person's."""
        mailbox = free_mailbox(connection, tenant_id, mailbox_id)
        change_member(connection, tenant_id, member.id, mailbox_id=mailbox_id)
        _withdraw_offers(connection, tenant_id, mailbox_id)
        self._record(connection, tenant_id, "member.mailbox_given", member, mailbox.id)

    def take_back(self, connection: Connection, tenant_id: str, member: Member) -> None:
        """Call `quieten` after the commit."""
        if member.mailbox_id:
            change_member(connection, tenant_id, member.id, mailbox_id=None)
            _shut_out(connection, member.mailbox_id)
            self._record(connection, tenant_id, "member.mailbox_taken_back", member, member.mailbox_id)

    def bequeath(self, connection: Connection, by: Authority, mailbox_id: str, heir: Member) -> None:
        """A person has one mailbox of their own. A second becomes a shared one, which opens beside it."""
        by.require_mailboxes()
        if heir.mailbox_id is None:
            change_member(connection, by.tenant_id, heir.id, mailbox_id=mailbox_id)
        else:
            connection.execute(mailboxes.update().filter_by(id=mailbox_id).values(shared=True))
            connection.execute(members.insert().values(mailbox_id=mailbox_id, member_id=heir.mailbox_id))
        _withdraw_offers(connection, by.tenant_id, mailbox_id)
        self._record(connection, by.tenant_id, "member.mailbox_inherited", heir, mailbox_id)

    def quieten(self, mailbox_id: str) -> None:
        """Stop what its last user left to be sent: the vacation reply, and scheduled mail."""
        if (mailbox := self._directory.find(mailbox_id)) is None:
            return
        self._preferences.set_vacation(
            mailbox, replace(self._preferences.get(mailbox).vacation, enabled=False)
        )
        waiting = select(outgoing.c.message_id).filter_by(
            mailbox_id=mailbox_id, stage=Stage.WAITING, automatic=False
        )
        with self._database.read() as connection:
            message_ids = connection.scalars(waiting).all()
        for message_id in message_ids:
            with suppress(Conflict, NotFound):  # It has just gone.
                self._outbox.take_back(Access(mailbox, mailbox), message_id)

    def _record(
        self, connection: Connection, tenant_id: str, action: str, member: Member, mailbox_id: str
    ) -> None:
        self._audit.record(
            connection, tenant_id, action, member.email, target_id=member.id, mailbox_id=mailbox_id
        )


def _shut_out(connection: Connection, mailbox_id: str) -> None:
    """The new epoch ends its sessions, tokens, app passwords, download links, pushes and open connections."""
    locked = {"password_hash": None, "epoch": mailboxes.c.epoch + 1}
    connection.execute(mailboxes.update().filter_by(id=mailbox_id).values(locked))
    connection.execute(members.delete().filter_by(member_id=mailbox_id))  # Its next user gets none of these.
    connection.execute(factors.delete().filter_by(holder_id=mailbox_id))


def _withdraw_offers(connection: Connection, tenant_id: str, mailbox_id: str) -> None:
    offers = invitations.update().filter_by(tenant_id=tenant_id, mailbox_id=mailbox_id)
    connection.execute(offers.values(mailbox_id=None))

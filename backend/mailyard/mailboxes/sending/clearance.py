"""Whether a message whose time has come may go. One stolen password must not ruin the domain."""

from datetime import timedelta

import structlog
from sqlalchemy import Connection, func, select

from mailyard.clock import Clock
from mailyard.errors import Barred, OverLimit, Unavailable
from mailyard.mailboxes.contents import Contents
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.model import Mailbox
from mailyard.mailboxes.screening.screening import Screening
from mailyard.mailboxes.sending.copies import THROWN_AWAY, Copies
from mailyard.mailboxes.sending.local import LocalPost
from mailyard.mailboxes.sending.model import TOPIC, Stage
from mailyard.mailboxes.sending.outgoing import Outgoing, Records
from mailyard.mailboxes.sending.tables import outgoing
from mailyard.stores.database import Database

DAY = timedelta(hours=24)
_ASK_AGAIN = timedelta(seconds=30)

log = structlog.get_logger()


class Clearance:
    def __init__(
        self,
        database: Database,
        records: Records,
        directory: Directory,
        contents: Contents,
        screening: Screening,
        copies: Copies,
        local: LocalPost,
        daily_limit: int,
        clock: Clock,
    ) -> None:
        self._database = database
        self._records = records
        self._directory = directory
        self._contents = contents
        self._screening = screening
        self._copies = copies
        self._local = local
        self._daily_limit = daily_limit
        self._clock = clock

    def decide(self, mailbox: Mailbox, message: Outgoing) -> Outgoing:
        """Release, hold or cancel a waiting message, or set a timer for when that can be decided."""
        if message.send_at > self._clock():
            with self._records.amend(message.id) as amendment:
                if amendment.message.stage is Stage.WAITING:
                    amendment.timers[TOPIC] = message.send_at
            return amendment.message
        thrown_away = self._copies.is_thrown_away(mailbox, message)
        remote, outsiders = self._local.sort(mailbox.tenant_id, message.recipients)
        objection = delay = None
        try:
            self._local.require_sends(mailbox.tenant_id, message.recipients)
            objection = (
                None if thrown_away or message.reviewed else self._objection(mailbox, message, outsiders)
            )
        except (
            OverLimit,
            Barred,
        ) as refusal:  # It was accepted, so it waits. A late automatic reply is no use.
            objection, delay = (refusal.cause, None) if message.automatic else (None, refusal.cause)
        except Unavailable as error:
            delay = error.cause
        except Exception:  # It would come again at every attempt, and no one would be told.
            log.exception("outgoing mail could not be checked", id=message.id)
            objection = "It could not be checked for spam and malware."
        with self._records.amend(message.id) as amendment:
            message, connection, now = amendment.message, amendment.connection, self._clock()
            if message.stage is not Stage.WAITING:
                return message
            self._database.lock(connection, f"outbox {mailbox.id}")
            if outsiders and not (objection or message.reviewed):
                objection = self._past_limit(connection, mailbox, message, outsiders)
            if thrown_away or (objection and message.automatic):
                message.stage, message.reason = (
                    Stage.CANCELLED,
                    THROWN_AWAY if thrown_away else objection or "",
                )
            elif objection:
                message.stage, message.reason = Stage.HELD, objection
                message.alerted_at = None if self._owner_knows(connection, mailbox) else now
            elif delay:
                message.reason, amendment.timers[TOPIC] = delay, now + _ASK_AGAIN
            else:
                message.stage, message.reason, message.released_at = Stage.RELEASED, "", now
                message.remote, message.outsiders = remote, outsiders
        return message

    def _objection(self, mailbox: Mailbox, message: Outgoing, outsiders: int) -> str | None:
        if mailbox.disabled:
            return "The mailbox is disabled."
        if message.member_id and not any(
            one.id == message.member_id and not one.disabled for one in self._directory.members(mailbox)
        ):
            return "Its writer can no longer use this mailbox."
        if message.automatic or not outsiders:
            return None
        raw = b"".join(self._contents.blocks(mailbox.tenant_id, message.source))
        return self._screening.objection(
            mailbox.tenant_id, raw, self._contents.parsed(mailbox.tenant_id, message.source)
        )

    def _past_limit(
        self, connection: Connection, mailbox: Mailbox, message: Outgoing, outsiders: int
    ) -> str | None:
        """Mail counts when it goes, not when it is written. Automatic replies use up none of what a person
        may send, but stop at the same number."""
        limit = mailbox.daily_limit or self._daily_limit
        today = (outgoing.c.mailbox_id == mailbox.id) & (outgoing.c.released_at > self._clock() - DAY)
        sums = (
            select(outgoing.c.automatic, func.sum(outgoing.c.outsiders))
            .where(today)
            .group_by(outgoing.c.automatic)
        )
        used = [count for automatic, count in connection.execute(sums) if message.automatic or not automatic]
        if max(used, default=0) + outsiders <= limit:
            return None
        people = "recipient" if limit == 1 else "recipients"
        return f"It would take the mailbox past its limit of {limit:,} outside {people} in 24 hours."

    def _owner_knows(self, connection: Connection, mailbox: Mailbox) -> bool:
        """They were told within a day, and have not yet dealt with that message."""
        told = select(outgoing.c.id).filter_by(mailbox_id=mailbox.id, reviewed=False)
        return connection.scalar(told.where(outgoing.c.alerted_at > self._clock() - DAY).limit(1)) is not None

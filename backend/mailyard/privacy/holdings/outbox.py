"""The records of what the workspace's mailboxes have sent to a person."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from msgspec import json, structs
from sqlalchemy import select

from mailyard.delivery.chores import anonymise, forget_batches
from mailyard.mailboxes.contents import Contents
from mailyard.mailboxes.sending.outgoing import UNSENT, Outgoing
from mailyard.mailboxes.sending.tables import outgoing
from mailyard.privacy.case import Case, Wait, pages
from mailyard.privacy.holdings.notifications import ERASED
from mailyard.privacy.pseudonyms import Pseudonyms
from mailyard.stores.adapters import Stores
from mailyard.stores.ledger.erased import unnamed


@dataclass(frozen=True, eq=False)
class Outbox:
    stores: Stores
    contents: Contents
    pseudonyms: Pseudonyms

    def erase(self, case: Case) -> None:
        """Mail that is not sent yet is its writer's, and stays unless correspondence is erased too."""
        busy = False
        for message in self._theirs(case):
            if message.finished and not case.correspondence:
                self._leave(case, message)
            elif case.correspondence and (message.finished or message.stage in UNSENT):
                busy |= not self._delete(message)
            elif message.stage not in UNSENT:
                if case.correspondence:
                    theirs = set(message.remote) & set(case.subject.emails)
                    self.stores.deliveries.decide(message.id, dict.fromkeys(theirs, ERASED))
                busy = True
        if busy:
            raise Wait("mail to them that is on its way")

    def _theirs(self, case: Case) -> Iterator[Outgoing]:
        """In the order of an index. The unfinished come first, so one that ends meanwhile is not missed."""
        ours = select(outgoing.c.id, outgoing.c.record).filter_by(tenant_id=case.tenant_id)
        for finished in (False, True) if case.subject.emails else ():
            query = ours.filter_by(finished=finished)
            for rows in pages(self.stores.database, query, outgoing.c.id, case.checkpoint):
                for message in (json.decode(row.record, type=Outgoing) for row in rows):
                    writer = message.written_by and message.written_by.address
                    if not {writer, *message.recipients}.isdisjoint(case.subject.emails):
                        yield message

    def _delete(self, message: Outgoing) -> bool:
        """False if it has been released since it was read."""
        unmoved = outgoing.delete().filter_by(id=message.id, stage=message.stage.value)
        with self.stores.database.write() as connection:
            if not connection.execute(unmoved).rowcount:
                return False
            forget_batches(connection, message.tenant_id, [message.id])
        self.contents.release(message.tenant_id, message.source)
        return True

    def _leave(self, case: Case, message: Outgoing) -> None:
        aliases = {email: self.pseudonyms.alias(case.tenant_id, email) for email in case.subject.emails}
        left = structs.replace(
            message,
            subject=case.subject.blanked(message.subject),
            reason=case.subject.blanked(message.reason),
            recipients=[aliases.get(one, one) for one in message.recipients],
            remote=[aliases.get(one, one) for one in message.remote],
            reports=[[aliases.get(one, one) for one in failed] for failed in message.reports],
            bcc=[one for one in message.bcc if one.address not in aliases],
            written_by=None
            if message.written_by and message.written_by.address in aliases
            else message.written_by,
            delays=[
                replace(one, address=aliases[one.address], reply=unnamed(one.reply, one.address))
                if one.address in aliases
                else one
                for one in message.delays
            ],
        )
        with self.stores.database.write() as connection:
            connection.execute(outgoing.update().filter_by(id=message.id).values(record=json.encode(left)))
            for email in aliases.keys() & message.recipients:
                anonymise(connection, case.tenant_id, message.id, email, aliases[email])

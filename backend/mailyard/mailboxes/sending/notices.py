"""What we write ourselves: a report for a writer whose mail is late or has failed, and an alert for the
workspace's owner when mail is held. Each comes out the same when it is repeated, and so is delivered once."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape

import structlog
from sqlalchemy import select

from mailyard.accounts.roles import Role
from mailyard.accounts.tables import memberships, users
from mailyard.delivery.lanes import PERSONAL
from mailyard.delivery.letters import Letters
from mailyard.errors import Invalid
from mailyard.mail.addresses import NamedAddress, readable
from mailyard.mail.compose import Heading, Part, compose, content_of
from mailyard.mail.mime import parse
from mailyard.mail.reports import Failure, delay_report, failure_report
from mailyard.mailboxes.directory.routes import Route, Routes
from mailyard.mailboxes.model import Mailbox
from mailyard.mailboxes.sending.local import LocalPost
from mailyard.mailboxes.sending.outgoing import Outgoing
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores
from mailyard.stores.ledger.deliveries import Delivery

_LONGEST_HEADER = 1 << 20
_GIVEN_UP = "Given up"

log = structlog.get_logger()


class Notices:
    def __init__(
        self, stores: Stores, routes: Routes, local: LocalPost, letters: Letters, settings: Settings
    ) -> None:
        self._stores = stores
        self._routes = routes
        self._local = local
        self._letters = letters
        self._settings = settings

    def report(
        self, mailbox: Mailbox, message: Outgoing, number: int, entries: Mapping[str, Delivery]
    ) -> None:
        failures = [
            Failure(
                one.address, one.reply, one.updated_at or message.send_at, one.reply.startswith(_GIVEN_UP)
            )
            for one in map(entries.__getitem__, message.reports[number])
        ]
        write = partial(failure_report, self._settings.mail_host, message.subject, message.send_at)
        self._tell(mailbox, message, f"report {number}", "Not delivered", failures, write)

    def delay(self, mailbox: Mailbox, message: Outgoing) -> None:
        until = (message.released_at or message.send_at) + PERSONAL.horizon
        write = partial(delay_report, self._settings.mail_host, message.subject, message.send_at, until)
        self._tell(mailbox, message, "delay", "Delayed", message.delays, write)

    def alert(self, mailbox: Mailbox, message: Outgoing) -> None:
        """It quotes nothing of the message, which may be a thief's."""
        sender = NamedAddress(f"postmaster@{mailbox.named_address.domain}", "Mailyard")
        subject, url = (
            f"Mail from {readable(mailbox.address)} is held",
            f"{self._settings.public_url}/held-mail",
        )
        paragraphs = [
            f"A message from {readable(mailbox.address)} has been held, and has not gone. {message.reason}",
            "If that is a surprise, someone else may have the mailbox’s password. Reset it under Mailboxes.",
            "More may be held without another alert today. Read, release or discard held mail here:",
        ]
        text = "\n\n".join([*paragraphs, url]) + "\n"
        html = "".join(f"<p>{escape(one)}</p>" for one in paragraphs) + f'<p><a href="{url}">{url}</a></p>'
        for owner in self._owners(mailbox.tenant_id):
            alert_id = message.derived_id("msg", f"alert {owner.address}")
            if inboxes := self._inboxes(mailbox.tenant_id, owner):
                date, own_id = message.alerted_at or message.send_at, f"{alert_id}@{sender.domain}"
                heading = Heading(own_id, date, sender, [owner], subject, auto_submitted="auto-generated")
                for inbox in inboxes:
                    self._local.tell(inbox, alert_id, compose(heading, content_of(text, html)))
                continue
            letter_id = alert_id.replace("msg", "ltr", 1)
            try:
                self._letters.send(
                    mailbox.tenant_id,
                    sender=sender,
                    to=owner,
                    subject=subject,
                    html=html,
                    text=text,
                    letter_id=letter_id,
                )
            except Invalid as error:
                log.warning("the owner cannot be told of held mail", mailbox=mailbox.id, cause=error.cause)

    def _tell(
        self,
        mailbox: Mailbox,
        message: Outgoing,
        name: str,
        title: str,
        failures: Sequence[Failure],
        write: Callable[[Sequence[Failure], bytes], Part],
    ) -> None:
        with self._stores.blobs.open(message.tenant_id, message.source.digest) as blob:
            header = blob.read(_LONGEST_HEADER).partition(b"\r\n\r\n")[0] + b"\r\n"
        original, report_id = parse(header + b"\r\n"), message.derived_id("msg", name)
        heading = Heading(
            f"{report_id}@{message.sender.domain}",
            max(one.at for one in failures),
            NamedAddress(f"mailer-daemon@{message.sender.domain}", "Mail delivery"),
            [message.sender],
            f"{title}: {message.subject}" if message.subject else title,
            references=[*original.references, *filter(None, [original.message_id])],
            is_reply=True,
            auto_submitted="auto-replied",
        )
        self._local.tell(mailbox, report_id, compose(heading, write(failures, header)))

    def _owners(self, tenant_id: str) -> list[NamedAddress]:
        query = select(users.c.email).join(memberships).filter_by(tenant_id=tenant_id, role=Role.OWNER)
        with self._stores.database.read() as connection:
            return [NamedAddress(address) for address in connection.scalars(query)]

    def _inboxes(self, tenant_id: str, owner: NamedAddress) -> list[Mailbox]:
        route = self._routes.find(owner.address) if self._routes.hosts(owner.domain) else None
        return (
            [one for one in route.mailboxes if one.tenant_id == tenant_id] if isinstance(route, Route) else []
        )

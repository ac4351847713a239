"""What a workspace's owners are told of its limits and its standing."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from mailyard.accounts.system_mail import Note, SystemMail
from mailyard.accounts.tables import tenants

WHAT_GOES_ON = "Incoming mail, unsubscribes and exports go on."


@dataclass(frozen=True, slots=True)
class News:
    headline: str
    details: tuple[str, ...]
    button: str = "See usage"
    path: str = "/usage"


RESTORED = News("Sending has been restored", ("The suspension is over, and the mail that waited is going.",))
APPROVED = News(
    "Sending has been approved", ("The operator's review is over, and the mail that waited is going.",)
)


def of_suspension(reason: str) -> News:
    waits = f"Mail that was on its way waits until the workspace is restored. {WHAT_GOES_ON}"
    return News("Sending is suspended", (f"The operator's reason: {reason}", waits))


class OwnersMail:
    def __init__(self, system_mail: SystemMail) -> None:
        self._system_mail = system_mail

    def send(self, connection: Connection, tenant_id: str, news: News) -> None:
        workspace = connection.scalar(select(tenants.c.name).filter_by(id=tenant_id))
        note = Note(
            f"{workspace}: {news.headline}",
            news.details,
            button=news.button,
            url=self._system_mail.url(news.path),
            foot=f"You get this as an owner of {workspace}.",
        )
        self._system_mail.send_to_owners(connection, tenant_id, note)

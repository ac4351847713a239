"""What would go at once if sending were released."""

from dataclasses import dataclass

from sqlalchemy import Select, func, select

from mailyard.campaigns.tables import campaigns, chunks, runs
from mailyard.campaigns.window import MAY_SEND
from mailyard.delivery.lanes import TRANSACTIONAL
from mailyard.events.tables import posts
from mailyard.mailboxes.sending import model as outbox
from mailyard.mailboxes.sending.tables import outgoing
from mailyard.notifications.model import Stage
from mailyard.notifications.tables import notices
from mailyard.stores.adapters import Stores
from mailyard.stores.timers import timers


@dataclass(frozen=True, slots=True)
class Queue:
    key: str
    label: str
    waiting: int


def queues(stores: Stores) -> list[Queue]:
    recipients = select(func.sum(chunks.c.queued + chunks.c.deferred)).select_from(
        chunks.join(runs).join(campaigns)
    )
    count = select(func.count())
    queries: dict[tuple[str, str], Select[int]] = {
        ("campaign_mail", "Recipients of campaigns and sequences that are not paused"): recipients.where(
            runs.c.finished_at.is_(None), MAY_SEND
        ),
        ("notifications", "Notifications"): count.where(notices.c.stage == Stage.RELEASED.value),
        ("mailbox_mail", "Mail from mailboxes, with vacation replies and forwards"): count.where(
            outgoing.c.stage == outbox.Stage.RELEASED.value, ~outgoing.c.finished
        ),
        ("letters", "System mail, confirmations and tests"): count.where(
            timers.c.topic == TRANSACTIONAL.topic
        ),
        ("webhooks", "Webhook events"): count.where(posts.c.due_at.is_not(None)),
    }
    on_the_bus = stores.bus.backlog().get(TRANSACTIONAL.topic)
    also = {"letters": on_the_bus.waiting if on_the_bus else 0}
    with stores.database.read() as connection:
        return [
            Queue(key, label, int(connection.scalar(query) or 0) + also.get(key, 0))
            for (key, label), query in queries.items()
        ]

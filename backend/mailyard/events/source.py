"""Events as the dispatcher sees them: in its turn, an endpoint gets a few of its posts as one batch.

The ledger holds a batch's attempts. When the turn ends they are copied to the posts, and only then does the
turn's message leave the bus.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from sqlalchemy import Connection, bindparam, select

from mailyard.clock import Clock
from mailyard.delivery.errands import Errand, ErrandSource
from mailyard.delivery.source import Hold
from mailyard.delivery.transport import Outcome, Result, Send
from mailyard.events.health import after_turn, calls_at_once
from mailyard.events.model import Endpoint, Post, PostState, Reply
from mailyard.events.posts import Posts
from mailyard.events.signing import in_force
from mailyard.events.tables import endpoints, posts
from mailyard.events.turns import Turns
from mailyard.ids import new_id
from mailyard.providers import webhooks
from mailyard.providers.http import Http
from mailyard.stores.adapters import Stores
from mailyard.stores.bus import Message
from mailyard.stores.ledger.deliveries import Delivery, State

KEPT_REPLIES = 30
_LOOK_AGAIN = timedelta(seconds=2)
_ENDS = {State.SENT: PostState.DELIVERED, State.FAILED: PostState.FAILED}
_ENDPOINT = select(endpoints).filter_by(id=bindparam("endpoint"))
_AMEND = endpoints.update().filter_by(id=bindparam("endpoint"))
_DUE = (
    select(posts)
    .where(posts.c.endpoint_id == bindparam("endpoint"), posts.c.due_at <= bindparam("now"))
    .order_by(posts.c.due_at)
    .limit(bindparam("limit"))
)
_POST = posts.update().filter_by(endpoint_id=bindparam("endpoint"), id=bindparam("post"))
_TAKE_UP = _POST.where(posts.c.batch.is_(None))
_PUT_OFF = (
    posts.update()
    .where(posts.c.endpoint_id == bindparam("endpoint"), posts.c.due_at < bindparam("until"))
    .values(due_at=bindparam("until"))
)
_COPY = _POST.filter_by(batch=bindparam("taken"))


@dataclass(frozen=True, eq=False)
class PostSource(ErrandSource["_Batch"]):
    stores: Stores
    turns: Turns
    posts: Posts
    http: Http
    clock: Clock

    def open(self, messages: Sequence[Message]) -> "list[_Batch | None]":
        return [self._open(message) for message in messages]

    def close(self, holds: Mapping["_Batch", Hold | None]) -> None:
        for batch, hold in holds.items():
            batch.close(hold)

    def _open(self, message: Message) -> "_Batch | None":
        database, now, which = self.stores.database, self.clock(), {"endpoint": message.key}
        with database.read() as connection:
            row = connection.execute(_ENDPOINT, which).first()
            if row is None or row.turn != int(message.body):
                return None
            endpoint = Endpoint.of(row)
            limit = 0 if endpoint.disabled_reason else calls_at_once(endpoint, now)
            due = connection.execute(_DUE, which | {"now": now, "limit": limit}).all()
        if not due:
            with self.turns.changing(endpoint.id, turn_over=True):
                return None
        batch = due[0].batch or new_id("pst")
        taken = [Post.of(one) for one in due if one.batch == due[0].batch]
        if due[0].batch is None:
            with self.turns.changing(endpoint.id) as connection:
                connection.execute(_TAKE_UP, [which | {"post": one.id, "batch": batch} for one in taken])
        secrets = [secret.text for secret in in_force(self.stores.vault, row.sealed, now)]
        return _Batch(self, batch, row.tenant_id, endpoint, secrets, taken)


class _Batch(Errand):
    def __init__(
        self,
        source: PostSource,
        batch: str,
        tenant_id: str,
        endpoint: Endpoint,
        secrets: Sequence[str],
        taken: Sequence[Post],
    ) -> None:
        self.id = batch
        self.tenant_id = tenant_id
        self.addresses = [post.id for post in taken]
        self._source = source
        self._endpoint = endpoint
        self._secrets = secrets
        self._posts = {post.id: post for post in taken}
        self._outcomes: list[Outcome] = []

    def write(self, address: str) -> Send:
        return partial(self._call, self._posts[address])

    def close(self, hold: Hold | None) -> None:
        source = self._source
        entries, now = source.stores.deliveries.read(self.id), source.clock()
        copies = [
            {"endpoint": self._endpoint.id, "post": post.id, "taken": self.id}
            | self._standing(post, entries[post.id], now)
            for post in self._posts.values()
            if post.id in entries
        ]
        with source.turns.changing(self._endpoint.id, turn_over=True) as connection:
            if copies:
                connection.execute(_COPY, copies)
            if hold:
                connection.execute(_PUT_OFF, {"endpoint": self._endpoint.id, "until": hold.until})
            self._judge(connection, now)
        source.posts.release([self.id])

    async def _call(self, post: Post) -> Outcome:
        source, url = self._source, self._endpoint.url
        outcome = await webhooks.post(
            source.http, url, self._secrets, post.id, post.body.encode(), source.clock()
        )
        self._outcomes.append(outcome)
        # A connection that fails is an attempt too: it belongs in the log.
        return replace(outcome, result=Result.DEFERRED) if outcome.result is Result.BLOCKED else outcome

    def _standing(self, post: Post, delivery: Delivery, now: datetime) -> dict[str, Any]:
        end, replies = _ENDS.get(delivery.state), list(post.replies)
        reply = Reply(delivery.updated_at or now, delivery.state is State.SENT, delivery.reply)
        if (end or delivery.state is State.DEFERRED) and reply not in replies[-1:]:
            replies.append(reply)
        return {
            "state": (end or PostState.PENDING).value,
            "attempts": post.attempts + len(replies) - len(post.replies),
            "replies": replies[-KEPT_REPLIES:],
            "batch": None if end else self.id,
            "due_at": None if end else delivery.retry_at or now + _LOOK_AGAIN,
        }

    def _judge(self, connection: Connection, now: datetime) -> None:
        which = {"endpoint": self._endpoint.id}
        row = connection.execute(_ENDPOINT, which).first()
        if row and row.url == self._endpoint.url and self._outcomes:
            judged = after_turn(Endpoint.of(row), self._outcomes, now)
            values = {"disabled_reason": judged.disabled_reason, "worked_at": judged.worked_at}
            connection.execute(_AMEND, which | values | asdict(judged.health))

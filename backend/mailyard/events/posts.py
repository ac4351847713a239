"""An endpoint's posts: queueing them, reading their log, replaying them and forgetting them."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec import json
from sqlalchemy import bindparam, select, tuple_

from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.delivery.events import TenantEvent
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.events.model import RETENTION, TEST, Endpoint, Post, PostState
from mailyard.events.tables import endpoints, posts
from mailyard.events.turns import Turns
from mailyard.ids import new_id
from mailyard.paging import Page, Paging, bad_cursor
from mailyard.stores.adapters import Stores

MAX_REPLAYED = 10_000
_PER_COMMIT = 250
_COMMITS_A_SWEEP = 400
_AHEAD = datetime(2000, 1, 1, tzinfo=UTC)
"""The due time of a post that someone is watching for, which passes any backlog."""
_THESE = (posts.c.endpoint_id == bindparam("endpoint")) & posts.c.id.in_(bindparam("ids", expanding=True))
_KNOWN = select(posts.c.id).where(_THESE)
_BATCHES = select(posts.c.batch).where(_THESE, posts.c.batch.is_not(None))
_IN_USE = select(posts.c.batch).where(posts.c.batch.in_(bindparam("batches", expanding=True)))


class Posts:
    def __init__(self, stores: Stores, turns: Turns, clock: Clock) -> None:
        self._database = stores.database
        self._deliveries = stores.deliveries
        self._turns = turns
        self._clock = clock
        self._insert = stores.database.insert(posts).on_conflict_do_nothing()

    def add(self, tenant_id: str, endpoint_id: str, events: Sequence[TenantEvent]) -> None:
        """One that the endpoint has in its log already is left out."""
        for some in batched(events, _PER_COMMIT):
            named = {_id_of(tenant_id, event): event for event in some}
            with self._database.read() as connection:
                known = set(connection.scalars(_KNOWN, {"endpoint": endpoint_id, "ids": list(named)}))
            rows = [
                self._row(endpoint_id, post_id, event.type.value, event.at, event.data)
                for post_id, event in named.items()
                if post_id not in known
            ]
            if rows:
                with self._turns.changing(endpoint_id) as connection:
                    connection.execute(self._insert, rows)

    def test(self, endpoint: Endpoint, post_id: str | None = None) -> Post:
        post_id = post_id or new_id("evt")
        row = self._row(endpoint.id, post_id, TEST, self._clock(), {"webhook_id": endpoint.id})
        _refuse_if_disabled(endpoint)
        with self._turns.changing(endpoint.id) as connection:
            connection.execute(self._insert, row | {"due_at": _AHEAD})
            connection.execute(endpoints.update().filter_by(id=endpoint.id).values(probe_at=None))
        return self.get(endpoint, post_id)

    def get(self, endpoint: Endpoint, post_id: str) -> Post:
        with self._database.read() as connection:
            row = connection.execute(select(posts).filter_by(endpoint_id=endpoint.id, id=post_id)).first()
        if row is None:
            raise NotFound("webhook delivery")
        return Post.of(row)

    def page(self, endpoint: Endpoint, paging: Paging, state: str = "") -> Page[Post]:
        """Newest first."""
        query = select(posts).filter_by(endpoint_id=endpoint.id).limit(paging.limit + 1)
        if state:
            if state not in set(PostState):
                raise Invalid(f"The state is one of {', '.join(PostState)}.", field="state")
            query = query.filter_by(state=state)
        if after := paging.after:
            query = query.where(tuple_(posts.c.created_at, posts.c.id) < _place(after))
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(posts.c.created_at.desc(), posts.c.id.desc())).all()
        return paging.page(
            [Post.of(row) for row in rows], lambda one: f"{one.created_at.isoformat()} {one.id}"
        )

    def replay(self, endpoint: Endpoint, post_id: str) -> Post:
        """Whatever has become of it."""
        self.get(endpoint, post_id)
        _refuse_if_disabled(endpoint)
        self._requeue(endpoint.id, [post_id], _AHEAD)
        return self.get(endpoint, post_id)

    def replay_failed(self, endpoint: Endpoint, since: datetime) -> tuple[int, bool]:
        """The oldest of those queued since then. Says how many, and whether more are left."""
        _refuse_if_disabled(endpoint)
        failed = (
            select(posts.c.id)
            .filter_by(endpoint_id=endpoint.id, state=PostState.FAILED.value)
            .where(posts.c.created_at >= since)
        )
        with self._database.read() as connection:
            found = connection.scalars(failed.order_by(posts.c.created_at).limit(MAX_REPLAYED + 1)).all()
        ids = found[:MAX_REPLAYED]
        for some in batched(ids, _PER_COMMIT):
            self._requeue(endpoint.id, some, self._clock())
        return len(ids), len(found) > len(ids)

    def release(self, batches: Collection[str]) -> None:
        """Drop from the ledger those that have no post left. The posts keep the replies."""
        if batches:
            with self._database.read() as connection:
                in_use = set(connection.scalars(_IN_USE, {"batches": list(batches)}))
            self._deliveries.forget(set(batches) - in_use)

    def drop(self, endpoint_id: str, ids: Sequence[str]) -> None:
        these = {"endpoint": endpoint_id, "ids": ids}
        with self._turns.changing(endpoint_id) as connection:
            batches = connection.scalars(_BATCHES, these).all()
            connection.execute(posts.delete().where(_THESE), these)
        self.release(batches)

    def sweep(self) -> None:
        """What is past the retention, and all of a deleted endpoint."""
        with self._database.read() as connection:
            everyone = connection.execute(select(endpoints.c.id, endpoints.c.deleted)).all()
        commits = 0
        for endpoint_id, deleted in everyone:
            old = select(posts.c.id).filter_by(endpoint_id=endpoint_id).limit(_PER_COMMIT)
            if not deleted:
                old = old.where(posts.c.created_at < self._clock() - RETENTION)
            while True:
                with self._database.read() as connection:
                    ids = connection.scalars(old).all()
                if not ids:
                    break
                self.drop(endpoint_id, ids)
                if (commits := commits + 1) == _COMMITS_A_SWEEP:
                    return
            if deleted:
                with self._database.write() as connection:
                    connection.execute(endpoints.delete().filter_by(id=endpoint_id))

    def _requeue(self, endpoint_id: str, ids: Sequence[str], due_at: datetime) -> None:
        """In a new batch, so that the retries start over. The owner's wish also ends the breaker's pause."""
        these = {"endpoint": endpoint_id, "ids": ids}
        again = posts.update().where(_THESE).values(state=PostState.PENDING.value, batch=None, due_at=due_at)
        with self._turns.changing(endpoint_id) as connection:
            batches = connection.scalars(_BATCHES, these).all()
            connection.execute(again, these)
            connection.execute(endpoints.update().filter_by(id=endpoint_id).values(probe_at=None))
        self.release(batches)

    def _row(
        self, endpoint_id: str, post_id: str, kind: str, at: datetime, data: Mapping[str, str | None]
    ) -> dict[str, Any]:
        now = self._clock()
        return {
            "endpoint_id": endpoint_id,
            "id": post_id,
            "type": kind,
            "body": json.encode({"id": post_id, "type": kind, "timestamp": at, "data": data}).decode(),
            "state": PostState.PENDING.value,
            "replies": [],
            "attempts": 0,
            "due_at": now,
            "created_at": now,
        }


def _id_of(tenant_id: str, event: TenantEvent) -> str:
    return f"evt_{hashlib.sha256(f'{tenant_id} {event.key}'.encode()).hexdigest()[:32]}"


def _place(cursor: str) -> tuple[datetime, str]:
    at, _, post_id = cursor.partition(" ")
    try:
        return datetime.fromisoformat(at).astimezone(UTC), post_id
    except (ValueError, OverflowError):
        raise bad_cursor() from None


def _refuse_if_disabled(endpoint: Endpoint) -> None:
    if endpoint.disabled_reason:
        raise Conflict("The endpoint is disabled. Enable it first.")

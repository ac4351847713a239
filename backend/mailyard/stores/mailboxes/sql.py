"""Mailboxes as tables. A commit is one transaction."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from msgspec import json
from sqlalchemy import Connection, Row, Select, Table, bindparam, select, tuple_

from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.stores.database import Database
from mailyard.stores.mailboxes import (
    KEEP_CHANGES,
    KEEP_RECEIPTS,
    Commit,
    Expunge,
    Extract,
    Logged,
    MailStore,
    Position,
    Receipt,
    State,
)
from mailyard.stores.mailboxes.loading import PAGE, extracts, state_to_load
from mailyard.stores.mailboxes.records import Change, Folder, Mark, StoredMessage
from mailyard.stores.mailboxes.tables import (
    UNREAD,
    changes,
    expunges,
    folders,
    heads,
    links,
    messages,
    receipts,
)
from mailyard.stores.schema import Key
from mailyard.stores.sweeping import delete_in_batches

_BATCH = 1000
_message = json.Decoder(StoredMessage).decode
_mark = json.Decoder(Mark).decode
_folder = json.Decoder(Folder).decode
_change = json.Decoder(Change).decode

_MAILBOX, _KEYS = bindparam("mailbox", type_=Key), bindparam("keys", type_=Key, expanding=True)
_STATE = (
    select(heads.c.change_seq, heads.c.used_bytes, folders.c.record)
    .join(folders, folders.c.mailbox_id == heads.c.mailbox_id)
    .where(heads.c.mailbox_id == _MAILBOX)
)
_ADVANCE = heads.update().where(heads.c.mailbox_id == _MAILBOX, heads.c.change_seq == bindparam("after"))
_MESSAGES = select(messages.c.record).where(messages.c.mailbox_id == _MAILBOX)
_BY_ID = _MESSAGES.where(messages.c.id.in_(_KEYS))
_BY_THREAD = _MESSAGES.where(messages.c.thread_id.in_(_KEYS))
_LINKS = select(links.c.key, links.c.thread_id).where(links.c.mailbox_id == _MAILBOX, links.c.key.in_(_KEYS))
_RECEIPTS = select(receipts.c.key, receipts.c.message_id, receipts.c.at).where(
    receipts.c.mailbox_id == _MAILBOX, receipts.c.key.in_(_KEYS)
)

Values = Mapping[str, object]


class SqlMailStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._upserts = {table: database.upsert(table) for table in (folders, messages, links, receipts)}

    def state(self, mailbox_id: str) -> State:
        with self._database.read() as connection:
            rows = connection.execute(_STATE, {"mailbox": mailbox_id}).all()
        change_seq, used_bytes = rows[0][:2] if rows else (0, 0)
        return State(change_seq, used_bytes, {one.id: one for one in (_folder(row.record) for row in rows)})

    def commit(self, mailbox_id: str, commit: Commit) -> bool:
        now, own = self._clock(), {"mailbox_id": mailbox_id}
        log = [Logged(one, now) for one in commit.changes]
        rows: dict[Table, Mapping[str, Values | None]] = {
            messages: {key: _row(one) if one else None for key, one in commit.outcomes.items()},
            folders: {
                key: {"record": json.encode(one)} if one else None for key, one in commit.folders.items()
            },
            links: {key: {"thread_id": one} if one else None for key, one in commit.links.items()},
            receipts: {key: {"message_id": one, "at": now} for key, one in commit.receipts.items()},
        }
        with self._database.write() as connection:
            if commit.after_seq == 0:
                first = self._database.insert(heads).values(**own, change_seq=0, used_bytes=0)
                connection.execute(first.on_conflict_do_nothing())
            head = {"change_seq": commit.change_seq, "used_bytes": commit.used_bytes}
            if not connection.execute(
                _ADVANCE, {"mailbox": mailbox_id, "after": commit.after_seq, **head}
            ).rowcount:
                return False
            _append(connection, mailbox_id, log, commit.expunges)
            for table, by_key in rows.items():
                self._set(connection, table, mailbox_id, by_key)
        return True

    def changes(self, mailbox_id: str, after_seq: int, limit: int) -> list[Change]:
        query = select(changes.c.record).where(
            changes.c.mailbox_id == mailbox_id, changes.c.seq.between(after_seq + 1, after_seq + limit)
        )
        with self._database.read() as connection:
            return [_change(one) for one in connection.scalars(query.order_by(changes.c.seq))]

    def messages(self, mailbox_id: str, ids: Collection[str]) -> dict[str, StoredMessage]:
        found = (_message(row.record) for row in self._find(_BY_ID, mailbox_id, ids))
        return {message.id: message for message in found}

    def newest(
        self, mailbox_id: str, folder_id: str, before: Position | None, limit: int, *, unread: bool = False
    ) -> list[StoredMessage]:
        query = _MESSAGES.order_by(messages.c.listed_at.desc(), messages.c.id.desc())
        if before:
            query = query.where(tuple_(messages.c.listed_at, messages.c.id) < before)
        query = query.where(UNREAD) if unread else query
        return list(map(_message, self._list(query, mailbox_id, folder_id, limit)))

    def by_uid(self, mailbox_id: str, folder_id: str, after_uid: int, limit: int) -> list[StoredMessage]:
        return list(map(_message, self._list(_after(after_uid), mailbox_id, folder_id, limit)))

    def marks(self, mailbox_id: str, folder_id: str, after_uid: int, limit: int) -> list[Mark]:
        return list(map(_mark, self._list(_after(after_uid), mailbox_id, folder_id, limit)))

    def expunged(self, mailbox_id: str, folder_id: str, after_seq: int) -> list[int]:
        query = select(expunges.c.uid).filter_by(mailbox_id=mailbox_id, folder_id=folder_id)
        with self._database.read() as connection:
            return sorted(connection.scalars(query.where(expunges.c.seq > after_seq)))

    def threads(self, mailbox_id: str, thread_ids: Collection[str]) -> dict[str, list[StoredMessage]]:
        found = [_message(row.record) for row in self._find(_BY_THREAD, mailbox_id, thread_ids)]
        threads: dict[str, list[StoredMessage]] = {}
        for message in sorted(found, key=lambda message: (message.received_at, message.id)):
            threads.setdefault(message.thread_id, []).append(message)
        return threads

    def links(self, mailbox_id: str, keys: Collection[str]) -> dict[str, str]:
        return {key: thread_id for key, thread_id in self._find(_LINKS, mailbox_id, keys)}  # noqa: C416

    def receipts(self, mailbox_id: str, receipts: Collection[str]) -> dict[str, str]:
        oldest = self._clock() - KEEP_RECEIPTS
        return {key: holder for key, holder, at in self._find(_RECEIPTS, mailbox_id, receipts) if at > oldest}

    def history(self, mailbox_id: str) -> Iterator[Extract]:
        for rows in self._pages(changes, mailbox_id):
            yield Extract(log=[Logged(_change(row.record), row.at) for row in rows])
        for rows in self._pages(expunges, mailbox_id):
            yield Extract(expunges=[Expunge(row.folder_id, row.seq, row.uid) for row in rows])
        for rows in self._pages(links, mailbox_id):
            yield Extract(links={row.key: row.thread_id for row in rows})
        for rows in self._pages(receipts, mailbox_id):
            yield Extract(receipts=[Receipt(row.key, row.message_id, row.at) for row in rows])

    def load(self, mailbox_id: str, source: MailStore) -> None:
        if (state := state_to_load(mailbox_id, source, self)) is None:
            return
        self.erase(mailbox_id)
        for page in extracts(mailbox_id, source, state):
            rows: dict[Table, Mapping[str, Values]] = {
                messages: {one.id: _row(one) for one in page.messages},
                links: {key: {"thread_id": one} for key, one in page.links.items()},
                receipts: {one.key: {"message_id": one.message_id, "at": one.at} for one in page.receipts},
            }
            with self._database.write() as connection:
                _append(connection, mailbox_id, page.log, page.expunges)
                for table, by_key in rows.items():
                    self._set(connection, table, mailbox_id, by_key)
        records = {key: {"record": json.encode(one)} for key, one in state.folders.items()}
        head = {"mailbox_id": mailbox_id, "change_seq": state.change_seq, "used_bytes": state.used_bytes}
        with self._database.write() as connection:
            self._set(connection, folders, mailbox_id, records)
            connection.execute(heads.insert(), head)

    def erase(self, mailbox_id: str) -> None:
        for table in (messages, links, receipts, expunges, changes, folders, heads):
            delete_in_batches(self._database, table, table.c.mailbox_id == mailbox_id)

    def sweep(self) -> None:
        delete_in_batches(self._database, changes, changes.c.at <= self._clock() - KEEP_CHANGES)
        delete_in_batches(self._database, receipts, receipts.c.at <= self._clock() - KEEP_RECEIPTS)

    def _set(
        self, connection: Connection, table: Table, mailbox_id: str, by_key: Mapping[str, Values | None]
    ) -> None:
        """Write or, for None, delete the rows of a table whose key is the mailbox and one more column."""
        _, column = table.primary_key
        if kept := [
            {"mailbox_id": mailbox_id, column.name: key, **row} for key, row in by_key.items() if row
        ]:
            connection.execute(self._upserts[table], kept)
        if gone := [key for key, row in by_key.items() if row is None]:
            connection.execute(table.delete().where(table.c.mailbox_id == mailbox_id, column.in_(gone)))

    def _find(
        self, query: Select[*tuple[Any, ...]], mailbox_id: str, keys: Collection[str]
    ) -> Iterator[Row[*tuple[Any, ...]]]:
        for some in batched(keys, _BATCH):
            with self._database.read() as connection:
                rows = connection.execute(query, {"mailbox": mailbox_id, "keys": some}).all()
            yield from rows

    def _list(self, query: Select[bytes], mailbox_id: str, folder_id: str, limit: int) -> Sequence[bytes]:
        query = query.where(messages.c.folder_id == folder_id).limit(limit)
        with self._database.read() as connection:
            return connection.scalars(query, {"mailbox": mailbox_id}).all()

    def _pages(self, table: Table, mailbox_id: str) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
        _, *key = table.primary_key
        query = first = select(table).where(table.c.mailbox_id == mailbox_id).order_by(*key).limit(PAGE)
        while True:
            with self._database.read() as connection:
                rows = connection.execute(query).all()
            if not rows:
                return
            yield rows
            query = first.where(tuple_(*key) > tuple(getattr(rows[-1], column.name) for column in key))


def _after(uid: int) -> Select[bytes]:
    return _MESSAGES.where(messages.c.uid > uid).order_by(messages.c.uid)


def _append(connection: Connection, mailbox_id: str, log: Sequence[Logged], left: Sequence[Expunge]) -> None:
    own = {"mailbox_id": mailbox_id}
    if log:
        entries = [{**own, "seq": one.seq, "at": at, "record": json.encode(one)} for one, at in log]
        connection.execute(changes.insert(), entries)
    if left:
        connection.execute(expunges.insert(), [{**own, **one._asdict()} for one in left])


def _row(message: StoredMessage) -> Values:
    return {
        "thread_id": message.thread_id,
        "folder_id": message.folder_id,
        "uid": message.uid,
        "unread": int(not message.is_read),
        "listed_at": message.listed_at,
        "record": json.encode(message),
    }

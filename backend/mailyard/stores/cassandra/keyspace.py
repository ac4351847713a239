"""One keyspace, for any number of threads. Reads and writes are at LOCAL_QUORUM."""

import re
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import cassandra
from cassandra.cluster import NoHostAvailable, ResponseFuture
from cassandra.connection import ConnectionException
from cassandra.protocol import ErrorMessage

from mailyard.errors import Unavailable
from mailyard.stores.cassandra import migrations
from mailyard.stores.cassandra.connection import NO_RETRY, Connection
from mailyard.stores.cassandra.requests import InDoubt, Request, Rows, Statement
from mailyard.stores.cassandra.url import parse_url

_IN_FLIGHT = 64
_FAULTS = (cassandra.DriverException, NoHostAvailable, ConnectionException, ErrorMessage, OSError)
_DOWN = "Cassandra cannot be reached. Try again in a moment."


class Keyspace:
    def __init__(self, url: str) -> None:
        self.url = parse_url(url)
        self._connection: Connection | None = None
        self._connecting = threading.Lock()
        self._failure = (0.0, _DOWN)

    def run(self, request: Request) -> Rows:
        """All its rows. Raises InDoubt for a conditional write with no answer, and else Unavailable."""
        return self._finish(*self._start(request))

    def run_all(self, requests: Iterable[Request]) -> list[Rows]:
        """Side by side, with the answers in order. After a failure, any of them may have been applied."""
        return [self._finish(*started) for started in self._start_all(requests)]

    def attempt_all(self, requests: Iterable[Request]) -> list[Rows | None]:
        """As `run_all`, but a conditional write that is in doubt gives None."""
        answers: list[Rows | None] = []
        doubts = 0
        for started in self._start_all(requests):
            try:
                answers.append(self._finish(*started))
            except InDoubt:
                answers.append(None)
                if (doubts := doubts + 1) > _IN_FLIGHT:  # An outage, and the rest would each wait their turn.
                    raise
        return answers

    def stream(self, statement: Statement, page: int = 1000) -> Iterator[Any]:
        """Its rows, fetched a page at a time as they are wanted."""
        with _outages():
            connection = self._connected()
            query = connection.query(statement)
            query.fetch_size = page
            yield from connection.session.execute(query)

    def define(self, cql: str) -> None:
        """Change the schema, and wait until every node that is up has the change."""
        with _outages():
            session = self._connected().session
            session.execute(cql, timeout=120)
            if not session.cluster.control_connection.wait_for_schema_agreement():
                raise Unavailable("Cassandra's nodes do not agree on the schema yet. Try again in a moment.")

    def local_datacenter(self) -> str:
        with _outages():
            return self.url.datacenter or str(
                self._connected().session.cluster.get_control_connection_host().datacenter
            )

    def refuse_if_newer(self) -> None:
        migrations.refuse_if_newer(self)

    def migrate(self) -> None:
        migrations.migrate(self)

    def ping(self) -> None:
        with _outages():
            # Not prepared, since that has a longer wait of its own.
            self._connected().session.execute(migrations.PROBE.format(keyspace=self.url.name), timeout=4)

    def close(self) -> None:
        with self._connecting:
            connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _start_all(self, requests: Iterable[Request]) -> Iterator[tuple[ResponseFuture, bool]]:
        started: deque[tuple[ResponseFuture, bool]] = deque()
        for request in requests:
            started.append(self._start(request))
            if len(started) == _IN_FLIGHT:
                yield started.popleft()
        yield from started

    def _start(self, request: Request) -> tuple[ResponseFuture, bool]:
        """Its answer to come, and whether it is conditional."""
        with _outages():
            connection = self._connected()
            query = connection.query(request)
            return connection.session.execute_async(query), query.retry_policy is NO_RETRY

    def _finish(self, future: ResponseFuture, conditional: bool) -> Rows:
        try:
            result = future.result()
            return list(result) if result.has_more_pages else result.current_rows
        except _FAULTS as error:
            if conditional and future.attempted_hosts and not isinstance(error, cassandra.InvalidRequest):
                raise InDoubt("Cassandra did not answer in time. Try again in a moment.") from error
            raise _explained(error) from error

    def _connected(self) -> Connection:
        if (connection := self._connection) and not connection.is_lost():
            return connection
        asked_at = time.monotonic()
        with self._connecting:
            if self._connection and self._connection is not connection:
                return self._connection
            if lost := self._connection:  # The driver would try only the addresses that the nodes once had.
                self._connection = None
                threading.Thread(target=lost.close, name="cassandra-close").start()
            failed_at, cause = self._failure
            if failed_at > asked_at:  # Those who waited for one try share its result.
                raise Unavailable(cause)
            try:
                self._connection = Connection(self.url)
            except _FAULTS as error:
                outage = _explained(error)
                self._failure = (time.monotonic(), outage.cause)
                raise outage from error
            return self._connection


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise _explained(error) from error


def _explained(error: Exception) -> Unavailable:
    causes = list(error.errors.values()) if isinstance(error, NoHostAvailable) else [error]
    if any(isinstance(one, cassandra.AuthenticationFailed | cassandra.Unauthorized) for one in causes):
        return Unavailable("Cassandra refuses the user or the password of MAILYARD_CASSANDRA_URL.")
    if isinstance(error, cassandra.InvalidRequest) and re.search("unconfigured|not exist", str(error)):
        return migrations.Unmigrated("Cassandra lacks Mailyard's tables. Run: mailyard migrate")
    if isinstance(
        error, cassandra.RequestValidationException | cassandra.protocol.RequestValidationException
    ):
        return Unavailable(f"Cassandra refused a request. {error}")
    if any(isinstance(one, cassandra.Unavailable) for one in causes):
        return Unavailable("Too few of Cassandra's nodes are up for the keyspace's replication.")
    return Unavailable(_DOWN)

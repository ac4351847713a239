"""The driver, set up for one datacenter."""

import logging
import re
import socket
from collections import namedtuple
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from cassandra import ConsistencyLevel
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, DefaultConnection, ExecutionProfile, Session
from cassandra.policies import (
    ConstantReconnectionPolicy,
    DCAwareRoundRobinPolicy,
    FallthroughRetryPolicy,
    TokenAwarePolicy,
)
from cassandra.query import BatchStatement, BatchType, PreparedStatement

from mailyard.stores.cassandra.requests import Request, Rows, Statement
from mailyard.stores.cassandra.url import KeyspaceUrl

_REQUEST_SECONDS = 10
"""Longer than the server's own limits, so that it is the one to give up."""
NO_RETRY = FallthroughRetryPolicy()
"""Marks a conditional write. A second try would lose to the first, and say that nothing changed."""
_CONDITIONAL = re.compile(r"\bIF\b")


class _Socket(DefaultConnection):  # type: ignore[misc]
    in_buffer_size = out_buffer_size = 64 * 1024
    """The driver's 4 KB would cut a round's batch into pieces, each of which wakes both ends."""


class Connection:
    """A session with its prepared statements. While any node is up, it finds the others again by itself."""

    def __init__(self, url: KeyspaceUrl) -> None:
        self.session = _connect(url)
        self._keyspace = url.name
        self._prepared: dict[str, PreparedStatement] = {}

    def is_lost(self) -> bool:
        return not any(host.is_up for host in self.session.cluster.metadata.all_hosts())

    def query(self, request: Request) -> Any:
        """What the session executes."""
        if isinstance(request, Statement):
            return self._bind(request)
        if len(request.statements) == 1:
            return self._bind(request.statements[0])
        batch = BatchStatement(BatchType.UNLOGGED)
        for bound in map(self._bind, request.statements):
            batch.add(bound)
            batch.retry_policy = batch.retry_policy or bound.retry_policy
        return batch

    def close(self) -> None:
        self.session.cluster.shutdown()

    def _bind(self, statement: Statement) -> Any:
        bound = (self._prepared.get(statement.cql) or self._prepare(statement.cql)).bind(statement.values)
        if statement.serial:
            bound.consistency_level = ConsistencyLevel.LOCAL_SERIAL
        return bound

    def _prepare(self, cql: str) -> PreparedStatement:
        if not self._prepared:  # No sooner, since a migration may have to make the keyspace.
            self.session.execute(f'USE "{self._keyspace}"')
            self.session.cluster.refresh_keyspace_metadata(self._keyspace, 0)  # It says who holds each token.
        prepared = self.session.prepare(cql)
        if _CONDITIONAL.search(cql):
            prepared.retry_policy = NO_RETRY
        self._prepared[cql] = prepared
        return prepared


def _connect(url: KeyspaceUrl) -> Session:
    # It would log a traceback for each try while a node is down. Our callers report outages.
    logging.getLogger("cassandra").setLevel(logging.CRITICAL)
    profile = ExecutionProfile(
        load_balancing_policy=TokenAwarePolicy(DCAwareRoundRobinPolicy(url.datacenter)),
        consistency_level=ConsistencyLevel.LOCAL_QUORUM,
        serial_consistency_level=ConsistencyLevel.LOCAL_SERIAL,
        request_timeout=_REQUEST_SECONDS,
        row_factory=_rows,
    )
    cluster = Cluster(
        url.hosts,
        port=url.hosts[0][1],
        protocol_version=url.protocol,
        execution_profiles={EXEC_PROFILE_DEFAULT: profile},
        auth_provider=PlainTextAuthProvider(*url.credentials) if url.credentials else None,
        ssl_context=url.tls,
        connection_class=_Socket,
        # The last piece of a large batch would wait for a delayed ACK.
        sockopts=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        reconnection_policy=ConstantReconnectionPolicy(1, max_attempts=None),
        connect_timeout=4,
        control_connection_timeout=4,
        idle_heartbeat_interval=10,
        idle_heartbeat_timeout=10,
        schema_metadata_enabled=False,
    )
    try:
        return cluster.connect()
    except BaseException:
        cluster.shutdown()
        raise


def _rows(names: Sequence[str], rows: Sequence[Sequence[object]]) -> Rows:
    """The driver's own factory makes a class for each answer, which costs more than the request."""
    return list(map(_row_type(tuple(names))._make, rows))


@lru_cache(maxsize=512)
def _row_type(names: tuple[str, ...]) -> Any:
    return namedtuple("Row", [name.strip("[]") for name in names], rename=True)

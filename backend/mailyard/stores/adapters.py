"""The one place where adapters are chosen, from the settings. A cluster's clients load only when named."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from mailyard.clock import Clock
from mailyard.errors import Misconfigured
from mailyard.settings import Settings
from mailyard.stores.blobs import Blobs
from mailyard.stores.blobs.files import FileBlobs
from mailyard.stores.bus import Bus
from mailyard.stores.bus.shared_table import SharedSqlBus
from mailyard.stores.bus.sql import SqlBus
from mailyard.stores.bus.traced import TracedBus
from mailyard.stores.copies import Copies
from mailyard.stores.database import Database, Postgresql, Sqlite
from mailyard.stores.folder import usable
from mailyard.stores.jobs import JobWaker
from mailyard.stores.jobs.bus import BusJobWaker
from mailyard.stores.jobs.queue import JobQueue
from mailyard.stores.leases import Leases
from mailyard.stores.leases.sql import SqlLeases
from mailyard.stores.ledger.deliveries import Deliveries
from mailyard.stores.ledger.idempotency import IdempotencyKeys
from mailyard.stores.ledger.sql_deliveries import SqlDeliveries
from mailyard.stores.ledger.sql_idempotency import SqlIdempotencyKeys
from mailyard.stores.ledger.sql_suppressions import SqlSuppressions
from mailyard.stores.ledger.suppressions import Suppressions
from mailyard.stores.lull import Lull
from mailyard.stores.mailboxes import MailStore
from mailyard.stores.mailboxes.sql import SqlMailStore
from mailyard.stores.search import SearchIndex
from mailyard.stores.search.file import IndexFile
from mailyard.stores.search.fts5 import Fts5
from mailyard.stores.search.sql import SqlSearchIndex
from mailyard.stores.search.tsvector import Tsvector
from mailyard.stores.secret_keys import secret_keys
from mailyard.stores.servers import Server
from mailyard.stores.signals import Signals
from mailyard.stores.signals.sql import SqlSignals
from mailyard.stores.tables import Tables
from mailyard.stores.timers import Timers
from mailyard.stores.vault import Vault
from mailyard.stores.versions import Versioned

if TYPE_CHECKING:
    from mailyard.stores.cassandra.keyspace import Keyspace

AnyServer = TypeVar("AnyServer", bound=Server)


@dataclass(frozen=True, slots=True)
class Stores:
    database: Database
    bus: Bus
    deliveries: Deliveries
    suppressions: Suppressions
    idempotency_keys: IdempotencyKeys
    mail: MailStore
    search: SearchIndex
    blobs: Blobs
    signals: Signals
    leases: Leases
    jobs: JobQueue
    timers: Timers
    vault: Vault
    table_groups: Mapping[str, Database]
    """Those that are in use."""
    servers: Mapping[str, Server]
    """By the name that an operator knows each by."""

    def refuse_if_newer(self) -> None:
        for server in self.servers.values():
            if isinstance(server, Versioned):
                server.refuse_if_newer()

    def migrate(self) -> None:
        self.refuse_if_newer()
        for server in self.servers.values():
            server.migrate()
        Copies(self.database).admit(self.servers)
        self.vault.check()

    def close(self) -> None:
        for server in reversed(list(self.servers.values())):
            server.close()


def open_stores(settings: Settings, clock: Clock) -> Stores:
    with usable(settings.data_dir):
        return _Choice(settings, clock).stores()


class _Choice:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._servers: dict[str, Server] = {}
        setting = "MAILYARD_DATABASE_URL" if settings.database_url else "MAILYARD_DATA_DIR"
        self._tables = self._serve("database", Tables(self._open_group, setting))

    def stores(self) -> Stores:
        settings, clock = self._settings, self._clock
        keys = secret_keys(settings)
        database, bus, leases = self._tables["database"], self._bus(), self._leases()
        if settings.otlp_url:
            with _extra("tracing"):
                import mailyard.tracing.otlp  # noqa: F401  Only to refuse now, and not in each role.
            bus = TracedBus(bus)
        deliveries, suppressions, idempotency_keys = self._ledger()
        return Stores(
            database=database,
            bus=bus,
            deliveries=deliveries,
            suppressions=suppressions,
            idempotency_keys=idempotency_keys,
            mail=self._mail(),
            search=self._search(),
            blobs=self._blobs(),
            signals=self._signals(),
            leases=leases,
            jobs=JobQueue(database, self._job_waker(bus), leases, clock),
            timers=Timers(database, bus, clock),
            vault=Vault(keys, database),
            table_groups=self._tables.in_use,
            servers=self._servers,
        )

    def _serve(self, name: str, server: AnyServer) -> AnyServer:
        self._servers[name] = server
        return server

    def _open_group(self, group: str) -> Database:
        if self._postgresql:
            return self._postgresql
        path = self._settings.data_dir / f"{group}.db"  # SQLite has one write lock per file.
        if group == "search":
            return IndexFile(path)
        return Sqlite(path, durable=group != "signals", lull=self._lull, holds_work=group == "database")

    @cached_property
    def _lull(self) -> Lull:
        """Work that comes through a server would not end one."""
        settings = self._settings
        alone = not (settings.kafka_url or settings.redis_url or settings.region)
        return Lull(settings.data_dir if alone else None)

    @cached_property
    def _postgresql(self) -> Postgresql | None:
        return Postgresql(url) if (url := self._settings.database_url) else None

    @cached_property
    def _keyspace(self) -> "Keyspace | None":
        if not (url := self._settings.cassandra_url):
            return None
        with _extra("cassandra"):
            from mailyard.stores.cassandra.keyspace import Keyspace
        return self._serve("cassandra", Keyspace(url))

    def _bus(self) -> Bus:
        if not (url := self._settings.kafka_url):
            if region := self._settings.region:
                return SharedSqlBus(self._tables["bus"], self._clock, region)
            return SqlBus(self._tables["bus"], self._clock)
        with _extra("kafka"):
            from mailyard.stores.bus.kafka import KafkaBus
        return self._serve("kafka", KafkaBus(url, self._clock))

    def _leases(self) -> Leases:
        if not (url := self._settings.etcd_url):
            return SqlLeases(self._tables["bus"], self._clock)
        from mailyard.stores.leases.etcd import EtcdLeases

        return self._serve("etcd", EtcdLeases(url))

    def _ledger(self) -> tuple[Deliveries, Suppressions, IdempotencyKeys]:
        clock = self._clock
        if not (keyspace := self._keyspace):
            ledger = self._tables["ledger"]
            return SqlDeliveries(ledger, clock), SqlSuppressions(ledger), SqlIdempotencyKeys(ledger, clock)
        from mailyard.stores.ledger.cassandra import open_ledger

        return open_ledger(keyspace, clock)

    def _mail(self) -> MailStore:
        if not (keyspace := self._keyspace):
            return SqlMailStore(self._tables["mailboxes"], self._clock)
        from mailyard.stores.mailboxes.cassandra.store import CassandraMailStore

        return CassandraMailStore(keyspace, self._clock)

    def _search(self) -> SearchIndex:
        if not (url := self._settings.search_url):
            return SqlSearchIndex(self._tables["search"], Tsvector() if self._postgresql else Fts5())
        with _extra("elasticsearch"):
            from mailyard.stores.search.elastic.index import ElasticIndex
        return self._serve("search", ElasticIndex(url))

    def _blobs(self) -> Blobs:
        folder = self._settings.data_dir
        if not (url := self._settings.s3_url):
            return FileBlobs(folder / "blobs")
        from mailyard.stores.blobs.s3 import S3Blobs

        return self._serve("s3", S3Blobs(url, folder / "drafts", self._tables["database"], self._clock))

    def _signals(self) -> Signals:
        if not (url := self._settings.redis_url):
            return SqlSignals(self._tables["signals"], self._clock)
        with _extra("redis"):
            from mailyard.stores.signals.redis import RedisSignals
        return self._serve("redis", RedisSignals(url, self._clock))

    def _job_waker(self, bus: Bus) -> JobWaker:
        if not (url := self._settings.redis_url):
            return BusJobWaker(bus)
        with _extra("redis"):
            from mailyard.stores.jobs.arq import ArqJobWaker
        return ArqJobWaker(url)


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        cause = f"The settings need {error.name}, which is missing. Run: pip install 'mailyard[{name}]'"
        raise Misconfigured(cause) from error

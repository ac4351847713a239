"""An install on real stores, in this process, with time and DNS in the test's hands."""

import os
import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from mailyard.domains import keys
from mailyard.settings import Settings
from mailyard.stores.migrations import migrate
from mailyard.yard import Yard
from tests.support.dns import FakeResolver
from tests.support.servers.postgres import new_database


def tenant_id_of(yard, name):
    return min(one.id for one in yard.tenants.all() if one.name == name)


def on_adapters(*names):
    """Each is `sqlite`, `postgresql`, or a server whose URL is a setting, such as `kafka`, beside SQLite."""
    return pytest.mark.parametrize("adapter", names, indirect=True)


on_both_databases = on_adapters("sqlite", "postgresql")


class FakeClock:
    def __init__(self):
        self.now = datetime(2027, 1, 4, 9, 0, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **duration):
        self.now += timedelta(**duration)


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def resolver():
    return FakeResolver()


@pytest.fixture
def adapter(request):
    """SQLite, unless the test is marked `on_adapters` or MAILYARD_TEST_ADAPTER names another."""
    return getattr(request, "param", os.environ.get("MAILYARD_TEST_ADAPTER", "sqlite"))


@pytest.fixture
def database_url(request, adapter):
    """A `yard` gets its tables ready-made. A server that a test starts makes its own."""
    if adapter != "postgresql":
        yield None
        return
    like = request.getfixturevalue("migrated_database") if "yard" in request.fixturenames else None
    with new_database(request.getfixturevalue("postgres_server"), like) as url:
        yield url


@pytest.fixture
def settings(request, tmp_path, adapter, database_url):
    is_sql = adapter in ("sqlite", "postgresql")
    server = {} if is_sql else {f"{adapter}_url": request.getfixturevalue(f"{adapter}_url")}
    return Settings(data_dir=tmp_path / "data", database_url=database_url, **server)


def _migrate(folder, database_url):
    with closing(Yard(Settings(data_dir=folder, database_url=database_url))) as yard:
        for group, database in yard.stores.table_groups.items():
            migrate(group, database)


@pytest.fixture(scope="session")
def migrated_files(tmp_path_factory):
    """Copying them is far quicker than migrating."""
    folder = tmp_path_factory.mktemp("migrated")
    _migrate(folder, None)
    return list(folder.glob("*.db"))


@pytest.fixture(scope="session")
def migrated_database(tmp_path_factory, postgres_server):
    with new_database(postgres_server) as url:
        _migrate(tmp_path_factory.mktemp("migrated"), url)
        yield url


@cache
def _rsa_key(number, *options, **named):
    return rsa.generate_private_key(*options, **named)


@pytest.fixture
def reused_rsa_keys(monkeypatch):
    """Making a key takes longer than most tests. Those of one test still differ from each other."""
    numbers = count()
    maker = SimpleNamespace(generate_private_key=lambda *a, **named: _rsa_key(next(numbers), *a, **named))
    monkeypatch.setattr(keys, "rsa", maker)


@pytest.fixture
def yard(settings, database_url, clock, resolver, migrated_files, reused_rsa_keys):
    copied = not (settings.database_url or settings.data_dir.exists())
    if copied:
        settings.data_dir.mkdir(parents=True)
        for file in migrated_files:
            shutil.copy(file, settings.data_dir)
    yard = Yard(settings, clock, resolver)
    for name, server in yard.stores.servers.items():
        if not (name == "database" and (copied or (database_url and database_url == settings.database_url))):
            server.migrate()
    yard.stores.vault.check()
    yield yard
    yard.close()


@pytest.fixture
def stores(yard):
    return yard.stores


@pytest.fixture
def tenant_id(yard):
    return yard.tenants.create("Acme", "owner@example.com").id


@pytest.fixture
def other_tenant_id(yard):
    return yard.tenants.create("Globex", "owner@example.org").id

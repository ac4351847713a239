import re
import ssl
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from cassandra.metadata import cql_keywords_reserved

from mailyard.errors import Misconfigured, Unavailable
from mailyard.stores.cassandra.chains import CHAINS
from mailyard.stores.cassandra.keyspace import Keyspace
from mailyard.stores.cassandra.migrations import migrate, refuse_if_newer
from mailyard.stores.cassandra.requests import InDoubt, Statement
from mailyard.stores.cassandra.url import parse_url
from mailyard.stores.ledger.cassandra import address_index
from mailyard.stores.ledger.suppressions import EMAIL, EVERYTHING, Reason, Suppression
from tests.support.needs import free_port
from tests.support.servers.cassandra import open_keyspace, with_keyspace


def test_a_url_names_hosts_credentials_and_replication():
    url = parse_url("cassandras://me:p%40s%2F@one,[::1]:9142/mail?datacenter=east&replication=east:3,west:2")
    assert (url.hosts, url.name) == ([("one", 9042), ("::1", 9142)], "mail")
    assert (url.credentials, url.datacenter) == (("me", "p@s/"), "east")
    assert url.replication == {"east": 3, "west": 2}
    assert (url.tls.verify_mode, url.tls.check_hostname) == (ssl.CERT_REQUIRED, True)
    assert "p@s" not in repr(url)


@pytest.mark.parametrize(
    "rest",
    [
        "://me:hunter2@one",
        "://me:hunter2/x@one/mail",
        "://me:hunter2@one/Mail;",
        "://me:hunter2@one:99999/mail",
        "://me:hunter2@one,/mail",
        "://me:hunter2@one/mail?replication=0",
        "://me:hunter2@one/mail?protocol=2",
        "://one/mail?password=hunter2",
        "://me:hunter2@one/mail?ca=ca.pem",
        "s://me:hunter2@one/mail?ca=missing.pem",
    ],
)
def test_a_wrong_url_names_the_setting_and_hides_the_password(rest):
    with pytest.raises(Misconfigured, match="MAILYARD_CASSANDRA_URL") as refusal:
        Keyspace(f"cassandra{rest}")
    assert "hunter2" not in refusal.value.cause


def test_with_no_server_every_call_is_an_outage():
    with closing(Keyspace(f"cassandra://127.0.0.1:{free_port()}/mail")) as keyspace:
        read = Statement("SELECT * FROM deliveries")
        for call in (keyspace.ping, keyspace.migrate, lambda: keyspace.run_all([read])):
            with pytest.raises(Unavailable, match="cannot be reached"):
                call()


def test_migrations_run_once_among_racing_processes_and_never_backwards(cassandra_server):
    name = f"test_{uuid.uuid4().hex}"
    url = with_keyspace(cassandra_server, name)
    # Neither can be made twice.
    changes = ["CREATE TABLE notes (id int PRIMARY KEY)", "ALTER TABLE notes ADD words text"]
    with closing(open_keyspace(url)) as first, closing(open_keyspace(url)) as second:
        with pytest.raises(Unavailable, match="mailyard migrate"):
            second.ping()
        first.refuse_if_newer()
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(lambda keyspace: migrate(keyspace, {"notes": changes}), (first, second)))
        second.ping()
        assert second.run(Statement("SELECT words FROM notes")) == []
        with pytest.raises(Misconfigured, match="notes store was written by a newer Mailyard"):
            migrate(first, {"notes": changes[:1]})
        with pytest.raises(Misconfigured, match="notes store was written by a newer Mailyard"):
            refuse_if_newer(first, {"notes": changes[:1]})
        first.define(f"DROP KEYSPACE {name}")


def test_a_lock_whose_taking_timed_out_is_read_back(own_keyspace, monkeypatch):
    """Racing conditional writes time out on a cluster of several nodes."""
    keyspace, _ = own_keyspace
    run, doubts, chain = keyspace.run, [InDoubt("It timed out.")], uuid.uuid4().hex

    def doubtful(statement):
        rows = run(statement)
        if "IF NOT EXISTS" in statement.cql and doubts:
            raise doubts.pop()
        return rows

    monkeypatch.setattr(keyspace, "run", doubtful)
    migrate(keyspace, {chain: [f"USE {keyspace.url.name}"]})
    assert (doubts, run(Statement("SELECT number FROM schema_changes WHERE chain = ?", [chain]))) == (
        [],
        [(1,)],
    )


def test_no_column_has_a_name_that_a_current_server_reserves():
    """The tests' server reserves fewer."""
    columns = set(re.findall(r"(\w+) (?:text|int|bigint|blob)\b", repr(CHAINS).replace("\\n", " ")))
    assert "batch_id" in columns
    assert columns.isdisjoint(cql_keywords_reserved)


def test_a_long_answer_comes_whole_or_by_the_page(cassandra_url, own_keyspace, clock, monkeypatch):
    keyspace, _ = own_keyspace
    monkeypatch.setattr(address_index, "_SHARDS", 1)
    index, addresses = address_index.AddressIndex(keyspace), [f"{n:04}@example.com" for n in range(5100)]
    index.add("t", EMAIL, [Suppression(one, EVERYTHING, Reason.MANUAL, clock()) for one in addresses])
    everything = Statement("SELECT address FROM suppressed_addresses")
    assert [row.address for row in keyspace.run(everything)] == addresses
    assert [row.address for row in keyspace.stream(everything)] == addresses
    assert list(index.between("t", EMAIL, "0010", "0100", None, expected=1)) == addresses[10:100]


def test_once_every_node_is_lost_the_hosts_are_looked_up_anew(cassandra_url):
    with closing(Keyspace(cassandra_url)) as keyspace:
        read = Statement("SELECT * FROM deliveries WHERE batch_id = ?", ["b"])
        keyspace.run(read)
        old = keyspace._connection.session
        for host in old.cluster.metadata.all_hosts():
            host.set_down()
        assert keyspace.run(read) == []
        assert keyspace._connection.session is not old

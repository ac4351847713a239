import psycopg
import pytest
from sqlalchemy.exc import IntegrityError

from mailyard.delivery.reviews import ask_for_reviews, reviews
from mailyard.errors import Unavailable
from mailyard.stores import database
from mailyard.stores.vault import instance_keys
from tests.support.yard import on_both_databases


@on_both_databases
def test_a_transaction_that_raises_leaves_nothing_and_frees_the_lock(stores):
    def write(purpose, then):
        with stores.database.write() as connection:
            connection.execute(instance_keys.insert().values(purpose=purpose, sealed="new"))
            then()

    with pytest.raises(ZeroDivisionError):
        write("undone", lambda: 1 / 0)
    write("kept", lambda: None)
    with stores.database.read() as connection:
        rows = connection.execute(instance_keys.select().where(instance_keys.c.sealed == "new"))
        assert [row.purpose for row in rows] == ["kept"]


@on_both_databases
def test_rows_that_are_inserted_at_once_keep_their_types_and_their_text(stores, clock):
    batches = [f"{number:04} '?%s" for number in range(1100)]
    with stores.database.write() as connection:
        for some in (batches, [], batches[:1] * 2):
            ask_for_reviews(stores.database, connection, some, clock())
        rows = connection.execute(reviews.select().order_by(reviews.c.batch)).all()
    assert rows == [(one, 2 if one == batches[0] else 1, clock(), clock(), b"[]") for one in batches]


def test_a_connection_that_postgresql_ended_is_an_outage_in_use_and_else_is_replaced(postgres_url):
    def end_our_connections():
        with psycopg.connect(postgres_url) as admin:
            admin.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
                " WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )

    store = database.Postgresql(postgres_url)
    with pytest.raises(Unavailable), store.read() as connection:  # noqa: PT012
        end_our_connections()
        connection.exec_driver_sql("SELECT 1")
    store.ping()
    end_our_connections()
    store.ping()
    store.close()


def test_postgresql_undoes_a_failed_write_after_a_read_on_the_same_connection(postgres_url):
    store = database.Postgresql(postgres_url)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError), store.write() as connection:  # noqa: PT012
            connection.exec_driver_sql("CREATE TABLE undone (n int)")
            raise ZeroDivisionError
        with store.read() as connection:
            assert connection.exec_driver_sql("SELECT to_regclass('undone')").scalar() is None
            assert connection.connection.driver_connection.autocommit
    store.close()


def test_a_heartbeat_leaves_other_writes_synced(tmp_path):
    file = database.Sqlite(tmp_path / "bus.db")
    levels = []
    for kind in (file.heartbeat, file.write, file.heartbeat):
        with kind() as connection:
            levels.append(connection.exec_driver_sql("PRAGMA synchronous").scalar())
    file.close()
    normal, full = 1, 2
    assert levels == [normal, full, normal]


def test_sqlite_undoes_a_failed_write_and_a_kept_connection_sees_later_commits(tmp_path):
    ours, theirs = (database.Sqlite(tmp_path / "file.db") for _ in range(2))

    def numbers():
        with ours.read() as connection:
            return connection.exec_driver_sql("SELECT n FROM numbers").scalars().all()

    with ours.write() as connection:
        connection.exec_driver_sql(
            "CREATE TABLE numbers (n int UNIQUE, next REFERENCES numbers (n) DEFERRABLE INITIALLY DEFERRED)"
        )
    with pytest.raises(ZeroDivisionError), ours.write() as connection:  # noqa: PT012
        connection.exec_driver_sql("INSERT INTO numbers VALUES (1, 1)")
        assert numbers() == []
        raise ZeroDivisionError
    with pytest.raises(IntegrityError), ours.write() as connection:
        connection.exec_driver_sql("INSERT INTO numbers VALUES (1, 7)")  # It fails only at the commit.
    assert numbers() == []
    with theirs.write() as connection:
        connection.exec_driver_sql("INSERT INTO numbers VALUES (2, 2)")
    assert numbers() == [2]
    ours.close()
    theirs.close()
    assert not (tmp_path / "file.db-wal").exists()

import gzip
import io
import sqlite3
import tarfile
import threading
from contextlib import closing

import pytest

from mailyard.backups import backup, restore, snapshots
from mailyard.errors import Unavailable
from mailyard.mailboxes import arrivals
from mailyard.settings import Settings
from mailyard.stores.blobs.spared import Spared
from mailyard.yard import Yard
from tests.support import keepsakes
from tests.support.mailboxes import arrival, deliver, in_folder, ingest, raw_message
from tests.support.outbox import raw_of, subjects

KEY = "a key from the environment"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "mailyard.backup"


@pytest.fixture
def new(tmp_path):
    return tmp_path / "restored"


@pytest.fixture
def restored(file, new, clock, resolver, open_client):
    def restored():
        restore.restore(Settings(data_dir=new), file, clock)
        return open_client(closing(Yard(Settings(data_dir=new), clock, resolver)))

    return restored


def rows(folder, group):
    with closing(sqlite3.connect(folder / f"{group}.db")) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: database.execute(f'SELECT * FROM "{name}"').fetchall() for (name,) in tables}


def pins(folder):
    found = (one for one in (folder / "blobs").rglob("*") if one.is_file())
    return {one.relative_to(folder): (one.read_bytes(), one.stat().st_nlink) for one in found}


def after(monkeypatch, module, name, action):
    real = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: (real(*arguments), action())[0])


def test_a_restore_gives_back_every_row_blob_and_key(yard, file, new, restored, app):
    kept, old = keepsakes.fill(yard), yard.settings.data_dir
    blob = yard.stores.blobs.put(kept["tenant"], io.BytesIO(b"shared"), pin="one")
    yard.stores.blobs.pin(kept["tenant"], blob.digest, ["two", "three"])
    backup.back_up(yard.settings, file, yard.clock)
    again = restored()

    both = [(rows(old, group), rows(new, group)) for group in snapshots.GROUPS]
    differing = {table for before, now in both for table in before if before[table] != now[table]}
    assert differing == {
        "sending_hold",
        "audit_entries",
        "mailbox_heads",
        "mailbox_folders",
        "mailbox_changes",
    }
    assert pins(new) == pins(old)
    assert (b"shared", 3) in pins(new).values()
    assert [one.stat().st_mode & 0o777 for one in (file, new, new / "secret.key")] == [0o600, 0o700, 0o600]
    keepsakes.check(again, app, kept)


def test_mail_that_is_filed_between_two_files_copies_is_there_once(yard, ada, file, restored, monkeypatch):
    def accept():
        yard.stores.bus.publish([arrival(yard, ada, raw_message("Accepted")).message()])

    accept()
    after(monkeypatch, snapshots, "_copy", lambda: (ingest(yard), accept()))
    backup.back_up(yard.settings, file, yard.clock)
    again = restored()
    assert (subjects(again, ada), again.stores.bus.backlog()[arrivals.TOPIC].waiting) == ([], 1)
    ingest(again)
    assert subjects(again, ada) == ["Accepted"]


def test_no_write_lands_while_the_reads_are_begun(yard, ada, file, monkeypatch):
    writer = threading.Thread(target=deliver, args=(yard, ada, raw_message()))
    seen = []

    def look():
        if not seen:
            writer.start()
        writer.join(0.03)
        seen.append(len(in_folder(yard, ada)))

    after(monkeypatch, snapshots, "_begin", look)
    backup.back_up(yard.settings, file, yard.clock)
    writer.join()
    assert (seen, len(in_folder(yard, ada))) == ([0, 0, 0, 0], 1)


@pytest.mark.parametrize("whole_tenant", [False, True])
def test_what_is_deleted_during_a_backup_keeps_its_blob(yard, ada, file, restored, monkeypatch, whole_tenant):
    message = deliver(yard, ada, raw := raw_message())

    def delete():
        if whole_tenant:
            yard.stores.blobs.erase_tenant(ada.tenant_id)
        else:
            yard.writer.remove(ada, [message.id])
        yard.stores.blobs.sweep()

    after(monkeypatch, backup, "snapshot", delete)
    backup.back_up(yard.settings, file, yard.clock)
    assert pins(yard.settings.data_dir) == {}
    again = restored()
    assert [raw_of(again, ada, one) for one in in_folder(again, ada)] == [raw]


def test_what_a_killed_backup_spared_is_swept(yard, ada):
    message = deliver(yard, ada, raw_message())
    Spared(yard.settings.data_dir / "blobs").folder.mkdir()
    yard.writer.remove(ada, [message.id])
    assert len(pins(yard.settings.data_dir)) == 1
    yard.stores.blobs.sweep()
    assert pins(yard.settings.data_dir) == {}


def test_a_failed_backup_leaves_the_earlier_one_and_nothing_else(yard, file, tmp_path, monkeypatch):
    def fill_the_disk():
        raise OSError(28, "No space left on device")

    backup.back_up(yard.settings, file, yard.clock)
    before = file.read_bytes(), set(tmp_path.iterdir())
    after(monkeypatch, backup, "_add_blobs", fill_the_disk)
    with pytest.raises(Unavailable, match="No backup was made: No space left on device"):
        backup.back_up(yard.settings, file, yard.clock)
    assert (file.read_bytes(), set(tmp_path.iterdir())) == before


def test_a_backup_refuses_another_file_a_missing_folder_and_other_stores(yard, commands, file):
    file.write_text("notes")
    assert "is not an earlier backup" in commands.refusal("backup", file)
    assert "There is no folder" in commands.refusal("backup", file.parent / "nowhere" / "x")
    for command in ("backup", "restore"):
        assert "sets MAILYARD_DATABASE_URL" in commands.refusal(
            command, file, database_url="postgresql://db.invalid/x"
        )
    assert file.read_text() == "notes"


@pytest.mark.parametrize("command", ["backup mailyard.backup", "recovery begin", "secret-key rotate"])
def test_the_wrong_folder_is_not_taken_for_an_empty_install(commands, new, file, command):
    assert f"no install in MAILYARD_DATA_DIR ({new})" in commands.refusal(*command.split(), data_dir=new)
    assert (new.exists(), file.exists()) == (False, False)


def with_entry(whole, name):
    with (
        tarfile.open(fileobj=io.BytesIO(whole)) as old,
        tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as tar,
    ):
        header = old.next()
        tar.addfile(header, old.extractfile(header))
        tar.addfile(tarfile.TarInfo(name))
    return out.getvalue()


def test_a_damaged_or_foreign_file_restores_nothing(yard, commands, file, new):
    commands.json("backup", file)
    assert file.stat().st_mode & 0o777 == 0o600
    whole = file.read_bytes()
    plain = gzip.decompress(whole)
    for content, cause in [
        (b"", "is not a backup"),
        (b"email,name\n" * 99, "is not a backup"),
        (gzip.compress(bytes(10240)), "is not a backup"),
        (whole[: len(whole) // 2], "damaged or cut short"),
        (whole[:-1], "damaged or cut short"),
        (whole[:-8] + bytes(4) + whole[-4:], "damaged or cut short"),
        (gzip.compress(plain[: plain.rindex(b"tally.json")], 1), "damaged or cut short"),
        (with_entry(whole, "../outside.db"), "damaged or cut short"),
        (gzip.compress(plain.replace(b'"format":1', b'"format":2'), 1), "newer Mailyard"),
    ]:
        file.write_bytes(content)
        assert cause in commands.refusal("restore", file, data_dir=new)
        assert {one.name for one in new.glob("*")} <= {"in-use.lock"}
    assert not (new.parent / "outside.db").exists()
    assert "No such file" in commands.refusal("restore", file.with_name("missing"), data_dir=new)


def test_only_an_empty_folder_or_an_unfinished_restore_is_filled(yard, tenant_id, commands, file, new):
    commands.json("backup", file)
    assert "is not empty" in commands.refusal("restore", file)
    assert yard.recovery.hold.read() is None
    new.mkdir()
    for name in ("restoring", "database.db", "notes.txt"):
        (new / name).write_text("half")
    assert "Run `mailyard restore` again" in commands.refusal("tenant", "list", data_dir=new)
    assert "is not empty" in commands.refusal("restore", file, data_dir=new)
    (new / "notes.txt").unlink()
    assert commands.json("restore", file, data_dir=new)["held"]
    assert tenant_id in commands.run("tenant", "list", data_dir=new).stdout


def test_a_key_from_the_environment_stays_out_of_the_file(yard, commands, file, new):
    assert commands.json(
        "backup", file, secret_key=(key := (yard.settings.data_dir / "secret.key").read_text())
    )
    assert key.encode() not in gzip.decompress(file.read_bytes())
    assert "Set MAILYARD_SECRET_KEY" in commands.refusal("restore", file, data_dir=new)
    assert "is not the key" in commands.refusal("restore", file, data_dir=new, secret_key=KEY)
    assert not new.exists()
    assert commands.json("restore", file, data_dir=new, secret_key=key)["held"]


@pytest.mark.parametrize("command", [["migrate"], ["tenant", "list"], ["backup", "file"]])
def test_one_newer_store_keeps_every_store_from_being_migrated(yard, commands, command):
    groups = yard.stores.table_groups
    with groups["bus"].write() as connection:  # Migrating would make these anew.
        for table in ("alembic_version_bus", "bus_messages", "leases"):
            connection.exec_driver_sql(f"DROP TABLE {table}")
    with groups["signals"].write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version_signals SET version_num = '9999'")
    before = [rows(commands.data_dir, group) for group in groups if group != "search"]
    done = commands.run(*command)
    assert (done.exit_code, "The signals store was written by a newer Mailyard" in done.output) == (1, True)
    assert [rows(commands.data_dir, group) for group in groups if group != "search"] == before

import re
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import func, inspect, select

import mailyard
from mailyard.stores import resealing
from mailyard.stores.folder import holding
from mailyard.stores.secret_keys import SecretKeys
from mailyard.stores.vault import Keyhole
from mailyard.yard import Yard
from tests.support import keepsakes
from tests.support.yard import on_both_databases

NEW = "the key that follows"
SEALERS = {
    "accounts/factors/factors.py": "second_factors",
    "accounts/system_mail.py": "system_letters",
    "delivery/providers/accounts.py": "provider_accounts",
    "domains/keyring.py": "dkim_keys",
    "events/signing.py": "event_endpoints",
    "mailboxes/moving/imports.py": "mail_imports",
    "privacy/requests.py": "privacy_requests",
    "stores/resealing.py": "instance_keys",
    "entry/sign_on.py": None,  # A cookie, for the minutes of one sign-in.
}


def key_of(yard):
    return (yard.settings.data_dir / "secret.key").read_text()


def tables_sealed_by(key, yard):
    """It reads every value of every table, and goes by no column's name."""
    keyhole, found = Keyhole(SecretKeys(key)), set()
    for database in {one for group, one in yard.stores.table_groups.items() if group != "search"}:
        with database.read() as connection:
            for table in inspect(connection).get_table_names():
                for row in connection.exec_driver_sql(f'SELECT * FROM "{table}"'):
                    text = " ".join(map(str, row))
                    if any(map(keyhole.is_current, re.findall(r"gAAAA[\w=-]+", text))):
                        found.add(table)
    return found


def reopened(yard, **settings):
    return closing(Yard(yard.settings.model_copy(update=settings), yard.clock, yard.resolver))


def test_every_module_that_seals_is_known_to_these_tests():
    root = Path(mailyard.__file__).parent
    sealing = {str(one.relative_to(root)) for one in root.rglob("*.py") if "vault.seal" in one.read_text()}
    assert sealing == set(SEALERS)
    assert {one.table.name for one in resealing.sealed_columns()} == set(SEALERS.values()) - {None}


@on_both_databases
def test_a_rotation_leaves_nothing_under_the_old_key_and_all_works(yard, commands, app, monkeypatch):
    monkeypatch.setattr(resealing, "_PER_COMMIT", 2)
    kept, old, url = keepsakes.fill(yard), key_of(yard), yard.settings.database_url or ""
    assert tables_sealed_by(old, yard) == set(SEALERS.values()) - {None}
    keys = {"secret_key": NEW, "spare_secret_key": old, "database_url": url}
    with yard.stores.database.read() as connection:
        total = sum(connection.scalar(select(func.count(one))) for one in resealing.sealed_columns())

    assert commands.json("secret-key", "rotate", **keys) == {"resealed": total, "unreadable": 0}
    assert commands.json("secret-key", "rotate", **keys)["resealed"] == 0
    assert tables_sealed_by(old, yard) == set()
    assert "not the one" in commands.refusal("tenant", "list", secret_key=old, database_url=url)
    with reopened(yard, secret_key=NEW) as rotated:
        keepsakes.check(rotated, app, kept)


def test_a_key_in_the_folder_is_replaced_even_if_that_is_cut_short(yard, ada, commands, monkeypatch):
    old, links = key_of(yard), yard.stores.vault.key("unsubscribe links")
    dkim, real = yard.domains.signing_key(ada.tenant_id, "example.com"), resealing._reseal

    def until_the_dkim_keys(database, vault, column, *others):
        real(database, vault, column, *others)
        if column.table.name == "dkim_keys":
            raise KeyboardInterrupt

    def assert_all_opens():
        with reopened(yard) as again:
            again.stores.vault.check()
            assert again.stores.vault.key("unsubscribe links") == links
            assert again.domains.signing_key(ada.tenant_id, "example.com") == dkim

    with monkeypatch.context() as patch:
        patch.setattr(resealing, "_reseal", until_the_dkim_keys)
        assert commands.run("secret-key", "rotate").exit_code == 1
    new = key_of(yard)
    assert_all_opens()
    for alone in (old, new):
        assert "is not finished" in commands.refusal("tenant", "list", secret_key=alone)

    commands.json("secret-key", "rotate")
    assert key_of(yard) == new != old
    assert [one.name for one in commands.data_dir.glob("*.key")] == ["secret.key"]
    assert tables_sealed_by(old, yard) == set()
    assert_all_opens()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"secret_key": NEW}, "MAILYARD_SPARE_SECRET_KEY to the old one"),
        ({"secret_key": NEW, "spare_secret_key": "not the old key at all"}, "is not the one"),
    ],
)
def test_a_rotation_needs_the_old_key(yard, commands, keys, cause):
    assert cause in commands.refusal("secret-key", "rotate", **keys)
    yard.stores.vault.check()


def test_a_server_that_would_lack_the_new_key_must_stop_first(yard, commands):
    old = key_of(yard)
    with holding(commands.data_dir):
        assert "Stop it first" in commands.refusal("secret-key", "rotate")
    assert key_of(yard) == old

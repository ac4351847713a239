import json
import zipfile
from datetime import timedelta

import pytest
from click.testing import CliRunner

from mailyard.cli import main, tenancy
from mailyard.tenancy import deletion


@pytest.fixture
def run(yard, monkeypatch):
    for module in (tenancy, deletion):
        monkeypatch.setattr(module, "SETTLING", timedelta())
    environment = {"MAILYARD_DATA_DIR": str(yard.settings.data_dir)}
    return lambda *words, **options: CliRunner().invoke(main, ["tenant", *words], env=environment, **options)


def test_an_export_goes_to_a_private_file_and_replaces_none(run, tenant_id, tmp_path):
    file = tmp_path / "acme.zip"
    done = run("export", tenant_id, str(file), "--json", catch_exceptions=False)
    assert json.loads(done.stdout)["size"] == file.stat().st_size
    assert "File exists" in run("export", tenant_id, str(file)).stderr
    with zipfile.ZipFile(file) as archive:
        assert json.loads(archive.read("members.jsonl"))["email"] == "owner@example.com"
    assert file.stat().st_mode & 0o777 == 0o600


def test_deleting_asks_for_the_name_and_needs_no_server(run, yard, tenant_id, other_tenant_id):
    assert run("delete", tenant_id, input="Globex\n").exit_code == 1
    assert not yard.tenancy.deletion.is_begun(tenant_id)
    done = run("delete", tenant_id, "--name", "Acme", "--json")
    assert json.loads(done.stdout) == {"id": tenant_id, "erased": True}
    assert [one.id for one in yard.tenants.all()] == [other_tenant_id]

import io
import json
import zipfile
from datetime import timedelta

import pytest
from sqlalchemy import select

from mailyard.accounts.audit.entries import Filter
from mailyard.paging import Paging
from mailyard.stores.ledger.suppressions import EMAIL, EVERYTHING, Reason, Removal, Suppression
from mailyard.stores.schema import metadata
from mailyard.tenancy import ledger
from mailyard.tenancy.exports import KEPT
from tests.support.mail_api import PNG
from tests.support.sending import people
from tests.support.web import text_of
from tests.support.workspace import Workspace, run_jobs

STORED_SECRETS = {
    "api_keys": "digest",
    "app_passwords": "digest",
    "dkim_keys": "sealed_private_key",
    "event_endpoints": "sealed",
    "mailbox_tokens": "digest",
    "mailboxes": "password_hash",
    "provider_accounts": "sealed",
}


def pins(yard):
    return [pin.name for part in range(256) for pin in yard.stores.blobs.pins(f"{part:02x}")]


def test_an_archive_has_all_three_products_and_no_secret_and_nothing_of_another_tenant(yard, visitor):
    Workspace(yard, visitor, "wombat")
    ours = Workspace(yard, visitor, "quokka")
    url = f"/v1/workspace/exports/{ours.ids['export']}/archive"
    response = visitor.get(url, headers={"Authorization": f"Bearer {ours.key}"})
    assert (response.headers["content-type"], response.headers["cache-control"]) == (
        "application/zip",
        "no-store",
    )
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(files.pop("manifest.json"))
    assert (manifest["workspace"]["name"], manifest["files"]) == ("Quokka", {n: len(files[n]) for n in files})
    records = {
        name.removeprefix("tables/").removesuffix(".jsonl"): [
            json.loads(line) for line in content.splitlines()
        ]
        for name, content in files.items()
        if name.endswith(".jsonl")
    }

    assert {one["role"]: one["email"] for one in records["members"]}["owner"] == ours.owner
    assert {one["address"]: one["tags"] for one in records["contacts"]}[ours.reader] == ["quokka"]
    assert ours.reader in {one["address"] for one in records["memberships"]}
    assert records["notified_users"][0]["person"]["email"] == ours.reader
    assert {one["channel"] for one in records["suppressions"]} == {"email", "sms", "user"}
    assert [one["note"] for one in records["suppression_removals"]] == ["quokka"]
    deliveries = {(one["batch"][:3], one["address"]): one for one in records["deliveries"]}
    assert {kind for kind, _ in deliveries} >= {"run", "ltr", "ntc"}
    assert "clicked" in [event["kind"] for event in deliveries["run", ours.reader]["events"]]
    assert b"Marmalade for quokka." in files[f"mail/{ours.mailbox.address}.mbox"]
    assert files[f"images/{ours.ids['image']}.png"][:8] == PNG[:8]

    whole, secrets = b"".join(files.values()).decode(errors="replace"), list(ours.secrets)
    with yard.stores.database.read() as connection:
        for table, column in STORED_SECRETS.items():
            stored = list(filter(None, connection.scalars(select(metadata.tables[table].c[column]))))
            assert stored, table
            secrets += stored
    assert [one for one in (*secrets, "wombat", "/confirm/") if one in whole] == []


def test_an_owner_exports_a_suspended_workspace_and_can_download_it_for_a_week(
    yard, dashboard, tenant_id, clock
):
    yard.usage.standings.suspend(tenant_id, "Unpaid.")
    assert "being made" in text_of(dashboard.post("/workspace/exports"))
    assert "already being made" in text_of(dashboard.post("/workspace/exports"))
    [export] = yard.tenancy.exports.all(tenant_id)
    url = f"/workspace/exports/{export.id}/archive"
    assert dashboard.get(url).status_code == 409
    run_jobs(yard)
    assert url in dashboard.get("/workspace").text
    assert zipfile.ZipFile(io.BytesIO(dashboard.get(url).content)).testzip() is None
    actions = [one.action for one in yard.audit.page(tenant_id, Filter(), Paging()).items]
    assert {"workspace.export_started", "workspace.export_downloaded"} <= set(actions)
    clock.now += KEPT
    assert dashboard.get(url).status_code == 404
    yard.tenancy.sweep()
    assert pins(yard) == []


def test_a_new_export_replaces_the_last_once_it_is_ready(yard, api):
    def start(key):
        return api.post("/v1/workspace/exports", headers={"Idempotency-Key": key}).json()["id"]

    def listed():
        return [(one["id"], one["status"]) for one in api.get("/v1/workspace/exports").json()["data"]]

    first = start("a")
    assert start("a") == first
    run_jobs(yard)
    second = start("b")
    assert listed() == [(first, "completed"), (second, "running")]
    run_jobs(yard)
    assert (listed(), pins(yard)) == ([(second, "completed")], [second])
    assert api.delete(f"/v1/workspace/exports/{second}").status_code == 204
    assert (listed(), pins(yard)) == ([], [])


def test_an_export_that_keeps_dying_fails_and_keeps_no_file(yard, tenant_id, monkeypatch, clock):
    keep = yard.stores.blobs.keep

    def keep_and_die(batch):
        keep(batch)
        clock.advance(minutes=1)
        raise SystemExit

    monkeypatch.setattr(yard.stores.blobs, "keep", keep_and_die)
    export = yard.tenancy.exports.start(tenant_id)
    for _ in range(3):
        with pytest.raises(SystemExit):
            run_jobs(yard)
        assert pins(yard) == [export.id]
    run_jobs(yard)
    assert (yard.tenancy.exports.get(tenant_id, export.id).status, pins(yard)) == ("failed", [])


def test_removals_of_one_instant_are_all_exported(stores, clock, monkeypatch):
    monkeypatch.setattr(ledger, "PAGE", 2)
    entries = [Suppression(one, EVERYTHING, Reason.MANUAL, clock()) for one in people(8)]
    stores.suppressions.add("t", EMAIL, entries)
    assert [one["address"] for one in ledger.suppressions(stores.suppressions, "t")] == people(8)
    for entry, second in zip(entries, (0, 1, 1, 1, 1, 1, 2, 3), strict=True):
        stores.suppressions.remove("t", EMAIL, Removal(entry, clock() + timedelta(seconds=second), "Ada", ""))
    removed = [one["suppression"]["address"] for one in ledger.removals(stores.suppressions, "t")]
    assert sorted(removed) == people(8)

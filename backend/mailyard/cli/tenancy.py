"""Exporting and deleting a whole workspace."""

import os
import threading
import time
from pathlib import Path

import click

from mailyard.cli.install import migrated_yard
from mailyard.cli.output import answer, json_option
from mailyard.cli.workspace import tenant_argument
from mailyard.stores.blobs.draft import disk_failures
from mailyard.tenancy.deletion import SETTLING


@click.command("export")
@tenant_argument
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@json_option
def export_tenant(tenant_id: str, file: Path, as_json: bool) -> None:
    """Write all of a workspace's data to a new ZIP file."""
    with migrated_yard() as yard, disk_failures():
        tenant = yard.tenants.get(tenant_id)
        with open(file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
            try:
                yard.tenancy.archiver.write(tenant, out, lambda _: None)
            except BaseException:
                file.unlink()  # A part would open as if it were the whole.
                raise
        yard.audit.write(tenant_id, "workspace.export_downloaded")
    size = file.stat().st_size
    answer(as_json, {"file": str(file), "size": size}, f"Wrote {size:,} bytes to {file}.")


@click.command("delete")
@tenant_argument
@click.option("--name", prompt="This cannot be undone. Type the workspace's name", help="As a confirmation.")
@json_option
def delete_tenant(tenant_id: str, name: str, as_json: bool) -> None:
    """Delete a workspace from every store. If this is cut short, a server or a second run finishes it."""
    with migrated_yard() as yard:
        deletion = yard.tenancy.deletion
        if not deletion.is_begun(tenant_id):
            deletion.begin(tenant_id, name)
        click.echo("Access and sending have ended. Waiting for work that had begun…", err=True)
        time.sleep(SETTLING.total_seconds())
        yard.stores.jobs.run(tenant_id, yard.job_handlers, threading.Event())
        erased = deletion.is_erased(tenant_id)
    told = "Its data is erased." if erased else "Its data is not erased yet. A running server finishes that."
    answer(as_json, {"id": tenant_id, "erased": erased}, told)

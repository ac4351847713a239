"""`mailyard mailbox import` and `export`."""

import sys
from pathlib import Path
from typing import BinaryIO

import click
from msgspec import to_builtins

from mailyard.cli.install import migrated_yard
from mailyard.cli.mailboxes import mailbox_at, password_option, read_password
from mailyard.cli.output import answer, json_option
from mailyard.errors import NotFound
from mailyard.mailboxes.folder_names import named
from mailyard.mailboxes.moving.model import MAX_UNPACKED, Tally
from mailyard.mailboxes.moving.remote import Account, Method, Security
from mailyard.sizes import GB


@click.command("import")
@click.argument("address")
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--imap", "host", metavar="HOST", help="Import from this server, in place of a path.")
@click.option("--port", type=click.IntRange(1, 65535), help="993 by default, or 143 with --starttls.")
@click.option("--starttls", is_flag=True, help="Start in the clear, and switch to TLS before signing in.")
@click.option("--user", help="The user name there. ADDRESS by default.")
@click.option("--xoauth2", is_flag=True, help="The password is an OAuth access token.")
@click.option(
    "--max-gb",
    type=click.IntRange(1),
    default=MAX_UNPACKED // GB,
    show_default=True,
    help="The most that a file may unpack to.",
)
@password_option
@json_option
def import_mail(
    address: str,
    path: Path | None,
    host: str | None,
    port: int | None,
    starttls: bool,
    user: str | None,
    xoauth2: bool,
    max_gb: int,
    from_stdin: bool,
    as_json: bool,
) -> None:
    """Import an mbox, a Maildir, an archive of them or an IMAP account. Run it again to catch up."""
    if bool(path) == bool(host):
        raise click.UsageError("Give either a PATH or --imap.")
    latest = Tally()

    def report(tally: Tally) -> None:
        nonlocal latest
        latest = tally
        yard.regions.require(found.tenant_id)
        if sys.stderr.isatty():
            click.echo(f"{tally.percent}%, {tally.added:,} added\r", nl=False, err=True)

    with migrated_yard() as yard:
        found = mailbox_at(yard, address)
        yard.regions.require(found.tenant_id)
        if path:
            try:
                yard.moving.mover.from_path(found, path, max_gb * GB, report)
            except OSError as failure:
                raise click.FileError(str(failure.filename or path), failure.strerror) from None
        elif host:
            security = Security.STARTTLS if starttls else Security.TLS
            method = Method.XOAUTH2 if xoauth2 else Method.PASSWORD
            account = Account(
                host, user or address, read_password(from_stdin, twice=False), port, security, method
            )
            yard.moving.mover.from_account(found, account, report)
    answer(
        as_json,
        {name: to_builtins(getattr(latest, name)) for name in ("added", "duplicates", "skipped", "skips")},
        f"{latest.added:,} added, {latest.duplicates:,} already here, {latest.skipped:,} skipped.",
        *(f"{one.where}: {one.reason}" for one in latest.skips),
    )


@click.command("export")
@click.argument("address")
@click.argument("file", type=click.File("wb", lazy=True))
@click.option("--folder", "name", help="Only this folder, without those below it.")
def export_mail(address: str, file: BinaryIO, name: str | None) -> None:
    """Write a mailbox to FILE as an mbox. A dash means standard output."""
    with migrated_yard() as yard:
        found = mailbox_at(yard, address)
        folder = named(yard.reader.folders(found), name) if name else None
        if name and not folder:
            raise NotFound("folder")
        for block in yard.moving.export(found, folder):
            file.write(block)

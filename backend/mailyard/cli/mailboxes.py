"""`mailyard mailbox`."""

import sys

import click

from mailyard.cli.install import migrated_yard
from mailyard.cli.output import answer, json_option
from mailyard.cli.workspace import tenant_option
from mailyard.errors import NotFound
from mailyard.mailboxes.directory.directory import Changes, Terms
from mailyard.mailboxes.directory.rows import read_address
from mailyard.mailboxes.model import Mailbox
from mailyard.yard import Yard

password_option = click.option(
    "--password-stdin",
    "from_stdin",
    is_flag=True,
    help="Read the password from standard input, and do not ask.",
)


@click.group()
def mailbox() -> None:
    """Hosted mailboxes."""


@mailbox.command("create")
@click.argument("address")
@tenant_option
@click.option("--name", default="", help="The name beside its address in the mail that it sends.")
@click.option("--quota-mb", type=click.IntRange(1), help="The most that it may hold. No limit by default.")
@password_option
@json_option
def create(
    address: str, tenant_id: str, name: str, quota_mb: int | None, from_stdin: bool, as_json: bool
) -> None:
    """Create a mailbox on one of the workspace's verified domains."""
    password, terms = read_password(from_stdin), Terms(name, quota_mb and quota_mb * 2**20)
    with migrated_yard() as yard:
        made = yard.directory.create(yard.tenants.get(tenant_id).id, address, password, terms)
        webmail = f"{yard.settings.public_url}/mail"
    answer(
        as_json,
        {"id": made.id, "address": made.address},
        f"{made.address} is {made.id}. Sign in at {webmail}",
    )


@mailbox.command("password")
@click.argument("address")
@password_option
@json_option
def set_password(address: str, from_stdin: bool, as_json: bool) -> None:
    """Give a mailbox a new password, and sign it out everywhere."""
    password = read_password(from_stdin)
    with migrated_yard() as yard:
        found = mailbox_at(yard, address)
        yard.directory.change(found.tenant_id, found.id, Changes(password=password))
    answer(as_json, {"id": found.id}, f"{found.address} has a new password.")


def mailbox_at(yard: Yard, address: str) -> Mailbox:
    if found := yard.directory.at(read_address(address)):
        return found
    raise NotFound("mailbox")


def read_password(from_stdin: bool, *, twice: bool = True) -> str:
    if not from_stdin:
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=twice, err=True))
    try:
        return sys.stdin.buffer.readline(4096).decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise click.ClickException("The password is not UTF-8 text.") from None

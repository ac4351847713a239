"""Taking the second factor off a person or a mailbox that has lost its codes."""

import click

from mailyard.cli.install import migrated_yard
from mailyard.cli.mailboxes import mailbox_at
from mailyard.cli.output import answer, json_option
from mailyard.mailboxes.access.guards import holder_of


@click.command("reset-two-step")
@click.argument("email")
@json_option
def reset_person(email: str, as_json: bool) -> None:
    """Turn a person's two-step sign-in off, and sign them out everywhere."""
    with migrated_yard() as yard:
        yard.factors.reset(holder := yard.factors.person(email))
    answer(as_json, {"id": holder.id}, f"Two-step sign-in is off for {holder.address}.")


@click.command("reset-two-step")
@click.argument("address")
@json_option
def reset_mailbox(address: str, as_json: bool) -> None:
    """Turn a mailbox's two-step sign-in off, and sign it out of webmail."""
    with migrated_yard() as yard:
        yard.factors.reset(holder := holder_of(mailbox_at(yard, address)))
    answer(as_json, {"id": holder.id}, f"Two-step sign-in is off for {holder.address}.")

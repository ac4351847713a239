"""`mailyard operator`: who may use the console, and what it does, from the command line."""

import click
import msgspec

from mailyard.cli.install import migrated_yard
from mailyard.cli.output import answer, json_option
from mailyard.console.messages.model import Sighting

VOUCHED = (
    "This address had an account that never proved it, so its password, second factor and sessions are gone. "
    "Give the link to the address's owner."
)


@click.group()
def operator() -> None:
    """The people who run this install, and their tools."""


@operator.command()
@click.argument("email")
@json_option
def grant(email: str, as_json: bool) -> None:
    """Let a person use the console at /operator. They need no workspace."""
    with migrated_yard() as yard:
        warning = [VOUCHED] if yard.users.is_unproved(email) else []
        email = yard.console.operators.grant(email)
        link = yard.settings.public_url + yard.sign_in_links.for_user(email)
    lines = f"{email} is an operator.", f"Sign in: {link}", *warning
    answer(as_json, {"email": email, "sign_in_url": link}, *lines)


@operator.command()
@click.argument("email")
@json_option
def revoke(email: str, as_json: bool) -> None:
    """Close the console to a person, at once. They keep their workspaces."""
    with migrated_yard() as yard:
        email = yard.console.operators.revoke(email)
    answer(as_json, {"email": email}, f"{email} is no longer an operator.")


@operator.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show the operators."""
    with migrated_yard() as yard:
        emails = yard.console.operators.emails()
    answer(as_json, [{"email": one} for one in emails], *(emails or ["There is no operator."]))


@operator.command()
@json_option
def reconcile(as_json: bool) -> None:
    """Compare unfinished campaigns with the ledger now, and publish again what is missing."""
    with migrated_yard() as yard:
        done = yard.console.machinery.reconcile()
    answer(as_json, msgspec.to_builtins(done), done.in_words)


@operator.command()
@click.argument("text", metavar="ID_OR_ADDRESS")
@click.option("--tenant", "tenant_id", metavar="ID", help="Only in this workspace, and more of it.")
@json_option
def find(text: str, tenant_id: str | None, as_json: bool) -> None:
    """Find messages in all workspaces, and show what became of each."""
    with migrated_yard() as yard:
        found = yard.console.finder.everywhere(text, tenant_id and yard.tenants.get(tenant_id).id)
        values = [_value(one) for one in found] if as_json else []
        lines = [] if as_json else [line for one in found for line in _lines(one)]
    answer(as_json, values, *(lines or ["Nothing that is kept has this id or address."]))


def _value(message: Sighting) -> object:
    fields = ("tenant_id", "product", "channel", "sender", "recipients", "at", "state")
    value = {name: getattr(message, name) for name in fields}
    return msgspec.to_builtins({"id": message.key.partition(" ")[0], **value, "timeline": message.timeline()})


def _lines(message: Sighting) -> list[str]:
    route = f"{message.sender or message.channel} to {', '.join(message.recipients)}"
    return [
        f"{message.tenant_id}  {message.product}  {message.state}  {route!r}",
        *(
            f"    {step.at:%Y-%m-%d %H:%M:%S} UTC  {step.kind}"
            + (f"  {step.detail!r}" if step.detail else "")
            for step in message.timeline()
        ),
    ]

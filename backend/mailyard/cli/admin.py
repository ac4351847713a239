"""The operator's commands. Each works with or without a running server."""

import click

from mailyard.cli.install import migrated_yard
from mailyard.cli.operators import VOUCHED
from mailyard.cli.output import answer, json_option
from mailyard.cli.workspace import tenant_option
from mailyard.domains.keys import KeyState
from mailyard.domains.records import DnsRecord
from mailyard.yard import Yard

_domain_argument = click.argument("name", metavar="DOMAIN")


@click.group()
def tenant() -> None:
    """Workspaces."""


@tenant.command("create")
@click.argument("name")
@click.option("--owner", required=True, metavar="EMAIL", help="Who signs in to it.")
@json_option
def create_tenant(name: str, owner: str, as_json: bool) -> None:
    """Create a workspace, with an API key that has every scope."""
    with migrated_yard() as yard:
        warning = [VOUCHED] if yard.users.is_unproved(owner) else []
        created = yard.tenants.create(name, owner)
        yard.audit.write(created.id, "workspace.created", created.name, target_id=created.id)
        key = yard.api_keys.issue(created.id, "Made with the workspace").secret
        link = yard.settings.public_url + yard.sign_in_links.for_user(owner)
    answer(
        as_json,
        {"id": created.id, "api_key": key, "sign_in_url": link},
        f"Workspace  {created.id}",
        f"API key    {key}  (shown only now)",
        f"Sign in    {link}",
        *warning,
    )


@click.group()
def domain() -> None:
    """Domains."""


@domain.command("add")
@_domain_argument
@tenant_option
@click.option("--verified", is_flag=True, help="Vouch for the domain, with no look-up in DNS.")
@json_option
def add_domain(name: str, tenant_id: str, verified: bool, as_json: bool) -> None:
    """Add a domain, and show the DNS records to publish."""
    with migrated_yard() as yard:
        yard.domains.add(yard.tenants.get(tenant_id).id, name, verified=verified)
        _show_domain(yard, tenant_id, name, as_json)


@domain.command("verify")
@_domain_argument
@tenant_option
@json_option
def verify_domain(name: str, tenant_id: str, as_json: bool) -> None:
    """Look the records up now. A new key whose record is found starts to sign."""
    with migrated_yard() as yard:
        yard.domains.verify(tenant_id, yard.domains.named(tenant_id, name).id)
        _show_domain(yard, tenant_id, name, as_json)


@domain.command("rotate")
@_domain_argument
@tenant_option
@click.option("--cancel", is_flag=True, help="Forget the new keys that have not taken over yet.")
@json_option
def rotate_keys(name: str, tenant_id: str, cancel: bool, as_json: bool) -> None:
    """Make new DKIM keys. Each takes over once its record is seen in DNS."""
    with migrated_yard() as yard:
        keyring = yard.domains.keyring
        (keyring.cancel_rotation if cancel else keyring.rotate)(
            tenant_id, yard.domains.named(tenant_id, name).id
        )
        _show_domain(yard, tenant_id, name, as_json)


@domain.command("ed25519")
@_domain_argument
@tenant_option
@click.option("--off", is_flag=True, help="Sign with RSA alone again.")
@json_option
def set_ed25519(name: str, tenant_id: str, off: bool, as_json: bool) -> None:
    """Add a second signature, which starts once its record is seen in DNS."""
    with migrated_yard() as yard:
        yard.domains.keyring.set_ed25519(tenant_id, yard.domains.named(tenant_id, name).id, not off)
        _show_domain(yard, tenant_id, name, as_json)


@domain.command("activate")
@_domain_argument
@tenant_option
@json_option
def activate_keys(name: str, tenant_id: str, as_json: bool) -> None:
    """Vouch that the new keys' records are published, and sign with them from now on."""
    with migrated_yard() as yard:
        yard.domains.keyring.vouch(tenant_id, yard.domains.named(tenant_id, name).id)
        _show_domain(yard, tenant_id, name, as_json)


def _show_domain(yard: Yard, tenant_id: str, name: str, as_json: bool) -> None:
    found = yard.domains.named(tenant_id, name)
    records, mx = yard.domains.records(found), yard.domains.mx_record(found)
    answer(
        as_json,
        {
            "id": found.id,
            "verified": found.verified,
            "records": [_record(one) for one in records],
            "mx": mx and _record(mx),
            "keys": [
                {
                    "selector": key.selector,
                    "algorithm": key.algorithm,
                    "state": key.state,
                    "keep_until": key.keep_until and key.keep_until.isoformat(),
                }
                for key in found.keys
            ],
        },
        f"; {found.name} is {found.id}, and {'' if found.verified else 'not yet '}verified. Publish:",
        *(_zone_line(one) + _remark(one) for one in records),
        *([f"; To bring its mail here too: {_zone_line(mx)}"] if mx else []),
    )


def _record(record: DnsRecord) -> dict[str, str]:
    return {"type": record.type, "name": record.name, "value": record.value}


def _zone_line(record: DnsRecord) -> str:
    return f"{record.name}. IN {record.type} {record.quoted_value if record.type == 'TXT' else record.value}"


def _remark(record: DnsRecord) -> str:
    if record.key and record.key.keep_until:
        return f" ; Retired. Remove it after {record.key.keep_until:%Y-%m-%d %H:%M} UTC."
    if record.key and record.key.state is KeyState.PENDING:
        return " ; New. It signs once it is seen."
    return (
        f" ; {record.finding.detail}" if record.finding.detail.isprintable() and record.finding.detail else ""
    )


@click.group()
def user() -> None:
    """The people who sign in."""


@user.command("address")
@click.argument("old")
@click.argument("new")
@json_option
def change_address(old: str, new: str, as_json: bool) -> None:
    """Change the address that a person signs in with, on your word. It ends their sessions."""
    with migrated_yard() as yard:
        yard.entry.addresses.impose(old, new)
    answer(as_json, {"email": new}, f"They now sign in as {new}.")


@user.command("link")
@click.argument("email")
@json_option
def link_for_user(email: str, as_json: bool) -> None:
    """Print a one-time link that signs this person in, and lets them set a password."""
    with migrated_yard() as yard:
        link = yard.settings.public_url + yard.sign_in_links.for_user(email)
    answer(as_json, {"url": link}, link)

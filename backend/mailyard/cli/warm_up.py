"""`mailyard warm-up`: the operator's say over the daily ramps."""

from collections.abc import Callable

import click

from mailyard.cli.install import migrated_yard
from mailyard.cli.output import answer, json_option
from mailyard.delivery.warm_up.ramp import STEPS, Ramp
from mailyard.yard import Yard

_tenant_option = click.option(
    "--tenant", "tenant_id", metavar="ID", help="A workspace, with all its domains."
)


def _subject_options(command: Callable[..., None]) -> Callable[..., None]:
    domain = click.option("--domain", help="Only this domain of the workspace.")
    address = click.option("--address", help="A source address of direct delivery, as `show` lists it.")
    return _tenant_option(domain(address(json_option(command))))


@click.group("warm-up")
def warm_up() -> None:
    """Daily ramps for new domains and source addresses. A workspace cannot lift one that you start."""


@warm_up.command()
@_subject_options
@click.option("--daily-limit", type=int, metavar="N", help="What the domain or address sends a day already.")
def start(
    tenant_id: str | None, domain: str | None, address: str | None, as_json: bool, daily_limit: int | None
) -> None:
    """Start a ramp, or go on with one. A workspace's later domains get one too."""
    _set(tenant_id, domain, address, as_json, daily_limit, warm=False)


@warm_up.command()
@_subject_options
def stop(tenant_id: str | None, domain: str | None, address: str | None, as_json: bool) -> None:
    """Say that it is already warm."""
    _set(tenant_id, domain, address, as_json, None, warm=True)


@warm_up.command()
@_tenant_option
@json_option
def show(tenant_id: str | None, as_json: bool) -> None:
    """Show the source addresses, or a workspace's domains."""
    with migrated_yard() as yard:
        _show(yard, tenant_id, as_json)


def _set(
    tenant_id: str | None,
    domain: str | None,
    address: str | None,
    as_json: bool,
    daily_limit: int | None,
    *,
    warm: bool,
) -> None:
    if bool(tenant_id) == bool(address) or (domain and address):
        raise click.UsageError("Give --tenant, --tenant with --domain, or --address.")
    if daily_limit is not None and not (domain or address):
        raise click.UsageError("--daily-limit needs --domain or --address.")
    with migrated_yard() as yard:
        if address:
            yard.console.ways_out.warm(address, warm=warm, daily_limit=daily_limit)
        elif tenant_id:
            yard.console.decisions.warm(tenant_id, domain, warm=warm, daily_limit=daily_limit)
        _show(yard, tenant_id, as_json)


def _show(yard: Yard, tenant_id: str | None, as_json: bool) -> None:
    ramps = yard.warm_up.domains(yard.tenants.get(tenant_id).id) if tenant_id else yard.warm_up.addresses()
    nothing = (
        "The workspace has no domain yet." if tenant_id else "Only direct delivery has source addresses."
    )
    answer(as_json, [_value(ramp) for ramp in ramps], *([_line(ramp) for ramp in ramps] or [nothing]))


def _value(ramp: Ramp) -> dict[str, object]:
    progress = {"step": ramp.step + 1, "daily_limit": ramp.limit, "sent_today": ramp.sent}
    return {"name": ramp.name, "warm": ramp.warm, **(dict.fromkeys(progress) if ramp.warm else progress)}


def _line(ramp: Ramp) -> str:
    progress = f"step {ramp.step + 1} of {len(STEPS)}: {ramp.sent:,} of {ramp.limit:,} sent today"
    return f"{ramp.name}  {'warm' if ramp.warm else progress}"

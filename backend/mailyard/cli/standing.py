"""The operator's decisions about a workspace, under `mailyard tenant`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

import click

from mailyard.accounts.allowance import Measure
from mailyard.cli.install import migrated_yard
from mailyard.cli.output import answer, json_option
from mailyard.cli.workspace import tenant_argument
from mailyard.console.decisions import Decisions
from mailyard.console.roll import Group, Profile

_reason_option = click.option("--reason", required=True, help="Its members see this.")


@click.command("list")
@click.option("--search", default="", help="Part of a name, a domain or a member's address.")
@click.option("--status", type=click.Choice([one.value for one in Group]))
@click.option("--details", is_flag=True, help="Add each one's status, plan, usage and reputation.")
@json_option
def list_(search: str, status: str | None, details: bool, as_json: bool) -> None:
    """Show each workspace's id and name, the oldest first."""
    with migrated_yard() as yard:
        profiles = list(yard.console.roll.walk(search, Group(status) if status else None))[::-1]
    if details:
        answer(as_json, [_value(one) for one in profiles], *map(_line, profiles))
    else:
        named = [{"id": one.tenant.id, "name": one.tenant.name} for one in profiles]
        answer(as_json, named, *("  ".join(one.values()) for one in named))


@click.command()
@tenant_argument
@_reason_option
@json_option
def suspend(tenant_id: str, reason: str, as_json: bool) -> None:
    """Stop all its sending. It still receives mail."""
    with _deciding(tenant_id, as_json) as decisions:
        decisions.suspend(tenant_id, reason)


@click.command()
@tenant_argument
@json_option
def restore(tenant_id: str, as_json: bool) -> None:
    """End its suspension."""
    with _deciding(tenant_id, as_json) as decisions:
        decisions.restore(tenant_id)


@click.command()
@tenant_argument
@json_option
def approve(tenant_id: str, as_json: bool) -> None:
    """Let a new sender send all that its plan allows."""
    with _deciding(tenant_id, as_json) as decisions:
        decisions.approve(tenant_id)


@click.command()
@tenant_argument
@_reason_option
@json_option
def refuse(tenant_id: str, reason: str, as_json: bool) -> None:
    """Suspend a new sender, and take it out of the review queue."""
    with _deciding(tenant_id, as_json) as decisions:
        decisions.refuse(tenant_id, reason)


def _quota_options(command: Callable[..., None]) -> Callable[..., None]:
    for measure in reversed(Measure):
        command = click.option(f"--{measure}", metavar="SIZE" if measure is Measure.STORAGE else "N")(command)
    return command


@click.command()
@tenant_argument
@_quota_options
@json_option
def quota(tenant_id: str, as_json: bool, **typed: str | None) -> None:
    """Replace limits of its plan, or only show them. `none` takes a quota away. Sends are a month's."""
    with _deciding(tenant_id, as_json) as decisions:
        if changes := {Measure(name): text for name, text in typed.items() if text is not None}:
            decisions.change_quotas(tenant_id, changes)


@click.command()
@tenant_argument
@click.argument("key", metavar="PLAN")
@json_option
def plan(tenant_id: str, key: str, as_json: bool) -> None:
    """Put it on a plan, whatever it pays for. `none` ends that."""
    with _deciding(tenant_id, as_json) as decisions:
        decisions.assign_plan(tenant_id, None if key == "none" else key)


@contextmanager
def _deciding(tenant_id: str, as_json: bool) -> Iterator[Decisions]:
    """Afterwards it shows the workspace."""
    with migrated_yard() as yard:
        yield yard.console.decisions
        profile = yard.console.roll.get(tenant_id)
    usage = [
        f"  {measure.label:<10} {measure.amount(gauge.used)}"
        + ("" if gauge.limit is None else f" of {measure.amount(gauge.limit)}")
        for measure, gauge in profile.gauges.items()
    ]
    answer(as_json, _value(profile), _line(profile), *usage)


def _value(profile: Profile) -> dict[str, object]:
    standing, figures = profile.standing, profile.reputation
    return {
        "id": profile.tenant.id,
        "name": profile.tenant.name,
        "status": profile.status,
        "reason": standing.suspension or None,
        "plan": standing.plan.key if standing.plan else None,
        "usage": {measure: gauge.used for measure, gauge in profile.gauges.items()},
        "limits": asdict(standing.limits),
        "quotas": asdict(standing.quotas),
        "bounce_rate": figures.bounce_rate,
        "complaint_rate": figures.complaint_rate,
        "at_risk": profile.at_risk,
    }


def _line(profile: Profile) -> str:
    figures, sends = profile.reputation, profile.gauges[Measure.SENDS].used
    rates = f"{figures.bounce_rate or 0:.2%} bounced, {figures.complaint_rate or 0:.2%} complained"
    return f"{profile.tenant.id}  {profile.tenant.name}  {profile.status}  {sends:,} sent this month, {rates}"


COMMANDS = [list_, suspend, restore, approve, refuse, quota, plan]

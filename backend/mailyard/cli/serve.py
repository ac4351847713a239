"""`mailyard serve`."""

from collections.abc import Collection
from functools import partial

import click

from mailyard.cli.demo import demo_settings, prepare_demo
from mailyard.cli.install import migrated_yard
from mailyard.cli.output import refusals_in_one_line
from mailyard.cli.recovery import HELD
from mailyard.settings import Settings, ignored_in_file, load_settings
from mailyard.stores.folder import holding
from mailyard_smtp.certificate import check_certificate
from mailyard_workers.logs import configure_logs, drop_unwritable_output
from mailyard_workers.plan import CLIENT_ROLES, Role
from mailyard_workers.supervisor import listen, supervise


@click.command()
@click.option(
    "--role",
    "names",
    multiple=True,
    type=click.Choice([role.value for role in Role]),
    help="Run only this role. May be repeated.",
)
@click.option("--demo", is_flag=True, help="Run a sample workspace in its own folder, and capture mail.")
def serve(names: tuple[str, ...], demo: bool) -> None:
    """Run Mailyard until SIGTERM or Ctrl-C."""
    settings = demo_settings(load_settings()) if demo else load_settings()
    roles = [Role(name) for name in names] or list(Role)
    if {Role.MX, *CLIENT_ROLES}.intersection(roles):
        check_certificate(settings)
    listeners = listen(settings, roles)
    drop_unwritable_output()
    configure_logs(settings.log_level)
    with holding(settings.data_dir):
        if not supervise(settings, roles, listeners, partial(_prepare, settings, roles, demo=demo)):
            raise SystemExit(1)


def _prepare(settings: Settings, roles: Collection[Role], *, demo: bool) -> None:
    """Migrate the stores, and say how to get in."""
    web = Role.WEB in roles
    if demo and settings.log_level == "info":  # The sample's history would bury the links.
        settings = settings.model_copy(update={"log_level": "warning"})
        click.echo("Preparing the sample workspace…")
    with refusals_in_one_line(), migrated_yard(settings) as yard:
        if demo:
            invitation = "\n".join(prepare_demo(yard))
        elif web and (path := yard.sign_in_links.first_owner()):
            invitation = f"Create the first owner: {settings.public_url}{path}"
        else:
            invitation = f"Dashboard: {settings.public_url}" if web else f"Roles: {', '.join(roles)}"
        hold = [] if yard.recovery.hold.is_off() else [HELD]
    way_in = [f"Mail comes in by SMTP on {settings.host}:{settings.smtp_port}"] if Role.MX in roles else []
    click.echo(
        "\n".join(
            [
                f"Mailyard keeps its data in {settings.data_dir}",
                *way_in,
                *_ignored(),
                *_way_out(settings, demo=demo),
                *hold,
                invitation,
            ]
        )
    )


def _ignored() -> list[str]:
    names = ", ".join(ignored_in_file())
    return [f"Ignored in .env, since they are not settings: {names}"] if names else []


def _way_out(settings: Settings, *, demo: bool) -> list[str]:
    if demo:
        return ["The demo's mail is only captured."]
    if settings.way_out is None:
        return ["Mail is only captured. Set MAILYARD_DELIVERY_URL to send it."]
    lines = [f"Mail leaves through {settings.way_out}"]
    if not settings.public_url.startswith("https://"):
        lines.append(
            "Set MAILYARD_BASE_URL to a public https address, or unsubscribe links will not work for readers."
        )
    return lines

"""The `mailyard` command."""

from typing import Any

import click

from mailyard.loading import loading

with loading():
    from mailyard.cli import (
        admin,
        backups,
        copy,
        dead_letters,
        doctor,
        factors,
        mailboxes,
        migrate,
        moving,
        operators,
        ping,
        recovery,
        regions,
        search,
        secret_key,
        serve,
        spam,
        standing,
        system_mail,
        team,
        tenancy,
        warm_up,
    )
    from mailyard.cli.output import refusals_in_one_line


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        with refusals_in_one_line():
            return super().invoke(ctx)


mailboxes.mailbox.add_command(moving.import_mail)
mailboxes.mailbox.add_command(moving.export_mail)
mailboxes.mailbox.add_command(factors.reset_mailbox)
admin.user.add_command(factors.reset_person)

admin.tenant.add_command(tenancy.export_tenant)
admin.tenant.add_command(tenancy.delete_tenant)
for _command in standing.COMMANDS:
    admin.tenant.add_command(_command)

_COMMANDS = [
    serve.serve,
    team.member,
    admin.tenant,
    admin.domain,
    admin.user,
    backups.backup,
    backups.restore,
    copy.copy,
    dead_letters.dead_letters,
    doctor.doctor,
    mailboxes.mailbox,
    migrate.migrate,
    operators.operator,
    ping.ping,
    recovery.recovery,
    regions.region,
    search.search,
    secret_key.secret_key,
    spam.spam,
    spam.inspect,
    system_mail.system_mail,
    warm_up.warm_up,
]


@click.group(cls=_Commands, commands=_COMMANDS)
@click.version_option(package_name="mailyard")
def main() -> None:
    """Mailyard. Settings come from MAILYARD_* environment variables, or a .env file."""

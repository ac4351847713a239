"""How a command is told which workspace is meant."""

import click

tenant_option = click.option("--tenant", "tenant_id", required=True, metavar="ID", help="The workspace.")
tenant_argument = click.argument("tenant_id", metavar="ID")

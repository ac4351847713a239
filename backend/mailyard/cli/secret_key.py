"""`mailyard secret-key`."""

from contextlib import closing

import click

from mailyard.accounts.audit.actors import COMMAND_LINE, acting
from mailyard.cli.output import answer, json_option
from mailyard.errors import Misconfigured
from mailyard.settings import Settings, load_settings
from mailyard.stores.folder import holding, require_install, usable
from mailyard.stores.resealing import Resealed, reseal
from mailyard.stores.secret_keys import KEY_FILE, KeyFiles
from mailyard.yard import Yard
from mailyard_workers.logs import configure_logs


@click.group("secret-key")
def secret_key() -> None:
    """The key that stored secrets are encrypted under."""


@secret_key.command()
@json_option
def rotate(as_json: bool) -> None:
    """Encrypt every stored secret under a new key. Links in sent mail keep working.

    A key in the data folder is replaced by itself. Otherwise set MAILYARD_SECRET_KEY to the new key, and
    MAILYARD_SPARE_SECRET_KEY to the old one. If it is cut short, run it again.
    """
    settings = load_settings()
    configure_logs(settings.log_level)
    require_install(settings)
    if settings.secret_key and settings.spare_secret_key in (None, settings.secret_key):
        raise Misconfigured(
            "Set MAILYARD_SECRET_KEY to the new key, and MAILYARD_SPARE_SECRET_KEY to the old one."
        )
    # A server that is running here lacks the new key. Only a cluster's hosts are given both first.
    with holding(settings.data_dir, alone=not (settings.secret_key and settings.database_url)):
        tally = _rotate(settings)
    lost = [f"{tally.unreadable:,} open with neither key, and were left alone."] if tally.unreadable else []
    answer(
        as_json,
        {"resealed": tally.changed, "unreadable": tally.unreadable},
        f"{tally.changed:,} secrets were encrypted under the new key.",
        *lost,
        "Unset MAILYARD_SPARE_SECRET_KEY, and keep the old key for as long as you keep older backups."
        if settings.secret_key
        else f"It is in {settings.data_dir / KEY_FILE}.",
    )


def _rotate(settings: Settings) -> Resealed:
    files = None if settings.secret_key else KeyFiles(settings.data_dir)
    with closing(Yard(settings)) as yard:
        yard.stores.migrate()  # It proves the keys, before a file is replaced.
    if files:
        with usable(settings.data_dir):
            files.renew()
    with closing(Yard(settings)) as yard, acting(COMMAND_LINE):
        tally = reseal(yard.stores.database, yard.stores.vault)
        yard.audit.write(None, "secret_key.rotated", secrets=tally.changed)
    if files:
        files.drop_spare()
    return tally

"""Opening the two sides of a copy, while nothing else has them."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from mailyard.errors import Conflict, Misconfigured
from mailyard.growth.plan import moving
from mailyard.monitoring.bulletins import LIFETIME
from mailyard.settings import EMBEDDED, Settings
from mailyard.settings.env_file import read_env_file
from mailyard.stores.folder import holding
from mailyard.stores.secret_keys import KEY_FILE
from mailyard.yard import Yard


def source_settings(origin: Path, target: Settings) -> Settings:
    """`origin` is the data folder of an install with every store built in, or any install's settings file."""
    if origin.is_dir():
        source = target.model_copy(update={**EMBEDDED, "data_dir": origin.absolute()})
    else:
        source = _settings_in(origin, target)
    tables = [
        "database",
        *["ledger", "mailboxes"] * (not source.cassandra_url),
        *["bus"] * (not source.kafka_url),
    ]
    expected = [] if source.database_url else [f"{group}.db" for group in tables]
    for name in expected if source.s3_url else [*expected, "blobs"]:
        if not (source.data_dir / name).exists():
            raise Misconfigured(
                f"There is no {name} in {source.data_dir}. "
                "If the install keeps stores elsewhere, give --from a file with its settings."
            )
    return source


@contextmanager
def open_sides(origin: Path, settings: Settings) -> Iterator[tuple[Yard, Yard]]:
    """The source is migrated, and the target not yet touched. Both have the target's secret key."""
    old = source_settings(origin, settings)
    moving(old, settings)
    kept = settings.data_dir / KEY_FILE
    key = settings.secret_key or (kept.read_text().strip() if kept.exists() else None)
    theirs = old.data_dir / KEY_FILE
    wanted = f"what is in {theirs}" if theirs.exists() else "the one that the source was run with"
    wrong_key = Misconfigured(
        f"The target needs the source's secret key. Set MAILYARD_SECRET_KEY to {wanted}."
    )
    if not key:
        raise wrong_key
    # A region's bus would hold back the messages of tenants that it does not know yet.
    plain = {"secret_key": key, "region": None, "otlp_url": None}
    with ExitStack() as stack:
        for folder in {old.data_dir.resolve(), settings.data_dir.resolve()}:
            stack.enter_context(holding(folder, alone=True))
        source, target = (
            stack.enter_context(closing(Yard(one.model_copy(update=plain)))) for one in (old, settings)
        )
        source.stores.refuse_if_newer()
        source.stores.servers["database"].migrate()
        try:
            source.stores.vault.check()
        except Misconfigured:
            raise wrong_key from None
        yield source, target


def _settings_in(file: Path, target: Settings) -> Settings:
    """Only where its stores are. The environment is the target's, so none of that is taken from it."""
    lines = read_env_file(file)
    stores = {name: lines.get(f"MAILYARD_{name.upper()}", "").strip() or None for name in EMBEDDED}
    folder = Path(lines.get("MAILYARD_DATA_DIR") or Settings.model_fields["data_dir"].default).expanduser()
    return target.model_copy(update={**stores, "data_dir": file.absolute().parent / folder})


def require_stopped(side: str, yard: Yard) -> None:
    """The folder's lock speaks only for this host."""
    if yard.settings.database_url and yard.monitor.bulletins.any_posted():
        raise Conflict(
            f"Mailyard is running on the {side}'s stores. Stop it on every host, "
            f"and allow {LIFETIME.seconds} seconds for that to show."
        )

"""Opening the install that a command works on."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from mailyard.accounts.audit.actors import COMMAND_LINE, acting
from mailyard.settings import Settings, load_settings
from mailyard.stores.folder import holding
from mailyard.yard import Yard
from mailyard_workers.logs import configure_logs


@contextmanager
def migrated_yard(settings: Settings | None = None) -> Iterator[Yard]:
    settings = settings or load_settings()
    configure_logs(settings.log_level)
    with holding(settings.data_dir), closing(Yard(settings)) as yard, acting(COMMAND_LINE):
        yard.stores.migrate()
        yield yard

"""Where the secret key comes from: the settings, or else a file that is made on first use."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile

from mailyard.settings import Settings
from mailyard.stores.blobs.syncing import sync_folder

KEY_FILE, SPARE_FILE = "secret.key", "spare-secret.key"


@dataclass(frozen=True, slots=True)
class SecretKeys:
    current: str = field(repr=False)
    spare: str | None = field(default=None, repr=False)
    """During a rotation. It opens what it has sealed, and seals nothing more."""


def secret_keys(settings: Settings) -> SecretKeys:
    if settings.secret_key:
        return SecretKeys(settings.secret_key, settings.spare_secret_key)
    return KeyFiles(settings.data_dir).read()


class KeyFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._current, self._spare = folder / KEY_FILE, folder / SPARE_FILE

    def read(self) -> SecretKeys:
        """The first process to get here writes the key, whole or not at all."""
        if not self._current.exists():
            with self._draft(secrets.token_urlsafe(32)) as draft, suppress(FileExistsError):
                self._current.hardlink_to(draft)
        spare = self._spare.read_text().strip() if self._spare.exists() else None
        return SecretKeys(self._current.read_text().strip(), spare)

    def renew(self) -> None:
        """Make a new key and keep the old as the spare, unless an unfinished rotation has done so."""
        keys = self.read()
        if keys.spare in (None, keys.current):
            for path, key in ((self._spare, keys.current), (self._current, secrets.token_urlsafe(32))):
                with self._draft(key) as draft:
                    draft.replace(path)

    def drop_spare(self) -> None:
        self._spare.unlink(missing_ok=True)
        sync_folder(self._folder)

    @contextmanager
    def _draft(self, key: str) -> Iterator[Path]:
        with NamedTemporaryFile("w", dir=self._folder, delete=False) as draft:
            try:
                draft.write(key)
                draft.flush()
                os.fsync(draft.fileno())
                yield Path(draft.name)
            finally:
                Path(draft.name).unlink(missing_ok=True)
        sync_folder(self._folder)

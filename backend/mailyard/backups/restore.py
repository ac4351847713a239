"""Filling an empty data folder from a backup. A marker bars the folder until sending is held in it."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from mailyard.backups.archive import Entry, Header, reading
from mailyard.backups.embedded import disk_faults, require_embedded
from mailyard.clock import Clock
from mailyard.errors import Conflict, Misconfigured
from mailyard.recovery.recovery import Waiting
from mailyard.settings import Settings
from mailyard.stores.blobs.syncing import sync_folder
from mailyard.stores.folder import IN_USE, RESTORING, locked
from mailyard.stores.secret_keys import secret_keys
from mailyard.stores.vault import Keyhole
from mailyard.yard import Yard

_OURS = re.compile(r"blobs|last-work|[\w-]+\.(db|db-wal|db-shm|db-journal|lock|key|pem)")
_HARMLESS = {IN_USE, RESTORING, "lost+found"}


def restore(settings: Settings, path: Path, clock: Clock) -> tuple[Header, Waiting]:
    """If it fails, the folder is left empty."""
    require_embedded(settings)
    folder = settings.data_dir
    with disk_faults("Nothing was restored"), reading(path) as (header, entries):
        _refuse_wrong_key(settings, header)
        _refuse_unless_empty(folder)
        with locked(folder, alone=True):
            _refuse_unless_empty(folder)
            (folder / RESTORING).touch()
            sync_folder(folder)
            try:
                _clear(folder)
                _unpack(entries, folder)
                with closing(Yard(settings, clock)) as yard:
                    yard.stores.migrate()
                    yard.recovery.begin(header.taken_at)
                    waiting = yard.recovery.waiting()
            except BaseException:
                _clear(folder)
                (folder / RESTORING).unlink()
                raise
            os.sync()
            (folder / RESTORING).unlink()
            sync_folder(folder)
    return header, waiting


def _refuse_wrong_key(settings: Settings, header: Header) -> None:
    if not settings.secret_key:
        if not header.has_key:
            raise Misconfigured("This backup does not hold its secret key. Set MAILYARD_SECRET_KEY to it.")
        return
    keyhole = Keyhole(secret_keys(settings))
    try:
        for proof in header.proofs:
            keyhole.unseal(proof)
    except Misconfigured:
        advice = "Unset it, since the backup holds its own." if header.has_key else "Set it to that one."
        raise Misconfigured(
            f"MAILYARD_SECRET_KEY is not the key that this backup was made with. {advice}"
        ) from None


def _refuse_unless_empty(folder: Path) -> None:
    """What an unfinished restore has left does not count."""
    names = {one.name for one in folder.iterdir()} if folder.is_dir() else set()
    if any(not (RESTORING in names and _OURS.fullmatch(name)) for name in names - _HARMLESS):
        raise Conflict(f"MAILYARD_DATA_DIR ({folder}) is not empty. Move it aside, or name another folder.")


def _clear(folder: Path) -> None:
    for one in folder.iterdir():
        if one.name == "blobs":
            shutil.rmtree(one)
        elif one.name not in _HARMLESS and _OURS.fullmatch(one.name):
            one.unlink()


def _unpack(entries: Iterator[Entry], folder: Path) -> None:
    folder.chmod(0o700)
    for name, content, same_as in entries:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):  # A pin that was dropped during the backup can be in it twice.
            if content:
                path.touch(0o600, exist_ok=False)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
            else:
                path.hardlink_to(folder / same_as)

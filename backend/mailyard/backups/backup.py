"""Taking a backup while the install runs. Signals and the search index are left out, and made again."""

import os
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from mailyard.backups.archive import FORMAT, ArchiveWriter, Header, Tally, reading, writing
from mailyard.backups.embedded import disk_faults, require_embedded
from mailyard.backups.snapshots import GROUPS, snapshot
from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores, open_stores
from mailyard.stores.blobs.spared import Spared
from mailyard.stores.blobs.syncing import sync_folder
from mailyard.stores.copies import Copies
from mailyard.stores.folder import holding, require_install
from mailyard.stores.secret_keys import KEY_FILE, SPARE_FILE
from mailyard.stores.vault import PROOFS
from mailyard.stores.versions import version_of

CERTIFICATE = "self-signed.pem"


def back_up(settings: Settings, path: Path, clock: Clock) -> tuple[Header, Tally]:
    """`path` appears only once it has been read back whole."""
    require_embedded(settings)
    with disk_faults("No backup was made"):
        require_install(settings)
        _refuse_if_taken(path)
        with (
            TemporaryDirectory(".partial", f".{path.name[:100]}.", path.parent) as name,
            holding(settings.data_dir),
            closing(open_stores(settings, clock)) as stores,
        ):
            _admit(stores)
            draft = Path(name) / "draft"
            written = _write(settings, stores, draft, clock)
            with reading(draft) as (_, entries):
                deque(entries, maxlen=0)
            draft.replace(path)
            sync_folder(path.parent)
    return written


def _refuse_if_taken(path: Path) -> None:
    if not path.parent.is_dir():
        raise Invalid(f"There is no folder {path.parent}.")
    if path.exists() and not (path.is_file() and (not path.stat().st_size or _is_backup(path))):
        raise Conflict(f"{path} exists, and is not an earlier backup. Choose another name.")


def _is_backup(path: Path) -> bool:
    with suppress(Invalid), reading(path):
        return True
    return False


def _admit(stores: Stores) -> None:
    """An older store stays as it is, so that the backup before an upgrade can also undo it."""
    if not all(version_of(group, stores.table_groups[group]) for group in GROUPS):
        stores.migrate()
    stores.refuse_if_newer()
    Copies(stores.database).admit(stores.servers)
    stores.vault.check()


def _write(settings: Settings, stores: Stores, draft: Path, clock: Clock) -> tuple[Header, Tally]:
    folder, spared = settings.data_dir, Spared(settings.data_dir / "blobs")
    loose = [CERTIFICATE] if settings.secret_key else [CERTIFICATE, KEY_FILE, SPARE_FILE]
    with stores.database.read() as connection:
        proofs = list(connection.scalars(PROOFS))
    draft.touch(0o600)
    with spared.sparing(), draft.open("wb") as file:
        header = Header(FORMAT, version("mailyard"), clock(), not settings.secret_key, proofs)
        snapshot(stores.table_groups, draft.parent)
        with writing(file, header) as archive:
            for copy in (draft.with_name(f"{group}.db") for group in GROUPS):
                with copy.open("rb") as content:
                    archive.add(copy.name, content)
                copy.unlink()
            for name in loose:
                with suppress(FileNotFoundError), (folder / name).open("rb") as content:
                    archive.add(name, content)
            _add_blobs(archive, folder / "blobs")
            for root in _inside(spared.folder):  # Afterwards, so that a pin is met on one side of its move.
                _add_blobs(archive, Path(root))
        file.flush()
        os.fsync(file.fileno())
    return header, archive.tally


def _add_blobs(archive: ArchiveWriter, root: Path) -> None:
    tenants = (one for one in _inside(root) if one.name not in ("incoming", "spared"))
    for blob in (blob for tenant in tenants for part in _inside(tenant) for blob in _inside(part)):
        copies = defaultdict(list)  # One, unless it has more pins than a file can have links.
        for pin in _inside(blob):
            copies[pin.inode()].append(pin.path)
        for paths in copies.values():
            first = None
            for path in paths:
                name = "blobs" + path.removeprefix(str(root))
                if first:
                    archive.link(name, first)
                    continue
                with suppress(FileNotFoundError), open(path, "rb") as content:  # noqa: PTH123
                    archive.add(name, content)
                    first = name


def _inside(folder: os.PathLike[str]) -> Iterator[os.DirEntry[str]]:
    """Unlike a glob, it hides no fault but that the folder has gone."""
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        yield from entries

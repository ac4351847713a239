"""Blobs as files. A blob is a folder, and each pin a hard link in it to the one copy of the content.

So the file system counts the references, and no collector can race with a new pin.
"""

import errno
import math
import os
import shutil
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO

from mailyard.errors import NotFound
from mailyard.stores.blobs import Blob, Deposit, Pin, Serving
from mailyard.stores.blobs.draft import Draft, disk_failures, sweep_drafts
from mailyard.stores.blobs.spared import Spared
from mailyard.stores.blobs.syncing import HAS_SYNCFS, sync_file_system, sync_folder

_MANY = 3
"""Each blob takes three syncs of its own. From this many, two of the whole file system serve for all."""


class FileBlobs:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._incoming = root / "incoming"
        self._incoming.mkdir(parents=True, exist_ok=True)
        self._spared = Spared(root)
        self._durable: set[Path] = set()
        """The folders above blobs whose own names are known to be synced. They go only with a tenant."""
        self.sweep()

    def put(self, tenant_id: str, content: BinaryIO, *, pin: str) -> Blob:
        with disk_failures(), closing(self.draft()) as draft:
            shutil.copyfileobj(content, draft, 1 << 20)
            self.keep([Deposit(draft, tenant_id, [pin])])
            return Blob(draft.digest, draft.size)

    def draft(self) -> Draft:
        return Draft(self._incoming)

    def keep(self, batch: Sequence[Deposit]) -> None:
        """Content is synced before it has a name: later copies are linked to it, so it must be whole."""
        drafts = sorted({one.draft for one in batch}, key=lambda draft: draft.opened_at)
        folders = [self._folder(one.tenant_id, one.draft.digest) for one in batch]
        together = HAS_SYNCFS and len(drafts) >= _MANY
        with disk_failures():
            if together:
                sync_file_system(drafts[0].file.fileno())
            else:
                for draft in drafts:
                    os.fsync(draft.file.fileno())
            for one, folder in zip(batch, folders, strict=True):
                for pin in one.pins:
                    _link_draft(folder / pin, one.draft)
            if together:
                sync_file_system(drafts[0].file.fileno())
            else:
                self._sync_names(folders)

    def open(self, tenant_id: str, digest: str) -> BinaryIO:
        folder = self._folder(tenant_id, digest)
        while copy := _any_pin(folder):
            with suppress(FileNotFoundError):
                return copy.open("rb")
        raise NotFound("file")

    def link(self, tenant_id: str, digest: str, serving: Serving) -> None:
        """No one else serves these files."""

    def pin(self, tenant_id: str, digest: str, pins: Sequence[str]) -> None:
        folder = self._folder(tenant_id, digest)
        with disk_failures():
            for pin in pins:
                if not _link_copy(folder / pin):
                    with self.open(tenant_id, digest) as content:
                        self.put(tenant_id, content, pin=pin)
            if pins:
                self._sync_names([folder])

    def pins(self, prefix: str, older_than: timedelta | None = None) -> Iterator[Pin]:
        """Links have no times of their own, so a blob's pins all count as young as its last change."""
        before = math.inf if older_than is None else time.time() - older_than.total_seconds()
        for folder in self._root.glob(f"*/{prefix}/*"):
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime <= before:
                    names = [pin.name for pin in folder.iterdir()]
                    yield from (Pin(folder.parents[1].name, folder.name, name) for name in names)
                    if not names:  # A process died between making it and linking, or the reverse.
                        _remove_if_empty(folder)

    def unpin(self, tenant_id: str, digest: str, *, pin: str) -> None:
        folder = self._folder(tenant_id, digest)
        with disk_failures(), suppress(FileNotFoundError, NotADirectoryError):
            self._spared.take(folder / pin)
            (folder / pin).unlink()
        _remove_if_empty(folder)

    def erase_tenant(self, tenant_id: str) -> None:
        with disk_failures():
            self._spared.take(self._root / tenant_id)
            while (folder := self._root / tenant_id).exists():
                with suppress(FileNotFoundError):  # Someone else has dropped a pin meanwhile.
                    shutil.rmtree(folder)

    def sweep(self) -> None:
        sweep_drafts(self._incoming)
        self._spared.sweep()

    def _folder(self, tenant_id: str, digest: str) -> Path:
        return self._root / f"{tenant_id}/{digest[:2]}/{digest}"

    def _sync_names(self, folders: Collection[Path]) -> None:
        parts = {folder.parent for folder in folders}
        above = {parent for part in parts - self._durable for parent in part.parents[:3]}
        for changed in (*set(folders), *parts, *above):
            sync_folder(changed)
        self._durable |= parts


def _link_draft(pin: Path, draft: Draft) -> None:
    # The last pin, and the folder with it, may go between any two of these steps.
    while True:
        try:
            pin.parent.mkdir(parents=True)
        except FileExistsError:
            if _link_copy(pin):
                return
        with suppress(FileNotFoundError):
            with suppress(FileExistsError):
                pin.hardlink_to(draft.path)
            return
        draft.path.stat()


def _link_copy(pin: Path) -> bool:
    """False if its blob has no copy, or the one that we found has all the links that a file can have."""
    while copy := _any_pin(pin.parent):
        try:
            pin.hardlink_to(copy)
        except FileExistsError:
            pass
        except FileNotFoundError:
            continue
        except OSError as error:
            if error.errno == errno.EMLINK:
                return False
            raise
        return True
    return False


def _any_pin(folder: Path) -> Path | None:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        return next((folder / entry.name for entry in entries), None)
    return None


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()

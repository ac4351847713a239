"""Imports and exports, wired together."""

from collections.abc import Iterator

from mailyard.clock import Clock
from mailyard.mailboxes.contents import Contents
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.model import Mailbox
from mailyard.mailboxes.moving.export import export
from mailyard.mailboxes.moving.filer import Filer
from mailyard.mailboxes.moving.imports import MailImports
from mailyard.mailboxes.moving.mover import Mover
from mailyard.mailboxes.reader import Reader
from mailyard.mailboxes.writer import Writer
from mailyard.providers.guard import Guard
from mailyard.stores.adapters import Stores
from mailyard.stores.mailboxes.records import Folder


class Moving:
    def __init__(
        self, stores: Stores, directory: Directory, reader: Reader, writer: Writer, guard: Guard, clock: Clock
    ) -> None:
        self._stores = stores
        self._reader = reader
        self.imports = MailImports(stores, guard, clock)
        self.mover = Mover(
            stores, directory, self.imports, Filer(stores.blobs, self._reader, writer, clock), guard
        )

    def export(self, mailbox: Mailbox, folder: Folder | None = None) -> Iterator[bytes]:
        folders = [folder] if folder else self._reader.folders(mailbox)
        return export(self._stores.mail, Contents(self._stores.blobs), mailbox, folders)

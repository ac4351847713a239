"""A tenant as one ZIP file, written as it is read. docs/workspace-data.md describes it."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from mimetypes import guess_extension
from typing import IO

from msgspec import json
from sqlalchemy import Table, select

from mailyard.accounts.tables import memberships, users
from mailyard.accounts.tenants import Tenant
from mailyard.batches import batched
from mailyard.clock import Clock
from mailyard.errors import NotFound
from mailyard.mailboxes.directory.directory import Directory
from mailyard.mailboxes.moving.moving import Moving
from mailyard.stores.adapters import Stores
from mailyard.templates.images.tables import images
from mailyard.tenancy import ledger
from mailyard.tenancy.contents import exported_columns, exported_tables, reader_of
from mailyard.tenancy.rows import TenantRows

FORMAT = 1
_LINES_A_BLOCK = 50
_NOT_IN_A_NAME = re.compile(r"[^\w@.+-]")

Blocks = Iterable[bytes]
Part = tuple[str, Callable[[], Blocks]]


@dataclass(frozen=True, eq=False)
class Archiver:
    stores: Stores
    directory: Directory
    moving: Moving
    clock: Clock

    def write(self, tenant: Tenant, file: IO[bytes], progress: Callable[[int], None]) -> None:
        """`progress` is told the percentage after each block. The file need not be seekable."""
        began, rows = self.clock(), TenantRows(self.stores.database, tenant.id)
        parts = [*self._records(rows), *self._mail(rows), *self._images(rows)]
        sizes: dict[str, int] = {}
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for number, (name, read) in enumerate(parts):
                entry = zipfile.ZipInfo(name, began.timetuple()[:6])
                entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o600 << 16
                with archive.open(entry, "w", force_zip64=True) as out:
                    for block in read():
                        out.write(block)
                        progress(100 * number // len(parts))
                sizes[name] = entry.file_size
            manifest = {"format": FORMAT, "workspace": tenant, "exported_at": began, "files": sizes}
            archive.writestr("manifest.json", json.format(json.encode(manifest)))

    def _records(self, rows: TenantRows) -> Iterator[Part]:
        stores, tenant_id = self.stores, rows.tenant_id
        yield "members.jsonl", lambda: _lines(self._members(tenant_id))
        yield "suppressions.jsonl", lambda: _lines(ledger.suppressions(stores.suppressions, tenant_id))
        yield "suppression_removals.jsonl", lambda: _lines(ledger.removals(stores.suppressions, tenant_id))
        for table in exported_tables():
            yield f"tables/{table.name}.jsonl", partial(_table, rows, table)
        yield "deliveries.jsonl", lambda: _lines(ledger.deliveries(stores.deliveries, rows.batches()))

    def _members(self, tenant_id: str) -> list[dict[str, object]]:
        theirs = select(users.c.id, users.c.email, memberships.c.role).join(memberships)
        with self.stores.database.read() as connection:
            return [row._asdict() for row in connection.execute(theirs.filter_by(tenant_id=tenant_id))]

    def _mail(self, rows: TenantRows) -> Iterator[Part]:
        taken: set[str] = set()
        for mailbox in filter(None, map(self.directory.find, rows.ids("mailboxes"))):
            name = _NOT_IN_A_NAME.sub("_", mailbox.address)
            name = f"{name}.{mailbox.id}" if name in taken else name
            taken.add(name)
            yield f"mail/{name}.mbox", partial(self.moving.export, mailbox)

    def _images(self, rows: TenantRows) -> Iterator[Part]:
        for image in rows.of(images, [images.c.digest, images.c.content_type]):
            name = f"images/{image.id}{guess_extension(image.content_type) or ''}"
            yield name, partial(self._image, rows.tenant_id, image.id, image.digest)

    def _image(self, tenant_id: str, image_id: str, digest: str) -> Blocks:
        try:
            with self.stores.blobs.open(tenant_id, digest) as file:
                return [file.read()]
        except NotFound:
            with self.stores.database.read() as connection:
                if connection.scalar(select(images.c.id).filter_by(id=image_id)):
                    raise  # Lost, not deleted: the archive must not look whole.
            return []


def _table(rows: TenantRows, table: Table) -> Blocks:
    columns = exported_columns(table)
    readers = [(str(one.name), reader_of(one)) for one in columns]
    return _lines(
        {name: read(value) for (name, read), value in zip(readers, row, strict=False)}
        for row in rows.of(table, columns)
    )


def _lines(records: Iterable[object]) -> Blocks:
    return map(json.Encoder().encode_lines, batched(records, _LINES_A_BLOCK))

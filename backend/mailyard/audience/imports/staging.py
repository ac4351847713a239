"""A whole upload, read into a scratch database before anything is stored.

So a file that turns out broken stores nothing, and its entries come back in order of address, with their
duplicates side by side, in constant memory.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from mailyard.audience.entries import Entry, OptOut
from mailyard.audience.imports.cells import fold, looks_like_address
from mailyard.audience.imports.columns import Use, use_of
from mailyard.audience.imports.headers import too_wide
from mailyard.audience.imports.limits import MAX_COLUMNS, MAX_ROWS
from mailyard.audience.imports.reading import Part
from mailyard.audience.imports.rejects import Rejects
from mailyard.audience.imports.rows import Rejected, RowReader, tidy
from mailyard.audience.intake import BATCH
from mailyard.errors import Invalid, TooLarge
from mailyard.sizes import MB

_STEP_ROWS = 2000
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Entry).decode


@dataclass(slots=True)
class Batch:
    entries: list[Entry] = field(default_factory=list)
    """One for each address, merged from the rows that were accepted."""
    opt_outs: list[Entry] = field(default_factory=list)
    """Also from rows that were rejected."""
    rows: int = 0
    through: str = ""


class Staging:
    def __init__(self) -> None:
        self.accepted = 0
        self.notes: Counter[str] = Counter()
        self.rejects = Rejects()
        # A database with no name is a file that SQLite has already unlinked, so a kill leaves nothing.
        self._scratch = sqlite3.connect("")
        self._scratch.execute("PRAGMA journal_mode = OFF")
        self._scratch.execute("PRAGMA temp_store = FILE")
        self._scratch.execute("CREATE TABLE entries (address TEXT, accepted INTEGER, entry BLOB)")

    def close(self) -> None:
        self._scratch.close()
        self.rejects.close()

    def read(
        self,
        part: Part,
        suppress_as: OptOut | None,
        list_ids: Collection[str],
        report: Callable[[float], None],
    ) -> None:
        """Take in one sheet. `report` is told, every so often, the share of the upload that has been read."""
        reader = RowReader(part.layout, has_header=part.table.header_row is not None)
        width, header_row = len(part.layout.columns), part.table.header_row

        def entries() -> Iterator[tuple[str, bool, bytes]]:
            for count, (number, cells) in enumerate(part.table.rows, 1):
                if not count % _STEP_ROWS:
                    if self.accepted + self.rejects.count > MAX_ROWS or count > 2 * MAX_ROWS:
                        raise TooLarge(f"The file has more than {MAX_ROWS:,} rows.", field="file")
                    report(part.sheet.share_read(number))
                if len(cells) > MAX_COLUMNS and any(cells[MAX_COLUMNS:]):
                    raise too_wide(number)
                row = tidy(cells, width)
                if not any(row):
                    continue
                try:
                    entry = (
                        reader.suppression(row, suppress_as, list_ids) if suppress_as else reader.contact(row)
                    )
                except Rejected as rejected:
                    if not _repeats_header(part, number, row):
                        self.rejects.add(part, number, row, rejected.reason)
                    if rejected.opt_out:
                        yield rejected.opt_out.address, False, _encode(rejected.opt_out)
                else:
                    self.accepted += 1
                    yield entry.address, True, _encode(entry)

        self._scratch.executemany("INSERT INTO entries VALUES (?, ?, ?)", entries())
        self.notes.update(reader.notes)
        if header_row is None:
            for column in part.layout.columns:
                if column.use in (Use.FIRST_NAME, Use.LAST_NAME, Use.NAME, Use.STATUS) and not suppress_as:
                    use = column.use.replace("_", " ")
                    self.notes[f"There is no header. {column.header} was read as the {use}"] = 0

    def batches(self, after: str) -> Iterator[Batch]:
        query = "SELECT address, accepted, entry FROM entries WHERE address > ? ORDER BY address, rowid"
        batch, size = Batch(), 0
        for address, accepted, packed in self._scratch.execute(query, (after,)):
            if address != batch.through and (len(batch.entries) + len(batch.opt_outs) >= BATCH or size > MB):
                yield batch
                batch, size = Batch(), 0
            batch.through = address
            size += len(packed)
            entry = _decode(packed)
            if entry.opt_outs or entry.left_lists:
                _merge(batch.opt_outs, entry)
            if accepted:
                batch.rows += 1
                _merge(batch.entries, entry)
        if batch.through:
            yield batch


def _repeats_header(part: Part, number: int, row: list[str]) -> bool:
    """Files get pasted together. With other columns, the rows below would be misread, opt-outs and all."""
    header = part.table.header_row
    if header is None or any(map(looks_like_address, row)):
        return False
    words = [fold(cell) for cell in row if cell]
    if words == [fold(cell) for cell in header if cell]:
        return True
    uses = {use_of(cell) for cell in row} - {Use.ATTRIBUTE}
    if Use.EMAIL in uses and len(uses) > 1:
        raise Invalid(f"Row {number} is a second header, with other columns. Import each table by itself.")
    return False


def _merge(entries: list[Entry], entry: Entry) -> None:
    if entries and entries[-1].address == entry.address:
        with suppress(Invalid):  # At a limit on tags or attributes, the earlier rows' stand.
            entries[-1].absorb(entry)
    else:
        entries.append(entry)

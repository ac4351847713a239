"""An upload as tables with their layouts: the start of each for a preview, or every row for the job."""

from collections.abc import Collection, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import IO

from mailyard.audience.entries import OptOut
from mailyard.audience.imports.cells import looks_like_address
from mailyard.audience.imports.columns import Use
from mailyard.audience.imports.headers import Table, find_table
from mailyard.audience.imports.layout import Layout, lay_out
from mailyard.audience.imports.limits import MAX_SAMPLES, MAX_SHEETS
from mailyard.audience.imports.mapping import Choice
from mailyard.audience.imports.sheets import Sheet, read_sheets
from mailyard.errors import Invalid, TooLarge
from mailyard.sizes import MB


@dataclass(frozen=True, slots=True)
class Options:
    encoding: str | None = None
    choices: tuple[Choice, ...] = ()
    suppress_as: OptOut | None = None
    """Set when the file is for the suppression list: the reason for rows that give none."""


@dataclass(frozen=True, slots=True)
class Part:
    """One sheet of an upload."""

    sheet: Sheet
    table: Table
    layout: Layout

    @property
    def is_aside(self) -> bool:
        """A sheet of notes or totals, which is passed over if the upload has contacts elsewhere."""
        sample = self.table.sample
        return not self.layout.places(Use.EMAIL) and not any(
            any(map(looks_like_address, row)) for row in sample
        )


def tables(
    file: IO[bytes], filename: str, encoding: str | None
) -> Generator[tuple[Sheet, Table], None, None]:
    """Each sheet that has rows of data."""
    held = 0
    with closing(read_sheets(file, filename, encoding)) as sheets:
        for count, sheet in enumerate(sheets, 1):
            if count > MAX_SHEETS:
                raise TooLarge(f"The file holds more than {MAX_SHEETS} sheets or CSV files.", field="file")
            with closing(sheet.rows):
                with located(sheet):
                    table = find_table(sheet.rows, ragged=sheet.in_workbook)
                held += table.memory
                if held > MAX_SAMPLES:
                    raise TooLarge(
                        f"The first rows of the file's sheets take more than {MAX_SAMPLES // MB} MB. "
                        "Import them one at a time.",
                        field="file",
                    )
                if table.sample:
                    yield sheet, table
    if not held:
        raise Invalid(
            "The file has no rows with email addresses: it is empty, or only a header.", field="file"
        )


def part(sheet: Sheet, table: Table, options: Options, attributes: Collection[str]) -> Part:
    suppressing = options.suppress_as is not None
    return Part(sheet, table, lay_out(sheet, table, options.choices, attributes, suppressing=suppressing))


def first_fault(parts: list[Part]) -> Invalid | None:
    """Why an upload with these parts cannot be imported."""
    for one in [one for one in parts if not one.is_aside] or parts:
        if one.layout.fault:
            name = f"{one.sheet.name}: " if len(parts) > 1 else ""
            return Invalid(name + one.layout.fault, field="file" if one.is_aside else "mapping")
    return None


@contextmanager
def located(sheet: Sheet) -> Iterator[None]:
    """Refusals name the sheet, if the upload can have others."""
    try:
        yield
    except (Invalid, TooLarge) as fault:
        if sheet.in_archive or sheet.in_workbook:
            raise type(fault)(f"{sheet.name}: {fault.cause}", field=fault.field) from None
        raise

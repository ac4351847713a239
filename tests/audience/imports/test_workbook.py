"""Workbooks as various programs write them, and in bounded memory whatever they hold."""

import io
import tracemalloc
import zipfile

import pytest

from mailyard.audience.imports import limits, reading
from mailyard.audience.imports.sheets import read_sheets
from mailyard.errors import Invalid, TooLarge
from mailyard.sizes import MB
from tests.support.audience import counts, zipped

LINK = '<Relationship Id="{0}" Type="http://example.org/relationships/{0}" Target="{1}"/>'


def workbook(rows, strings="", styles="", settings="", prologue=""):
    """Its parts have unusual names, since only the links say which is which."""
    parts = {"worksheet": "/xl/one.xml", "sharedStrings": "words.xml", "styles": "../looks.xml"}
    links = "".join(LINK.format(*part) for part in parts.items())
    sheets = '<sheets><sheet name="Readers" r:id="worksheet"/></sheets>'
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": f"<Relationships>{LINK.format('officeDocument', 'xl/book.xml')}</Relationships>",
            "xl/_rels/book.xml.rels": f"<Relationships>{links}</Relationships>",
            "xl/book.xml": f"<workbook>{settings}{sheets}</workbook>",
            "xl/one.xml": f"{prologue}<worksheet><sheetData>{rows}</sheetData></worksheet>",
            "xl/words.xml": f"<sst>{strings}</sst>",
            "looks.xml": f"<styleSheet>{styles}</styleSheet>",
        }
    )


def row(*texts):
    return "<row>" + "".join(f'<c t="inlineStr"><is><t>{text}</t></is></c>' for text in texts) + "</row>"


def pointing_to(number):
    return f'<c t="s"><v>{number}</v></c>'


def rows_of(content):
    for sheet in read_sheets(io.BytesIO(content), "file", None):
        yield from sheet.rows


def test_each_kind_of_cell_gives_its_text():
    strings = (
        "<si><r><t>Ada </t></r><r><rPr><b/></rPr><t>King</t></r><rPh><t>エイダ</t></rPh></si>"
        "<si><t>a_x000D_b_x0000_ _x005F_x000D_</t></si><si/>"
    )
    cells = (
        f"{pointing_to(0)}{pointing_to(1)}{pointing_to(2)}"
        '<c r="E3" t="str"><f>A1&amp;B1</f><v>R&amp;D</v></c><c t="b"><v>0</v></c><c t="e"><v>#N/A</v></c>'
        '<x:c t="d"><x:v>2024-02-01T00:00:00</x:v></x:c><c><v>1E3</v></c><c r="Z3" s="1"/>'
    )
    shown = ["Ada King", "a\rb _x000D_", "", "", "R&D", "FALSE", "", "2024-02-01", "1000"]
    assert list(rows_of(workbook(f'<row r="3">{cells}</row>', strings))) == [(3, shown)]


@pytest.mark.parametrize(("from_1904", "day"), [("false", "2023-03-15"), ("1", "2027-03-16")])
def test_a_date_counts_from_the_workbooks_own_first_day(from_1904, day):
    styles = '<cellStyleXfs><xf numFmtId="9"/></cellStyleXfs><cellXfs><xf/><xf numFmtId="14"/></cellXfs>'
    cells = '<row><c><v>45000</v></c><c s="1"><v>45000</v></c></row>'
    content = workbook(cells, styles=styles, settings=f'<workbookPr date1904="{from_1904}"/>')
    assert list(rows_of(content)) == [(1, ["45000", day])]


def test_a_note_beside_the_table_is_kept_and_rejects_no_row(audience):
    result = audience.load(workbook(row("Email") + row("a@example.com", "Call back")))
    assert counts(result) == (1, 0, 0)
    assert audience.contacts()["a@example.com"].attributes == {"column_2": "Call back"}


def test_memory_does_not_grow_with_a_workbooks_rows_or_text():
    def peak(count):
        rows = "".join(f'<row ht="12.8" customHeight="false">{pointing_to(n)}</row>' for n in range(count))
        content = workbook(rows, "".join(f"<si><t>reader{n}@example.com</t></si>" for n in range(count)))
        tracemalloc.start()
        try:
            assert all(cells == [f"reader{number - 1}@example.com"] for number, cells in rows_of(content))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(20_000) < 1.25 * peak(4000)


LONGEST = f"<si><t>{'x' * limits.MAX_CELL_LENGTH}</t></si>"
REFUSED = {
    "a long cell": (lambda: workbook(row("x" * 131_073)), "cell is longer than 131,072"),
    "a huge cell": (lambda: workbook(row("x" * 3_000_000)), "cell is longer"),
    "a huge tag": (lambda: workbook(f'<row x="{"x" * 3_000_000}"/>'), "cell is longer"),
    "a text of many runs": (
        lambda: workbook(f"<row>{pointing_to(0)}</row>", f"<si>{'<r><t>xxxxx</t></r>' * 30_000}</si>"),
        "cell is longer",
    ),
    "a long row": (lambda: workbook(f"<row>{pointing_to(0) * 9}</row>", LONGEST), "row is longer"),
    "one text in many cells": (lambda: workbook(f"<row>{pointing_to(0)}</row>" * 8193, LONGEST), "1,024 MB"),
    "a row past the last": (lambda: workbook('<row r="1048577"/>'), "up to 1,048,576 rows"),
    "deep nesting": (lambda: workbook("<a><b/>" * 9000 + "</a>" * 9000), "damaged"),
    "endless names": (lambda: workbook("".join(f"<name{n}/>" for n in range(20_000))), "damaged"),
    "entities": (lambda: workbook(row("&a;"), prologue='<!DOCTYPE x [<!ENTITY a "b">]>'), "damaged"),
    "a missing text": (lambda: workbook(f"<row>{pointing_to(1)}</row>", "<si/>"), "damaged"),
    "OpenDocument": (lambda: zipped({"META-INF/manifest.xml": ""}), "Save it as XLSX"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_workbook_that_cannot_be_read_is_refused_with_the_cause(case):
    make, cause = REFUSED[case]
    with pytest.raises((Invalid, TooLarge), match=cause):
        sum(1 for _ in rows_of(make()))


def test_too_much_shared_text_is_refused_whatever_its_part_is_called(monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_TEXT", MB)
    with pytest.raises(TooLarge, match=r"xl/words\.xml is over 1 MB"):
        list(rows_of(workbook(f"<row>{pointing_to(0)}</row>", LONGEST * 8)))


def test_a_huge_directory_is_refused_before_it_is_parsed(monkeypatch):
    content = zipped({f"{n}{'x' * 60_000}": "" for n in range(40)})
    monkeypatch.setattr(zipfile, "ZipInfo", None)
    with pytest.raises(TooLarge, match="more than 1,000 files"):
        list(rows_of(content))


def test_the_first_rows_of_many_sheets_cannot_fill_the_memory(monkeypatch):
    monkeypatch.setattr(reading, "MAX_SAMPLES", MB)
    content = zipped({f"{n}.csv": f"email,note\na@example.com,{'x' * 100_000}" for n in range(11)})
    with pytest.raises(TooLarge, match="Import them one at a time"):
        list(reading.tables(io.BytesIO(content), "file", None))

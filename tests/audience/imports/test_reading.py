"""However a file was saved or typed, it gives the same contacts, or a refusal that names the cause."""

import io
from contextlib import closing
from datetime import UTC, date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailyard.audience.imports import cells, reading
from mailyard.audience.imports.columns import attribute_name
from mailyard.audience.imports.number_formats import number_text
from mailyard.audience.imports.staging import Staging
from mailyard.errors import Invalid, TooLarge
from tests.support.audience import saved, zipped

CLEAN = "email,first_name,last_name\nada@example.com,Ada,Lovelace\no'brien@bücher.example,Søren,O'Brien\n"
PEOPLE = [
    ("ada@example.com", "Ada", "Lovelace", {}),
    ("o'brien@xn--bcher-kva.example", "Søren", "O'Brien", {}),
]
BODY = CLEAN.partition("\n")[2]


def read(content, encoding=None):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    with closing(Staging()) as staging:
        for sheet, table in reading.tables(file, "file", encoding):
            part = reading.part(sheet, table, reading.Options(), ())
            if fault := reading.first_fault([part]):
                raise fault
            staging.read(part, None, (), lambda share: None)
        entries = [entry for batch in staging.batches("") for entry in batch.entries]
        return [
            (one.address, one.first_name, one.last_name, one.attributes) for one in entries
        ], staging.rejects.count


SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "a separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "CR only": CLEAN.replace("\n", "\r"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no final line end": CLEAN.strip(),
    "a byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "upper case": CLEAN.replace("email", "EMAIL").replace("ada@example.com", "ADA@Example.COM"),
    "full-width headers": CLEAN.replace("first_name", "ｆｉｒｓｔ name"),
    "decomposed accents": "Courriel,Pre\u0301nom,Nom\n" + BODY,
    "other headers": "E-Mail-Adresse,Vorname,Name\n" + BODY,
    "an unknown header over the addresses": "Kontakt,First Name,Surname\n" + BODY,
    "stray spaces": CLEAN.replace(",", " \xa0, ").replace("\n", " \n "),
    "spaces around quotes": CLEAN.replace("Ada,", ' "Ada" ,'),
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "a title": "Our readers, March\n\n" + CLEAN,
    "a title that says email": "Emails\n" + CLEAN,
    "a title with an address": "Exported by,owner@example.com\n\n" + CLEAN,
    "a title and no header": "Our readers\n" + BODY,
    "a title with a comma and no header": "Our readers, March\n" + BODY,
    "a title as wide as the rows and no header": "Our readers, March 3, 2026\n\n" + BODY,
    "no header": BODY,
    "a repeated header": CLEAN + CLEAN,
    "names with addresses": "Ada Lovelace <ada@example.com>\n\"O'Brien, Søren\" <o'brien@bücher.example>",
    "a full name": "Name,Email\nAda Lovelace,ada@example.com\n\"O'Brien, Søren\",o'brien@bücher.example",
    "links": CLEAN.replace("ada@", "mailto:ada@"),
    "a typographic apostrophe": CLEAN.replace("o'brien", "o’brien"),
    "quoted addresses": CLEAN.replace("ada@example.com", "'ada@example.com'"),
    "punycode": CLEAN.replace("bücher", "xn--bcher-kva"),
    "a ZIP from a Mac": zipped(
        {"export/a.csv": CLEAN, "__MACOSX/export/._a.csv": b"\0\5", "README.txt": "Hi"}
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_other_forms_give_the_same_as_a_clean_file(form):
    assert read(SAME[form]) == (PEOPLE, 0)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_first_accent_far_into_a_file_is_read_right(encoding):
    filler = "".join(f"reader{n:05}@example.com,{'x' * 150},\n" for n in range(4000))
    people, _ = read(f"email,first_name,last_name\n{filler}zoe@example.com,Zoë,\n".encode(encoding))
    assert people[-1][1] == "Zoë"


@given(
    st.lists(
        st.text("aZéøßŁя李😀’€-", min_size=1, max_size=8).filter(lambda name: name.strip("-")), min_size=1
    )
)
def test_utf_8_is_never_taken_for_another_encoding(names):
    rows = "".join(f'r{n:04}@example.com,"{name}",\n' for n, name in enumerate(names))
    assert [person[1] for person in read("email,first_name,last_name\n" + rows)[0]] == names


def test_a_cell_that_names_an_encoding_is_only_text():
    people, _ = read("email,first_name,last_name\na@example.com,José,encoding=cp1252\n".encode())
    assert people[0][1] == "José"


def test_a_file_that_changes_encoding_is_refused_with_the_place():
    filler = "".join(f"r{n}@example.com,{'x' * 150},\n" for n in range(4000))
    with pytest.raises(Invalid, match=r"not all utf-8 text.*after “zoe@example\.com,Zo”"):
        read((CLEAN + filler).encode() + "zoe@example.com,Zoë,\n".encode("cp1252"))


def test_a_named_encoding_is_used():
    assert read("email,name\na@example.com,Łukasz".encode("cp1250"), "cp1250")[0][0][1] == "Łukasz"


@pytest.mark.parametrize(
    "rows",
    [
        'a@example.com,"Ada\nb@example.com,Bob\n',
        'a@example.com,"Ada\nb@example.com,"Bob"\nc@example.com,Cy\n',
        'a@example.com,"Ada\nb@example.com,Bob\nc@example.com,Cy"\n',
        'a@example.com,"Ada\n' + "b@example.com,Bob\n" * 10_000,
    ],
    ids=["to the end", "to the next quoted cell", "to another stray quote", "past the longest cell"],
)
def test_an_unclosed_quote_is_refused_by_line_and_swallows_no_row(rows):
    with pytest.raises(Invalid, match="opens on line 2"):
        read("email,name\n" + rows)


def test_a_quoted_cell_may_hold_line_breaks_and_addresses():
    note = 'Met twice.\nAsk "soon", or write to\nb@example.com'
    people, _ = read('email,note\na@example.com,"{}"\n'.format(note.replace('"', '""')))
    assert people == [("a@example.com", "", "", {"note": note})]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        ("email,name\n", "only a header"),
        ("name,city\nAda,London\n", "No column holds email addresses"),
        ("Work,Home\na@example.com,b@example.com\n", "“Work” .column 1. and “Home”"),
        (CLEAN + "email,unsubscribed\nc@example.com,yes\n", "Row 4 is a second header"),
        (b"%PDF-1.7", "a PDF"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old Excel"),
        (CLEAN.encode("utf-16-le"), "name its encoding"),
        (zipped({"a.csv": CLEAN})[:60], "damaged"),
        (zipped({"photo.jpg": "x"}), "no CSV"),
        (zipped({"[Content_Types].xml": "<"}), "workbook is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "file",
)
def test_what_cannot_be_read_is_refused_with_the_cause(content, cause):
    with pytest.raises(Invalid, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: zipped({"a.csv": "\n" * 40_000_000}), "once unpacked"),
        (lambda: "email\n" + "x" * 2_000_000, "Line 2 is longer"),
        (lambda: "email,note\na@example.com," + "x" * 200_000, "cell on line 2"),
        (lambda: "email" + ",x" * 500 + "\na@example.com", "more than 500 columns"),
    ],
)
def test_a_file_past_a_limit_is_refused(make, cause):
    with pytest.raises(TooLarge, match=cause):
        read(make())


def test_the_column_named_email_wins_over_others_that_hold_addresses():
    people, _ = read("Referred by,Email\nb@example.com,a@example.com\n")
    assert people == [("a@example.com", "", "", {"referred_by": "b@example.com"})]


def test_a_row_with_more_cells_than_the_header_is_rejected_alone():
    assert read(CLEAN + "c@example.com,Cy,Young, Jr\n") == (PEOPLE, 1)


def test_a_workbook_gives_the_text_that_its_author_saw():
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.append(["Readers"])
    sheet.append(["Email", "Number", "ZIP Code", "Born", "Paid", "Broken"])
    sheet.append(["a@example.com", 12345.0, 2134, date(1990, 2, 1), True, "#N/A"])
    sheet["C3"].number_format = "00000"
    hidden = workbook.create_sheet()
    hidden.append(["hidden@example.com"])
    hidden.sheet_state = "hidden"
    attributes = {"number": "12345", "zip_code": "02134", "born": "1990-02-01", "paid": "TRUE"}
    assert read(saved(workbook)) == ([("a@example.com", "", "", attributes)], 0)


def test_one_far_cell_does_not_blow_a_workbook_up():
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "a@example.com"
    workbook.active["XFD100000"] = "stray"
    with pytest.raises(TooLarge, match="Row 100000 has more than 500 columns"):
        read(saved(workbook))


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (447700900123.0, "General", "447700900123"),
        (0.125, "0%", "13%"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (-3, "0.0", "-3.0"),
        (21340001, "00000\\-0000", "02134-0001"),
        (2025550123, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(202) 555-0123"),
    ],
)
def test_a_number_is_written_in_its_format(value, number_format, shown):
    assert number_text(value, number_format) == shown


@pytest.mark.parametrize(
    "text",
    [
        "2018-02-15 19:28:00",
        "2018-02-15T19:28:00.000Z",
        "2018-02-15 20:28:00 +0100 CET",
        "15.2.2018 19:28",
        "2/15/2018 7:28 PM",
        "15/02/2018 19:28",
        "Feb 15, 2018 19:28",
    ],
)
def test_times_are_read_as_products_and_spreadsheets_write_them(text):
    assert cells.instant(text) == datetime(2018, 2, 15, 19, 28, tzinfo=UTC)


@pytest.mark.parametrize("text", ["01/02/2024", "0001-01-01T00:00:00+01:00", "31.02.2024", "soon"])
def test_an_ambiguous_or_impossible_time_is_not_guessed(text):
    assert cells.instant(text) is None


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("Company", "company"),
        ("ZIP Code", "zip_code"),
        ("Manager's Name", "managers_name"),
        ("Größe (cm)", "größe_cm"),
        ("2nd phone", "_2nd_phone"),
        ("attributes.planTier", "planTier"),
    ],
)
def test_a_header_becomes_a_name_that_a_template_can_use(header, name):
    assert attribute_name(header) == name

"""What users upload: tables and mailboxes."""

import csv
import io
import mailbox
import zipfile
from contextlib import closing
from datetime import UTC, datetime

import openpyxl
from hypothesis import given, settings
from hypothesis import strategies as st

from mailyard.audience.imports import cells
from mailyard.audience.imports.delimited import read_rows
from mailyard.audience.imports.number_formats import shown_as
from mailyard.errors import Invalid, TooLarge
from mailyard.mailboxes.moving import mbox
from mailyard.templates.files import read_file
from tests.audience.imports.test_reading import read
from tests.support.mangling import mangled, readings

REFUSALS = (Invalid, TooLarge)
NOW = datetime(2027, 1, 4, 9, tzinfo=UTC)
few = settings(max_examples=40)


@few
@given(st.lists(st.tuples(*[st.text('aé "\n,;\t').map(str.strip)] * 2), min_size=1), st.sampled_from(",;\t|"))
def test_a_table_that_the_csv_module_writes_is_read_cell_for_cell(rows, separator):
    table = [["email", "a", "b"], *([f"p{number}@example.com", *row] for number, row in enumerate(rows))]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows(table)
    assert [row for _, row in read_rows(io.BytesIO(file.getvalue().encode()), "utf-8")] == table


def test_a_damaged_csv_gives_contacts_or_a_refusal():
    sample = b"email,name,tags,created_at\r\n"
    sample += b'ada@example.com,"Love, ""Ada""","a,b",2024-01-02\r\nb@example.com,Bo,,\r\n'
    for _, (people, _) in readings(read, mangled(sample, count=120), REFUSALS):
        assert all("@" in address for address, *_ in people)


def test_a_workbook_with_a_damaged_part_gives_contacts_or_a_refusal():
    book = openpyxl.Workbook()
    for row in (["email", "born", "score", "vip"], ["ada@example.com", NOW.date(), 1.5, True]):
        book.active.append(row)
    book.save(file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        parts = {
            name: archive.read(name) for name in archive.namelist() if not name.startswith(("doc", "xl/th"))
        }

    def read_with(part):
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for name, content in (parts | dict([part])).items():
                archive.writestr(name, content)
        return read(file.getvalue())

    damaged = [
        (name, one) for name in parts for one in mangled(parts[name], count=100 if "sheet1" in name else 15)
    ]
    for _, (people, _) in readings(read_with, damaged, REFUSALS):
        assert all("@" in address for address, *_ in people)


def test_a_damaged_date_is_none_or_a_time_that_can_be_stored():
    typed = ["2024-01-02T15:04:05+01:00", "13/01/2024 3:04 PM", "Tue, 2 Jan 2024 15:04:05 +0100", "45293.5"]
    for _, time in readings(cells.instant, mangled(*typed, "1704207845", "2 January 2024", count=1000)):
        assert time is None or 1899 < time.astimezone(UTC).year <= 9000


def test_any_number_is_shown_in_a_damaged_format():
    def show(pattern):
        return [shown_as(pattern, from_1904=False)(value) for value in (0, -1.5, 45293.5, 1e300, 1e-300)]

    patterns = mangled('"$"#,##0.00;[Red]-0%', "[<=9999999]###-####;(###) ###-####", "yyyy-mm-dd [h]:mm")
    assert all(all(shown) for _, shown in readings(show, patterns))


LINES = st.sampled_from(
    ["From a@example.net Mon Jan  4 09:00:00 2027", "From ", ">From x", ">>From x", "", "é"]
)


@few
@given(st.lists(st.lists(LINES, max_size=5), min_size=1, max_size=3))
def test_an_mbox_gives_back_each_message_and_the_standard_library_finds_as_many(tmp_path_factory, bodies):
    messages = ["".join(f"{line}\r\n" for line in ["Subject: Hi", "", *body]).encode() for body in bodies]
    file = tmp_path_factory.getbasetemp() / "round-trip.mbox"
    file.write_bytes(b"".join(mbox.entry(raw, NOW, b"") for raw in messages))
    found = list(mbox.read(io.BytesIO(file.read_bytes()), "file", "Old"))
    assert [(one.raw, one.received_at) for one in found] == [(raw, NOW) for raw in messages]
    with closing(mailbox.mbox(file)) as reference:
        assert len(reference) == len(messages)


def test_a_damaged_file_of_a_template_has_a_name_and_a_subject_or_is_refused():
    sample = b"<!doctype html><meta charset=iso-8859-2><title>A &amp; \xb1</title><p>{{ a }}</p>"
    for _, file in readings(
        lambda raw: read_file(io.BytesIO(raw), "a.html"), mangled(sample, count=60), REFUSALS
    ):
        assert file.subject.encode().splitlines() == [file.subject.encode()]

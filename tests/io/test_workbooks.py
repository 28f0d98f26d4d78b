"""A workbook is read as Excel shows it."""

import datetime
import re
import zipfile

import numpy as np
import pytest
from openpyxl import Workbook

from napari_linearseg import LinearsegError, measure
from napari_linearseg.core.guesses import guesses_heard
from napari_linearseg.io.groups import groups_of
from napari_linearseg.io.sheets import read_sheet
from napari_linearseg.io.sources import Source


@pytest.fixture
def book():
    return Workbook()


@pytest.fixture
def read(book, tmp_path):
    def saved_and_read():
        book.save(tmp_path / "a.xlsx")
        return read_sheet(tmp_path / "a.xlsx")

    return saved_and_read


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (7, "General", "7"),
        (0.1 + 0.2, "General", "0.3"),
        (1e-5, "General", "0.00001"),
        (7, "000", "007"),
        (1.1, "0.00", "1.10"),
        (-12.345, "0.0", "-12.345"),
        (1200, "#,##0", "1200"),
        (0.07, "0%", "7%"),
        (10, '0" nM"', "10 nM"),
        (2.5, 'General"%"', "2.5%"),
        (True, "General", "TRUE"),
        (datetime.datetime(2024, 3, 1), "d-mmm", "2024-03-01"),
        (datetime.datetime(2024, 3, 1, 9, 30), "m/d/yy h:mm", "2024-03-01 09:30:00"),
        ("#N/A", "General", "#N/A"),
    ],
)
def test_a_cell_is_read_as_shown_but_never_rounded(book, read, value, number_format, shown):
    book.active["B3"], book.active["C3"] = "a", value
    book.active["C3"].number_format = number_format
    assert read() == [["a", shown]]


def test_a_merged_cell_holds_for_all_that_it_covers_unless_it_is_a_title(book, read):
    for row in (["Day 3"], ["image", "group", "dose"], ["a", "drug", 1], ["b"], ["c", "none"]):
        book.active.append(row)
    for cells in ("A1:C1", "B3:B4", "C3:C4", "B5:C5"):
        book.active.merge_cells(cells)
    rows = read()
    assert rows[0] == ["Day 3", "", ""]
    assert rows[2:] == [["a", "drug", "1"], ["b", "drug", "1"], ["c", "none", "none"]]


def test_hidden_and_empty_sheets_are_passed_over_and_a_choice_is_said(book, read):
    for name in ("old", "new"):
        book.create_sheet(name).append([name])
    book["old"].sheet_state = "hidden"
    with guesses_heard() as said:
        assert read() == [["new"]]
        assert not said
        book.create_sheet("more").append(["more"])
        assert read() == [["new"]]
    assert said == ["Only the sheet 'new' of a.xlsx is read."]


def test_a_cover_sheet_is_passed_over(book, read):
    book.active.append(["Read me"])
    table = book.create_sheet("table")
    for row in (["x", "y"], [1, 2]):
        table.append(row)
    assert read() == [["x", "y"], ["1", "2"]]


def test_a_formula_gives_its_saved_result_or_is_refused(book, read, tmp_path):
    book.active.append(["a", "=1+2"])
    with pytest.raises(LinearsegError, match="formula in B1 has no result"):
        read()
    with (
        zipfile.ZipFile(tmp_path / "a.xlsx") as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>3</v>", old.read(name)))
    assert read_sheet(tmp_path / "b.xlsx") == [["a", "3"]]


def write_ods(path, rows):
    """The least that LibreOffice's format needs. A cell is text, a number, or None for empty."""

    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        text = f"<text:p>{value}</text:p>"
        return f"<table:table-cell office:value-type={kind}>{text}</table:table-cell>"

    def spaces(*names):
        return " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in names)

    table = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces('manifest')}/>")
        file.writestr(
            "content.xml",
            f"<office:document-content {spaces('office', 'table', 'text')}><office:body>"
            f'<office:spreadsheet><table:table table:name="Sheet1">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def test_groups_are_read_from_an_ods_table(tmp_path):
    rows = [["image", "group", "dose (µM)"], ["a", "drug", 0.5], [7, "none", None]]
    table = write_ods(tmp_path / "a.ods", [["Day 3"], [None], *rows])
    sources = [Source(name, np.eye(2)) for name in ("7.tif", "a.tif")]
    assert groups_of(sources, table) == {
        "7.tif": {"group": "none", "dose (µM)": ""},
        "a.tif": {"group": "drug", "dose (µM)": "0.5"},
    }


def test_roots_are_read_from_any_workbook(tmp_path):
    mask = np.zeros((40, 120), bool)
    mask[18:23, 10:110] = True
    table = write_ods(tmp_path / "a.ods", [["x", "y"], [10, 20]])
    (cell,) = measure(mask, roots=table).cells
    assert (cell["x"], cell["y"]) == (10, 20)
